"""Removing nodes together, in waves. Room and group minimums are spent once, and budgets once in each wave."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from scalegate.decisions.karpenter import follows_karpenter
from scalegate.decisions.run import Judgement, Run
from scalegate.decisions.scale_down import Candidate, leave_out_expendable_pods, move_facts
from scalegate.fixes.judging import Judges
from scalegate.fixes.karpenter import Settled, consolidate
from scalegate.progress import tracked
from scalegate.simulation.drain import Drain, drain
from scalegate.snapshot.filters.resources import first_with_room
from scalegate.snapshot.nodes import Mask
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.answers.plan import Move, NextAction, Removal, Stay
from scalegate_schemas.copying import copied
from scalegate_schemas.facts.nodes import ScaleDownOutputs
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Notice


@dataclass
class Commitments:
    """What earlier steps have used up, apart from what the snapshot shows."""

    staying: set[str] = field(default_factory=set)
    """Nodes that were given pods."""
    spent: Counter[str] = field(default_factory=Counter)
    """Disruptions in this wave, by the budget's subject."""
    lost: Counter[str] = field(default_factory=Counter)
    """Those from which the budget never recovers, as the pod doesn't come back."""
    expendable: list[tuple[Pod, str]] = field(default_factory=list)
    """The pods that were left out of the snapshot for Cluster Autoscaler, each with its node."""

    def for_a_trial(self) -> "Commitments":
        return Commitments(set(self.staying), Counter(), self.lost.copy(), self.expendable)


def remaining_nodes(run: Run) -> list[Node]:
    """Without those that are leaving or gone."""
    leaving = set(run.snapshot.table.names_in(run.snapshot.leaving))
    return [node for node in run.cluster.all(Node) if node.name not in leaving]


def settle(judges: Judges, run: Run, nodes: Sequence[Node], commitments: Commitments) -> Settled:
    """Remove as many of the nodes as can go. It leaves the snapshot and `commitments` in the end state."""
    if own := [node for node in nodes if follows_karpenter(run, node)]:
        _bring_back(run, commitments.expendable)
    of_karpenter = consolidate(run, own, commitments.staying)
    commitments.expendable = leave_out_expendable_pods(run)
    waves = _Waves(judges, run, commitments)
    waves.remove([node for node in nodes if not follows_karpenter(run, node)])
    first = sorted(removal.node for removal in waves.removals if removal.wave == 1)
    action = NextAction(action="delete", nodes=first) if first and not run.halt else None
    removals = sorted(of_karpenter.removals + waves.removals, key=lambda each: each.wave)
    warnings = [each for node in sorted(waves.warnings) for each in waves.warnings[node]]
    # Karpenter acts within seconds, and Cluster Autoscaler after minutes.
    stays, action = of_karpenter.stays | waves.stays, of_karpenter.next or action
    return Settled(removals, stays, action, of_karpenter.warnings + warnings)


def _bring_back(run: Run, expendable: Sequence[tuple[Pod, str]]) -> None:
    """Karpenter doesn't take their room. One that no longer fits has been preempted by a pod that moved."""
    snapshot = run.snapshot
    for pod, node in expendable:
        if first_with_room(pod, snapshot, snapshot.table.named([node]) & ~snapshot.leaving) is not None:
            snapshot.add(pod, node)


class _Candidate(Candidate):
    prefer: Sequence[Mask] = ()

    def try_moves(self) -> Drain:
        with self.run.snapshot.fork():
            self.moves = drain(self.run, [self.node.name], self.pods_to_move, self.destinations, prefer=self.prefer)
        # Plain first fit packs differently, and may succeed.
        return super().try_moves() if self.moves.unplaced and self.moves.placements else self.moves

    @cached_property
    def disruptions(self) -> tuple[Counter[str], Counter[str], dict[str, int]]:
        """For each budget: its pods that are evicted, those of them that nothing recreates, and what it allows."""
        evicted = (pod for pod in self.pods_to_move if pod.node and not pod.metadata.deletion_timestamp)
        pairs = [(pod, budget) for pod in evicted for budget in self.run.cluster.budgets_of(pod)]
        # The policy has let these pods go, so each budget is good for at least one.
        allowed = {each.subject: max(self.run.budgets.status(each).disruptions_allowed, 1) for _, each in pairs}
        lost = Counter(budget.subject for pod, budget in pairs if not pod.metadata.controller)
        return Counter(budget.subject for _, budget in pairs), lost, allowed


