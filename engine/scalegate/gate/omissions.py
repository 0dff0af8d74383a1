"""Says what the gate passed over, so that no pass is silent."""

from collections.abc import Iterable, Iterator
from typing import Any

from scalegate.gate.budgets import PlannedBudgets
from scalegate.gate.manifests import Manifests, loosely
from scalegate.gate.subjects import owner_of
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.objects.meta import Object, subject
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget, Workload
from scalegate_schemas.report import Notice

_RENDERED_BY = {
    "Kustomization": "kustomize build",
    "HelmRelease": "helm template",
    "Application": "the tool that renders its source",
    "ApplicationSet": "the tool that renders its source",
}


def input_omissions(manifests: Manifests) -> Iterator[Notice]:
    for place, why in manifests.skipped:
        yield Notice(code="skipped", message=f"Skipped: {why}.", place=str(place))
    for raw in manifests.unknown:
        about = f"{raw.kind} of {raw.api_version or 'no apiVersion'}"
        if raw.kind in _RENDERED_BY:
            message = f"Skipped: what this {raw.kind} stands for is not rendered here."
            fix = f"Check the output of {_RENDERED_BY[raw.kind]}."
        elif b'"containers"' in bytes(raw.json) and (path := next(_pod_templates(loosely(raw.json)), None)):
            message = f"Skipped: {about} is not a known kind, though it seems to have a pod template at {path}."
            fix = "Mend its apiVersion or kind, or declare it in a WorkloadKind and give that with --policy."
        else:
            continue
        yield Notice(code="skipped", message=message, fix=fix, place=str(raw.place))


def object_omissions(items: Iterable[Object], cluster: Cluster, budgets: PlannedBudgets) -> Iterator[Notice]:
    """For the objects of the manifests that got no finding."""
    borrowers = [(each.namespace, each.spec.workload_ref) for each in cluster.all(Workload)]
    lenders = {subject(lender.kind, namespace, lender.name) for namespace, lender in borrowers if lender}
    for item in items:
        if isinstance(item, Budget):
            yield from _of_budget(item, budgets)
        elif isinstance(item, Workload | Pod) and (owner := owner_of(item)):
            if owner.kind != "Node" and not cluster.workload(owner.kind, owner.name, item.namespace):
                message = f"Skipped: it belongs to a {owner.kind}, whose pod template is not in the input."
                fix = "Add the owner. `scalegate evaluate` judges every pod of a cluster, whatever owns it."
                yield Notice(code="skipped", subject=item.subject, message=message, fix=fix)
        elif isinstance(item, Workload) and item.subject not in lenders:
            yield Notice(code="skipped", subject=item.subject, message="Skipped: it has no replicas.")


def _of_budget(budget: Budget, budgets: PlannedBudgets) -> Iterator[Notice]:
    if not budgets.selected(budget) and not (budget.status and budget.status.expected_pods):
        message = "It selects no workload of the input, so what it allows was not judged."
        fix = "Check its selector and its namespace, or give the workloads that it is meant for."
        yield Notice(code="budget-selects-nothing", subject=budget.subject, message=message, fix=fix)
    for job in budgets.without_scale(budget):
        message = f"It allows no disruption while pods of {job.item.kind} {job.item.name} exist, as they have no scale."
        fix = "Keep those pods out of its selector, or give minAvailable as a whole number."
        yield Notice(code="budget-without-scale", subject=budget.subject, message=message, fix=fix)


def _pod_templates(value: Any, path: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _pod_templates(item, f"{path}.*")
    elif isinstance(value, dict):
        if isinstance(value.get("spec"), dict) and isinstance(value["spec"].get("containers"), list):
            yield path.lstrip(".") or "its top"
        for key, item in value.items():
            yield from _pod_templates(item, f"{path}.{key}")
