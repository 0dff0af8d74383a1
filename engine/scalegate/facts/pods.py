"""Facts about a pod, its owners and its namespace."""

from datetime import datetime
from typing import Any

import msgspec

from scalegate.rules.catalog import UnknownEntryError
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.facts.pods import ControllerFacts, NamespaceFacts, PodFacts
from scalegate_schemas.objects.kinds import is_namesake
from scalegate_schemas.objects.meta import Namespace
from scalegate_schemas.objects.pods import Pod

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SAFE_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
_PHASES: Any = ("Pending", "Running", "Succeeded", "Failed")


def past_grace_period(pod: Pod, now: datetime) -> float | None:
    deleted = pod.metadata.deletion_timestamp
    return (
        None if deleted is None else (now - deleted).total_seconds() - pod.shared_spec.termination_grace_period_seconds
    )


class _NoNamespaceError(UndecidedError, UnknownEntryError):
    pass


class _UnknownLabels(dict[str, str]):
    """Of a Namespace that is not in the input, only the label with its name is known."""

    def __contains__(self, key: object) -> bool:
        if super().__contains__(key):
            return True
        cause = f"a rule reads the label {key} of the Namespace {', '.join(self.values())}, which is not in the input"
        raise _NoNamespaceError("NamespaceNotFound", cause)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


class PerPod(msgspec.Struct):
    """The facts that are marked PER_POD."""

    name: str
    age: float


class PodObserver:
    def __init__(self, cluster: Cluster, now: datetime) -> None:
        self._cluster, self._now = cluster, now
        self._namespaces: dict[str, NamespaceFacts] = {}

    def per_pod(self, pod: Pod) -> PerPod:
        return PerPod(pod.name, pod.metadata.age(self._now))

    def pod(self, pod: Pod) -> PodFacts:
        metadata, spec, controller = pod.metadata, pod.shared_spec, pod.metadata.controller
        excused = metadata.annotations.get(SAFE_VOLUMES, "").split(",")
        return PodFacts(
            **msgspec.structs.asdict(self.per_pod(pod)),
            namespace=pod.namespace,
            labels=metadata.labels,
            annotations=metadata.annotations,
            workload=self._cluster.workload_of(pod),
            phase=pod.status.phase if pod.status.phase in _PHASES else "Unknown",
            ready=pod.status.ready,
            past_grace_period=past_grace_period(pod, self._now),
            priority=pod.priority,
            priority_class=spec.priority_class_name or None,
            mirror=pod.mirror,
            daemon_set=pod.daemon_set,
            controller_kind=controller.kind if controller else None,
            safe_to_evict=metadata.annotations.get(SAFE_TO_EVICT),
            local_volumes=tuple(each.name for each in spec.volumes if each.local and each.name not in excused),
            volume_claims=sum(bool(each.claim_name) for each in spec.volumes),
            tolerates_cordon=spec.tolerates_cordon,
            claims=len(spec.resource_claims),
        )

    def namespace(self, name: str) -> NamespaceFacts:
        if name not in self._namespaces:
            labels, known = self._cluster.namespace_labels(name), self._cluster.get(Namespace, name)
            labels = dict(labels) if known else _UnknownLabels(labels)
            self._namespaces[name] = NamespaceFacts.model_construct(name=name, labels=labels)
        return self._namespaces[name]

    def controller(self, pod: Pod) -> ControllerFacts:
        owner, namespace = pod.metadata.controller, pod.namespace
        if owner is None:
            return ControllerFacts()
        # Like the autoscaler, look by kind and name alone. The rules test the group where it does.
        if workload := self._cluster.workload(owner.kind, owner.name, namespace):
            return ControllerFacts(name=owner.name, group=owner.group, exists=True, replicas=workload.spec.replicas)
        known = self._cluster.has_all(owner.kind, namespace) or is_namesake(owner)
        return ControllerFacts(name=owner.name, group=owner.group, exists=False if known else None)
