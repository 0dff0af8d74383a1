"""The ledger of devices: it answers for a pod on a node, and never hands out what it doesn't have."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, reduce
from weakref import WeakKeyDictionary

import numpy as np

from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.devices.claims import Claims, DeviceDemand
from scalegate.snapshot.devices.extended import CLASS_RESOURCE_PREFIX
from scalegate.snapshot.devices.holdings import Grant, Holding, Holdings, recorded
from scalegate.snapshot.devices.inventory import DeviceInventory, Shelves
from scalegate.snapshot.devices.matching import DeviceMatcher
from scalegate.snapshot.devices.pools import Pool, gather
from scalegate.snapshot.devices.requests import Shape, Want, asks_for_all
from scalegate.snapshot.devices.search import DeviceSearch, Pick
from scalegate.snapshot.devices.usage import PoolUse, use_of
from scalegate.snapshot.journal import Journal
from scalegate.snapshot.nodes import Column, Mask, NodeTable
from scalegate.snapshot.refusals import Refusal
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.devices import ResourceClaim, ResourceSlice, SliceSpec
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.selectors import NodeExpression, NodeSelector, NodeSelectorTerm

NO_DEVICES = Refusal("InsufficientDevices", "without the devices that it claims")
CLAIM_ELSEWHERE = Refusal("ClaimAllocatedElsewhere", "out of reach of the devices that its claim already has")

VALUES_NOT_COMPARED = "distinctAttribute values, which Kubernetes compares from 1.35, as no node says it is that new"

_NO_DEMAND = DeviceDemand()
_REMEMBERED_DEMANDS = 256


class LedgerError(Exception):
    """An allocation is stale or belongs to another pod. It is a bug in the caller."""


@dataclass(frozen=True, slots=True)
class Allocation:
    """What a pod would take on a node."""

    demand: DeviceDemand
    node: str
    picks: Sequence[Pick] = ()

    @property
    def devices(self) -> list[tuple[str, str, str, str]]:
        """Claim, driver, pool and name of each device."""
        return [(self.demand.unallocated[pick.claim], *pick.offer.device.id) for pick in self.picks]


class _TableState:
    """A refusal stands until the node gets a device back, so each is stamped with the node's count of such returns.

    A fit stands until the node's devices change in any way, and is stamped with the count of those changes.
    """

    def __init__(self, inventory: DeviceInventory, table: NodeTable) -> None:
        rows = len(table)
        self.shelves = Shelves(inventory, table)
        self.returns: Column = np.zeros(rows, dtype=np.int64)
        self.changes: Column = np.zeros(rows, dtype=np.int64)

        def no_stamps(_key: Hashable) -> Column:
            return np.full(rows, -1, dtype=np.int64)

        self.refused_at = lru_cache(_REMEMBERED_DEMANDS)(no_stamps)
        self.fitted_at = lru_cache(_REMEMBERED_DEMANDS)(no_stamps)
        self.pinned: dict[tuple[NodeSelector, ...], Mask] = {}


class DeviceLedger:
    def __init__(self, cluster: Cluster, journal: Journal) -> None:
        self._journal = journal
        specs = [each.spec for each in cluster.all(ResourceSlice)]
        self._inventory = DeviceInventory(specs)
        self._matcher = DeviceMatcher(cluster)
        self._holdings = Holdings()
        self._claims = Claims(cluster, self._holdings)
        self._tables: WeakKeyDictionary[NodeTable, _TableState] = WeakKeyDictionary()
        self._usage: dict[str, list[PoolUse]] = {}
        self._copies: dict[str, int] = {}
        self._uses_node_resources = any(
            each.node_allocatable_resource_mappings for spec in specs for each in spec.devices
        )
        self._unknown = {name for spec in specs for device in spec.devices for name in device.unknown}
        self._unreadable = sorted(
            {gap.kind for gap in cluster.gaps} & {"ResourceClaim", "ResourceSlice", "DeviceTaintRule"}
        )
        slow = gather(spec for spec in specs if any(device.binding_conditions for device in spec.devices))
        self._slow_devices = [device for pool in slow for device in pool.devices if device.spec.binding_conditions]
        self._may_await_binding = cache(self._matches_slow_device)
        self._record(cluster)

    def pools_of(self, node_name: str) -> Sequence[Pool]:
        return self._inventory.pools(self._inventory.own.get(node_name, ()))

    def usage(self, node_name: str) -> Sequence[PoolUse]:
        if node_name not in self._usage:
            self._usage[node_name] = [use_of(pool, self._holdings) for pool in self.pools_of(node_name)]
        return self._usage[node_name]

    def set_slices(self, node_name: str, specs: Sequence[SliceSpec]) -> None:
        """Replace a node's own slices by copies of these, with every device free."""
        copies = self._copies.get(node_name, 0)
        self._journal.on_revert(self._put_slices, node_name, self._inventory.own.get(node_name, ()), copies)
        self._put_slices(node_name, [_copied(spec, node_name, copies + 1) for spec in specs], copies + 1)

    def serves(self, resource: str) -> bool:
        """Devices stand in for this extended resource, on a node that has none of it allocatable."""
        return resource in self._claims.served

    def is_needed_by(self, pod: Pod) -> bool:
        return bool(pod.shared_spec.resource_claims or self._claims.extended_by(pod))

    def demand(self, pod: Pod) -> DeviceDemand:
        """What the pod needs, in the ledger's present state."""
        demand = self._claims.demand(pod) if self.is_needed_by(pod) else _NO_DEMAND
        unchecked = [
            f"{name} may be served by a DeviceClass, and only the nodes' allocatable {name} was counted"
            for name in pod.requests
            if (name in self._claims.classes or name.startswith(CLASS_RESOURCE_PREFIX)) and not self.serves(name)
        ]
        if demand is not _NO_DEMAND:
            unchecked += self._unchecked(demand)
        return replace(demand, unchecked=tuple(unchecked)) if unchecked else demand

    def pinned(self, demand: DeviceDemand, table: NodeTable) -> Mask:
        """The other nodes get `CLAIM_ELSEWHERE` with no search. While a claim is unallocated, `allocate` decides."""
        return table.everywhere if any(demand.shapes) else self._within_pins(demand, table)

    def candidates(self, demand: DeviceDemand, table: NodeTable) -> Mask:
        """A superset of the nodes that can work."""
        if demand.refusal:
            return table.nowhere
        if not any(demand.shapes):
            return self.pinned(demand, table)
        by_plugin = (table.allocatable(name) > 0 for name in demand.extended)
        stocked = reduce(np.logical_or, by_plugin, self._state(table).shelves.stocked)
        mask: Mask = stocked & self._remembered(table, lambda state: state.refused_at(demand.key) != state.returns)
        return mask

    def known_to_fit(self, demand: DeviceDemand, table: NodeTable) -> Mask:
        """The nodes on which an equal demand was met, and whose devices are as they were then."""
        if not any(demand.shapes):
            return table.nowhere
        fitted = self._remembered(table, lambda state: state.fitted_at(demand.key) == state.changes)
        mask: Mask = self._within_pins(demand, table) & fitted
        return mask

    def allocate(self, demand: DeviceDemand, table: NodeTable, row: int) -> Allocation | Refusal:
        """Changes nothing. Raises UndecidedError if a selector fails or the search runs past its budget."""
        if demand.refusal:
            return demand.refusal
        # The scheduler searches first, so a failure on a node that an allocated claim rules out still stops the pod.
        picks = self._search(demand, table, row) if any(demand.shapes) else []
        if picks is None:
            return NO_DEVICES
        if not self._within_pins(demand, table)[row]:
            return CLAIM_ELSEWHERE
        return Allocation(demand, table.names[row], picks)

    def take(self, pod: Pod, allocation: Allocation) -> None:
        """Allocate the pod's claims and reserve them for it. The allocation may be that of a pod with an equal key."""
        demand = self._claims.demand(pod) if self.is_needed_by(pod) else _NO_DEMAND
        if demand.refusal or demand.key != allocation.demand.key:
            raise LedgerError(f"the allocation is not for what {pod.subject} needs now")
        if demand is _NO_DEMAND:
            return
        self._verify([pick for pick in allocation.picks if not pick.admin])
        for claim in demand.allocated:
            holding = self._holdings.by_claim[claim]
            self._write(claim, holding._replace(consumers=holding.consumers | {pod.name}))
        for index, claim in enumerate(demand.unallocated):
            self._write(claim, _holding([pick for pick in allocation.picks if pick.claim == index], allocation, pod))

    def release(self, pod: Pod) -> None:
        """The pod leaves its node. A claim is freed if the pod owns it or nobody else reserves it."""
        for claim in self._claims.extended_claims(pod) if self._claims.served else ():
            if claim in self._holdings.by_claim:
                self._write(claim, None)
        for ref in self._claims.of(pod) if pod.spec.resource_claims else ():
            if holding := self._holdings.by_claim.get(ref.subject):
                others = holding.consumers - {pod.name}
                kept = others and not self._claims.is_owner(pod, ref)
                self._write(ref.subject, holding._replace(consumers=others) if kept else None)

    def _within_pins(self, demand: DeviceDemand, table: NodeTable) -> Mask:
        """The nodes that can use the claims that are already allocated."""
        if not demand.pins:
            return table.everywhere
        masks = self._state(table).pinned
        if demand.pins not in masks:
            masks[demand.pins] = reduce(np.logical_and, map(table.selected, demand.pins))
        return masks[demand.pins]

    def _remembered(self, table: NodeTable, read: Callable[[_TableState], Mask]) -> Mask:
        """What is found out about a node is kept with the table that it was first in, so adding nodes loses nothing."""
        mask = read(self._state(table))
        if table.extends:
            mask[: len(table.extends)] = read(self._state(table.extends))
        return mask

    def _search(self, demand: DeviceDemand, table: NodeTable, row: int) -> list[Pick] | None:
        if table.extends and row < len(table.extends):
            table = table.extends
        state = self._state(table)
        refused_at = state.refused_at(demand.key)
        if refused_at[row] == state.returns[row]:
            return None
        if not any(shapes := _shapes_on(demand, table, row)):
            return []
        shelf = state.shelves.of(table, row)
        picks = DeviceSearch(shelf, self._matcher, self._holdings).run(shapes)
        # "All" leaves out shared devices that are full, so taking more can turn its refusal into a fit.
        if picks is None and not (asks_for_all(demand.shapes) and any(device.shareable for device in shelf.devices)):
            refused_at[row] = state.returns[row]
        elif picks is not None:
            state.fitted_at(demand.key)[row] = state.changes[row]
        return picks

    def _record(self, cluster: Cluster) -> None:
        allocated = [
            (claim, claim.status.allocation) for claim in cluster.all(ResourceClaim) if claim.status.allocation
        ]
        # A pod that runs with a claim reserves it, even in a dump that leaves out reservedFor.
        users: dict[str, list[str]] = defaultdict(list)
        for pod in cluster.pods.with_claims if allocated else ():
            if pod.spec.resource_claims and pod.node and not pod.finished:
                for ref in self._claims.of(pod):
                    users[ref.subject].append(pod.name)
        for claim, allocation in allocated:
            listed = (
                each.name if each.resource == "pods" else f"{each.resource}/{each.name}"
                for each in claim.status.reserved_for
            )
            self._holdings.put(claim.subject, recorded(allocation, (*listed, *users[claim.subject])))

    def _unchecked(self, demand: DeviceDemand) -> list[str]:
        notes = [f"a {kind} could not be read, and was left out" for kind in self._unreadable if demand.shapes]
        options = [option for shape in demand.shapes for request in shape for option in request]
        if not all(constraint.by_value for option in options for constraint in option.constraints):
            notes.append(VALUES_NOT_COMPARED)
        if self._uses_node_resources and options:
            notes.append("the CPU and memory of a node that its devices use (nodeAllocatableResourceMappings)")
        unknown = self._unknown.union(*(option.unknown for option in options)) if options else ()
        notes += (f"the unknown field {name} of a device or a request" for name in sorted(unknown))
        wants = (option.want for option in options)
        if any(self._holdings.by_claim[claim].awaits_binding for claim in demand.allocated) or (
            self._slow_devices and any(map(self._may_await_binding, wants))
        ):
            notes.append("a device has binding conditions, which may never be met")
        return notes

    def _matches_slow_device(self, want: Want) -> bool:
        return bool(self._matcher.offers(want, self._slow_devices).usable)

    def _verify(self, picks: Sequence[Pick]) -> None:
        """Enter the picks one by one under a scratch claim, trusting nothing that the search worked out."""
        holdings, grants = self._holdings, []
        try:
            for pick in picks:
                device, share = pick.offer
                if holdings.is_taken(device) or not holdings.has_room(device, share):
                    raise LedgerError(f"device {device.id} is already taken")
                if device.counters and device.id not in holdings.by_device:
                    drawn = holdings.drawn(device.pool)
                    if any(drawn[counter] + amount > counter.limit for counter, amount in device.counters):
                        raise LedgerError(f"device {device.id} would overdraw a shared counter")
                grants.append(_grant(pick))
                holdings.put("", Holding(tuple(grants), (), frozenset()))
        finally:
            holdings.put("", None)

    def _state(self, table: NodeTable) -> _TableState:
        state = self._tables.get(table)
        if state is None:
            state = self._tables[table] = _TableState(self._inventory, table)
        return state

    def _write(self, claim: str, holding: Holding | None) -> None:
        self._journal.on_revert(self._put, claim, self._holdings.by_claim.get(claim))
        self._put(claim, holding)

    def _put(self, claim: str, holding: Holding | None) -> None:
        for driver, pool in {device[:2] for device in self._holdings.put(claim, holding)}:
            self._forget(self._inventory.homes(driver, pool), refusals_too=True)
        for driver, pool in {grant.device[:2] for grant in holding.grants} if holding else ():
            self._forget(self._inventory.homes(driver, pool), refusals_too=False)

    def _put_slices(self, node_name: str, specs: Sequence[SliceSpec], copies: int) -> None:
        self._copies[node_name] = copies
        self._inventory.replace(node_name, specs)
        self._forget([node_name], refusals_too=True)
        for table, state in self._tables.items():
            if node_name in table.row:
                state.shelves.restock(table.row[node_name])

    def _forget(self, node_names: Collection[str] | None, refusals_too: bool) -> None:
        """The usage of these nodes and the fits on them, or with None of all."""
        for name in list(self._usage) if node_names is None else node_names:
            self._usage.pop(name, None)
        for table, state in self._tables.items():
            for row in [slice(None)] if node_names is None else [table.row[n] for n in node_names if n in table.row]:
                state.changes[row] += 1
                state.returns[row] += refusals_too


