"""The objects of one cluster, by kind and name."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, TypeVar, cast

from scalegate.snapshot.labels import SelectorIndex
from scalegate.snapshot.pod_summary import PodSummary
from scalegate_schemas.objects.kinds import find_kind
from scalegate_schemas.objects.meta import Namespace, Object, Owner, subject
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget, Workload

T = TypeVar("T", bound=Object)


class Gap(NamedTuple):
    """An object that is in the input and could not be read. Fields that are unknown too are empty."""

    kind: str
    namespace: str
    name: str
    node: str


class Cluster:
    """Never changes. Of two objects with one name, the later one counts."""

    def __init__(
        self,
        objects: Iterable[Object],
        listed: Iterable[str] = (),
        gaps: Iterable[Gap] = (),
        raw: Mapping[str, bytes] | None = None,
        base: "Cluster | None" = None,
        missing_pods: Iterable[str] = (),
    ) -> None:
        given: dict[type[Object], dict[tuple[str, str, str], Object]] = defaultdict(dict)
        for item in objects:
            given[type(item)][item.namespace, item.name, item.kind] = item
        self._by_model: dict[type[Object], dict[tuple[str, str, str], Object]] = dict(base._by_model) if base else {}
        for model, items in given.items():
            before = self._by_model.get(model, {})
            merged = before | items if before else items
            self._by_model[model] = merged if len(merged) == len(before) else {k: merged[k] for k in sorted(merged)}
        self.gaps = frozenset(gaps)
        self.listed = frozenset(listed) | {key[2] for items in given.values() for key in items}
        """The kinds that the input is known to cover. Of any other kind, a missing object proves nothing."""
        self.missing_pods: tuple[str, ...] = base.missing_pods if base else tuple(missing_pods)
        """The signs that the input lacks pods."""
        self.raw = raw or {}
        """Each subject's JSON, if a `cel` condition may need it."""
        self._by_namespace: dict[type[Object], dict[str, list[Any]]] = {}
        self._lineages: dict[tuple[str, str, str, str], tuple[str, tuple[Workload, ...]]] = {}

    def changed(
        self, put: Iterable[Object] = (), drop: Iterable[Object] = (), raw: Mapping[str, bytes] | None = None
    ) -> "Cluster":
        """A copy with objects left out, and others added or replaced. It shares the kinds that don't change."""
        rest = Cluster((), base=self)
        for item in drop:
            if (items := rest._by_model.get(type(item), {})) is self._by_model.get(type(item)):
                items = rest._by_model[type(item)] = dict(items)
            items.pop((item.namespace, item.name, item.kind), None)
        return Cluster(put, self.listed, self.gaps, ChainMap(dict(raw), cast(Any, self.raw)) if raw else self.raw, rest)

    def all(self, model: type[T]) -> list[T]:
        """Sorted by namespace and name."""
        return list(self._by_model.get(model, {}).values())  # type: ignore[arg-type]

    def get(self, model: type[T], name: str, namespace: str = "") -> T | None:
        key = namespace, name, model.__pydantic_fields__["kind"].default
        return self._by_model.get(model, {}).get(key)  # type: ignore[return-value]

    def in_namespace(self, model: type[T], namespace: str) -> list[T]:
        if model not in self._by_namespace:
            grouped = groupby(self.all(model), lambda item: item.namespace)
            self._by_namespace[model] = {name: list(items) for name, items in grouped}
        return self._by_namespace[model].get(namespace, [])

    def workload(self, kind: str, name: str, namespace: str) -> Workload | None:
        return self._by_model.get(Workload, {}).get((namespace, name, kind))  # type: ignore[return-value]

    def workload_of(self, pod: Pod) -> str:
        """The subject of the pod's topmost owner, or of the pod."""
        return self._lineage(pod)[0] or pod.subject

    def controllers_of(self, pod: Pod) -> tuple[Workload, ...]:
        """Its controller, that one's controller and so on, as far as the input has them."""
        return self._lineage(pod)[1]

    def owners_of(self, pod: Pod) -> list[str]:
        """Subjects, from its controller up. A Deployment that isn't in the input is told from its ReplicaSet's name."""
        controller = pod.metadata.controller
        if controller is None or controller.kind == "Node":
            return []
        known = self.controllers_of(pod)
        owners = [subject(controller.kind, pod.namespace, controller.name), *(each.subject for each in known)]
        owners.append(self.workload_of(pod))
        suffix = "-" + pod.metadata.labels.get("pod-template-hash", "")
        if not known and controller.kind == "ReplicaSet" and controller.name.endswith(suffix):
            owners.append(subject("Deployment", pod.namespace, controller.name.removesuffix(suffix)))
        return list(dict.fromkeys(owners))

    def has_gap(self, kind: str, namespace: str) -> bool:
        return (kind, namespace) in self._gap_places

    def has_all(self, kind: str, namespace: str = "") -> bool:
        """So an object of this kind that isn't found doesn't exist."""
        return kind in self.listed and not self.has_gap(kind, namespace)

    def namespace_labels(self, name: str) -> Mapping[str, str]:
        namespace = self.get(Namespace, name)
        return {**(namespace.metadata.labels if namespace else {}), "kubernetes.io/metadata.name": name}

    def budgets_of(self, pod: Pod) -> list[Budget]:
        index = self._budgets.get(pod.namespace)
        return sorted(index.matching(pod.metadata.labels), key=lambda budget: budget.name) if index else []

    def _lineage(self, pod: Pod) -> tuple[str, tuple[Workload, ...]]:
        if (owner := pod.metadata.controller) is None:
            return "", ()
        if (key := (pod.namespace, owner.api_version, owner.kind, owner.name)) not in self._lineages:
            self._lineages[key] = self._find_lineage(owner, key[0])
        return self._lineages[key]

    def _find_lineage(self, owner: Owner | None, namespace: str) -> tuple[str, tuple[Workload, ...]]:
        top, found = "", dict[str, Workload]()
        while owner and owner.kind != "Node":
            top = subject(owner.kind, namespace, owner.name)
            workload = self.workload(owner.kind, owner.name, namespace)
            if top in found or not workload or not find_kind(owner.api_version, owner.kind):
                break
            found[top], owner = workload, workload.metadata.controller
        return top, tuple(found.values())

    @cached_property
    def pods(self) -> PodSummary:
        return PodSummary(self.all(Pod))

    @cached_property
    def daemon_sets(self) -> list[Workload]:
        return [each for each in self.all(Workload) if each.kind == "DaemonSet"]

    @cached_property
    def minor_version(self) -> int:
        """Of the newest kubelet, which is never ahead of the control plane. 0 if no node says."""
        versions = (re.match(r"v?1\.([0-9]{1,3})", node.status.kubelet_version or "") for node in self.all(Node))
        return max((int(version[1]) for version in versions if version), default=0)

    @cached_property
    def _gap_places(self) -> set[tuple[str, str]]:
        return {(gap.kind, gap.namespace) for gap in self.gaps}

    @cached_property
    def _budgets(self) -> dict[str, SelectorIndex[Budget]]:
        indexes: dict[str, SelectorIndex[Budget]] = defaultdict(SelectorIndex)
        for budget in self.all(Budget):
            if budget.selector:
                indexes[budget.namespace].add(budget.selector.requirements, budget)
        return indexes
