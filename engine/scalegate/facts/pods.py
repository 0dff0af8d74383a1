"""Facts about a pod, its owners and its namespace."""

from datetime import datetime
from functools import cache
from typing import Any

from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.facts.pods import ControllerFacts, NamespaceFacts, PodFacts
from scalegate_schemas.objects.kinds import find_kind
from scalegate_schemas.objects.meta import Owner, subject
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Workload

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SAFE_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
DAEMON_SET_POD = "cluster-autoscaler.kubernetes.io/daemonset-pod"
_MIRROR = "kubernetes.io/config.mirror"
_PHASES: Any = ("Pending", "Running", "Succeeded", "Failed")


def is_mirror(pod: Pod) -> bool:
    return _MIRROR in pod.metadata.annotations


def is_daemon_set_pod(pod: Pod) -> bool:
    controller = pod.metadata.controller
    return bool(controller and controller.kind == "DaemonSet") or pod.metadata.annotations.get(DAEMON_SET_POD) == "true"


def past_grace_period(pod: Pod, now: datetime) -> float | None:
    deleted = pod.metadata.deletion_timestamp
    return None if deleted is None else (now - deleted).total_seconds() - pod.spec.termination_grace_period_seconds


def by_priority(pod: Pod) -> tuple[int, tuple[datetime, str, str]]:
    """Sorts pods as the scheduler's queue does."""
    return -(pod.spec.priority or 0), pod.age_order


class PodObserver:
    def __init__(self, cluster: Cluster, now: datetime) -> None:
        self._cluster, self._now = cluster, now
        self._lineage = cache(self._find_lineage)
        self._controller = cache(self._find_controller)
        self._namespace = cache(lambda name: NamespaceFacts(name=name, labels=dict(cluster.namespace_labels(name))))

    def pod(self, pod: Pod) -> PodFacts:
        metadata, controller = pod.metadata, pod.metadata.controller
        excused = metadata.annotations.get(SAFE_VOLUMES, "").split(",")
        return PodFacts(
            name=pod.name,
            namespace=pod.namespace,
            labels=metadata.labels,
            annotations=metadata.annotations,
            workload=self.workload(pod),
            phase=pod.status.phase if pod.status.phase in _PHASES else "Unknown",
            ready=pod.status.ready,
            age=metadata.age(self._now),
            past_grace_period=past_grace_period(pod, self._now),
            priority=pod.spec.priority or 0,
            priority_class=pod.spec.priority_class_name or None,
            mirror=is_mirror(pod),
            daemon_set=is_daemon_set_pod(pod),
            controller_kind=controller.kind if controller else None,
            safe_to_evict=metadata.annotations.get(SAFE_TO_EVICT),
            local_volumes=tuple(each.name for each in pod.spec.volumes if each.local and each.name not in excused),
            claims=len(pod.spec.resource_claims),
        )

    def namespace(self, name: str) -> NamespaceFacts:
        return self._namespace(name)

    def controller(self, pod: Pod) -> ControllerFacts:
        return self._controller(pod.metadata.controller, pod.namespace)

    def workload(self, pod: Pod) -> str:
        """The subject of the pod's topmost owner, or of the pod."""
        return self._lineage(pod.metadata.controller, pod.namespace)[0] or pod.subject

    def owners(self, pod: Pod) -> tuple[Workload, ...]:
        """Its controller, that one's controller and so on, as far as the input holds them."""
        return self._lineage(pod.metadata.controller, pod.namespace)[1]

    def _find(self, owner: Owner, namespace: str) -> Workload | None:
        known = find_kind(owner.api_version, owner.kind)
        return self._cluster.workload(owner.kind, owner.name, namespace) if known else None

    def _find_lineage(self, owner: Owner | None, namespace: str) -> tuple[str, tuple[Workload, ...]]:
        top, found = "", dict[str, Workload]()
        while owner and owner.kind != "Node":
            top = subject(owner.kind, namespace, owner.name)
            if top in found or not (workload := self._find(owner, namespace)):
                break
            found[top], owner = workload, workload.metadata.controller
        return top, tuple(found.values())

    def _find_controller(self, owner: Owner | None, namespace: str) -> ControllerFacts:
        if owner is None:
            return ControllerFacts()
        # Like the autoscaler, look by kind and name alone. The rules test the group where it does.
        if workload := self._cluster.workload(owner.kind, owner.name, namespace):
            return ControllerFacts(name=owner.name, group=owner.group, exists=True, replicas=workload.spec.replicas)
        known = owner.kind in self._cluster.listed and not self._cluster.has_gap(owner.kind, namespace)
        return ControllerFacts(name=owner.name, group=owner.group, exists=False if known else None)
