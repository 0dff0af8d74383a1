"""Which pending pods have room, now or on a node that is starting."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from scalegate.decisions.nomination import require_nodes, waiting_pods
from scalegate.decisions.run import Run
from scalegate.decisions.young_nodes import mark_awaited_nodes, young_facts
from scalegate.discovery.history import pod_events
from scalegate.facts.claims import claim_facts
from scalegate.progress import tracked
from scalegate.simulation.new_nodes import finish_starting
from scalegate.simulation.refusals import RefusalExplainer, in_words
from scalegate.snapshot.nodes import Mask
from scalegate.snapshot.refusals import UndecidedError
from scalegate.wording import timestamp
from scalegate_schemas.answers.base import Refused
from scalegate_schemas.facts.scheduling import FitFacts
from scalegate_schemas.facts.vocabularies import PENDING
from scalegate_schemas.objects.autoscaling import Event
from scalegate_schemas.objects.pods import Pod


def pending_pods(run: Run) -> list[Pod]:
    pods = [pod for pod in waiting_pods(run) if not pod.status.nominated_node_name]
    return sorted([*pods, *run.displaced], key=lambda pod: pod.queue_order) if run.displaced else pods


def judge_pending(run: Run) -> None:
    """Each pod is judged alone. Then those with room are placed together, and stay in the snapshot."""
    if not (pods := pending_pods(run)):
        return
    unsure = (
        subject.removeprefix("Node/")
        for subject, each in run.judged["readiness"].items()
        if each.verdict == "undecided"
    )
    on_ready, on_starting = _Fits(run, run.ready_nodes()), _Fits(run, run.snapshot.table.named(run.starting), unsure)
    # Ready nodes are tried before the starting ones change, as their taints bear on topology spread.
    for pod in tracked(pods, "Judging pending pods"):
        with suppress(UndecidedError):
            on_ready.find(pod)
    run.young, events = young_facts(run, pods), pod_events(run.cluster)
    with run.snapshot.fork() as started:
        finish_starting(run)
        derivers = {**run.pod_derivers, "ready": on_ready.facts, "starting": on_starting.facts}
        derivers["claims"] = lambda pod: claim_facts(run, pod)
        for pod in pods:
            judgement = run.judge(PENDING, pod, derivers)
            found, upcoming = (
                on_ready.found.get(pod.subject, _NOT_FOUND),
                on_starting.found.get(pod.subject),
            )
            young = run.young.get(pod.subject)
            run.record(
                judgement,
                workload=run.cluster.workload_of(pod),
                nodeCount=len(found.facts.nodes),
                nodes=found.nodes if run.node_lists else None,
                startingNodes=upcoming.nodes if upcoming and upcoming.nodes else None,
                mayBeStarting=list(young.nodes) if young and not found.facts.nodes else None,
                events=[quoted(event) for event in events.get(pod.subject, ())] or None,
                refusals=[each.model_dump(exclude_defaults=True) for each in found.refusals],
                unchecked=found.unchecked or None,
            )
        with_room = [pod for pod in pods if run.judged["pending"][pod.subject].verdict in ("fits", "upcoming")]
        left = _place_together(run, with_room, on_ready.among, "fitTogether")
        _place_together(run, left, on_starting.among, "upcomingTogether")
        if run.placed:
            started.keep()
    mark_awaited_nodes(run, pods)


def quoted(event: Event) -> dict[str, object]:
    last_seen = event.last_seen and timestamp(event.last_seen)
    return {"reason": event.reason, "message": event.message, "count": event.times, "lastSeen": last_seen}


def _place_together(run: Run, pods: Sequence[Pod], among: Mask, total: str) -> list[Pod]:
    """Returns the pods that were not placed."""
    for pod in pods:
        with suppress(UndecidedError):
            if placement := run.scheduler.place(pod, among):
                run.placed[pod.subject] = placement
    left = [pod for pod in pods if pod.subject not in run.placed]
    run.totals["pending"][total] = len(pods) - len(left)
    return left


class _Found(NamedTuple):
    nodes: list[str]
    """For the report. Empty unless the run has `node_lists`."""
    facts: FitFacts
    refusals: list[Refused]
    unchecked: list[str]


_NOT_FOUND = _Found([], FitFacts.model_construct(), [], [])


class _Fits:
    """The feasible nodes, among some, of each pod. Equal pods are checked once."""

    def __init__(self, run: Run, among: Mask, unsure: Iterable[str] = ()) -> None:
        self._run, self.among, self._unsure = run, among, run.snapshot.table.named(unsure)
        self.found: dict[str, _Found] = {}
        self._by_likeness: dict[Hashable, _Found] = {}
        self._node_lists: dict[bytes, tuple[tuple[str, ...], list[str]]] = {}
        """Pods that differ often fit the same thousands of nodes, which are then kept once."""
        self._explainer = RefusalExplainer(run, among)

    def find(self, pod: Pod) -> _Found:
        if pod.subject not in self.found:
            require_nodes(self._run)
            scheduler = self._run.scheduler
            likeness = scheduler.likeness(pod)
            if likeness not in self._by_likeness:
                found, refusals = self._explainer.feasibility(pod)
                if (rows := found.passing.tobytes()) not in self._node_lists:
                    self._node_lists[rows] = tuple(names := found.nodes), names if self._run.node_lists else []
                nodes, listed = self._node_lists[rows]
                why_not = in_words(refusals) if refusals or not nodes else ""
                facts = FitFacts.model_construct(count=len(nodes), nodes=nodes, why_not=why_not)
                self._by_likeness[likeness] = _Found(listed, facts, refusals, found.unchecked)
            self.found[pod.subject] = self._by_likeness[likeness]
        return self.found[pod.subject]

    def facts(self, pod: Pod) -> FitFacts:
        found, run = self.find(pod), self._run
        if not found.facts.nodes and self._unsure.any() and (place := run.scheduler.first_fit(pod, self._unsure)):
            raise UndecidedError("ReadinessNotKnown", f"it would fit {place.node}, which may or may not be ready")
        return found.facts
