"""Why one node, pod, workload or request got its verdict."""

from collections.abc import Collection, Hashable, Sequence
from functools import partial
from typing import Any

from scalegate.decisions.capacity import JUDGED_CLASSES
from scalegate.decisions.cluster_notes import note_cluster
from scalegate.decisions.karpenter import follows_karpenter
from scalegate.decisions.pipeline import run_policies, run_prerequisites
from scalegate.decisions.report import common_fields
from scalegate.decisions.run import Run
from scalegate.decisions.scale_up import predict_scale_up
from scalegate.fixes.blockers import blockers_of_node, blockers_of_pod
from scalegate.fixes.judging import Judges, about_pod
from scalegate.fixes.karpenter import candidate_for, each_alone
from scalegate.fixes.ranking import Fixes
from scalegate.fixes.removal import Commitments
from scalegate.fixes.savings import Appraiser
from scalegate.fixes.search import Option, Search
from scalegate.rules.catalog import Facts
from scalegate.rules.policy import Policy
from scalegate.verbs.explain.missing_pods import why_pods_are_missing
from scalegate.verbs.explain.trace import trace_of
from scalegate.verbs.explain.utilization import bookings_of, utilization_of
from scalegate_schemas.answers.explanation import Blocker, Explanation, Trace
from scalegate_schemas.objects.autoscaling import ProvisioningRequest
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Decision
from scalegate_schemas.scale_up import ScaleUp

_UNREMARKABLE = ("evict", "skip", "fits", "admit", "ready")
_MOST_OPTIONS = 3
_ABOUT_THE_SET_UP = (
    "autoscaler-stopped",
    "flag-unreadable",
    "several-autoscalers",
    "status-unreadable",
    "group-not-matched",
)


def explain_subject(run: Run, subject: str) -> Explanation:
    """`run` has judged nothing yet. Only the policies that bear on the subject are run."""
    kind, *namespace, name = subject.split("/", 2)
    if kind == "Node" and (node := run.cluster.get(Node, name)):
        return _of_node(run, node)
    if request := next((each for each in run.cluster.all(ProvisioningRequest) if each.subject == subject), None):
        return _of_request(run, request)
    pods = (pod for pod in run.cluster.all(Pod) if pod.namespace in namespace)
    return _of_pods(run, subject, [pod for pod in pods if subject in (pod.subject, *run.cluster.owners_of(pod))])


class _Tracer:
    """Traces the decisions on some subjects as they are made. Of those that one rule decides alike, only the first."""

    def __init__(self, run: Run, subjects: Collection[str], policies: Collection[str]) -> None:
        self._subjects, self._traces = subjects, dict[Hashable, Trace]()
        self._library, run.watcher = run.library, self.watch
        run_policies(run, policies)
        run.watcher = None  # With one, every replica is judged.
        note_cluster(run)

    def watch(self, policy: Policy, decision: Decision, facts: Facts, outputs: Hashable = None) -> None:
        if decision.subject in self._subjects:
            if trace := self._traces.get(key := (decision.policy, decision.rule, outputs)):
                trace.alike.append(decision.subject)
            else:
                self._traces[key] = trace_of(policy, decision, facts, self._library)

    @property
    def traces(self) -> list[Trace]:
        return sorted(self._traces.values(), key=lambda trace: trace.decision.verdict in _UNREMARKABLE)


def _of_node(run: Run, node: Node) -> Explanation:
    tracer = _Tracer(run, {node.subject}, ["readiness"])
    run_prerequisites(run, "scale-down")
    return each_alone(run, [node], partial(_in_its_autoscalers_view, run, tracer), "Explaining")[node.name]


