"""Pools of devices, put together from slices."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from scalegate_schemas.objects.devices import Attribute, DeviceSpec, Reach, SliceSpec

T = TypeVar("T")


class DeviceId(NamedTuple):
    driver: str
    pool: str
    name: str

    def __str__(self) -> str:
        return "/".join(self)


@dataclass(frozen=True, eq=False, slots=True)
class SharedCounter:
    """An amount that the partitions of one piece of hardware draw on."""

    counter_set: str
    limit: int


@dataclass(frozen=True, eq=False, slots=True)
class Device:
    id: DeviceId
    spec: DeviceSpec
    pool: "Pool"
    reach: Reach
    shareable: bool
    counters: tuple[tuple[SharedCounter, int], ...]

    def attribute(self, name: str) -> Attribute | None:
        return self._look_up(self.spec.attributes, name)

    def capacity(self, name: str) -> int | None:
        found = self._look_up(self.spec.capacity, name)
        return found.value if found else None

    def _look_up(self, fields: Mapping[str, T], qualified: str) -> T | None:
        """A name without a domain is in the driver's."""
        if qualified in fields:
            return fields[qualified]
        domain, _, name = qualified.partition("/")
        return fields.get(name) if domain == self.id.driver else None


@dataclass(frozen=True, eq=False)
class Pool:
    """The slices of a pool's newest generation."""

    driver: str
    name: str
    complete: bool
    slices: tuple[SliceSpec, ...]

    @cached_property
    def devices(self) -> tuple[Device, ...]:
        declared = [_counters_of(spec) for spec in self.slices]
        # 1.34 keeps a counter set in the slice that uses it; later versions, anywhere in the pool.
        pooled = {key: counter for counters in declared for key, counter in counters.items()}
        return tuple(
            self._device(spec, device, counters)
            for spec, counters in zip(self.slices, (pooled | own for own in declared), strict=True)
            for device in spec.devices
        )

    @cached_property
    def has_duplicates(self) -> bool:
        return len({device.id for device in self.devices}) < len(self.devices)

    def _device(self, spec: SliceSpec, device: DeviceSpec, counters: Mapping[tuple[str, str], SharedCounter]) -> Device:
        draws = tuple(
            (counters.get((use.counter_set, name)) or SharedCounter(use.counter_set, 0), amount.value)
            for use in device.consumes_counters
            for name, amount in use.counters.items()
        )
        reach = device if spec.per_device_node_selection else spec
        identity = DeviceId(self.driver, self.name, device.name)
        return Device(identity, device, self, reach, device.allow_multiple_allocations, draws)


def _counters_of(spec: SliceSpec) -> dict[tuple[str, str], SharedCounter]:
    return {
        (counter_set.name, name): SharedCounter(counter_set.name, counter.value)
        for counter_set in spec.shared_counters
        for name, counter in counter_set.counters.items()
    }


def gather(specs: Iterable[SliceSpec]) -> list[Pool]:
    """The pools that these slices make, by driver and name."""
    grouped: dict[tuple[str, str], list[SliceSpec]] = defaultdict(list)
    for spec in specs:
        grouped[spec.driver, spec.pool.name].append(spec)
    pools = []
    for (driver, name), slices in sorted(grouped.items()):
        generation = max(spec.pool.generation for spec in slices)
        newest = tuple(spec for spec in slices if spec.pool.generation == generation)
        pools.append(Pool(driver, name, len(newest) == newest[0].pool.resource_slice_count, newest))
    return pools
