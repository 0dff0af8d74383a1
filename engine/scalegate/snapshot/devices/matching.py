"""Which devices suit a request, whoever holds them: selectors, taints and capacity policies."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.devices.pools import Device
from scalegate.snapshot.devices.requests import Want
from scalegate.snapshot.devices.selectors import Selector
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.objects.devices import Capacity, DeviceClass, DeviceTaintRule, TaintSelector
from scalegate_schemas.objects.nodes import Taint
from scalegate_schemas.units import NANO

Share = tuple[tuple[str, int], ...]
"""How much of each of a device's capacities one allocation uses."""


class DeviceOffer(NamedTuple):
    device: Device
    share: Share


class DeviceOffers(NamedTuple):
    usable: list[DeviceOffer]
    tainted: list[DeviceOffer]
    unknown: list[tuple[Device, UndecidedError]]
    """A selector fails on these."""


class DeviceMatcher:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._rules = [rule.spec for rule in cluster.all(DeviceTaintRule)]
        self._selector = cache(Selector)

    def offers(self, want: Want, devices: Iterable[Device]) -> DeviceOffers:
        offers = DeviceOffers([], [], [])
        for device in devices:
            try:
                if self._selects(want.selectors, device) and (share := _share(device, want)) is not None:
                    tolerated = all(
                        any(toleration.tolerates(taint) for toleration in want.tolerations)
                        for taint in self._taints(device)
                    )
                    (offers.usable if tolerated else offers.tainted).append(DeviceOffer(device, share))
            except UndecidedError as error:
                offers.unknown.append((device, error))
        return offers

    def _selects(self, expressions: Iterable[str], device: Device) -> bool:
        return all(self._selector(expression).matches(device) for expression in expressions)

    def _taints(self, device: Device) -> list[Taint]:
        ruled = (rule.taint for rule in self._rules if self._applies(rule.device_selector, device))
        return [taint for taint in (*device.spec.taints, *ruled) if taint.effect in ("NoSchedule", "NoExecute")]

    def _applies(self, selector: TaintSelector | None, device: Device) -> bool:
        if selector is None:  # the API's description says no device, but the scheduler taints them all
            return True
        named = selector.driver, selector.pool, selector.device
        if any(name not in ("", actual) for name, actual in zip(named, device.id, strict=True)):
            return False
        selectors = selector.selectors
        if selector.device_class_name:
            device_class = self._cluster.get(DeviceClass, selector.device_class_name)
            if device_class is None:
                return False
            selectors = (*device_class.spec.selectors, *selectors)
        return self._selects((each.expression for each in selectors), device)


def _share(device: Device, want: Want) -> Share | None:
    """None if the device could never give that much. A device that can't be shared is taken whole."""
    if not want.capacity and not device.shareable:
        return ()
    asked, capacities = dict(want.capacity), device.spec.capacity
    if not asked.keys() <= capacities.keys():
        return None
    share = []
    for name, capacity in capacities.items():
        amount = _granted(capacity, asked.get(name))
        if amount is None or amount > capacity.value:
            return None
        share.append((name, amount))
    return tuple(share) if device.shareable else ()


def _granted(capacity: Capacity, asked: int | None) -> int | None:
    """The least amount that covers the request and that the device's policy allows."""
    policy = capacity.request_policy
    if asked is None:
        return capacity.value if policy is None or policy.default is None else policy.default
    if policy and (allowed := policy.valid_range):
        amount = max(asked, allowed.min)
        if allowed.step and asked >= allowed.min:
            # Kubernetes counts steps in whole units.
            whole, least, step = (-(-nanos // NANO) * NANO for nanos in (asked, allowed.min, allowed.step))
            amount = whole + (least - whole) % step
        return amount if allowed.max is None or amount <= allowed.max else None
    if policy and policy.valid_values:
        return min((value for value in policy.valid_values if value >= asked), default=None)
    return asked
