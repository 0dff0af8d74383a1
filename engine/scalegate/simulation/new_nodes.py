"""Nodes that aren't there yet: one more of a group, a copy of a given node, or a starting node once it is ready."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

from scalegate.simulation.admitted import as_admitted
from scalegate.simulation.karpenter import startup_taints
from scalegate.simulation.state import Simulation
from scalegate.simulation.taints import DELETION_CANDIDATE, is_startup_taint
from scalegate.snapshot.devices import Allocation
from scalegate.snapshot.groups import Group, PeerKey
from scalegate.snapshot.ledger import NewNode
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.autoscaling import NodeTemplate
from scalegate_schemas.objects.devices import SliceSpec
from scalegate_schemas.objects.meta import Metadata
from scalegate_schemas.objects.nodes import (
    DEFAULT_MAX_PODS,
    HOSTNAME,
    INSTANCE_TYPE,
    TO_BE_DELETED,
    ZONE,
    Node,
    NodeSpec,
    NodeStatus,
    Taint,
)
from scalegate_schemas.objects.pods import DAEMON_SET_POD, Pod, PodStatus
from scalegate_schemas.units import NANO

_KUBELET_DEFAULTS = {"pods": DEFAULT_MAX_PODS * NANO}
_NODE_STATES = ("not-ready", "unreachable", "unschedulable", "network-unavailable")
# Taints that tell of one node's state, which a new node doesn't inherit.
_STATE_TAINTS = frozenset(
    {
        *(f"node.kubernetes.io/{state}" for state in _NODE_STATES),
        *(f"node.kubernetes.io/{resource}-pressure" for resource in ("memory", "disk", "pid")),
        "node.cloudprovider.kubernetes.io/uninitialized",
        "node.cloudprovider.kubernetes.io/shutdown",
        "cloud.google.com/impending-node-termination",
        "NodeWithImpairedVolumes",
        TO_BE_DELETED.key,
        DELETION_CANDIDATE,
    }
)
_NO_METADATA, _NO_STATUS, _AS_DAEMON = Metadata(), PodStatus(), {DAEMON_SET_POD: "true"}
_SETTLED_AFTER = timedelta(minutes=1)


class Blueprint(NamedTuple):
    node: Node
    slices: Sequence[SliceSpec]
    daemons: Sequence[Pod]
    """The pods that it runs from the start."""
    basis: str
    group: Group | None = None


def like_node(sim: Simulation, node: Node) -> Blueprint:
    slices = [spec for pool in sim.snapshot.devices.pools_of(node.name) for spec in pool.slices]
    pods = (pod for pod in sim.snapshot.pods_on(node.name) if not pod.metadata.deletion_timestamp)
    daemons = [pod for pod in pods if pod.daemon_set or pod.mirror]
    fresh = Node(metadata=node.metadata, spec=_fresh_spec(node.spec.taints, sim.params), status=node.status)
    return Blueprint(fresh, slices, daemons, f"like {node.name}", sim.groups.of(node))


def blueprints_of(sim: Simulation, group: Group) -> list[Blueprint]:
    """As the autoscaler chooses: a settled node, else the group's template, else any node. One for each zone."""
    table = sim.snapshot.table
    nodes = [table.node(node.name) for node in group.nodes]
    nodes.sort(key=lambda node: node.age_order)  # a young one may still gain devices or lose a taint
    settled = [node for node in nodes if _is_settled(sim, node)]
    if (template := group.template) and not settled and (sized := _sized(sim, template)):
        allocatable = {**_KUBELET_DEFAULTS, **sized.status.allocatable, **template.allocatable}
        node = Node(
            metadata=Metadata(name=group.name, labels={**_machine_labels(sized), **template.labels}),
            spec=_fresh_spec(template.taints, sim.params),
            status=NodeStatus.model_construct(
                allocatable=allocatable, capacity=sized.status.capacity | template.capacity
            ),
        )
        return [_with_daemon_sets(sim, Blueprint(node, template.slices, (), "by its template", group), every=True)]
    models = settled or [node for node in nodes if node.name in sim.ready or node.name in sim.starting]
    first_in_zone = {node.metadata.labels.get(ZONE, ""): node for node in reversed(models)}
    return [
        _with_daemon_sets(sim, like_node(sim, node), every=sim.params["force-ds"])
        for _, node in sorted(first_in_zone.items())
    ]


def add_nodes(sim: Simulation, blueprints: Sequence[Blueprint]) -> list[str]:
    """Put one ready node for each blueprint into the snapshot, and give their names."""
    snapshot, made, in_input = sim.snapshot, [], len(sim.cluster.all(Node))
    for row, blueprint in enumerate(blueprints, start=len(snapshot.table)):
        model = blueprint.node
        name = f"{model.name}+{row + 1 - in_input}"  # no real name has a plus in it
        metadata = copied(_NO_METADATA, name=name, labels={**model.metadata.labels, HOSTNAME: name})
        made.append(NewNode(copied(model, metadata=metadata), blueprint.slices or None, blueprint.group))
    if made:
        snapshot.put_nodes(made)
    for (node, *_), blueprint in zip(made, blueprints, strict=True):
        add_daemons(sim, blueprint.daemons, node.name)
    return [node.name for node, *_ in made]