def _shapes_on(demand: DeviceDemand, table: NodeTable, row: int) -> tuple[Shape, ...]:
    """A node that has an extended resource allocatable serves it by its device plugin."""
    if not demand.extended:
        return demand.shapes
    requests = zip(demand.extended, demand.shapes[-1], strict=True)
    return *demand.shapes[:-1], tuple(request for name, request in requests if not table.allocatable(name)[row])


def _copied(spec: SliceSpec, node_name: str, copy: int) -> SliceSpec:
    # No real pool has a colon in its name, so no claim holds a device of the copy.
    pool = copied(spec.pool, name=f"{spec.pool.name}:{node_name}:{copy}")
    home = {"node_name": node_name, "node_selector": None, "all_nodes": False, "per_device_node_selection": False}
    return copied(spec, pool=pool, **home)


def _grant(pick: Pick) -> Grant:
    device, share = pick.offer
    return Grant(device.id, share if device.shareable else None)


def _holding(picks: Sequence[Pick], allocation: Allocation, pod: Pod) -> Holding:
    devices = [pick.offer.device for pick in picks]
    pins: tuple[NodeSelector, ...]
    if any(device.reach.node_name or device.spec.binds_to_node for device in devices):
        pins = (_only(allocation.node),)
    else:
        pins = tuple(dict.fromkeys(device.reach.node_selector for device in devices if device.reach.node_selector))
    grants = tuple(_grant(pick) for pick in picks if not pick.admin)
    return Holding(grants, pins, frozenset([pod.name]), any(device.spec.binding_conditions for device in devices))


@lru_cache(maxsize=8192)
def _only(node_name: str) -> NodeSelector:
    named = NodeExpression(key="metadata.name", operator="In", values=(node_name,))
    return NodeSelector(node_selector_terms=(NodeSelectorTerm(match_fields=(named,)),))
