"""The objects of one cluster, by kind and name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple, TypeVar

from scalegate.snapshot.labels import SelectorIndex
from scalegate_schemas.objects.meta import Namespace, Object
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

    def __init__(self, objects: Iterable[Object], listed: Iterable[str] = (), gaps: Iterable[Gap] = ()) -> None:
        self._by_model: dict[type[Object], dict[tuple[str, str, str], Object]] = defaultdict(dict)
        for item in objects:
            self._by_model[type(item)][item.namespace, item.name, item.kind] = item
        for model, items in self._by_model.items():
            self._by_model[model] = {key: items[key] for key in sorted(items)}
        self.gaps = frozenset(gaps)
        self.listed = frozenset(listed) | {key[2] for items in self._by_model.values() for key in items}
        """The kinds that the input is known to cover. Of any other kind, a missing object proves nothing."""

    def changed(self, put: Iterable[Object] = (), drop: Iterable[Object] = ()) -> "Cluster":
        """A copy with objects added, replaced or left out."""
        dropped = {id(item) for item in drop}
        kept = (item for items in self._by_model.values() for item in items.values() if id(item) not in dropped)
        return Cluster([*kept, *put], self.listed, self.gaps)

    def all(self, model: type[T]) -> list[T]:
        """Sorted by namespace and name."""
        return list(self._by_model.get(model, {}).values())  # type: ignore[arg-type]

    def get(self, model: type[T], name: str, namespace: str = "") -> T | None:
        key = namespace, name, model.__pydantic_fields__["kind"].default
        return self._by_model.get(model, {}).get(key)  # type: ignore[return-value]

    def workload(self, kind: str, name: str, namespace: str) -> Workload | None:
        return self._by_model.get(Workload, {}).get((namespace, name, kind))  # type: ignore[return-value]

    def has_gap(self, kind: str, namespace: str) -> bool:
        return (kind, namespace) in self._gap_places

    def namespace_labels(self, name: str) -> Mapping[str, str]:
        namespace = self.get(Namespace, name)
        return {**(namespace.metadata.labels if namespace else {}), "kubernetes.io/metadata.name": name}

    def budgets_of(self, pod: Pod) -> list[Budget]:
        index = self._budgets.get(pod.namespace)
        return sorted(index.matching(pod.metadata.labels), key=lambda budget: budget.name) if index else []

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
