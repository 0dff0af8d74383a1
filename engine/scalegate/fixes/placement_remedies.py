"""Patches to where a workload's pods may run: their topology spread and their tolerations."""

from collections.abc import Iterator

from scalegate.fixes.patches import Site, spec_change, template_of
from scalegate.rules.remedies import Offer
from scalegate.simulation.edits import part_of
from scalegate_schemas.changes import Change
from scalegate_schemas.objects.meta import Json
from scalegate_schemas.objects.nodes import CORDON, Toleration

# Kubernetes and the autoscalers set these, and nobody should run a workload in spite of them.
_SYSTEM_TAINTS = ("kubernetes.io/", "karpenter.sh/", "ClusterAutoscaler", "CriticalAddonsOnly")
_SPREAD = "topologySpreadConstraints"


def loosen_spread(offer: Offer, site: Site) -> Iterator[list[Change]]:
    key, value = (
        ("nodeTaintsPolicy", "Honor") if offer.action == "honor-taints" else ("whenUnsatisfiable", "ScheduleAnyway")
    )
    if site.pod and site.pod.spec.topology_spread_constraints:
        old = _list(site, _SPREAD)
        new = [{**each, key: value} if each.get("whenUnsatisfiable") == "DoNotSchedule" else each for each in old]
        if value == "ScheduleAnyway":  # The API server allows minDomains with DoNotSchedule alone.
            new = [{name: part for name, part in each.items() if name != "minDomains"} for each in new]
        if new != old:
            text = f"Set {key}: {value} in the topology spread constraints of {{pods}}"
            yield spec_change(site, {_SPREAD: new}, _SPREAD, f"{key}: {value}", text)


def tolerate(_: Offer, site: Site) -> Iterator[list[Change]]:
    """Only where room is not the trouble: the pod may run on no other node at all."""
    if not site.pod or not site.candidate:
        return
    table = site.run.snapshot.table
    others = site.candidate.destinations & ~table.named([site.item.name])
    tainted = table.untolerated(site.pod.spec.tolerations).items()
    keys = [key for key, nodes in tainted if (nodes & others).any() and not any(each in key for each in _SYSTEM_TAINTS)]
    refusals = site.run.scheduler.feasibility(site.pod, others).refusals if keys else ()
    for key in () if any(why.cause == "InsufficientResource" for why in refusals) else keys:
        spec = {"tolerations": [*_list(site, "tolerations"), {"key": key, "operator": "Exists"}]}
        yield spec_change(site, spec, "tolerations", key, f"Let {{pods}} tolerate the taint {key}")


def narrow_tolerations(_: Offer, site: Site) -> Iterator[list[Change]]:
    """Those that tolerate a cordon give way to one for each taint that the pod's node has."""
    old = _list(site, "tolerations")
    kept = [each for each in old if not Toleration.model_validate(each).tolerates(CORDON)]
    if site.pod and kept != old:
        node = site.patcher.find(f"Node/{site.pod.node}") if site.pod.node else None
        taints = (each for each in (node.spec.taints if node else ()) if not each.key.startswith("node.kubernetes.io/"))
        needed = {t.key for t in taints if not any(Toleration.model_validate(each).tolerates(t) for each in kept)}
        kept += (
            {"key": key, "operator": "Exists"}
            for key in sorted(needed)
            if "ClusterAutoscaler" not in key and key != "karpenter.sh/disrupted"
        )
        text = "Narrow the tolerations of {pods}, so that none matches a cordoned node"
        yield spec_change(site, {"tolerations": kept}, "tolerations", "", text)


def _list(site: Site, key: str) -> list[Json]:
    """As the template has it, or else the pod."""
    source = (template_of(site.patcher, site.pod) or site.patcher.json(site.pod.subject)) if site.pod else {}
    return part_of(source, "spec", key) or []
