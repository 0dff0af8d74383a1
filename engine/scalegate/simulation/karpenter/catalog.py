"""Instance types as the rows of a table, with their offerings as the rows of another."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from scalegate.simulation.karpenter import manages
from scalegate.simulation.karpenter.requirements import LabelValues, Values, describes_type, is_well_known
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.nodes import Column, Mask
from scalegate_schemas.objects.instance_types import InstanceType, InstanceTypes, Offering
from scalegate_schemas.objects.meta import Amounts, amounts
from scalegate_schemas.objects.nodes import CAPACITY_TYPE, DEFAULT_MAX_PODS, INSTANCE_TYPE, ZONE, Node

Prices = NDArray[np.float64]
"""For each type or offering. Infinite where it can't be launched, and not a number where the price is unknown."""

UNLIMITED = 2**53
# Codes for a label's value.
_UNKNOWN, _ABSENT = 0, 1
# Every node has these, so a catalog that doesn't mention one isn't taken to have none.
_ASSUMED = {"pods": DEFAULT_MAX_PODS, "ephemeral-storage": UNLIMITED}
COMMON_RESOURCES = frozenset({"cpu", "memory", *_ASSUMED})
_ANYWHERE = (Offering(), Offering(capacity_type="spot"))
_OTHER_TYPE = InstanceType.model_construct(name="", allocatable={}, offerings=_ANYWHERE)


class TypeOffering(NamedTuple):
    type: InstanceType
    offering: Offering


class InstanceCatalog:
    """The last row stands for every type that the input doesn't show: of any size, with any labels."""

    def __init__(self, types: Iterable[InstanceType], listed: bool, partial: bool = False) -> None:
        self.types = [*sorted(types, key=lambda each: each.name), _OTHER_TYPE]
        self.listed, self.partial = listed, partial
        self.row = {each.name: row for row, each in enumerate(self.types[:-1])}
        self.known: Mask = np.arange(len(self.types)) < len(self.row)
        self._offers = [TypeOffering(each, offering) for each in self.types for offering in each.offerings]
        self._type_of = np.repeat(np.arange(len(self.types)), [len(each.offerings) for each in self.types])
        self._available = np.array([offer.offering.available for offer in self._offers])
        self._prices: Prices = np.array([offer.offering.price for offer in self._offers], dtype=np.float64)
        self.keys = {INSTANCE_TYPE, ZONE, CAPACITY_TYPE}.union(*(each.labels for each in self.types))
        every = (set(each.labels) for each in self.types[:-1])
        self.doubtful = self.keys - set.intersection(self.keys, *every) - {INSTANCE_TYPE, ZONE, CAPACITY_TYPE}
        """The labels that only some types have. In a partial catalog, the others may have them too."""
        self._codes, self.allocatable, self.capacity = cache(self._code), cache(self._room), cache(self._size)
        self._meeting = lru_cache(1024)(self._meet)
        self.offerings, self.offered = lru_cache(1024)(self._offerings), lru_cache(1024)(self._offered)
        self.worst_prices = lru_cache(1024)(self._worst)

    def is_well_known(self, key: str) -> bool:
        return key in self.keys or is_well_known(key)

    def price_of(self, node: Node) -> float | None:
        """For one hour."""
        if (row := self.row.get(node.instance_type)) is None:
            return None
        zone, bought = node.metadata.labels.get(ZONE), node.capacity_type
        prices = (
            each.price
            for each in self.types[row].offerings
            if each.capacity_type == bought and each.price is not None and (not zone or each.zone in (None, zone))
        )
        return min(prices, default=None)

    def values_of(self, key: str) -> list[str]:
        return list(self._codes(key)[1])

    def count_values(self, key: str, types: Mask) -> int:
        """How many values of a label these types have between them, as `minValues` counts."""
        codes = self._codes(key)[0][types[self._type_of]]
        return int(np.count_nonzero(np.bincount(codes)[_ABSENT + 1 :])) if codes.all() else UNLIMITED

    def large_enough(self, requests: Amounts, types: Mask) -> Mask:
        for resource, amount in requests.items():
            types = types & (self.allocatable(resource) >= amount)
        return types

    def cheapest(self, types: Mask, values: LabelValues) -> TypeOffering | None:
        """Where no price is known, the smallest. None if only a type that the input doesn't show would do."""
        rows = (self.offerings(values) & (types & self.known)[self._type_of]).nonzero()[0]
        if not len(rows) or (not self.listed and any(self._no_node_shows(key, allowed) for key, allowed in values)):
            return None
        prices = self._prices[rows]
        if np.isnan(prices).all():
            of = self._type_of[rows]
            return self._offers[int(rows[np.lexsort((self.allocatable("memory")[of], self.allocatable("cpu")[of]))[0]])]
        return self._offers[int(rows[np.nanargmin(prices)])]

    def _no_node_shows(self, key: str, allowed: Values) -> bool:
        """A cloud's own label, such as an instance family, is required, and no type is known to have it."""
        of_cloud = describes_type(key) and not key.startswith("kubernetes.io/")
        return of_cloud and key not in self.keys and not allowed.allows_absence

    def _offerings(self, values: LabelValues) -> Mask:
        mask: Mask = self._available
        for key, allowed in values:
            if key in self.keys:
                mask = mask & self._meeting(key, allowed)
        return mask

    def _offered(self, values: LabelValues) -> Mask:
        return np.bincount(self._type_of[self.offerings(values)], minlength=len(self.types)) > 0

    def _worst(self, values: LabelValues) -> Prices:
        """In the most expensive zone, for the capacity type that is launched: reserved, else spot, else on-demand."""
        prices = np.full(len(self.types), np.inf)
        for bought in ("on-demand", "spot", "reserved"):
            allowed = self.offerings(values) & self._meeting(CAPACITY_TYPE, Values(frozenset([bought])))
            prices[self._type_of[allowed]] = np.nan
            np.fmax.at(prices, self._type_of[allowed], self._prices[allowed])
        return prices

    def _meet(self, key: str, allowed: Values) -> Mask:
        codes, values = self._codes(key)
        accepted: Mask = np.array([True, allowed.allows_absence, *map(allowed.has, values)])
        return accepted[codes]

    def _code(self, key: str) -> tuple[Column, dict[str, int]]:
        values: dict[str, int] = {}

        def code(offer: TypeOffering) -> int:
            own = {
                INSTANCE_TYPE: offer.type.name,
                ZONE: offer.offering.zone,
                CAPACITY_TYPE: offer.offering.capacity_type,
            }
            if value := own.get(key) or offer.type.labels.get(key):
                return values.setdefault(value, len(values) + _ABSENT + 1)
            known = key in self.keys and key not in own and offer.type is not _OTHER_TYPE and not self.partial
            return _ABSENT if known else _UNKNOWN

        return np.array(list(map(code, self._offers)), dtype=np.int64), values

    def _room(self, resource: str) -> Column:
        stated = [amounts(each.allocatable).get(resource, _ASSUMED.get(resource, 0)) for each in self.types[:-1]]
        return np.array([*stated, UNLIMITED], dtype=np.int64)

    def _size(self, resource: str) -> Column:
        stated = [amounts(each.allocatable | each.capacity).get(resource, 0) for each in self.types]
        return np.array(stated, dtype=np.int64)


