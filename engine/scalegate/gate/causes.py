"""Every cause of a finding, not only the first. Baselines and admission compare them by their ids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from scalegate.decisions.eviction import Eviction, fails_the_drain
from scalegate.decisions.run import Judgement
from scalegate.rules.catalog import LazyFacts
from scalegate.rules.conditions import facts_in
from scalegate.rules.policy import Rule
from scalegate_schemas.facts.pods import BudgetFacts
from scalegate_schemas.objects.meta import subject


@dataclass(frozen=True, slots=True)
class Cause:
    """What the gate says of one eviction rule's decision."""

    eviction: Eviction
    gate: Judgement[Any]
    facts: LazyFacts
    """Those that the gate read."""
    ids: Sequence[str] = ()
    budgets: Sequence[str] = ()
    """The subjects of the budgets at fault."""

    @property
    def severity(self) -> str:
        """`error`, `warning` or `pass`. What the gate policy itself can't decide is an error."""
        return "error" if self.gate.verdict == "undecided" else self.gate.verdict

    @property
    def reason(self) -> str:
        return self.gate.decision.reason or self.gate.decision.rule


def cause_of(eviction: Eviction, gate: Judgement[Any], facts: LazyFacts) -> Cause:
    """A budget is one cause, whether it blocks the autoscaler or fails the drain. Any other is known by its rule."""
    decision, found = gate.decision, eviction.decision
    decision.reason, decision.fix = decision.reason or found.reason or found.rule, decision.fix.strip()
    if decision.verdict == "pass":
        return Cause(eviction, gate, facts)
    if not reads_the_eviction(gate.rule):
        return Cause(eviction, gate, facts, [decision.rule])
    rules = [eviction.rule, *(note for note in eviction.notes if fails_the_drain(note))]
    at_fault = dict(_budgets_at_fault(rules, facts["budget"], facts["pod"].namespace))
    ids = list(at_fault) or [f"{decision.rule}:{found.reason or found.rule}"]
    return Cause(eviction, gate, facts, ids, list(dict.fromkeys(at_fault.values())))


def reads_the_eviction(rule: Rule | None) -> bool:
    return any(name.startswith("eviction.") for name in facts_tested(rule))


def _budgets_at_fault(rules: Iterable[Rule | None], budget: BudgetFacts, namespace: str) -> Iterable[tuple[str, str]]:
    tested = {name for rule in rules for name in facts_tested(rule)}
    if not tested.isdisjoint(("budget.disruptionsAllowed", "budget.exhausted")):
        for name in budget.exhausted:
            yield (at_fault := subject("PodDisruptionBudget", namespace, name)), at_fault
    if budget.count > 1 and "budget.count" in tested:
        for name in budget.names:
            yield f"overlap:{(at_fault := subject('PodDisruptionBudget', namespace, name))}", at_fault


@lru_cache(maxsize=1024)
def facts_tested(rule: Rule | None) -> frozenset[str]:
    return frozenset(fact.name for fact in facts_in(rule.when)) if rule else frozenset()


def distinct(causes: Iterable[Cause]) -> list[Cause]:
    """Each id stays with the first cause that has it."""
    seen, kept = set[str](), []
    for cause in causes:
        if ids := [name for name in cause.ids if name not in seen]:
            seen.update(ids)
            kept.append(Cause(cause.eviction, cause.gate, cause.facts, ids, cause.budgets))
    return kept
