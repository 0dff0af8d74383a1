"""Patches on objects, and what the controllers then make of them. Pods are changed where they run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec

from scalegate.errors import Place, did_you_mean, problem
from scalegate.simulation.budgets import Budgets, is_healthy, status_for
from scalegate.simulation.quotas import Quotas
from scalegate.snapshot.cluster import Cluster
from scalegate.sources.inventory import Inventory
from scalegate.sources.manifests import loosely
from scalegate.sources.raw import RawObject
from scalegate_schemas.changes import Patch, Target
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.autoscaling import MOST_REPLICAS
from scalegate_schemas.objects.kinds import KINDS
from scalegate_schemas.objects.meta import Json, Object, whole_subject
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget, BudgetStatus, HorizontalPodAutoscaler, ScaledObject, Workload

PARAMS, GROUP = "Params", "NodeGroup"
"""The kinds of targets that are no objects of the cluster."""
_ROLLING = ("Deployment", "StatefulSet", "DaemonSet", "Rollout")


def merged(data: Any, patch: Any) -> Any:
    """As RFC 7386 has it."""
    if not isinstance(patch, dict):
        return patch
    result = dict(data) if isinstance(data, dict) else {}
    result |= {key: merged(result.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in result.items() if value is not None or key not in patch}


def part_of(data: Any, *path: str) -> Any:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def target_of(subject: str) -> Target:
    kind, *namespace, name = subject.split("/", 2)
    group = KINDS[kind].group if kind in KINDS else ""
    return Target(group=group, kind=kind, namespace="".join(namespace), name=name)


@dataclass
class Patched:
    cluster: Cluster
    """Its pods are still the old objects, but its JSON is new."""
    pods: dict[str, Pod] = field(default_factory=dict)
    """Those that changed, by subject."""
    added: list[Pod] = field(default_factory=list)
    deleted: list[Object] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)
    minimums: dict[str, int] = field(default_factory=dict)
    """By the group's title."""


