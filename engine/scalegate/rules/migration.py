"""Keeps the first release's rules working: they declare no remedies, and may have ids that are now shipped too."""

from collections.abc import Sequence
from dataclasses import replace

from scalegate.rules.conditions import facts_in
from scalegate.rules.policy import Rule
from scalegate.rules.remedies import Remedy

_OWN_ANNOTATIONS = ("pod.annotations.", "node.annotations.")
_FIRST_IDS = """all-fit annotation-has-spaces annotation-is-a-label annotation-misspelt annotation-on-workload
    annotation-value-ignored being-deleted blocked-by-pod blocks book-the-pods-that-fit book-the-sets-that-fit
    budget-allows-nothing budget-blocks-too budget-exhausted budget-refuses-drain budget-unreadable
    budgets-overlap-too claims-allocated cluster-unhealthy consolidation-disabled controller-not-found
    count-whole-sets custom-controller daemon-set deliberate do-not-disrupt do-not-disrupt-ignored
    do-not-disrupt-yet drain-fails drain-refused-by-budget drain-refused-by-two-budgets drain-would-fail
    driver-missing driver-missing-by-peers excepted finished fits-a-ready-node fits-a-starting-node gpus-in-use
    gpus-not-allocatable gpus-without-label group-at-minimum group-not-in-status helm-test in-use
    injector-not-declared input-incomplete kubelet-not-ready lapses local-storage long-terminating long-unneeded
    marked-not-safe marked-safe mirror-pod namespace-not-given no-claims no-controller no-place-to-move-pods
    no-retry no-template node-budget-exhausted node-not-found node-pool-not-listed not-autoscaled not-decided
    not-ready-taint old-system-pod on-completion only-when-empty otherwise paused-by-long-scale-up
    paused-by-scale-up pool-incomplete replicas-do-not-fit report-the-sets-that-fit safe-to-evict-ignored
    safe-to-evict-on-node scale-down-disabled scale-down-disabled-ignored scale-down-turned-off several-budgets
    starting startup-taint status-is-old system-pod template-missing terminating tolerates-disruption
    too-few-replicas too-many-unready-nodes unhealthy-condition unknown-partial-mode unneeded-and-drain-fails
    unready-disabled waiting-for-completion waits young-and-cordoned"""
FIRST_IDS = frozenset(_FIRST_IDS.split())
"""A team may have used any other id before a shipped rule did."""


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
