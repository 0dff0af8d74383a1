"""What starting nodes will look like once they are ready."""

from collections.abc import Collection, Iterator
from functools import cache

from scalegate.facts.groups import PeerKey
from scalegate.facts.nodes import is_startup_taint
from scalegate.facts.world import World
from scalegate.snapshot.ledger import NewNode
from scalegate_schemas.objects.nodes import Node, NodeStatus


def once_started(world: World, starting: Collection[str], ready: Collection[str]) -> Iterator[NewNode]:
    """Each loses its startup and not-ready taints, and gets the devices of its template or first ready peer."""
    groups = world.groups

    @cache
    def first_ready(key: PeerKey | None) -> Node | None:
        return next((peer for peer in groups.peers[key] if peer.name in ready), None) if key else None

    for node in world.cluster.all(Node):
        if node.name not in starting:
            continue
        group, offered, slices = groups.of(node), {}, None
        if group and group.template:
            offered, slices = group.template.allocatable, group.template.slices
        elif peer := first_ready(groups.peer_key(node)):
            offered = peer.status.allocatable
            slices = tuple(spec for pool in world.snapshot.devices.pools_of(peer.name) for spec in pool.slices)
        gpus = {name: offered[name] for name in world.params["gpu-resources"] if offered.get(name)}
        taints = tuple(
            taint
            for taint in node.spec.taints
            if not is_startup_taint(taint.key, world.params) and taint.key not in world.params["not-ready-taints"]
        )
        status = NodeStatus.model_construct(allocatable={**node.status.allocatable, **gpus})
        started = Node(metadata=node.metadata, spec=node.spec.model_copy(update={"taints": taints}), status=status)
        yield NewNode(started, slices or None)
