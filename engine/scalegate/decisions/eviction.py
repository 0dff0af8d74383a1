"""Which pods the autoscaler may evict."""

from collections.abc import Hashable
from functools import cache, partial

from scalegate.decisions.karpenter import follows_karpenter
from scalegate.decisions.replicas import ReplicaKeys
from scalegate.decisions.run import Derivers, Judgement, Run
from scalegate.facts.annotations import annotation_facts
from scalegate.facts.budgets import budget_facts
from scalegate.facts.karpenter import disruption_facts
from scalegate.progress import tracked
from scalegate.rules.policy import Rule
from scalegate_schemas.copying import compact, copied, with_values
from scalegate_schemas.facts.base import Vocabulary
from scalegate_schemas.facts.pods import EvictionOutputs
from scalegate_schemas.facts.vocabularies import EVICTION, KARPENTER_EVICTION
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod

Eviction = Judgement[EvictionOutputs]


def blocks_node(eviction: Eviction) -> bool:
    """The pod keeps its node from being removed: for now, for good, or because the eviction API refuses it."""
    return eviction.verdict in ("block", "wait") or eviction.outputs.drain_would_fail


def fails_the_drain(note: Rule) -> bool:
    return bool(note.outputs.get("drain_would_fail"))


def eviction_derivers(run: Run) -> Derivers:
    return {
        **run.pod_derivers,
        "controller": run.pods.controller,
        "budget": partial(budget_facts, run.budgets),
        "disruption": lambda pod: disruption_facts(run, pod),
        "annotation": lambda pod: annotation_facts(pod, run.cluster.controllers_of(pod)),
    }


def eviction_rules(run: Run, node: str) -> Vocabulary[EvictionOutputs]:
    """Those of the autoscaler that manages the node."""
    return KARPENTER_EVICTION if follows_karpenter(run, run.cluster.get(Node, node)) else EVICTION


def judge_eviction(run: Run) -> None:
    judges = {each: PodJudge(run, each) for each in (EVICTION, KARPENTER_EVICTION)}
    judge_on = cache(lambda node: judges[eviction_rules(run, node)])
    for pod in tracked(run.cluster.all(Pod), "Judging evictions"):
        if node := pod.node:
            run.record(judge_on(node)(pod))


class PodJudge:
    """Judges bound pods. Replicas that the policy can't tell apart are judged once."""

    def __init__(self, run: Run, vocabulary: Vocabulary[EvictionOutputs]) -> None:
        self._run, self._vocabulary, self._derivers = run, vocabulary, eviction_derivers(run)
        policy = run.library.policies[vocabulary.name]
        self._replicas = None if run.watcher else ReplicaKeys(run, policy, self._derivers)
        self._judged: dict[Hashable, Eviction] = {}

    def __call__(self, pod: Pod) -> Eviction:
        key = self._replicas and self._replicas.of(pod)
        if replica := self._judged.get(key):
            return _repeated(replica, pod)
        judgement = self._run.judge(self._vocabulary, pod, self._derivers)
        judgement.decision.details.update(workload=self._run.cluster.workload_of(pod), node=pod.node)
        if judgement.outputs.drain_would_fail:
            judgement.decision.details["drainWouldFail"] = True
        if key:
            judgement.decision = compact(judgement.decision)
            self._judged[key] = judgement
        return judgement


def _repeated(replica: Eviction, pod: Pod) -> Eviction:
    values = replica.decision.__dict__.copy()
    subject = values["subject"] = pod.subject
    details = values["details"] = values["details"].copy()
    details["node"] = pod.node
    warnings = replica.warnings and tuple(copied(warning, subject=subject) for warning in replica.warnings)
    return Judgement(with_values(replica.decision, values), replica.rule, replica.outputs, replica.notes, warnings)
