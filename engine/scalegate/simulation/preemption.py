"""The scheduler's preemption: a pod that fits nowhere takes the place of pods with a lower priority."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from scalegate.simulation.state import Simulation
from scalegate.snapshot.filters.placement import selected_nodes
from scalegate.snapshot.nodes import Column, Mask
from scalegate_schemas.objects.pods import Pod

_MOST_CANDIDATES = 100  # the scheduler, too, looks at a sample of the nodes


class Victims(NamedTuple):
    node: str
    pods: list[Pod]


class Preemption:
    """For one node table."""

    def __init__(self, sim: Simulation) -> None:
        self._sim, self._snapshot = sim, sim.snapshot

    def placed(self, pod: Pod, node: str) -> None:
        """Call it for each pod that is added to the snapshot."""
        if "_lowest" in self.__dict__:
            row = self._snapshot.table.row[node]
            self._lowest[row] = min(self._lowest[row], pod.priority)

    def victims(self, pod: Pod, among: Mask) -> Victims | None:
        """The pods that the scheduler would delete. It avoids those that have a budget. Nothing is changed."""
        if pod.spec.preemption_policy == "Never":
            return None
        table = self._snapshot.table
        among = among & (self._lowest < pod.priority) & selected_nodes(pod.spec, table)
        for tainted in table.untolerated(pod.spec.tolerations).values():
            among = among & ~tainted
        rows, found = among.nonzero()[0], []
        for row in rows[np.argsort(self._lowest[rows], kind="stable")][:_MOST_CANDIDATES].tolist():
            if pods := self._victims_on(table.names[row], pod):
                found.append(Victims(table.names[row], pods))
                if not self._with_budgets(pods):
                    break
        return min(found, key=lambda each: self._with_budgets(each.pods), default=None)

    def _victims_on(self, node: str, pod: Pod) -> list[Pod]:
        snapshot, fits, only = self._snapshot, self._sim.scheduler.first_fit, self._snapshot.table.named([node])
        lower = [each for each in snapshot.pods_on(node) if not each.mirror and each.priority < pod.priority]
        victims = []
        with snapshot.fork():
            for each in lower:
                snapshot.remove(each, keep_devices=True)  # as in the scheduler's trial
            if not fits(pod, only):
                return []
            for each in sorted(lower, key=lambda each: (not self._with_budgets([each]), each.queue_order)):
                snapshot.add(each, node)
                if not fits(pod, only):
                    snapshot.remove(each, keep_devices=True)
                    victims.append(each)
        return victims

    def _with_budgets(self, pods: list[Pod]) -> int:
        return sum(bool(self._sim.cluster.budgets_of(pod)) for pod in pods)

    @cached_property
    def _lowest(self) -> Column:
        """Per node, the lowest priority that a pod on it has had."""
        snapshot = self._snapshot
        lowest = [min((pod.priority for pod in snapshot.pods_on(name)), default=2**31) for name in snapshot.table.names]
        return np.array(lowest, dtype=np.int64)
