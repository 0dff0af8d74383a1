"""What the controllers would make of manifests that are applied to a cluster."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from scalegate.errors import InputError, Problem, problem
from scalegate.rules.library import Library
from scalegate.simulation.admitted import as_admitted, not_admitted
from scalegate.simulation.kinds.budgets import with_operator_budgets
from scalegate.simulation.new_claims import NewClaims
from scalegate.simulation.rollout import json_of, recounted, roll_out
from scalegate.simulation.unknown_kinds import skipped_kinds
from scalegate.simulation.workloads import MODELS, PodSet, Scaler, Workloads
from scalegate.snapshot.cluster import Cluster
from scalegate.sources.manifests import Manifests, Unrendered
from scalegate.sources.raw import Unread
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.autoscaling import MOST_REPLICAS, ProvisioningRequest
from scalegate_schemas.objects.devices import ResourceClaim
from scalegate_schemas.objects.meta import Object, Owner, subject, whole_subject
from scalegate_schemas.objects.pods import Pod, PodTemplate, Template
from scalegate_schemas.objects.storage import VolumeClaim
from scalegate_schemas.objects.workloads import ScaledObject, Workload
from scalegate_schemas.report import Notice


@dataclass
class Replicas:
    """New pods from one template."""

    source: Object
    template: Template
    """After injectors and admission."""
    pods: list[Pod]
    running: list[Pod] = field(default_factory=list)
    """The pods that the cluster has of the same template."""
    pod_set: str | None = None
    """The name of the PodTemplate, for a ProvisioningRequest."""
    unchecked: set[str] = field(default_factory=set)

    @property
    def whole(self) -> str:
        """The subject of the object, which may have several templates."""
        return whole_subject(self.source.subject)

    @property
    def owner(self) -> Owner:
        return Owner(api_version=self.source.api_version, kind=self.source.kind, name=self.source.name, controller=True)


def apply_manifests(manifests: Manifests, cluster: Cluster, library: Library) -> "Applied":
    """Raises `InputError` if a manifest is malformed or makes no sense."""
    if manifests.malformed:
        raise InputError(*(Problem(each.place, f"{each.subject}: {each.cause}") for each in manifests.malformed))
    applied = Applied(cluster, manifests.objects.values(), library, manifests.raw)
    for name, cause in applied.unusable.items():
        item = applied.workloads.objects[name]
        if not applied.workloads.kinds.find(item.api_version, item.kind):
            raise problem(f"{name}: {cause}", manifests.places.get(name))
        applied.skipped.append(Notice(code="skipped", subject=name, message=f"Skipped: {cause}."))
    applied.skipped += skipped_kinds(manifests, applied.workloads.kinds)
    for each in manifests.skipped:
        notices = applied.skipped if isinstance(each, Unread | Unrendered) else applied.warnings
        notices.append(Notice(code="skipped", message=f"Skipped: {each.why}.", place=str(each.place)))
    for name in sorted(manifests.conflicts):
        message = "It is in the manifests more than once, with different content. Only this copy counts."
        applied.warnings.append(
            Notice(code="duplicate-object", subject=name, message=message, place=str(manifests.places[name]))
        )
    return applied


class Applied:
    def __init__(self, cluster: Cluster, objects: Iterable[Object], library: Library, raw: Mapping[str, bytes]) -> None:
        self.items = sorted(objects, key=lambda item: (item.namespace, item.name, item.kind))
        self.skipped: list[Notice] = []
        """Workloads that got no pods."""
        self.warnings: list[Notice] = []
        self.unusable: dict[str, str] = {}
        """Why no pods can be made of a workload, by subject."""
        self.cluster = cluster.changed([each for each in self.items if _supports(each, cluster)], raw=raw)
        """With all but the pods, workloads and requests of the manifests."""
        existing = (item for model in MODELS if model is not Pod for item in cluster.all(model))
        self.workloads = Workloads(library, existing, cluster.raw)
        self._before = {
            item.subject: self.workloads.pod_set(current)
            for item in self.items
            if (current := cluster.workload(item.kind, item.name, item.namespace))
        }
        self.workloads.replace((), self.items, raw)
        self.cluster = with_operator_budgets(self.cluster, self.items)
        self._claims = NewClaims(self.cluster)
        for claim in (item for item in self.items if isinstance(item, VolumeClaim)):
            self._claims.create(claim)
        self.replicas = list(self._of_workloads())
        self.requests = list(self._of_requests())
        self.cluster = self.cluster.changed(self._claims.waiting)

    def without_old_pods(self) -> Cluster:
        """Without the pods that the new ones replace, and the requests' old versions."""
        gone = self._with_their_claims([pod for each in self.replicas for pod in each.running])
        return self.cluster.changed(drop=[*gone, *(each.source for each in self.requests)])

    def rolled_out(self) -> tuple[Cluster, list[Pod]]:
        """The cluster after the change, and its new pods, which are pending."""
        kept, new, gone, raw = list[Pod](), list[Pod](), list[Pod](), dict[str, bytes]()
        for replicas in self.replicas:
            source: Any = replicas.source
            before = self._template_before(replicas)
            staying, coming = roll_out(source.kind, before, replicas.template, replicas.running, replicas.pods)
            if source.kind == "DaemonSet":
                message = "Its pods get the new template where they run. No pod of it is added."
                self.warnings.append(Notice(code="daemon-set-applied", subject=source.subject, message=message))
            names = {pod.name for pod in staying}
            gone += (pod for pod in replicas.running if pod.name not in names)
            kept += staying
            new += coming
            if json := self.workloads.raw_pod(self.workloads.pod_set(source)):
                own = self.cluster.raw
                raw |= {pod.subject: json_of(pod, own[pod.subject], json) for pod in staying if pod.subject in own}
                raw |= {pod.subject: json_of(pod, None, json) for pod in coming}
        # Where the dump lists no Jobs, one new Job would make the controllers of all others look missing.
        listed = [each for each in self.items if isinstance(each, Workload) and each.kind in self.cluster.listed]
        requests = [each.source for each in self.requests]
        cluster = self.cluster.changed([*listed, *requests, *kept, *new], self._with_their_claims(gone), raw)
        changed = [*(pod for each in self.replicas for pod in each.running), *kept, *new]
        return cluster.changed(recounted(cluster, changed, new)), new

    def _of_workloads(self) -> Iterator[Replicas]:
        """Also of the cluster's workloads that get a new scaler. What another manifest owns would be counted twice."""
        own = {whole_subject(item.subject) for item in self.items if isinstance(item, Workload)}
        names = [item.subject for item in self.items if isinstance(item, Workload | Pod)]
        names += (name for item in self.items if isinstance(item, Scaler) for name in self.workloads.governed_by(item))
        for name in dict.fromkeys(names):
            item: Any = self.workloads.objects[name]
            owner = item.metadata.controller
            if owner and subject(owner.kind, item.namespace, owner.name) in own:
                continue
            pods = self.workloads.pod_set(item)
            if isinstance(item, Pod):
                template = Template(metadata=pods.pod.metadata, spec=copied(pods.pod.spec, node_name=item.node))
                yield self._replicas(item, template, [item.name], self._running.get(name, []))
            elif replicas := self._of_workload(item, pods):
                yield replicas

    def _of_workload(self, item: Workload, pods: PodSet) -> Replicas | None:
        running = self._running_of(item)
        count = self._count(item, pods, len(running))
        if count > MOST_REPLICAS:
            self.unusable[item.subject] = f"it has {count:,} replicas, more than the limit of {MOST_REPLICAS:,}"
            return None
        if not pods.pod.spec.containers:
            self.unusable[item.subject] = "it has no pod template with a container"
            return None
        # Claims are named after their pods, so two workloads of one name must not make the same pods.
        stem = item.name if item.kind == "StatefulSet" else f"{item.name}.{item.kind.lower()}"
        made = self._replicas(item, _template(pods), [f"{stem}-{number}" for number in range(count)], running)
        made.pods = self._claims.add_to(made.pods, item, made.unchecked)
        return made

    def _count(self, item: Workload, pods: PodSet, running: int) -> int:
        """Like kubectl apply, it leaves the count alone if the manifest gives none. So does a scaler, at first."""
        if item.custom and not item.replicas:
            return 0
        before, scaler = self._before.get(item.subject), pods.scaler
        stated = before.workload.spec.replicas if before and isinstance(before.workload, Workload) else None
        current = running if stated is None else stated
        if isinstance(scaler, ScaledObject) and scaler.paused_replicas is not None:
            return pods.replicas
        if scaler:
            return max(pods.replicas, item.replicas, current)
        left_alone = item.spec.replicas is None and pods.controller_kind not in ("Job", "DaemonSet")
        return current if current and left_alone else pods.replicas

    def _of_requests(self) -> Iterator[Replicas]:
        for request in (item for item in self.items if isinstance(item, ProvisioningRequest)):
            for index, pod_set in enumerate(request.spec.pod_sets):
                name = pod_set.pod_template_ref.name
                if not (stored := self.cluster.get(PodTemplate, name, request.namespace)):
                    raise problem(f"{request.subject} needs the PodTemplate {name}, which is not in the input")
                names = [f"{request.name}.request-{index}-{number}" for number in range(pod_set.count)]
                made = self._replicas(request, stored.template, names, [])
                made.pod_set = name
                yield made

    def _replicas(self, source: Object, template: Template, names: list[str], running: list[Pod]) -> Replicas:
        unchecked = set(not_admitted(template, self.cluster))
        metadata = copied(template.metadata, namespace=source.namespace)
        template = as_admitted(copied(template, metadata=metadata), self.cluster)
        volumes = self._claims.placeable(template.spec.volumes, source.namespace, unchecked)
        template = Template(metadata=template.metadata, spec=copied(template.spec, volumes=volumes))
        made = Replicas(source, template, [], running, unchecked=unchecked)
        owners = source.metadata.owner_references if isinstance(source, Pod) else (made.owner,)
        made.pods = [template.pod(source.namespace, name, owner_references=owners) for name in names]
        return made

    def _running_of(self, item: Workload) -> list[Pod]:
        """Of an object with several templates, a pod belongs to the one with which it shares the most labels."""
        running = self._running.get(whole_subject(item.subject), [])
        parts = self.workloads.parts_of(whole_subject(item.subject)) if running else []
        if len(parts) < 2:
            return running
        labels = {each.subject: each.pod.metadata.labels.items() for each in parts}
        return [
            pod
            for pod in running
            if item.subject == max(labels, key=lambda name: len(labels[name] & pod.metadata.labels.items()))
        ]

    @cached_property
    def _running(self) -> dict[str, list[Pod]]:
        namespaces, by_owner = {item.namespace for item in self.items}, defaultdict(list)
        # A RayService runs its pods through a RayCluster, and a SparkApplication through its driver pod.
        above = {
            whole_subject(item.subject): subject(owner.kind, item.namespace, owner.name)
            for item in (*self.cluster.all(Workload), *self.cluster.all(Pod))
            if item.namespace in namespaces
            and (owner := item.metadata.controller)
            and self.workloads.kinds.find(owner.api_version, owner.kind)
        }
        for pod in self.cluster.all(Pod):
            if pod.namespace in namespaces and not pod.finished:
                owners = [pod.subject, *self.cluster.owners_of(pod)]
                while (higher := above.get(owners[-1])) and higher not in owners:
                    owners.append(higher)
                for name in owners:
                    by_owner[name].append(pod)
        return by_owner

    def _template_before(self, replicas: Replicas) -> Template | None:
        source = replicas.source
        if known := self._before.get(source.subject):
            return as_admitted(_template(known), self.cluster)
        # A workload that only gets a new scaler is as it was.
        return replicas.template if self.cluster.workload(source.kind, source.name, source.namespace) else None

    def _with_their_claims(self, pods: list[Pod]) -> list[Object]:
        gone = {(pod.namespace, pod.name) for pod in pods}
        claims = (*self.cluster.all(ResourceClaim), *self.cluster.all(VolumeClaim)) if gone else ()
        owned = (
            c for c in claims if (o := c.metadata.controller) and o.kind == "Pod" and (c.namespace, o.name) in gone
        )
        return [*pods, *owned]


def _supports(item: Object, cluster: Cluster) -> bool:
    """A claim that exists keeps its allocation or its volume."""
    if isinstance(item, ResourceClaim):
        return not cluster.get(ResourceClaim, item.name, item.namespace)
    return not isinstance(item, Pod | Workload | ProvisioningRequest | VolumeClaim)


def _template(pods: PodSet) -> Template:
    return Template(metadata=pods.pod.metadata, spec=pods.pod.spec)