class Patcher:
    """Tries patches on one cluster, which never changes. It needs the objects' JSON."""

    def __init__(self, budgets: Budgets) -> None:
        self.cluster, self.budgets = budgets.cluster, budgets
        self.quotas = Quotas(self.cluster)
        self._counted: dict[str, Budget] = {}
        self._stalled: dict[str, bool] = {}
        self._controller_kinds: dict[str, set[str | None]] = {}

    def find(self, subject: str, cluster: Cluster | None = None) -> Any:
        cluster, target = cluster or self.cluster, target_of(subject)
        if target.kind not in KINDS or KINDS[target.kind].model is Workload:
            return cluster.workload(target.kind, target.name, target.namespace)
        return cluster.get(KINDS[target.kind].model, target.name, target.namespace)

    def json(self, subject: str, cluster: Cluster | None = None) -> Json:
        """Empty if the input doesn't have the object."""
        data: Json = loosely((cluster or self.cluster).raw.get(subject, b"{}"))
        return data

    def pods_of(self, owner: str) -> list[Pod]:
        return self._pods_by_owner.get(owner, [])

    def controller_kinds(self, budget: Budget) -> set[str | None]:
        """Of the budget's pods. None stands for a bare pod."""
        if budget.subject not in self._controller_kinds:
            controllers = (pod.metadata.controller for pod in self.budgets.pods(budget))
            self._controller_kinds[budget.subject] = {each.kind if each else None for each in controllers}
        return self._controller_kinds[budget.subject]

    def rolls_out(self, owner: str) -> bool:
        """A change to its pod template replaces the pods that it has."""
        spec = self.json(owner).get("spec") or {}
        held = spec.get("paused") or part_of(spec, "updateStrategy", "rollingUpdate", "partition")
        by_hand = spec.get("workloadRef") or part_of(spec, "updateStrategy", "type") == "OnDelete"
        return owner.partition("/")[0] in _ROLLING and not held and not by_hand and not self._is_stalled(owner)

    def _is_stalled(self, owner: str) -> bool:
        """Its last rollout waits for a pod that is not ready, and the next would leave the old pods too."""
        if owner not in self._stalled:
            pods = self.pods_of(owner)
            self._stalled[owner] = not all(map(is_healthy, pods)) and len({pod.metadata.controller for pod in pods}) > 1
        return self._stalled[owner]

    def surroundings(self, pod: Pod) -> Cluster:
        """The cluster with no workloads and budgets but the pod's own, which makes patching it quick."""
        budgets = [self._with_counts(budget) for budget in self.cluster.budgets_of(pod)]
        return self._bare.changed([*self.cluster.controllers_of(pod), *budgets, pod])

    def apply(self, patches: Iterable[Patch], pods: Iterable[Pod], onto: Cluster | None = None) -> Patched:
        """Only `pods` follow their templates. Raises `InputError` for a patch that can't be applied."""
        result, new = Patched(onto or self.cluster), dict[str, Json]()
        templates, replicas = defaultdict[str, list[Json]](list), dict[str, int]()
        for patch in patches:
            subject = patch.target.subject
            if patch.target.kind == PARAMS:
                result.params |= patch.patch
            elif patch.target.kind == GROUP:
                result.minimums[patch.target.name] = _count(patch, "minSize")
            elif patch.delete:
                result.deleted.append(self.find(subject) or self._refuse(patch.target))
            else:
                if subject in self.cluster.raw and patch.target.kind in KINDS:
                    new[subject] = merged(new.get(subject) or self.json(subject), patch.patch)
                elif not self.pods_of(subject) and subject not in map(whole_subject, self.cluster.raw):
                    self._refuse(patch.target)
                if (template := part_of(patch.patch, "spec", "template")) and self.rolls_out(subject):
                    templates[subject].append(template)
                replicas |= self._replicas(patch)
        for pod in pods if templates else ():
            for owner in templates.keys() & self.cluster.owners_of(pod) if pod.subject in self.cluster.raw else ():
                old = part_of(self.json(owner), "spec", "template")
                for template in templates[owner]:
                    new[pod.subject] = _following(new.get(pod.subject) or self.json(pod.subject), old, template)
        added = {subject: data for owner, count in replicas.items() for subject, data in self._new_pods(owner, count)}
        result.deleted += (pod for owner, count in replicas.items() for pod in self.pods_of(owner)[count:])
        return self._finished(result, _read(new | added), added)

    def _finished(self, result: Patched, read: Inventory, added: Iterable[str]) -> Patched:
        pods = {subject: item for subject, item in read.objects.items() if isinstance(item, Pod)}
        result.added, result.pods = [pods.pop(subject) for subject in added], pods
        others = [item for item in read.objects.values() if not isinstance(item, Pod)]
        if read.objects or result.deleted:
            result.cluster = result.cluster.changed(others, result.deleted, read.raw)
            if budgets := list(self._recounted(result, [item for item in others if isinstance(item, Budget)])):
                raw = {each.subject: self._with_status(each, result.cluster) for each in budgets}
                result.cluster = result.cluster.changed(budgets, raw=raw)
        return result

    def _replicas(self, patch: Patch) -> dict[str, int]:
        subject = patch.target.subject
        if patch.target.kind not in ("HorizontalPodAutoscaler", "ScaledObject"):
            return {} if part_of(patch.patch, "spec", "replicas") is None else {subject: _count(patch, "replicas")}
        scaler: HorizontalPodAutoscaler | ScaledObject = self.find(subject)
        owner = scaler.target_subject
        key = "minReplicaCount" if isinstance(scaler, ScaledObject) else "minReplicas"
        return {owner: max(_count(patch, key), len(self.pods_of(owner)))} if part_of(patch.patch, "spec", key) else {}

    def _new_pods(self, owner: str, count: int) -> Iterator[tuple[str, Json]]:
        """Copies of one that runs, which has what injectors add. Claims that are made for each pod are left out."""
        running = self.pods_of(owner)
        for number in range(len(running), count) if running and running[0].subject in self.cluster.raw else ():
            model, name = running[0], f"{owner.rpartition('/')[2]}.replica-{number}"
            data = self.json(model.subject)
            own = {each.name for each in model.spec.volumes if each.claim_name.endswith(f"-{model.name}")}
            volumes = [each for each in data["spec"].get("volumes") or () if each.get("name") not in own]
            fresh = {"metadata": {"name": name, "uid": None}, "spec": {"nodeName": None, "volumes": volumes}}
            yield f"Pod/{model.namespace}/{name}", merged(data, {**fresh, "status": None})

    def _recounted(self, result: Patched, patched: Sequence[Budget]) -> Iterator[Budget]:
        """As once the new pods are healthy. Each step is a pod, whether it comes or goes, and whether it is healthy."""
        steps = [(pod, 1, True) for pod in result.added]
        steps += ((pod, -1, is_healthy(pod)) for pod in result.deleted if isinstance(pod, Pod))
        for subject, pod in result.pods.items():
            if pod.metadata.labels != (old := self.find(subject)).metadata.labels:
                steps += [(old, -1, is_healthy(old)), (pod, 1, is_healthy(old))]
        touched = [budget for pod, *_ in steps for budget in result.cluster.budgets_of(pod)]
        for budget in {each.subject: each for each in (*touched, *patched)}.values():
            before, own = self._with_counts(self.find(budget.subject)), steps
            status = before.status or BudgetStatus()
            if budget.selector != before.selector:
                everyone = self.pods_of(f"Namespace/{budget.namespace}")
                status, own = BudgetStatus(), [*steps, *((pod, 1, is_healthy(pod)) for pod in everyone)]
            own = [step for step in own if _selects(budget, step[0])]
            expected = status.expected_pods + sum(change for _, change, _ in own)
            healthy = status.current_healthy + sum(change for _, change, is_up in own if is_up)
            yield copied(budget, status=status_for(budget.spec, expected, healthy))

    def _with_counts(self, budget: Budget) -> Budget:
        if budget.subject not in self._counted:
            status = self.budgets.status(budget)
            if not status.expected_pods and (pods := self.budgets.pods(budget)):
                status = copied(status, expected_pods=len(pods), current_healthy=sum(map(is_healthy, pods)))
            self._counted[budget.subject] = copied(budget, status=status)
        return self._counted[budget.subject]

    def _with_status(self, budget: Budget, cluster: Cluster) -> bytes:
        status = budget.status and budget.status.model_dump(by_alias=True)
        return msgspec.json.encode({**self.json(budget.subject, cluster), "status": status})

    def _refuse(self, target: Target) -> Any:
        known = (each for each in (*self.cluster.raw, *self._pods_by_owner) if each.startswith(f"{target.kind}/"))
        hint = did_you_mean(target.subject, set(known)) or did_you_mean(target.kind, KINDS.keys() - {target.kind})
        raise problem(f"a patch is for {target.subject}, which is not in the input", hint=hint)

    @cached_property
    def _bare(self) -> Cluster:
        return self.cluster.changed(
            drop=[item for model in (Pod, Workload, Budget) for item in self.cluster.all(model)]
        )

    @cached_property
    def _pods_by_owner(self) -> dict[str, list[Pod]]:
        found, owners = defaultdict(list), dict[object, list[str]]()
        for pod in self.cluster.all(Pod):
            if not pod.finished and not pod.metadata.deletion_timestamp:
                if (key := (pod.namespace, id(pod.metadata.controller))) not in owners:
                    owners[key] = [*self.cluster.owners_of(pod), f"Namespace/{pod.namespace}"]
                for owner in owners[key]:
                    found[owner].append(pod)
        return found