def _in_its_autoscalers_view(run: Run, tracer: _Tracer, node: Node) -> Explanation:
    judges = Judges(run)
    with candidate_for(run, node, run.destinations()) as candidate:
        decision, question = run.record(judges.verdict(candidate)), judges.about_node(candidate)
        trace = trace_of(run.library.policies[question.vocabulary.name], decision, question.facts, run.library)
        blockers = list(blockers_of_node(judges, candidate))
    if not follows_karpenter(run, node):  # No replacement was simulated.
        trace.facts = {name: each for name, each in trace.facts.items() if not name.startswith("replacement.")}
    return _explanation(
        run,
        node.subject,
        candidate.pods,
        traces=[trace, *tracer.traces],
        blockers=blockers,
        fixes=Fixes(judges, Appraiser(run), Commitments()).for_node(node) if decision.verdict == "keep" else [],
        utilization=utilization_of(candidate),
        bookings=[each for each in bookings_of(run) if node.name in each.nodes or candidate.unplaced],
    )


def _of_request(run: Run, request: ProvisioningRequest) -> Explanation:
    tracer = _Tracer(run, {request.subject}, ["capacity"])
    states = ", ".join(f"{each.type}={each.status}" for each in request.status.conditions)
    if request.spec.provisioning_class_name not in JUDGED_CLASSES:
        remark = f"Only requests of the classes {' and '.join(JUDGED_CLASSES)} are judged."
    else:
        remark = "" if tracer.traces else f"The autoscaler has decided it already: {states}."
    return _explanation(run, request.subject, (), traces=tracer.traces, remark=remark, bookings=bookings_of(run))


def _of_pods(run: Run, subject: str, pods: Sequence[Pod]) -> Explanation:
    bound = [pod for pod in pods if pod.node]
    tracer = _Tracer(run, {pod.subject for pod in pods}, ["scale-up" if len(bound) < len(pods) else "readiness"])
    run_policies(run, ["eviction"] if bound else [])
    blockers, blocking = dict[tuple[str, str], Blocker](), None
    for pod in bound:
        question, eviction = about_pod(run, pod), run.evictions[pod.subject]
        policy = run.library.policies[question.vocabulary.name]
        tracer.watch(policy, eviction.decision, question.facts, eviction.outputs)
        for blocker in blockers_of_pod(run, pod):
            blockers.setdefault((blocker.rule, blocker.message), blocker)
            blocking = blocking or pod
    waiting = [pod for pod in pods if pod.subject in run.judged["pending"]]
    for pod in waiting:  # so that the groups are tried on the room that other pods leave
        if run.snapshot.node_of(pod):
            run.snapshot.remove(pod)
    alone = predict_scale_up(run, waiting, each_group=True) if waiting else ScaleUp()
    together = run.scale_up.about({pod.subject for pod in waiting}) if waiting and run.scale_up else None
    remark = "It has no pod that is on a node or waiting for one." if not tracer.traces else ""
    if remark and subject.startswith("Pod/"):
        remark = "It is on no node, and has finished or is being deleted, so no policy judges it."
    missing = why_pods_are_missing(run, subject, sum(not pod.finished for pod in pods))
    found = _explanation(
        run,
        subject,
        pods,
        remark=f"{remark} {missing}".strip(),
        traces=tracer.traces,
        blockers=list(blockers.values()),
        changes=_safest(Search(Judges(run)).for_pod(blocking)) if blocking else [],
        groups=alone.outlooks,
        scale_up=together,
    )
    found.warnings += [each for each in alone.warnings if each not in found.warnings]
    return found


def _safest(options: Sequence[Option]) -> list[Option]:
    """As for a node, one with a caution is advised only if there is no other."""
    safe = [option for option in options if not any(change.cautions for change in option)]
    return (safe or list(options))[:_MOST_OPTIONS]


def _explanation(run: Run, subject: str, pods: Sequence[Pod], **parts: Any) -> Explanation:
    """Warnings about other subjects are left out, and so are those that are among the blockers."""
    concerned = {None, subject, *(pod.subject for pod in pods)}
    shown = {blocker.rule for blocker in parts.get("blockers", ())}
    warnings = [
        notice
        for notice in run.warnings
        if (notice.subject in concerned or notice.code in _ABOUT_THE_SET_UP) and notice.code not in shown
    ]
    return Explanation(subject=subject, **parts, **common_fields(run, warnings))