def types_seen(nodes: Sequence[Node]) -> list[InstanceType]:
    """Each as the first of its nodes shows it, in any zone and at no known price."""
    first = {node.metadata.labels.get(INSTANCE_TYPE): node for node in reversed(nodes) if node.status.allocatable}
    return [
        InstanceType.model_construct(
            name=name,
            allocatable=node.status.allocatable,
            capacity=node.status.capacity,
            labels={key: value for key, value in node.metadata.labels.items() if describes_type(key)},
            offerings=_ANYWHERE,
        )
        for name, node in first.items()
        if name
    ]


_catalogs: WeakKeyDictionary[Cluster, InstanceCatalog] = WeakKeyDictionary()


def catalog_of(cluster: Cluster) -> InstanceCatalog:
    """Of two documents that list one type, the later by name counts. With none, it has the types of the nodes."""
    if cluster not in _catalogs:
        if documents := cluster.all(InstanceTypes):
            _catalogs[cluster] = _listed(_Documents(documents))
        else:
            nodes = sorted(cluster.all(Node), key=lambda node: not manages(node))
            _catalogs[cluster] = InstanceCatalog(types_seen(nodes), listed=False)
    return _catalogs[cluster]


class _Documents(list[InstanceTypes]):
    """A key by which the patched copies of a cluster share its catalog."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(map(id, self)))


@lru_cache(maxsize=2)
def _listed(documents: _Documents) -> InstanceCatalog:
    types = {each.name: each for document in documents for each in document.instance_types}
    return InstanceCatalog(types.values(), listed=True, partial=any(document.partial for document in documents))
