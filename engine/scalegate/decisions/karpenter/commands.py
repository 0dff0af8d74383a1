"""Karpenter's disruption loop: what it does next, and after that, until nothing is left to do."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from scalegate.decisions.karpenter.consolidation import Consolidation, NodeCandidate, TrialRemoval
from scalegate.simulation.karpenter import manages
from scalegate.simulation.karpenter.provisioning import Launch
from scalegate_schemas.facts.karpenter import NodePoolFacts
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Notice

_MOST_TOGETHER = 101
# Karpenter starts its loop anew after each command. With more nodes than this, each method is finished first instead.
_MOST_NODES_IN_EXACT_ORDER = 50


class Command(NamedTuple):
    reason: str
    nodes: list[Node]
    launches: list[Launch]
    made: list[tuple[Node, Launch]]
    """Those of `launches`, and then those for the pods that stayed until their node was deleted."""
    pods: dict[str, list[str]]
    """For each node, the subjects of the pods that needed another."""
    moves: list[tuple[Pod, str]]
    unchecked: list[str]
    warnings: list[Notice]
    waits: bool
    """It comes only once a consolidateAfter is over."""


class Loop:
    """Its methods find commands among some nodes. Each may be carried out before the next is asked for."""

    def __init__(self, consolidation: Consolidation, nodes: Iterable[Node]) -> None:
        self._consolidation, self.nodes = consolidation, {node.name: node for node in nodes if manages(node)}
        self.methods = (self.emptiness, self.drift, self.multi_node, self.single_node)

    def emptiness(self) -> Iterator[TrialRemoval]:
        while True:
            empty = (each for each in self._sorted() if each.empty and each.may_consolidate)
            chosen = self._within_budgets(empty, lambda pool: pool.empty_allowed)
            chosen = [each for each in chosen if TrialRemoval(self._consolidation, [each]).is_allowed()]
            if not chosen or not (removal := TrialRemoval(self._consolidation, chosen)).is_allowed():
                return
            yield removal

    def drift(self) -> Iterator[TrialRemoval]:
        """One node at a time: those of static pools, then empty ones, then the longest drifted."""
        fleet = self._consolidation.fleet
        drifted = [(each, drift.since) for each in self._sorted() if (drift := fleet.drift(each.node))]
        drifted.sort(key=lambda each: (not each[0].pool.static, bool(each[0].pods_to_move), each[1]))
        for earlier, _ in drifted:
            candidate = self._consolidation.candidate(earlier.node)
            if (
                candidate.goes_for_drift
                and (removal := TrialRemoval(self._consolidation, [candidate], drift=True)).is_allowed()
            ):
                yield removal

    def multi_node(self) -> Iterator[TrialRemoval]:
        while removal := self._longest_run(self._within_budgets(self._in_use(), lambda p: p.underutilized_allowed)):
            yield removal

    def single_node(self) -> Iterator[TrialRemoval]:
        """The NodePools take turns. Karpenter's order among them is random, and most often this one."""
        by_pool = defaultdict(list)
        for each in self._in_use():
            by_pool[each.pool_name].append(each.node)
        for node in filter(None, chain.from_iterable(zip_longest(*by_pool.values()))):
            if (removal := TrialRemoval(self._consolidation, [self._consolidation.candidate(node)])).is_allowed():
                yield removal

    def _longest_run(self, candidates: Sequence[NodeCandidate]) -> TrialRemoval | None:
        """By bisection, as Karpenter does. So it misses three nodes that save together if the first two don't."""
        found, low, high = None, 1, min(len(candidates), _MOST_TOGETHER) - 1
        while low <= high:
            middle = (low + high) // 2
            if (removal := TrialRemoval(self._consolidation, candidates[: middle + 1])).is_allowed():
                found, low = removal, middle + 1
            else:
                high = middle - 1
        return found

    def _sorted(self) -> list[NodeCandidate]:
        return sorted(map(self._consolidation.candidate, self.nodes.values()), key=lambda each: each.order)

    def _in_use(self) -> Iterator[NodeCandidate]:
        return (each for each in self._sorted() if not each.empty and each.may_consolidate)

    def _within_budgets(
        self, candidates: Iterable[NodeCandidate], allowed: Callable[[NodePoolFacts], int | None]
    ) -> list[NodeCandidate]:
        """A rule decides what an allowance of 0 means. Here it only caps how many go at once."""
        taken, chosen = Counter[str | None](), []
        for each in candidates:
            most = allowed(self._consolidation.observer.pool(each.pool_name))
            if most is None or taken[each.pool_name] < max(most, 1):
                taken[each.pool_name] += 1
                chosen.append(each)
        return chosen


def settle(consolidation: Consolidation, nodes: Iterable[Node]) -> list[Command]:
    """The commands that take some of these nodes, in order. Each is carried out on the snapshot."""
    loop, commands = Loop(consolidation, nodes), list[Command]()
    exact = len(loop.nodes) <= _MOST_NODES_IN_EXACT_ORDER
    while True:
        before = len(commands)
        for removal in chain.from_iterable(method() for method in loop.methods):
            commands.append(_carry_out(consolidation, loop, removal))
            if exact:
                break
        if len(commands) == before:
            if consolidation.timers_over or not consolidation.has_timers(loop.nodes.values()):
                return commands
            consolidation.end_timers()


def _carry_out(consolidation: Consolidation, loop: Loop, removal: TrialRemoval) -> Command:
    pods = {each.node.name: [pod.subject for pod in each.pods_to_move] for each in removal.candidates}
    made, moves = consolidation.carry_out(removal.trial, launches := removal.launches)
    moves = [(pod, to) for pod, to in moves if id(pod) not in removal.blockers]
    if removal.coming_back:
        later = consolidation.disruptions.trial([], removal.coming_back)
        more, late_moves = consolidation.carry_out(later, later.launches)
        made, moves, launches = made + more, moves + late_moves, launches + later.launches
    gone = [loop.nodes.pop(name) for name in sorted(pods)]
    loop.nodes |= {node.name: node for node in made}
    nodes = list(zip(made, launches, strict=True))
    unchecked, waits = removal.unchecked(), consolidation.timers_over
    return Command(removal.reason, gone, removal.launches, nodes, pods, moves, unchecked, removal.warnings, waits)