def add_daemons(sim: Simulation, daemons: Sequence[Pod], node: str) -> None:
    """A copy of each pod, with devices of its own if it claims them by a template."""
    for pod in daemons:
        metadata = copied(pod.metadata, name=f"{pod.name}+{node}")
        made, allocation = copied(pod, metadata=metadata, node="", status=_NO_STATUS), None
        if pod.spec.resource_claims:
            with suppress(UndecidedError):
                devices, table = sim.snapshot.devices, sim.snapshot.table
                allocation = devices.allocate(devices.demand(made), table, table.row[node])
        sim.snapshot.add(made, node, allocation if isinstance(allocation, Allocation) else None)


def finish_starting(sim: Simulation) -> None:
    """Each starting node loses its startup and not-ready taints, and gets the devices of its template or a peer."""
    groups, params, started = sim.groups, sim.params, []

    @cache
    def first_ready(key: PeerKey | None) -> Node | None:
        return next((peer for peer in groups.peers[key] if peer.name in sim.ready), None) if key else None

    # A node that was already replaced may have pods on its new devices.
    as_input = (each for each in sim.snapshot.cluster.all(Node) if each.name in sim.starting)
    for node in (each for each in as_input if sim.snapshot.table.node(each.name) is each):
        group, offered, slices = groups.of(node), {}, None
        if group and group.template:
            offered, slices = group.template.allocatable, group.template.slices
        elif peer := first_ready(groups.peer_key(node)):
            offered = peer.status.allocatable
            slices = tuple(spec for pool in sim.snapshot.devices.pools_of(peer.name) for spec in pool.slices)
        gpus = {name: offered[name] for name in params["gpu-resources"] if offered.get(name)}
        taints = tuple(
            taint
            for taint in node.spec.taints
            if not is_startup_taint(taint.key, params)
            and taint.key not in (*params["not-ready-taints"], *startup_taints(sim.cluster, node))
        )
        status = copied(node.status, allocatable={**node.status.allocatable, **gpus})
        started.append(NewNode(copied(node, spec=copied(node.spec, taints=taints), status=status), slices or None))
    if started:
        sim.snapshot.put_nodes(started)


def _sized(sim: Simulation, template: NodeTemplate) -> Node | None:
    """What gives the size that a template leaves out: a ready node of its instance type."""
    if "cpu" in template.allocatable:
        return Node(metadata=_NO_METADATA)
    wanted = template.labels.get(INSTANCE_TYPE)
    ready = (node for node in sim.cluster.all(Node) if node.name in sim.ready)
    return next((node for node in ready if wanted and node.metadata.labels.get(INSTANCE_TYPE) == wanted), None)


def _machine_labels(node: Node) -> dict[str, str]:
    return {key: value for key, value in node.metadata.labels.items() if key == "kubernetes.io/arch"}


def _fresh_spec(taints: Sequence[Taint], params: Mapping[str, Any]) -> NodeSpec:
    def passes(key: str) -> bool:
        of_status = key in params["status-taint"] or key.startswith(params["built-in-status-taint-prefixes"])
        return of_status or key in _STATE_TAINTS or is_startup_taint(key, params)

    return NodeSpec(taints=tuple(taint for taint in taints if not passes(taint.key)))


def _is_settled(sim: Simulation, node: Node) -> bool:
    ready = node.status.condition("Ready")
    just_ready = ready and ready.last_transition_time and sim.now - ready.last_transition_time <= _SETTLED_AFTER
    leaving = node.spec.unschedulable or any(taint.key == TO_BE_DELETED.key for taint in node.spec.taints)
    return node.name in sim.ready and not just_ready and not leaving


def _with_daemon_sets(sim: Simulation, blueprint: Blueprint, every: bool) -> Blueprint:
    """With a pod of each DaemonSet that fits and has none there. Unless `every`, only the critical ones count."""
    running = {(pod.namespace, pod.metadata.controller.name) for pod in blueprint.daemons if pod.metadata.controller}
    pods = [
        as_admitted(each.spec.template, sim.cluster).pod(each.namespace, each.name, annotations=_AS_DAEMON)
        for each in sim.cluster.daemon_sets
        if each.spec.template and (each.namespace, each.name) not in running
        if every or each.spec.template.spec.priority_class_name == "system-node-critical"
    ]
    if not pods:
        return blueprint
    with sim.snapshot.fork():
        names = add_nodes(sim, [blueprint])
        among, fitting = sim.snapshot.table.named(names), list[Pod]()
        for pod in pods:
            with suppress(UndecidedError):
                fitting += [pod] if sim.scheduler.place(pod, among) else []
    return blueprint._replace(daemons=[*blueprint.daemons, *fitting])