class _Waves:
    """The policy judges each node on the snapshot that the last removal left."""

    def __init__(self, judges: Judges, run: Run, commitments: Commitments) -> None:
        self.removals: list[Removal] = []
        self.stays: dict[str, Stay] = {}
        self.warnings: dict[str, Sequence[Notice]] = {}
        self._judges, self._run, self._commitments, self._named = judges, run, commitments, run.snapshot.table.named
        self._wave, self._draining, self._used_up = 1, list[str](), set[str]()
        self._destinations = self._staying = run.destinations()
        self._last_resorts: list[Mask] = []
        self._waiting: dict[str, deque[_Candidate]] = defaultdict(deque)
        """By the budget that they wait for."""
        self._spread: list[_Candidate] = []
        """Nodes whose pods had no place within their topology spread, in which a drained node still counts."""

    def remove(self, nodes: Sequence[Node]) -> None:
        turn: Iterable[_Candidate] = tracked(self._removable(nodes), "Planning")
        while True:
            for candidate in turn:
                self._try(candidate)
            if not self._draining and not self._commitments.spent:
                return
            for name in self._draining:
                self._run.snapshot.delete(name)
            self._wave, self._draining, self._used_up = self._wave + 1, [], set()
            self._commitments.spent.clear()
            turn = self._next_turn()

    def _removable(self, nodes: Sequence[Node]) -> list[_Candidate]:
        """Those that go if there is room: empty ones first, then those with devices, then those with few pods."""
        run, removable, blocked, leaving = self._run, [], [], []
        for node in tracked(nodes, "Judging nodes"):
            candidate = _Candidate(run, node, self._destinations)
            question = self._judges.about_node(candidate, room=True)
            if (judgement := question.judge()).verdict == "remove":
                removable.append(candidate)
                continue
            self._keep_for(node, judgement)
            if judgement.outputs.leaving:
                leaving.append(node.name)
            elif (
                "pods" in question.facts
                and self._judges.about_node(candidate, room=True, unblocked=True).judge().verdict == "remove"
            ):
                blocked.append(node.name)
        for name in leaving:
            run.snapshot.mark_leaving(name)
        self._destinations = self._destinations & ~run.snapshot.leaving
        removable.sort(key=self._order)
        # A node that takes a pod must stay. So use those that stay anyway, then those least likely to go.
        names = [each.node.name for each in removable]
        self._staying = ~self._named([*names, *blocked]) | self._named(self._commitments.staying)
        self._last_resorts = [
            self._named(blocked),
            *(self._named(names[-(4**n) :]) for n in range(8) if 4**n < len(names)),
        ]
        return removable

    def _order(self, candidate: Candidate) -> tuple[bool, bool, int, str]:
        node = candidate.node
        has_devices = self._run.nodes.node(node).gpus or self._run.snapshot.devices.pools_of(node.name)
        return bool(candidate.pods_to_move), not has_devices, len(candidate.pods_to_move), node.name

    def _next_turn(self) -> Iterator[_Candidate]:
        """A budget's queue is left alone once the wave has spent it, so that many waves cost no more than few."""
        self._waiting = defaultdict(deque, {budget: queue for budget, queue in self._waiting.items() if queue})
        for budget, queue in list(self._waiting.items()):
            while queue and budget not in self._used_up:
                yield queue.popleft()
        if not self._draining:
            again, self._spread = self._spread, []
            yield from again

    def _try(self, candidate: _Candidate) -> None:
        node, commitments = candidate.node, self._commitments
        if node.name in commitments.staying:
            return self._keep(node, "ReceivesPods", "It takes pods in this plan.")
        if refused := candidate.residents.drain_refused:  # even if a policy overlooks that
            return self._keep(node, "DrainWouldFail", f"The eviction API refuses {refused[0]}.")
        needed, lost, allowed = candidate.disruptions
        for budget, count in needed.items():
            left = allowed[budget] - commitments.lost[budget]
            if left < lost[budget] + (count > lost[budget]):
                message = f"Pods that don't come back use up what the budget {budget.partition('/')[2]} allows."
                return self._keep(node, "BudgetSpent", message)
            if commitments.spent[budget] >= left:
                self._used_up.add(budget)
                return self._waiting[budget].append(candidate)
        candidate.destinations, candidate.prefer = self._destinations, (self._staying, *self._last_resorts)
        candidate.moves = None
        judgement = self._judges.about_node(candidate).judge()
        try:
            moves = candidate.moves or (candidate.try_moves() if judgement.verdict == "remove" else Drain([], []))
        except UndecidedError as error:
            return self._keep(node, error.cause, f"It can't be decided: {error}.")
        if any(pod.spec.topology_spread_constraints for pod, _ in moves.unplaced):
            self._spread.append(candidate)
        if judgement.verdict != "remove":
            return self._keep_for(node, judgement)
        if (room := move_facts(moves)).unplaced:
            return self._keep(node, "NoPlaceToMovePods", f"{room.unplaced} has nowhere to go: {room.why_not}.")
        self.warnings[node.name] = [copied(each, caveat=True) for each in judgement.warnings]
        return self._carry_out(candidate, moves)

    def _carry_out(self, candidate: _Candidate, moves: Drain) -> None:
        node, snapshot, commitments = candidate.node, self._run.snapshot, self._commitments
        snapshot.drain(node.name)
        snapshot.mark_leaving(node.name)
        for each in moves.placements:
            snapshot.add(each.pod, each.node, each.allocation)
        receivers = {each.node for each in moves.placements}
        commitments.staying |= receivers
        self._staying = self._staying | self._named(receivers)
        self._draining.append(node.name)
        needed, lost, allowed = candidate.disruptions
        in_steps = [
            each for each in needed if commitments.lost[each] + commitments.spent[each] + needed[each] > allowed[each]
        ]
        commitments.spent.update(needed - lost)
        commitments.lost.update(lost)
        group = self._run.groups.of(node)
        self.stays.pop(node.name, None)
        self.removals.append(
            Removal(
                node=node.name,
                group=group and group.title,
                moves=[
                    Move(pod=each.pod.subject, to=each.node, devices=each.devices, booking=each.pod.booked_by or None)
                    for each in moves.placements
                ],
                in_steps=sorted(in_steps),
                unchecked=candidate.unchecked(),
                wave=self._wave,
            )
        )

    def _keep_for(self, node: Node, judgement: Judgement[ScaleDownOutputs]) -> None:
        self.warnings[node.name] = judgement.warnings
        self._keep(node, judgement.decision.reason or judgement.decision.rule, judgement.decision.message)

    def _keep(self, node: Node, reason: str, message: str) -> None:
        self.stays[node.name] = Stay(node=node.name, reason=reason, message=message)
        self._staying = self._staying | self._named([node.name])
