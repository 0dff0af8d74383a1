"""Which devices each node can reach."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from scalegate.snapshot.devices.matching import DeviceOffers
from scalegate.snapshot.devices.pools import Device, Pool, gather
from scalegate.snapshot.devices.requests import Want
from scalegate.snapshot.nodes import Mask, NodeTable
from scalegate_schemas.objects.devices import Reach, SliceSpec


@dataclass(slots=True)
class Shelf:
    """The devices within reach of one node, in the order in which they are handed out."""

    pools: list[Pool]
    devices: list[Device]
    offers: dict[Want, DeviceOffers] = field(default_factory=dict)


class DeviceInventory:
    def __init__(self, specs: Iterable[SliceSpec]) -> None:
        self.own: dict[str, Sequence[SliceSpec]] = {}
        self.networked: list[SliceSpec] = []
        """The slices that are not one node's own."""
        self._homes: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._pools: dict[tuple[int, ...], tuple[list[Pool], Sequence[SliceSpec]]] = {}
        by_node: dict[str, list[SliceSpec]] = defaultdict(list)
        for spec in specs:
            (by_node[spec.node_name] if spec.node_name else self.networked).append(spec)
        self._networked_pools = {(spec.driver, spec.pool.name) for spec in self.networked}
        for node_name, own in by_node.items():
            self.replace(node_name, own)

    def replace(self, node_name: str, specs: Sequence[SliceSpec]) -> None:
        self.own[node_name] = specs
        for spec in specs:
            self._homes[spec.driver, spec.pool.name].add(node_name)

    def pools(self, specs: Sequence[SliceSpec]) -> list[Pool]:
        key = tuple(map(id, specs))
        if key not in self._pools:
            # Keeping the slices keeps their ids from being used again.
            self._pools[key] = gather(specs), specs
        return self._pools[key][0]

    def homes(self, driver: str, pool: str) -> set[str] | None:
        """The nodes that may see a pool, or None if any may."""
        return None if (driver, pool) in self._networked_pools else self._homes[driver, pool]


class Shelves:
    """The inventory as the rows of one node table see it. It holds no reference to the table."""

    def __init__(self, inventory: DeviceInventory, table: NodeTable) -> None:
        self._inventory = inventory
        self._shelves: dict[int, Shelf] = {}
        masks = [_slice_reach(spec, table) for spec in inventory.networked]
        self._networked = np.array(masks, dtype=np.bool_).reshape(len(masks), len(table))
        self._reaches: dict[int, Mask] = {}
        self.stocked: Mask = self._networked.any(axis=0) | table.named(inventory.own)

    def restock(self, row: int) -> None:
        self._shelves.pop(row, None)
        self.stocked = self.stocked.copy()
        self.stocked[row] = True

    def of(self, table: NodeTable, row: int) -> Shelf:
        if row not in self._shelves:
            pools = self._pools_seen_from(table.names[row], row)
            devices = [device for pool in pools for device in pool.devices if self._reachable(device, table, row)]
            # Devices that must be prepared before the pod can bind are the last resort.
            devices.sort(key=lambda device: bool(device.spec.binding_conditions))
            self._shelves[row] = Shelf(pools, devices)
        return self._shelves[row]

    def _pools_seen_from(self, node_name: str, row: int) -> list[Pool]:
        inventory = self._inventory
        own = inventory.own.get(node_name, ())
        networked = [inventory.networked[index] for index in self._networked[:, row].nonzero()[0]]
        if networked and any(inventory.homes(spec.driver, spec.pool.name) is None for spec in own):
            return inventory.pools([*own, *networked])
        return inventory.pools(own) + inventory.pools(networked)

    def _reachable(self, device: Device, table: NodeTable, row: int) -> bool:
        reach = device.reach
        if reach is not device.spec:
            return True
        if reach.node_name:
            return reach.node_name == table.names[row]
        if id(reach) not in self._reaches:
            self._reaches[id(reach)] = _reach(reach, table)
        return bool(self._reaches[id(reach)][row])


def _reach(reach: Reach, table: NodeTable) -> Mask:
    if reach.node_name:
        return table.named([reach.node_name])
    if reach.node_selector:
        return table.selected(reach.node_selector)
    return table.everywhere if reach.all_nodes else table.nowhere


def _slice_reach(spec: SliceSpec, table: NodeTable) -> Mask:
    if spec.per_device_node_selection:
        return reduce(np.logical_or, (_reach(device, table) for device in spec.devices), table.nowhere)
    return _reach(spec, table)
