"""Signs that a dump has only some of a cluster's pods. A node that lacks its pods looks free, so this matters."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from scalegate.wording import counted, some_of
from scalegate_schemas.objects.meta import Object, subject

_POD_COUNT = {
    "Deployment": "replicas",
    "ReplicaSet": "replicas",
    "ReplicationController": "replicas",
    "StatefulSet": "replicas",
    "DaemonSet": "currentNumberScheduled",
    "Job": "active",
}
"""The field of its status in which each controller counts the pods that exist."""
_CREATED_MEANWHILE = 0.01
"""The share of pods that may have been created between the list of pods and that of their controllers."""


class PodEvidence:
    """Collects, while the input is read, what its other objects say about its pods."""

    def __init__(self) -> None:
        self.known: list[str] | None = None
        """The signs as a snapshot recorded them, or none for a live read. With these, nothing needs to be inferred."""
        self._counts: list[tuple[Object, int]] = []
        self._lists: dict[str, set[PurePath]] = defaultdict(set)
        self._has_kubelets = self._has_served_nodes = False

    def add_object(self, item: Object, data: Mapping[str, Any]) -> None:
        status = found if isinstance(found := data.get("status"), dict) else {}
        if item.kind == "Node":
            self._has_served_nodes |= bool(item.metadata.uid and item.metadata.resource_version)
            self._has_kubelets |= isinstance(info := status.get("nodeInfo"), dict) and bool(info.get("bootID"))
        elif item.kind in _POD_COUNT and not item.metadata.deletion_timestamp:
            count = status.get(_POD_COUNT[item.kind])
            self._counts += [(item, count)] if isinstance(count, int) else []

    def add_list(self, kind: str, file: str) -> None:
        self._lists[kind].add(PurePath(file).parent)

    def signs(self, objects: Mapping[str, Object], listed: Collection[str], malformed: Sequence[str]) -> list[str]:
        """`malformed` has the namespace of each pod that could not be read."""
        if self.known is not None or "Node" not in listed:
            return self.known or []
        pods = [item for key, item in objects.items() if key.startswith("Pod/")]
        has_system_pods = "kube-system" in malformed or any(key.startswith("Pod/kube-system/") for key in objects)
        signs = []
        if "Pod" not in listed and self._has_served_nodes:
            signs.append("it has nodes but no pod")
        elif not has_system_pods and (self._has_kubelets or "Namespace/kube-system" in objects):
            signs.append("it has no pod in kube-system")
        return [*signs, *self._cluster_info_dump(), *self._unseen(objects, pods, listed, len(malformed))]

    def _cluster_info_dump(self) -> Iterator[str]:
        """It writes a folder for each namespace that it was asked for. Every cluster has kube-public."""
        folders = self._lists["Pod"]
        names = sorted(folder.name for folder in folders)
        its_layout = folders <= self._lists["ReplicationController"] or names == ["default", "kube-system"]
        if its_layout and "kube-system" in names and "kube-public" not in names:
            yield f"`kubectl cluster-info dump` wrote it without -A, for {some_of(names)} only"

    def _unseen(
        self, objects: Mapping[str, Object], pods: Sequence[Object], listed: Collection[str], malformed: int
    ) -> Iterator[str]:
        counts = [
            (item, count)
            for item, count in self._counts
            if objects[item.subject] is item and not (item.kind == "Deployment" and "ReplicaSet" in listed)
        ]
        seen = _pods_by_controller(pods) if counts else Counter[str]()
        short = [(item, count - seen[item.subject]) for item, count in counts if count > seen[item.subject]]
        unseen = sum(count for _, count in short)
        if unseen <= malformed:
            return
        newest_pod = max(map(_version, pods), default=(0, ""))
        if unseen > _CREATED_MEANWHILE * len(pods) or any(_version(item) <= newest_pod for item, _ in short):
            controllers = some_of(sorted(item.subject for item, _ in short), 2)
            yield f"the status of {controllers} counts {counted(unseen, 'pod')} that the input doesn't have"


def _pods_by_controller(pods: Sequence[Object]) -> Counter[str]:
    owners = Counter((each.kind, pod.namespace, each.name) for pod in pods if (each := pod.metadata.controller))
    found = Counter[str]()
    for (kind, namespace, name), count in owners.items():
        found[subject(kind, namespace, name)] += count
        if kind == "ReplicaSet":  # A Deployment names it after itself, with a hash.
            found[subject("Deployment", namespace, name.rpartition("-")[0])] += count
    return found


def _version(item: Object) -> tuple[int, str]:
    return len(item.metadata.resource_version), item.metadata.resource_version
