"""Asking the policy whether a group may grow for a pod."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from scalegate.decisions.run import UNKNOWABLE, Judgement, Run
from scalegate.facts.cluster import cluster_facts
from scalegate.facts.scale_up import demand_facts, group_facts, new_node_facts
from scalegate.rules.catalog import Facts
from scalegate.rules.conditions import Comparison, atoms, facts_in
from scalegate.simulation.scale_up.headroom import MayGrow
from scalegate.simulation.scale_up.pod_sets import EqualPods
from scalegate.snapshot.groups import Group
from scalegate_schemas.facts.base import NoOutputs
from scalegate_schemas.facts.scale_up import ChoiceFacts, LimitFacts, NewNodeFitFacts
from scalegate_schemas.facts.vocabularies import SCALE_UP
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Notice

FITS, NO_CHOICE = NewNodeFitFacts(), ChoiceFacts()
_OF_THE_POD = frozenset({"pod", "namespace", "demand"})


def subject_of(group: Group) -> str:
    return f"NodeGroup/{group.part or group.name}"


class GroupJudge:
    def __init__(self, run: Run) -> None:
        self._run, self._cluster = run, cluster_facts(run)
        self._warnings: dict[EqualPods, list[Notice]] = defaultdict(list)
        self._judged = cache(self.__call__)
        self._answers: dict[Hashable, dict[int, bool]] = defaultdict(dict)
        self._group = cache(lambda group, size: group_facts(run, group, size))
        self._new_node = cache(lambda template: new_node_facts(run, template))
        self._limits = cache(lambda reached: LimitFacts(reached=reached))
        self._of_pod = {**run.pod_derivers, "demand": lambda pod: demand_facts(run, pod)}
        self._pod_facts = cache(lambda pod_set: run.facts_of(pod_set.pod, self._of_pod))
        policy = run.library.policies[SCALE_UP.name]
        found = dict.fromkeys(atom for rule in policy.rules_and_notes for atom in atoms(rule.when))
        tests = [atom for atom in found if isinstance(atom, Comparison) and atom.groups & _OF_THE_POD]
        self._reads_objects = not all(isinstance(atom, Comparison) for atom in found)
        self._tests = [test for test in tests if test.groups <= {*_OF_THE_POD, "params"}]
        mixed = (fact for test in tests if test not in self._tests for fact in facts_in(test))
        self._compared = [fact for fact in mixed if fact.group in _OF_THE_POD]

    def __call__(
        self, question: MayGrow, fit: NewNodeFitFacts = FITS, choice: ChoiceFacts = NO_CHOICE
    ) -> Judgement[NoOutputs]:
        run, pod, of_pod = self._run, question.pod_set.pod, self._pod_facts(question.pod_set)
        facts = run.facts_of(pod, {})
        facts.update(
            pod=of_pod["pod"],
            namespace=of_pod["namespace"],
            demand=demand_facts(run, pod, has_room=True) if question.has_room else of_pod["demand"],
            group=self._group(question.group, question.size),
            newNode=self._new_node(question.template),
            limits=self._limits(question.limits_reached),
            fit=fit,
            cluster=self._cluster,
            choice=choice,
        )
        judgement = run.judge_facts(SCALE_UP, subject_of(question.group), facts)
        self._warnings[question.pod_set] += judgement.warnings
        return judgement

    def may_grow(self, question: MayGrow, sets: Sequence[EqualPods]) -> list[EqualPods]:
        """Each loop asks about every waiting set. Those that the rules treat alike share an answer with no warning."""
        group, template, _, *rest = question
        answers = self._answers[group, template, *rest]

        def ask(pod_set: EqualPods) -> bool:
            judgement = self._judged(question._replace(pod_set=pod_set))
            if not (judgement.warnings or question.has_room or self._run.watcher):
                answers[pod_set.likeness] = judgement.verdict == "grow"
            return judgement.verdict == "grow"

        return [each for each in sets if (answers[each.likeness] if each.likeness in answers else ask(each))]

    def warnings(self, sets: Collection[EqualPods]) -> list[Notice]:
        """What the notes said when groups were asked about these sets: each note once for each group."""
        found = (warning for each, warnings in self._warnings.items() if each in sets for warning in warnings)
        return list({(each.code, each.subject): each for each in reversed(list(found))}.values())[::-1]

    def told_apart_by(self, pod: Pod) -> Hashable:
        """Equal for pods that every rule treats alike."""
        if self._reads_objects:
            return pod.subject
        facts = self._run.facts_of(pod, self._of_pod)
        outcomes = (_known(test.holds, facts) for test in self._tests)
        return *outcomes, *(str(_known(fact.read, facts)) for fact in self._compared)


def _known(read: Callable[[Facts], Any], facts: Facts) -> Any:
    """A fact that can't be known leaves undecided only the pods for which a rule gets as far as reading it."""
    with suppress(*UNKNOWABLE):
        return read(facts)
    return None
