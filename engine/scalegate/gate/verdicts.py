"""What the eviction policy and the gate policy say of one workload."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from scalegate.decisions.eviction import Eviction
from scalegate.decisions.run import Run, undecided
from scalegate.gate.causes import Cause, cause_of, distinct
from scalegate.gate.facts import PodSetFacts, eviction_facts
from scalegate.rules.catalog import LazyFacts
from scalegate.rules.policy import Rule
from scalegate.simulation.workloads import PodSet
from scalegate_schemas.facts.base import Vocabulary
from scalegate_schemas.facts.gate import ChangeFacts
from scalegate_schemas.facts.pods import EvictionOutputs
from scalegate_schemas.facts.vocabularies import GATE
from scalegate_schemas.objects.meta import whole_subject
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Workload
from scalegate_schemas.report import Notice


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the gate says of one workload, even if that is `pass`."""

    pods: PodSet
    eviction: Eviction
    causes: list[Cause]
    """The errors in the order in which fixing them would show them, or else the one warning or pass."""
    warnings: Sequence[Notice]
    """From the notes of both policies."""

    @property
    def ids(self) -> set[tuple[str, str]]:
        """The id and severity of each cause."""
        return {(name, cause.severity) for cause in self.causes for name in cause.ids}


class CauseFinder:
    """Finds every cause for one workload under one autoscaler. Call `find_causes`, then `verdict`."""

    def __init__(self, run: Run, derivers: PodSetFacts, pods: PodSet, vocabulary: Vocabulary[EvictionOutputs]) -> None:
        self._run, self._derivers, self.pods, self._vocabulary = run, derivers, pods, vocabulary
        self._facts = run.facts_of(pods, derivers.for_eviction)
        if pods.template_from:
            self.eviction = run.judge_facts(vocabulary, pods.subject, self._facts)
        else:
            self.eviction = undecided(vocabulary, pods.subject, "TemplateNotFound", _why_no_template(pods.workload))

    def find_causes(self, change: ChangeFacts) -> None:
        """Without regard to exceptions. The decisions go to the run, which marks those that one covers."""
        self._shared = {group: value for group, value in self._facts.items() if group not in ("object", "decision")}
        self._shared["change"] = change
        self._first = self._judge(self.eviction)
        self._errors = distinct(self._all_errors())
        for cause in self._errors or [self._first]:
            for decision in [cause.eviction.decision, *([] if cause.severity == "pass" else [cause.gate.decision])]:
                decision.details["workload"] = self._owner()
                self._run.decisions.append(decision)

    def verdict(self) -> Verdict:
        causes = [cause for cause in self._errors if not self._is_excused(cause)]
        first = self._first
        if exception := _exception(first):
            self.eviction.decision.details["exception"] = exception
            first = self._judge(self.eviction, excepted=True)
        causes = causes or [first]
        for cause in causes:
            cause.gate.decision.details.pop("workload", None)
        if exception and causes[0] is first and self._first.severity != "pass":
            first.gate.decision.details["exception"] = exception
        return Verdict(self.pods, self.eviction, causes, [*self.eviction.warnings, *first.gate.warnings])

    def _owner(self) -> str:
        """What else an exception may name: the object of which this is one template, or a pod's topmost owner."""
        item = self.pods.workload
        owners = self._run.cluster.owners_of(item) if isinstance(item, Pod) else ()
        return [whole_subject(item.subject), *owners][-1]

    def _all_errors(self) -> Iterator[Cause]:
        """Fixing one cause uncovers the next, until the gate finds no more errors."""
        later = self._run.judge_by_each_rule(
            self._vocabulary, self.pods.subject, self._facts, lambda rules: islice(rules, 1, None)
        )
        cause = self._first
        while cause.severity == "error":
            yield cause
            yield from self._errors_from(cause, cause.gate.rule)
            if cause.eviction.verdict not in ("block", "wait") or not (eviction := next(later, None)):
                return
            cause = self._judge(eviction)

    def _errors_from(self, cause: Cause, besides: Rule | None = None) -> Iterator[Cause]:
        """By each gate rule that matches, up to the first that is no error."""

        def errors(rules: Iterator[Rule]) -> Iterator[Rule]:
            return takewhile(
                lambda rule: rule.verdict in ("error", "undecided"), (it for it in rules if it is not besides)
            )

        judged = self._run.judge_by_each_rule(GATE, self.pods.subject, cause.facts, errors)
        return (cause_of(cause.eviction, each, cause.facts) for each in judged)

    def _is_excused(self, cause: Cause) -> bool:
        """The gate policy says what an exception does. A rule that comes ahead of that one still applies."""
        if not _exception(cause):
            return False
        excepted = self._judge(cause.eviction, excepted=True)
        if excepted.severity != "error":
            return True
        return bool(excepted.gate.rule) and all(
            each.gate.rule is not cause.gate.rule for each in self._errors_from(excepted)
        )

    def _judge(self, eviction: Eviction, excepted: bool = False) -> Cause:
        facts: LazyFacts = self._run.facts_of(self.pods, self._derivers.for_gate)
        facts.update(self._shared, eviction=eviction_facts(eviction, excepted))
        cause = cause_of(eviction, self._run.judge_facts(GATE, self.pods.subject, facts), facts)
        self._shared["workload"] = facts["workload"]
        return cause


def _exception(cause: Cause) -> object:
    """One may be limited to a reason that only the gate gives, such as DrainWouldFail."""
    return cause.eviction.decision.details.get("exception") or cause.gate.decision.details.get("exception")


def _why_no_template(item: Workload | Pod) -> str:
    if isinstance(item, Workload) and (reference := item.spec.workload_ref):
        return f"its workloadRef names {reference.kind} {reference.name}, which is not in the input"
    return "it has no pod template"
