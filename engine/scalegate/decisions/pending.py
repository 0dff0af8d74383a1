"""Which pending pods have room, now or on a node that is starting."""

from collections.abc import Hashable, Sequence
from contextlib import suppress

from scalegate.decisions.nomination import require_nodes, waiting_pods
from scalegate.decisions.run import Run
from scalegate.facts.starting import once_started
from scalegate.progress import tracked
from scalegate.snapshot.nodes import Mask
from scalegate.snapshot.refusals import UndecidedError
from scalegate.snapshot.scheduler import Feasibility
from scalegate_schemas.facts.scheduling import FitFacts
from scalegate_schemas.objects.pods import Pod


def pending_pods(run: Run) -> list[Pod]:
    return [pod for pod in waiting_pods(run) if not pod.status.nominated_node_name]


def judge_pending(run: Run) -> None:
    if not (pods := pending_pods(run)):
        return
    snapshot, ready = run.world.snapshot, run.ready_nodes()
    on_ready, on_starting = _Fits(run, ready), _Fits(run, snapshot.table.named(run.starting))
    # Ready nodes are tried before the starting ones change, as their taints bear on topology spread.
    for pod in tracked(pods, "Judging pending pods"):
        with suppress(UndecidedError):
            on_ready.find(pod)
    with snapshot.fork():
        if run.starting:
            snapshot.put_nodes(list(once_started(run.world, run.starting, run.ready)))
        derivers = {**run.pod_derivers, "ready": on_ready.facts, "starting": on_starting.facts}
        verdicts = []
        for pod in pods:
            judgement, found = run.judge("pending", pod, derivers), on_ready.found.get(id(pod), Feasibility([], {}, []))
            upcoming = on_starting.found.get(id(pod))
            verdicts.append(judgement.decision.verdict)
            run.record(
                judgement,
                workload=run.pods.workload(pod),
                nodes=found.nodes,
                startingNodes=(upcoming and upcoming.nodes) or None,
                refusals=[{"cause": why.cause, "text": why.text, "nodes": n} for why, n in found.refusals.items()],
                unchecked=found.unchecked or None,
            )
        hopeful = [pod for pod, verdict in zip(pods, verdicts, strict=True) if verdict in ("fits", "upcoming")]
        left = _place_together(run, hopeful, ready, "fitTogether")
        _place_together(run, left, on_starting.among, "upcomingTogether")


def _place_together(run: Run, pods: Sequence[Pod], among: Mask, total: str) -> list[Pod]:
    """Returns the pods that were not placed."""
    left = []
    for pod in pods:
        try:
            placed = run.world.scheduler.place(pod, among)
        except UndecidedError:
            placed = None
        if not placed:
            left.append(pod)
    run.totals["pending"][total] = len(pods) - len(left)
    return left


class _Fits:
    """The feasible nodes, among some, of each pod. Equal pods are checked once."""

    def __init__(self, run: Run, among: Mask) -> None:
        self._run, self.among = run, among
        self.found: dict[int, Feasibility] = {}
        self._by_likeness: dict[Hashable, Feasibility] = {}

    def find(self, pod: Pod) -> Feasibility:
        if id(pod) not in self.found:
            require_nodes(self._run)
            scheduler = self._run.world.scheduler
            likeness = scheduler.likeness(pod)
            if likeness not in self._by_likeness:
                self._by_likeness[likeness] = scheduler.feasibility(pod, self.among)
            self.found[id(pod)] = self._by_likeness[likeness]
        return self.found[id(pod)]

    def facts(self, pod: Pod) -> FitFacts:
        found = self.find(pod)
        return FitFacts.model_construct(count=len(found.nodes), nodes=tuple(found.nodes), why_not=found.why_not())
