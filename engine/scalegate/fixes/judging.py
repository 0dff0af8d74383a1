"""Asking the policies about pods and nodes, as they are or with patches applied."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from scalegate.decisions.eviction import PodJudge, blocks_node, eviction_derivers, eviction_rules
from scalegate.decisions.run import Judgement, Run
from scalegate.decisions.scale_down import Candidate, NodeJudge
from scalegate.discovery.history import failed_drains
from scalegate.rules.catalog import LazyFacts
from scalegate.rules.conditions import facts_in
from scalegate.rules.params import Origin
from scalegate.simulation.edits import Patched, Patcher
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.changes import Change
from scalegate_schemas.copying import copied
from scalegate_schemas.facts.base import AnyVocabulary
from scalegate_schemas.facts.karpenter import ReplacementFacts
from scalegate_schemas.facts.nodes import MoveFacts
from scalegate_schemas.facts.vocabularies import EVICTION, KARPENTER_EVICTION
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod

_ROOM, _NO_NEW_NODE = MoveFacts(), ReplacementFacts()


class Question(NamedTuple):
    """One policy, one subject and its facts."""

    run: Run
    vocabulary: AnyVocabulary
    subject: str
    facts: LazyFacts

    def judge(self) -> Judgement[Any]:
        return self.run.judge_facts(self.vocabulary, self.subject, self.facts)

    def by_each_rule(self) -> Iterator[Judgement[Any]]:
        return self.run.judge_by_each_rule(self.vocabulary, self.subject, self.facts)


def about_pod(run: Run, pod: Pod) -> Question:
    return Question(run, eviction_rules(run, pod.node), pod.subject, run.facts_of(pod, eviction_derivers(run)))


def blocking_pods(run: Run, node: str) -> list[Pod]:
    pods = run.snapshot.pods_on(node)
    return [pod for pod in pods if (eviction := run.eviction_of(pod)) and blocks_node(eviction)]


def exceptions_for(run: Run, nodes: Iterable[str]) -> list[str]:
    """Those that cover pods which block the nodes."""
    decisions = (run.evictions[pod.subject].decision for node in nodes for pod in blocking_pods(run, node))
    covered = (each.details for each in decisions if "exception" in each.details)
    return sorted({f"{each['workload']}: {each['exception']['reason']}" for each in covered})


class Judges:
    """For a run on which the prerequisites of scale-down have run."""

    def __init__(self, run: Run) -> None:
        self.run, self.patcher = run, Patcher(run.budgets)
        self._with_params = cache(self._setting)

    def verdict(self, candidate: Candidate) -> Judgement[Any]:
        return candidate.verdict(self._node_judge)

    def about_node(self, candidate: Candidate, *, room: bool = False, unblocked: bool = False) -> Question:
        """With `room` its pods are taken to fit elsewhere, and with `unblocked` none of them is taken to block it."""
        facts = candidate.run.facts_of(candidate.node, self._node_judge.derivers(candidate))
        if room:
            facts["move"], facts["replacement"] = _ROOM, _NO_NEW_NODE
        if unblocked:
            facts["pods"] = copied(candidate.residents, blocking=(), waiting=(), drain_refused=())
        if candidate.node.name in self._refused_before and (unblocked or candidate.run is not self.run):
            facts["node"] = copied(facts["node"], failed_drains=0)
        return Question(candidate.run, candidate.vocabulary, candidate.node.subject, facts)

    def patched(
        self, changes: Iterable[Change], pods: Sequence[Pod], onto: Cluster | None = None
    ) -> tuple[Run, Patched]:
        """A run on the patched objects and params. The snapshot is as it was."""
        patched = self.patcher.apply((patch for change in changes for patch in change.patches), pods, onto)
        run = self._with_params(tuple(patched.params.items())) if patched.params else self.run
        return run if patched.cluster is self.run.cluster else run.supposing(patched.cluster), patched

    @contextmanager
    def trying(
        self, changes: Sequence[Change], nodes: Sequence[Node], with_pods: bool = True, judge_pods: bool = True
    ) -> Iterator[tuple[Run, Patched]]:
        """The same with the snapshot changed too, inside a fork. Only the pods on `nodes` are patched and judged."""
        snapshot = self.run.snapshot
        pods = [pod for node in nodes for pod in snapshot.pods_on(node.name) if pod.node] if with_pods else []
        run, patched = self.patched(changes, pods)
        with snapshot.fork(), ExitStack() as restore:
            for title, size in patched.minimums.items():
                group = run.groups.by_name[title]
                restore.callback(setattr, group, "min_size", group.min_size)
                group.min_size = size
            for booked in (pod for item in patched.deleted for pod in run.bookings.get(item.subject, ())):
                if snapshot.node_of(booked):
                    snapshot.remove(booked)
            for pod in pods:
                if new := patched.pods.get(pod.subject):
                    snapshot.replace(pod, new)
            if judge_pods and (affected := self._affected(pods, patched)):
                run = run.supposing()
                judge = cache(partial(PodJudge, run))
                for pod in affected:
                    now = patched.pods.get(pod.subject, pod)
                    run.judged["eviction"][pod.subject] = judge(eviction_rules(run, pod.node))(now)
            yield run, patched

    @cached_property
    def _node_judge(self) -> NodeJudge:
        return NodeJudge(self.run)

    @cached_property
    def _refused_before(self) -> set[str]:
        """Nodes whose drains failed on a pod that the eviction API refuses. The failures end with that."""
        failed = failed_drains(self.run.cluster).keys() & self.run.snapshot.table.row.keys()
        pods = ((node, pod) for node in failed for pod in blocking_pods(self.run, node))
        return {node for node, pod in pods if self.run.evictions[pod.subject].outputs.drain_would_fail}

    def _affected(self, pods: Sequence[Pod], patched: Patched) -> Sequence[Pod]:
        """Those of the pods whose eviction may now be judged differently."""
        old, new = self.run.cluster, patched.cluster
        if not self._eviction_params.isdisjoint(patched.params):
            return pods
        if new is old:
            return []
        return [pod for pod in pods if pod.subject in patched.pods or _related(old, pod) != _related(new, pod)]

    @cached_property
    def _eviction_params(self) -> set[str]:
        policies = (self.run.library.policies[each.name] for each in (EVICTION, KARPENTER_EVICTION))
        read = (fact for policy in policies for rule in policy.rules_and_notes for fact in facts_in(rule.when))
        return {fact.attribute for fact in read if fact.group == "params"}

    def _setting(self, params: tuple[tuple[str, Any], ...]) -> Run:
        run = self.run.supposing(library=self.run.library.setting(dict(params), Origin.COMMAND_LINE, "a fix"))
        _ = run.nodes  # built now, so that the runs made from this one share it
        return run


def _related(cluster: Cluster, pod: Pod) -> object:
    """The other objects from which the facts of its eviction come."""
    return cluster.controllers_of(pod), cluster.budgets_of(pod), cluster.get(Node, pod.node)
