"""Which nodes the autoscaler would remove, each judged alone."""

from functools import cached_property

from scalegate.decisions.run import Judgement, Run
from scalegate.facts.karpenter import node_pool_facts
from scalegate.facts.moves import Moves, move_off
from scalegate.facts.pods import is_daemon_set_pod
from scalegate.facts.utilization import utilization
from scalegate.progress import tracked
from scalegate.snapshot.nodes import Mask
from scalegate_schemas.facts.nodes import MoveFacts, ReadinessFacts, ResidentFacts, UtilizationFacts
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod


def judge_scale_down(run: Run) -> None:
    with run.world.snapshot.fork():
        leave_out_expendable_pods(run)
        ready = run.ready_nodes()
        for node in tracked(run.cluster.all(Node), "Judging scale-down"):
            candidate = Candidate(run, node, ready)
            run.record(candidate.judge(), **candidate.details())


def leave_out_expendable_pods(run: Run) -> None:
    snapshot, cutoff = run.world.snapshot, run.world.params["expendable-pods-priority-cutoff"]
    for pod in [*run.cluster.all(Pod), *(pod for pods in run.bookings.values() for pod in pods)]:
        if pod.spec.priority is not None and pod.spec.priority < cutoff and snapshot.node_of(pod):
            snapshot.remove(pod)


class Candidate:
    """One node, as the snapshot holds it now. Its pods may move to `destinations`."""

    def __init__(self, run: Run, node: Node, destinations: Mask) -> None:
        self._run, self.node, self._destinations = run, node, destinations
        self.pods = run.world.snapshot.pods_on(node.name)
        self.utilization: UtilizationFacts | None = None
        self.moves: Moves | None = None
        """With `utilization`, set only if the rules got as far as asking."""

    def judge(self) -> Judgement:
        run, name = self._run, self.node.name
        derivers = {
            **run.nodes.derivers,
            "readiness": lambda _: ReadinessFacts(ready=name in run.ready, starting=name in run.starting),
            "nodePool": lambda node: node_pool_facts(run.world, node),
            "utilization": self._measure,
            "pods": lambda _: self.residents,
            "move": self._try_moves,
        }
        return run.judge("scale-down", self.node, derivers)

    @cached_property
    def residents(self) -> ResidentFacts:
        """Nominated and booked pods have no eviction verdict: they only hold room."""
        found: dict[str, list[str]] = {"block": [], "wait": [], "undecided": [], "refused": []}
        for pod in self.pods:
            if decision := self._run.evictions.get(id(pod)):
                kind = "refused" if "drainWouldFail" in decision.details else decision.verdict
                if kind in found:
                    found[kind].append(f"{pod.namespace}/{pod.name}")
        blocking, waiting, undecided, refused = map(tuple, found.values())
        return ResidentFacts(
            count=len(self.pods), blocking=blocking, waiting=waiting, undecided=undecided, drain_refused=refused
        )

    @cached_property
    def pods_to_move(self) -> list[Pod]:
        def needs_a_place(pod: Pod) -> bool:
            decision = self._run.evictions.get(id(pod))
            return not is_daemon_set_pod(pod) and (decision is None or decision.verdict not in ("skip", "wait"))

        return sorted(filter(needs_a_place, self.pods), key=lambda pod: pod.age_order)

    def details(self) -> dict[str, object]:
        group, moved = self._run.world.groups.of(self.node), self.moves.placements if self.moves else []
        unchecked = {text for placement in moved for text in placement.unchecked}
        if self.moves and group and group.min_size is None:
            unchecked.add("its group's minimum size, which the input doesn't give")
        if self.moves and "Pod" not in self._run.cluster.listed:
            unchecked.add("its pods, as the input holds none")
        every_pod_moves = self.moves and self.moves.facts.unplaced is None
        return {
            "group": group.name if group else None,
            "utilization": self.utilization and round(self.utilization.value, 4),
            "utilizationOf": self.utilization and self.utilization.resource,
            "blockers": [f"Pod/{name}" for name in self.residents.blocking] or None,
            "moves": {each.pod.subject: each.node for each in moved} if every_pod_moves else None,
            "unchecked": sorted(unchecked) or None,
        }

    def _measure(self, node: Node) -> UtilizationFacts:
        self.utilization = utilization(self._run.world, node, self.pods)
        return self.utilization

    def _try_moves(self, node: Node) -> MoveFacts:
        with self._run.world.snapshot.fork():
            self.moves = move_off(self._run.world, node.name, self.pods_to_move, self._destinations)
        return self.moves.facts
