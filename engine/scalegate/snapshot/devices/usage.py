"""How full a pool is, as Cluster Autoscaler measures it."""

from dataclasses import dataclass

from scalegate.snapshot.devices.holdings import Holdings
from scalegate.snapshot.devices.pools import Pool


@dataclass(frozen=True, slots=True)
class PoolUse:
    driver: str
    name: str
    devices: int
    used: int
    utilization: float
    claims: tuple[str, ...]


def use_of(pool: Pool, holdings: Holdings) -> PoolUse:
    holders = [holdings.by_device[device.id] for device in pool.devices if device.id in holdings.by_device]
    claims = tuple(sorted({claim for each in holders for claim, _ in each}))
    if any(spec.shared_counters for spec in pool.slices):
        utilization = _by_counters(pool, holdings)
    else:
        utilization = len(holders) / max(len(pool.devices), 1)
    return PoolUse(pool.driver, pool.name, len(pool.devices), len(holders), utilization, claims)


def _by_counters(pool: Pool, holdings: Holdings) -> float:
    """Each counter set stands for one piece of hardware, which is as full as its fullest counter."""
    fullness = {counter.counter_set: 0.0 for device in pool.devices for counter, _ in device.counters}
    for counter, amount in holdings.drawn(pool).items():
        if counter.limit:
            fullness[counter.counter_set] = max(fullness[counter.counter_set], amount / counter.limit)
    return sum(fullness.values()) / max(len(fullness), 1)
