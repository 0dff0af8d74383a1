"""Which workloads a change may give another verdict. CI and admission judge the same ones."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence

from scalegate.facts.budgets import releases_unready
from scalegate.rules.conditions import Comparison, atoms, facts_in
from scalegate.rules.library import Library
from scalegate.simulation.budgets import PlannedBudgets
from scalegate.simulation.workloads import Workloads
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.meta import Object
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget, BudgetStatus, Workload


def affected_by(
    workloads: Workloads, drop: Collection[str], put: Sequence[Object], library: Library
) -> tuple[set[str], set[str]]:
    """Those that the changed objects govern, and their neighbours under a budget that now allows more or less."""
    changed = {*drop, *(item.subject for item in put)}
    versions = [*put, *(workloads.objects[name] for name in changed if name in workloads.objects)]
    new = {item.subject: item for item in put}
    if all(_counted_alike(new.get(name), workloads.objects.get(name)) for name in changed):
        return _governed(workloads, versions), set()  # as for a new image, which is most changes
    # A budget's own workloads are affected anyway, and no count changes with it.
    counting = [item for item in versions if not isinstance(item, Budget)]
    most = library.once(_most_told_apart)
    governed, budgets = _governed(workloads, versions), _budgets(workloads, counting)
    with workloads.changed(drop, put, {}):
        governed |= _governed(workloads, versions)
        budgets |= _budgets(workloads, counting)
        budgets = {name: each for name, each in budgets.items() if name not in changed}
        after = _allowances(workloads, budgets, most)
    before = _allowances(workloads, budgets, most)
    return governed, _governed(workloads, (budgets[name] for name in budgets if before[name] != after[name])) - governed


def _counted_alike(new: Object | None, old: Object | None) -> bool:
    """Two versions of a workload differ in nothing by which a budget selects or counts its pods."""

    def counted_by(item: Object | None) -> object:
        if not isinstance(item, Workload) or item.spec.workload_ref or not item.spec.template:
            return None
        own, of_pods = item.metadata, item.spec.template.metadata
        rest = copied(item.spec, template=None), item.custom and copied(item.custom, template=None)
        return item.api_version, own.owner_references, own.deletion_timestamp, of_pods.labels, of_pods.annotations, rest

    return (before := counted_by(old)) is not None and before == counted_by(new)


def _governed(workloads: Workloads, items: Iterable[Object]) -> set[str]:
    return set().union(*map(workloads.governed_by, items))


def _budgets(workloads: Workloads, items: Iterable[Object]) -> dict[str, Budget]:
    found = (workloads.objects[name] for name in _governed(workloads, items))
    pods = (workloads.pod_set(each).pod for each in found if isinstance(each, Workload | Pod))
    return {budget.subject: budget for pod in pods for budget in workloads.budgets_of(pod)}


def _allowances(workloads: Workloads, budgets: Mapping[str, Budget], most: float) -> dict[str, object]:
    """All that a rule can tell of each budget's status."""

    def visible(budget: Budget, status: BudgetStatus) -> object:
        allowed = min(status.disruptions_allowed, most)
        return status if most == math.inf else (allowed, releases_unready(budget, status))

    views = [PlannedBudgets(Cluster(()), workloads.selected_by, during_jobs=each) for each in (False, True)]
    return {name: [visible(budget, view.status(budget)) for view in views] for name, budget in budgets.items()}


def _most_told_apart(library: Library) -> float:
    """No rule tells apart two budgets that both allow at least this many disruptions."""
    rules = (rule for policy in library.policies.values() for rule in policy.rules_and_notes)
    most = 1.0
    for test in (atom for rule in rules for atom in atoms(rule.when) if isinstance(atom, Comparison)):
        if test.fact.name == "budget.disruptionsAllowed" and isinstance(test.operand, int):
            most = max(most, test.operand + (test.operator not in ("lt", "ge")))
        elif any(fact.name in ("budget.disruptionsAllowed", "budget.expectedPods") for fact in facts_in(test)):
            most = most if test.operator == "exists" else math.inf
    return most