def _selects(budget: Budget, pod: Pod) -> bool:
    return pod.namespace == budget.namespace and bool(budget.selector and budget.selector.selects(pod.metadata.labels))


def _count(patch: Patch, key: str) -> int:
    count = part_of(patch.patch, "spec", key)
    if type(count) is not int or not 0 <= count <= MOST_REPLICAS:
        raise problem(f"the patch for {patch.target.subject} needs spec.{key} from 0 to {MOST_REPLICAS:,}")
    return count


def _following(pod: Json, old: Json | None, patch: Json) -> Json:
    """The pod with the patch of its template. What admission added to a list stays in it."""
    if not isinstance(patch, dict) or not isinstance(patch.get("spec", {}), dict):
        return {**pod, "spec": None}  # which is reported as malformed
    spec = dict(patch.get("spec", {}))
    for key, items in spec.items():
        if isinstance(items, list) and old:
            names = {each.get("name") for each in items if isinstance(each, dict)} - {None}
            own = (each for each in pod["spec"].get(key) or () if part_of(each, "name") not in names)
            spec[key] = items + [each for each in own if each not in (*items, *(part_of(old, "spec", key) or ()))]
    result: Json = merged(pod, {**patch, "spec": spec})
    return result


def _read(objects: dict[str, Json]) -> Inventory:
    inventory = Inventory(keep_raw=True)
    for subject, data in objects.items():
        target = target_of(subject)  # The items of a typed list don't say what they are.
        version = data.get("apiVersion") or f"{target.group}/v1".lstrip("/")
        inventory.add([RawObject(msgspec.json.encode(data), Place("a patch"), version, target.kind)])
        if subject not in inventory.objects:
            cause = inventory.malformed[0].cause if inventory.malformed else "a patch can't rename an object"
            raise problem(f"{subject} is malformed once patched: {cause}")
    return inventory
