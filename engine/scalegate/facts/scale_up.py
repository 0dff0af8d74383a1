"""Facts about growing a node group for a pod."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from scalegate.facts.claims import why_no_claims
from scalegate.simulation.amounts import gpus_in
from scalegate.simulation.karpenter.catalog import catalog_of
from scalegate.simulation.new_nodes import add_nodes
from scalegate.simulation.refusals import RefusalExplainer
from scalegate.simulation.scale_up.options import GroupTemplate
from scalegate.simulation.state import Simulation
from scalegate.simulation.young_nodes import YoungNodes
from scalegate.snapshot.groups import Group
from scalegate.wording import predicate
from scalegate_schemas.facts.scale_up import DemandFacts, GrowingGroupFacts, NewNodeFacts, NewNodeFitFacts
from scalegate_schemas.objects.instance_types import InstanceTypes
from scalegate_schemas.objects.meta import Amounts
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.units import parse_duration

_DELAY = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay"
_CONSUMES = (
    "autoscaling.x-k8s.io/consume-provisioning-request",
    "cluster-autoscaler.kubernetes.io/consume-provisioning-request",
)


def consumed_request(pod: Pod) -> str | None:
    return next(filter(None, map(pod.metadata.annotations.get, _CONSUMES)), None)


def demand_facts(sim: Simulation, pod: Pod, has_room: bool = False) -> DemandFacts:
    requests, delay = pod.requests, None
    if _DELAY in pod.metadata.annotations:
        with suppress(ValueError):  # the autoscaler ignores a delay that it can't read
            delay = parse_duration(pod.metadata.annotations[_DELAY])
    return DemandFacts(
        **_sizes(sim, requests),
        has_room=has_room,
        resources=tuple(sorted(requests.keys() - {"pods"})),
        delay=delay,
        provisioning_request=consumed_request(pod),
        claims_refused=why_no_claims(sim, pod),
    )


def group_facts(sim: Simulation, group: Group, size: int) -> GrowingGroupFacts:
    unready = sum(node.name not in sim.ready and node.name not in sim.starting for node in group.nodes)
    return GrowingGroupFacts(
        name=group.name,
        size=size,
        min_size=group.min_size,
        max_size=group.max_size,
        in_status=group.in_status,
        unsure=group.unsure,
        backoff=group.backoff,
        unready=unready,
        unready_percentage=100 * unready / max(len(group.nodes), 1),
    )


def new_node_facts(sim: Simulation, template: GroupTemplate | None) -> NewNodeFacts:
    if template is None:
        return NewNodeFacts(known=False)
    node = template.node
    return NewNodeFacts(
        **_sizes(sim, node.allocatable),
        labels=node.metadata.labels,
        taints=tuple(taint.key for taint in node.spec.taints if taint.effect != "PreferNoSchedule"),
        devices=sum(len(spec.devices) for spec in template.blueprint.slices),
        hourly_price=hourly_price(sim, template),
    )


def hourly_price(sim: Simulation, template: GroupTemplate) -> float | None:
    return catalog_of(sim.cluster).price_of(template.node) if sim.cluster.all(InstanceTypes) else None


def fit_facts(
    sim: Simulation, young: YoungNodes, template: GroupTemplate, pods: Sequence[Pod]
) -> list[NewNodeFitFacts]:
    """Each pod alone on one new node."""
    with sim.snapshot.fork():
        names = add_nodes(sim, [template.blueprint])
        explainer, found = RefusalExplainer(sim, sim.snapshot.table.named(names), new=True), []
        for pod in pods:
            refused = explainer.refusals(pod)
            why_not = " ".join(each.detail or f"The new node {predicate(each.text)}." for each in refused)
            fix = " ".join(each.fix for each in refused if each.fix)
            model = template.node.name
            starting = model if refused and model in young.obstacles(pod).nodes else None
            found.append(NewNodeFitFacts(passes=not refused, why_not=why_not, fix=fix, may_be_starting=starting))
    return found


def _sizes(sim: Simulation, amounts: Amounts) -> dict[str, Any]:
    gpus = gpus_in(amounts, sim.params)
    return {"cpu": amounts.get("cpu", 0) / 1000, "memory": amounts.get("memory", 0) / 2**30, "gpus": gpus}
