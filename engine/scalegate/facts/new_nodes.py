"""Nodes that don't exist yet: one more of a group, or a copy of a given node."""

from collections.abc import Sequence
from typing import NamedTuple

from scalegate.facts.admitted import as_admitted
from scalegate.facts.groups import ZONE, Group
from scalegate.facts.nodes import TO_BE_DELETED, is_startup_taint
from scalegate.facts.pods import is_daemon_set_pod, is_mirror
from scalegate.facts.world import World
from scalegate.snapshot.ledger import NewNode
from scalegate_schemas.objects.devices import SliceSpec
from scalegate_schemas.objects.meta import Metadata
from scalegate_schemas.objects.nodes import Node, NodeSpec, NodeStatus
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Workload
from scalegate_schemas.units import NANO

HOSTNAME = "kubernetes.io/hostname"
_KUBELET_DEFAULTS = {"pods": 110 * NANO}
# Taints that tell of one node's state, which a new node doesn't inherit.
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    TO_BE_DELETED,
)


class Blueprint(NamedTuple):
    node: Node
    slices: Sequence[SliceSpec]
    daemons: Sequence[Pod]
    """The pods that it runs from the start."""
    basis: str


def like_node(world: World, node: Node) -> Blueprint:
    taints = tuple(
        taint
        for taint in node.spec.taints
        if not taint.key.startswith(_PASSING_TAINTS) and not is_startup_taint(taint.key, world.params)
    )
    fresh = Node(metadata=node.metadata, spec=NodeSpec(taints=taints), status=node.status)
    slices = [spec for pool in world.snapshot.devices.pools_of(node.name) for spec in pool.slices]
    daemons = [pod for pod in world.snapshot.pods_on(node.name) if is_daemon_set_pod(pod) or is_mirror(pod)]
    return Blueprint(fresh, slices, daemons, f"like {node.name}")


def blueprints_of(world: World, group: Group, ready: set[str]) -> list[Blueprint]:
    """From its template, or else from its first ready node in each zone. Empty if it has neither."""
    if template := group.template:
        node = Node(
            metadata=Metadata(name=group.name, labels=template.labels),
            spec=NodeSpec(taints=template.taints),
            status=NodeStatus.model_construct(allocatable={**_KUBELET_DEFAULTS, **template.allocatable}),
        )
        bare = Blueprint(node, template.slices, (), "by its template")
        return [bare._replace(daemons=_daemons_for(world, bare))]
    first_in_zone = {node.metadata.labels.get(ZONE, ""): node for node in reversed(group.nodes) if node.name in ready}
    return [like_node(world, node) for _, node in sorted(first_in_zone.items())]


def add_nodes(world: World, blueprints: Sequence[Blueprint]) -> list[str]:
    """Put one ready node for each blueprint into the snapshot, and give their names."""
    snapshot, made = world.snapshot, []
    added_before = len(snapshot.table) - len(world.cluster.all(Node))
    for number, blueprint in enumerate(blueprints, start=added_before + 1):
        model = blueprint.node
        name = f"{model.name}+{number}"  # no real name has a plus in it
        metadata = Metadata(name=name, labels={**model.metadata.labels, HOSTNAME: name})
        made.append(NewNode(Node(metadata=metadata, spec=model.spec, status=model.status), blueprint.slices or None))
    snapshot.put_nodes(made)
    for (node, _), blueprint in zip(made, blueprints, strict=True):
        for pod in blueprint.daemons:
            metadata = pod.metadata.model_copy(update={"name": f"{pod.name}+{node.name}"})
            snapshot.add(Pod(metadata=metadata, spec=pod.spec), node.name)
    return [node.name for node, _ in made]


def _daemons_for(world: World, blueprint: Blueprint) -> list[Pod]:
    pods = [
        as_admitted(each.spec.template, world.cluster).pod(each.namespace, each.name)
        for each in world.cluster.all(Workload)
        if each.kind == "DaemonSet" and each.spec.template
    ]
    with world.snapshot.fork():
        names = add_nodes(world, [blueprint])
        return [pod for pod in pods if world.scheduler.place(pod, world.snapshot.table.named(names))]
