"""Which claim holds which device."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from scalegate.snapshot.devices.matching import Share
from scalegate.snapshot.devices.pools import Device, DeviceId, Pool, SharedCounter
from scalegate_schemas.objects.devices import ClaimAllocation
from scalegate_schemas.objects.selectors import NodeSelector


class Grant(NamedTuple):
    """A device, or with `share` a part of it. Admin access holds nothing and has no grant."""

    device: DeviceId
    share: Share | None


class Holding(NamedTuple):
    """The state of an allocated claim."""

    grants: tuple[Grant, ...]
    pins: tuple[NodeSelector, ...]
    """A node must meet all of these to use the claim."""
    consumers: frozenset[str]
    awaits_binding: bool = False


def recorded(allocation: ClaimAllocation, consumers: Iterable[str]) -> Holding:
    results = allocation.results or ()
    grants = tuple(
        Grant(
            DeviceId(result.driver, result.pool, result.device),
            tuple(result.consumed_capacity.items()) if result.share_id else None,
        )
        for result in results
        if not result.admin_access
    )
    pins = (allocation.node_selector,) if allocation.node_selector else ()
    return Holding(grants, pins, frozenset(consumers), any(result.binding_conditions for result in results))


class Holdings:
    def __init__(self) -> None:
        self.by_claim: dict[str, Holding] = {}
        self.by_device: dict[DeviceId, list[tuple[str, Share | None]]] = {}

    def put(self, claim: str, holding: Holding | None) -> list[DeviceId]:
        """Replace what a claim holds, and return the devices that it gave up."""
        before = self.by_claim.pop(claim, None)
        if holding:
            self.by_claim[claim] = holding
        old, new = before.grants if before else (), holding.grants if holding else ()
        if old == new:
            return []
        for device, share in old:
            self.by_device[device].remove((claim, share))
            if not self.by_device[device]:
                del self.by_device[device]
        for device, share in new:
            self.by_device.setdefault(device, []).append((claim, share))
        return [grant.device for grant in old]

    def is_taken(self, device: Device) -> bool:
        """Nobody else can have any of it."""
        holders = self.by_device.get(device.id)
        return holders is not None and (not device.shareable or any(share is None for _, share in holders))

    def capacity_left(self, device: Device) -> dict[str, int]:
        left = {name: capacity.value for name, capacity in device.spec.capacity.items()}
        for _, share in self.by_device.get(device.id, ()):
            for name, amount in share or ():
                left[name] = left.get(name, 0) - amount
        return left

    def has_room(self, device: Device, share: Share) -> bool:
        left = self.capacity_left(device) if share else {}
        return all(amount <= left[name] for name, amount in share)

    def drawn(self, pool: Pool) -> Counter[SharedCounter]:
        """A device draws on its counters once, however many claims share it."""
        drawn: Counter[SharedCounter] = Counter()
        for device in pool.devices:
            if device.id in self.by_device:
                for counter, amount in device.counters:
                    drawn[counter] += amount
        return drawn
