"""What nodes add up to: GPUs, cores and money."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from scalegate.decisions.run import Run
from scalegate.simulation.amounts import gpus_in
from scalegate.simulation.karpenter.catalog import catalog_of
from scalegate.snapshot.devices import Pool
from scalegate.sources.prices import Prices
from scalegate_schemas.answers.plan import Removal, Replacement, Savings
from scalegate_schemas.objects.instance_types import InstanceTypes
from scalegate_schemas.objects.nodes import INSTANCE_TYPE, Node
from scalegate_schemas.report import Notice


def worth(savings: Savings) -> tuple[float, ...]:
    """Money first, where it is known. Without it, one GPU is taken to cost more than any node that has none."""
    return savings.hourly_cost or 0, savings.gpus, savings.nodes, savings.cpu


def hardware_in(pool: Pool) -> int:
    """The partitions that draw on one set of counters are one piece of hardware."""
    shared = {counter.counter_set for device in pool.devices for counter, _ in device.counters}
    return len(shared) + sum(not device.counters for device in pool.devices)


class Appraiser:
    def __init__(self, run: Run, prices: Prices | None = None) -> None:
        self._run, self._prices = run, prices
        self._catalog = catalog_of(run.cluster) if run.cluster.all(InstanceTypes) else None
        self._amounts = cache(self._measure)
        self._counted: set[str] = set()

    def of(self, nodes: Iterable[Node]) -> Savings:
        return self._total([self._amounts(node.name) for node in nodes])

    def counting(self, nodes: Iterable[Node]) -> Savings:
        """The same, with a warning later for each that has no price."""
        self._counted.update(names := [node.name for node in nodes])
        return self._total(list(map(self._amounts, names)))

    def saved_by(self, removals: Sequence[Removal]) -> Savings:
        """Less the nodes that are launched in their place."""
        self._counted.update(each.node for each in removals)
        launched = filter(None, (each.replacement for each in removals))
        less = [(-1, -each.gpus, 0, -each.cpu * 1000, -each.memory, -self._cost_of(each)) for each in launched]
        return self._total([*(self._amounts(each.node) for each in removals), *less])

    def warnings(self) -> Iterator[Notice]:
        """About the nodes that were counted as savings."""
        prices = self._prices or {}
        unlisted = (node for node in map(self._node, self._counted) if self._listed_price(node) is None)
        missing = sorted(set(map(_offering, unlisted)) - prices.keys())
        if (self._prices is not None or self._catalog) and (
            unpriced := {kind for kind, _ in missing if (kind, "on-demand") not in prices}
        ):
            named = ", ".join(kind or f"nodes without the label {INSTANCE_TYPE}" for kind in sorted(unpriced))
            yield Notice(
                code="no-price", message=f"There is no price for {named}, so the money leaves those out.", caveat=True
            )
        if spot := [kind for kind, _ in missing if (kind, "on-demand") in prices]:
            message = f"There is no spot price for {', '.join(spot)}, so its spot nodes count at the on-demand price."
            yield Notice(code="no-spot-price", message=message, caveat=True)

    def _total(self, rows: Sequence[tuple[Any, ...]]) -> Savings:
        nodes, gpus, devices, cpu, memory, cost = map(sum, zip((0,) * 6, *rows, strict=True))
        hourly_cost = None if self._prices is None and not self._catalog else round(cost, 6)
        return Savings(nodes=nodes, gpus=gpus, devices=devices, cpu=cpu / 1000, memory=memory, hourly_cost=hourly_cost)

    def _cost_of(self, new: Replacement) -> float:
        """From the same list as the nodes that it replaces, where that has it."""
        return (self._prices or {}).get((new.instance_type, new.capacity_type), new.hourly_cost or 0)

    def _listed_price(self, node: Node) -> float | None:
        return self._catalog.price_of(node) if self._catalog else None

    def _node(self, name: str) -> Node:
        return self._run.snapshot.table.node(name)

    def _measure(self, name: str) -> tuple[Any, ...]:
        node, pools, prices = self._node(name), self._run.snapshot.devices.pools_of(name), self._prices or {}
        has, offering = node.allocatable, _offering(node)
        by_plugin = gpus_in(has, self._run.params)
        by_driver = sum(hardware_in(pool) for pool in pools if "gpu" in pool.driver)
        others = sum(hardware_in(pool) for pool in pools if "gpu" not in pool.driver)
        cost = prices.get(offering, self._listed_price(node) or prices.get((offering[0], "on-demand"), 0))
        return 1, by_plugin or by_driver, others, has.get("cpu", 0), has.get("memory", 0), cost


def _offering(node: Node) -> tuple[str, str]:
    """As a price file has it, which knows no reserved capacity."""
    return node.instance_type, "spot" if node.capacity_type == "spot" else "on-demand"
