"""The nodes that Karpenter launches for pods that have none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from scalegate.simulation.karpenter import INITIALIZED, POOL, REGISTERED
from scalegate.simulation.karpenter.constraints import node_alternatives
from scalegate.simulation.karpenter.fleet import PREDICTED
from scalegate.simulation.karpenter.nodes import ExistingNodes
from scalegate.simulation.karpenter.pods import is_reschedulable, is_terminating, owner_kind, stays_to_the_end
from scalegate.simulation.karpenter.pools import PlannedNode, PoolTemplate
from scalegate.simulation.karpenter.requirements import is_well_known
from scalegate.simulation.karpenter.scheduler import Failure, KarpenterScheduler
from scalegate.simulation.state import Simulation
from scalegate.snapshot.filters import Check, volumes
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.refusals import Refusal
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.meta import Condition, Metadata, in_nanos
from scalegate_schemas.objects.nodes import (
    CAPACITY_TYPE,
    DEFAULT_MAX_PODS,
    HOSTNAME,
    INSTANCE_TYPE,
    ZONE,
    Node,
    NodeSpec,
    NodeStatus,
)
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.units import NANO

_READY = (Condition(type="Ready", status="True"),)


class Launch(NamedTuple):
    pool: str
    instance_type: str | None
    """None if it takes a type that the input doesn't show."""
    capacity_type: str | None
    zone: str | None
    price: float | None
    pods: list[Pod]
    labels: dict[str, str]
    spec: NodeSpec
    status: NodeStatus

    def node(self, number: int, initialized: bool) -> Node:
        name = f"{self.pool}+{number}"  # No real name has a plus in it.
        labels = {**self.labels, HOSTNAME: name, REGISTERED: "true", **({INITIALIZED: "true"} if initialized else {})}
        metadata = Metadata(name=name, labels=labels, annotations={PREDICTED: "true"})
        return Node(metadata=metadata, spec=self.spec, status=self.status)


def launch_of(planned: PlannedNode) -> Launch:
    """The cheapest offering that is left, which is what a cloud launches if it has the capacity."""
    template = planned.template
    labels = {key: min(values.listed) for key, values in planned.values if values.listed and not values.inverted}
    if offer := template.catalog.cheapest(planned.types, planned.values):
        kind, offering = offer
        allocatable, capacity = {"pods": DEFAULT_MAX_PODS * NANO, **kind.allocatable}, kind.allocatable | kind.capacity
        labels |= {**kind.labels, INSTANCE_TYPE: kind.name, CAPACITY_TYPE: offering.capacity_type}
        labels |= {ZONE: offering.zone} if offering.zone else {}
    else:
        labels.pop(INSTANCE_TYPE, None)
        allocatable = capacity = {}
    allocatable = in_nanos(planned.requests) | allocatable  # what the catalog doesn't give
    return Launch(
        template.name,
        labels.get(INSTANCE_TYPE),
        labels.get(CAPACITY_TYPE),
        labels.get(ZONE),
        offer.offering.price if offer else None,
        [pod for pod, _ in planned.pods],
        labels,
        NodeSpec(taints=template.taints),
        NodeStatus.model_construct(allocatable=allocatable, capacity=capacity, conditions=_READY),
    )


def carry_out(nodes: ExistingNodes, launches: Sequence[Launch], initialized: bool) -> list[Node]:
    """Add the nodes to the snapshot, without their pods."""
    first = len(nodes.snapshot.table) - len(nodes.fleet.cluster.all(Node)) + 1
    made = [launch.node(number, initialized) for number, launch in enumerate(launches, first)]
    if made:
        nodes.add(made)
    return made


@dataclass
class Provisioning:
    launches: list[Launch] = field(default_factory=list)
    existing: list[tuple[Pod, str]] = field(default_factory=list)
    """The pods that Karpenter expects on a node that is there already."""
    failed: list[Failure] = field(default_factory=list)
    unchecked: set[str] = field(default_factory=set)


def provision(nodes: ExistingNodes, templates: Sequence[PoolTemplate], pods: Iterable[Pod]) -> Provisioning:
    """Over all rounds: a limit that seemed used up has room again once the launched types are known.

    The new nodes, which are not initialized, and the pods stay in the snapshot.
    """
    snapshot, result, waiting = nodes.snapshot, Provisioning(), list(pods)
    launched: dict[str, Launch] = {}
    while waiting:
        solution = KarpenterScheduler(nodes, templates, nodes.active, prefer_known=True).solve(waiting)
        for pod, row in solution.placed:
            if (name := snapshot.table.names[row]) in launched:
                launched[name].pods.append(pod)
            else:
                result.existing.append((pod, name))
        launches = list(map(launch_of, solution.planned))
        for launch, node in zip(launches, carry_out(nodes, launches, initialized=False), strict=True):
            launched[node.name] = launch
            for pod in launch.pods:
                snapshot.add(pod, node.name)
        result.unchecked.update(solution.unchecked, *(each.unchecked() for each in solution.planned))
        result.failed, waiting = solution.failed, [each.pod for each in solution.failed if launches]
    result.launches += launched.values()
    # Each round packs the pods anew, on NodeClaims in a random order, so a small pod may take a large node.
    if len({each.instance_type for each in result.launches}) > 1:
        result.unchecked.add("more nodes that Karpenter may launch while these start, as they differ in size")
    return result


def recreated(pod: Pod) -> Pod:
    """The pod that takes its place on another node."""
    return copied(pod, metadata=copied(pod.metadata, deletion_timestamp=None)) if is_terminating(pod) else pod


def take_off_leaving_nodes(sim: Simulation, nodes: ExistingNodes) -> list[Pod]:
    """The pods for which Karpenter must find room, as their nodes are going."""
    snapshot = sim.snapshot
    pods = [
        pod
        for name in snapshot.table.names_in(snapshot.present & nodes.leaving)
        for pod in snapshot.pods_on(name)
        if is_reschedulable(pod) and not stays_to_the_end(pod, sim)
    ]
    for pod in pods:
        snapshot.remove(pod)
    return list(map(recreated, pods))


def why_ignored(pod: Pod, snapshot: Snapshot) -> Refusal | None:
    """Karpenter launches nothing for such a pending pod."""
    affinity, terms = pod.spec.affinity.node, node_alternatives(pod)
    restricted = (
        key
        for term in terms
        for key, _, _ in term
        if key == HOSTNAME or (f".{key}".partition("/")[0].endswith(".karpenter.sh") and not is_well_known(key))
    )
    if owner_kind(pod) in ("DaemonSet", "Node"):
        why = "belongs to one node"
    elif pod.spec.scheduling_gates:
        why = "has a scheduling gate"
    elif pod.spec.node_name or (affinity and any(term.match_fields for term in affinity.node_selector_terms)):
        why = "selects its node by name"
    elif key := next(restricted, None):
        why = f"selects nodes by {key}"
    elif (POOL, "DoesNotExist", frozenset()) in terms[0]:
        why = "asks for a node that is not Karpenter's"
    elif any(isinstance(each, Check) for each in volumes.usable_claims(pod, snapshot)):
        why = "has a volume claim that can't be used"
    else:
        return None
    return Refusal("Ignored", f"Karpenter ignores the pod, as it {why}")
