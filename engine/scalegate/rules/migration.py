"""Keeps the first release's rules working: they declare no remedies, and may have ids that are now shipped too."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import yaml

from scalegate.rules.conditions import facts_in
from scalegate.rules.policy import Rule
from scalegate.rules.remedies import Remedy

_OWN_ANNOTATIONS = ("pod.annotations.", "node.annotations.")


def is_newer(name: str, policy: str) -> bool:
    """The first release had the policy, but no rule or note with this id. The policy `params` stands for those."""
    return name not in _first_rules().get(policy, [name])


@cache
def _first_rules() -> dict[str, list[str]]:
    rules: dict[str, list[str]] = yaml.safe_load(Path(__file__).with_name("first_rules.yaml").read_text())
    return rules


def making_way(rules: Sequence[Rule], name: str) -> list[Rule]:
    """The shipped rule with this id stays in force under another."""
    return [replace(rule, id=f"built-in-{name}") if rule.id == name and not rule.own else rule for rule in rules]


def supplied_remedies(rule: Rule, models: Sequence[Rule], same_verdict: Sequence[Rule]) -> tuple[Remedy, ...]:
    """Those of the shipped rules that it stands in for, or else all of its verdict, and removing what it tests.

    Only a simulation makes a remedy a fix, so one that doesn't lift the rule changes no plan.
    """
    if models:
        remedies = [remedy for model in models for remedy in model.remedies]
    else:
        alike = (each for each in same_verdict if each.verdict or each.outputs == rule.outputs)
        remedies = [
            replace(remedy, borrowed=True) for each in alike for remedy in each.remedies if remedy.action != "advice"
        ]
    declared = {key for remedy in remedies if remedy.action == "annotate" for key in remedy.operand}
    tested = {fact.key for fact in facts_in(rule.when) if fact.key and fact.name.startswith(_OWN_ANNOTATIONS)}
    removals = (Remedy("annotate", {key: None}) for key in sorted(tested - declared))
    return (*removals, *remedies)
