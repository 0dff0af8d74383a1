"""Patches that let a disruption budget allow one eviction, and never more."""

from collections.abc import Iterator

from scalegate.fixes.further_pod import replica_can_start
from scalegate.fixes.patches import Site, patch_for, template_owner
from scalegate.rules.remedies import Offer
from scalegate.simulation.budgets import status_for
from scalegate.simulation.edits import part_of
from scalegate.simulation.workloads import Scaler
from scalegate_schemas.changes import Change
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.meta import Json
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget, HorizontalPodAutoscaler, ScaledObject

_WITH_SCALE = ("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController", "Rollout")


def relax(_: Offer, site: Site) -> Iterator[list[Change]]:
    limits = (_limit(site, budget, *_one_at_a_time(site, budget)) for budget in _too_strict(site))
    yield [copied(each, key="disruptionsAllowed", value="1") for each in limits]


def can_add_replica(kind: str, pod: Pod, scaler: Scaler | None) -> bool:
    """A second pod may be tied to the first by its volume or device, and a paused scaler ignores its minimum."""
    if isinstance(scaler, ScaledObject) and (scaler.paused or scaler.paused_replicas is not None):
        return False
    claims = (each.claim_name for each in pod.spec.volumes if each.claim_name)
    shares_devices = any(each.resource_claim_name for each in pod.spec.resource_claims)
    return kind in _WITH_SCALE and not shares_devices and all(name.endswith(f"-{pod.name}") for name in claims)


def replicas_spec(count: int, scaler: Scaler | None, written: Json) -> Json:
    """The fields to set, on the scaler if there is one. `written` is the object that gets them."""
    if not scaler:
        return {"replicas": count}
    key = "minReplicaCount" if isinstance(scaler, ScaledObject) else "minReplicas"
    ceiling = key.replace("min", "max")
    return {key: count, ceiling: count} if (part_of(written, "spec", ceiling) or count) < count else {key: count}


def add_replica(_: Offer, site: Site) -> Iterator[list[Change]]:
    patcher, budgets = site.patcher, _too_strict(site)
    owner = site.pod and template_owner(patcher, site.pod)
    if not site.pod or not owner or not budgets:
        return
    count, kind, name = len(patcher.pods_of(owner)) + 1, *owner.split("/")[::2]
    scalers: tuple[Scaler, ...] = (*patcher.cluster.all(ScaledObject), *patcher.cluster.all(HorizontalPodAutoscaler))
    scaler = next(
        (e for e in scalers if (e.namespace, e.target.kind, e.target.name) == (site.pod.namespace, kind, name)), None
    )
    if not can_add_replica(kind, site.pod, scaler) or not replica_can_start(site, site.pod, f"{name}-{count - 1}"):
        return
    subject = scaler.subject if scaler else owner
    written = patcher.json(subject)
    key = next(iter(spec := replicas_spec(count, scaler, written)))
    if isinstance(asked := part_of(written, "spec", key), int) and asked >= count:
        return  # It asks for that many already, so something else keeps the pod from being made.
    patch = patch_for(patcher, subject, {"spec": spec}, None if scaler else site.pod)
    text = f"Run {count} replicas: set {key} of {subject} to {count}"
    changes = [Change(kind="add-replica", subject=subject, key=key, value=str(count), text=text, patches=[patch])]
    for budget in budgets:
        if not status_for(budget.spec, (expected := _expected(site, budget)) + 1, expected + 1).disruptions_allowed:
            # Under a scaler, a fixed minAvailable would let many go at once.
            changes.append(_limit(site, budget, *(("maxUnavailable", 1) if scaler else ("minAvailable", expected))))
    yield changes


def leave_budgets(_: Offer, site: Site) -> Iterator[list[Change]]:
    """The pod stays under the budget that allows a disruption, selects the fewest pods, and is the strictest."""
    if not site.pod or len(budgets := site.run.cluster.budgets_of(site.pod)) < 2:
        return
    pods = {each.subject: site.patcher.budgets.pods(each) for each in budgets}
    allowed = {each.subject: site.run.budgets.status(each).disruptions_allowed for each in budgets}
    kept, *others = sorted(budgets, key=lambda b: (allowed[b.subject] < 1, len(pods[b.subject]), allowed[b.subject]))
    changes, subject, covered = [], site.run.cluster.workload_of(site.pod), set(map(id, pods[kept.subject]))
    for budget in others:
        alone = [pod.metadata.labels for pod in pods[budget.subject] if id(pod) not in covered]
        own, other = budget.namespaced_name, kept.namespaced_name
        text, body = f"Delete the budget {own}, as {other} selects all its pods", None
        if alone:
            required = (each for each in (kept.selector.requirements if kept.selector else ()) if each.operator == "In")
            apart = next((r for r in required if not any(r.accepts(each.get(r.key)) for each in alone)), None)
            if not apart:
                return
            terms = part_of(site.patcher.json(budget.subject), "spec", "selector", "matchExpressions") or []
            term = {"key": apart.key, "operator": "NotIn", "values": sorted(apart.values)}
            text = f"Narrow the budget {own} so that it leaves the pods of the budget {other} alone"
            body = {"spec": {"selector": {"matchExpressions": [*terms, term]}}}
        patch = patch_for(site.patcher, budget.subject, body)
        changes.append(
            Change(kind="leave-budget", subject=subject, key=budget.subject, value="", text=text, patches=[patch])
        )
    yield changes


def _too_strict(site: Site) -> list[Budget]:
    """The pod's budgets that would allow nothing even if every pod were healthy."""
    budgets = site.run.cluster.budgets_of(site.pod) if site.pod else []
    exhausted = (each for each in budgets if site.run.budgets.status(each).disruptions_allowed < 1)
    return [
        each
        for each in exhausted
        if not status_for(each.spec, _expected(site, each), _expected(site, each)).disruptions_allowed
    ]


def _expected(site: Site, budget: Budget) -> int:
    return site.run.budgets.status(budget).expected_pods or len(site.patcher.budgets.pods(budget))


def _one_at_a_time(site: Site, budget: Budget) -> tuple[str, int]:
    """The disruption controller can't use maxUnavailable for pods whose controller has no scale."""
    if site.patcher.controller_kinds(budget).issubset(_WITH_SCALE):
        return "maxUnavailable", 1
    return "minAvailable", _expected(site, budget) - 1


def _limit(site: Site, budget: Budget, key: str, value: int) -> Change:
    spec: Json = {"minAvailable": None, "maxUnavailable": None, key: value}
    text = f"Relax the budget {budget.namespaced_name} to allow 1 disruption: set {key} to {value}"
    patch = patch_for(site.patcher, budget.subject, {"spec": spec})
    return Change(kind="relax-budget", subject=budget.subject, key=key, value=str(value), text=text, patches=[patch])
