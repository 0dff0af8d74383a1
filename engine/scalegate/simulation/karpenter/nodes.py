"""The snapshot's nodes as Karpenter sees them: a starting node as it will be, and with room kept for DaemonSets."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from scalegate.simulation.karpenter import POOL, REGISTERED, UNREGISTERED
from scalegate.simulation.karpenter.fleet import Fleet
from scalegate.simulation.karpenter.pools import untolerated
from scalegate.simulation.state import Simulation
from scalegate.snapshot.ledger import NewNode, Snapshot
from scalegate.snapshot.nodes import Column, Mask, NodeTable
from scalegate_schemas.objects.instance_types import InstanceTypes
from scalegate_schemas.objects.karpenter import NodeClaim, NodePool
from scalegate_schemas.objects.meta import Amounts, Metadata, amounts
from scalegate_schemas.objects.nodes import CORDON, HOSTNAME, Node, NodeSpec, NodeStatus, Taint, Toleration
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.selectors import Requirements, selects

_NOT_READY = Taint(key="node.kubernetes.io/not-ready", effect="NoSchedule")
# A node that is not initialized is expected to lose these.
_PASSING_TAINTS = (
    _NOT_READY.key,
    "node.kubernetes.io/unreachable",
    "node.cloudprovider.kubernetes.io/uninitialized",
    UNREGISTERED,
    "readiness.k8s.io/",
)

Row = dict[tuple[str, str], int]
"""What is known of one node, by the kind and name of each column. A column that is left out is 0."""


Columns = Mapping[tuple[str, str], Column]
_MOST_DESCRIPTIONS = 8


@dataclass(eq=False)
class _Description:
    inputs: tuple[object, ...]
    fleet: Fleet
    taint_sets: dict[tuple[Taint, ...], int]
    columns: Columns = field(default_factory=dict)
    """Of the cluster's own nodes."""
    latest: tuple[NodeTable, Columns] | None = None


# The fixes that `plan` tries change a pod, or else the same few NodePools and params again and again.
_descriptions: WeakKeyDictionary[Snapshot, deque[_Description]] = WeakKeyDictionary()


class ExistingNodes:
    def __init__(self, sim: Simulation) -> None:
        self.snapshot, cluster = sim.snapshot, sim.cluster
        daemon_sets = cluster.daemon_sets
        inputs = sim.params, daemon_sets, cluster.all(NodePool), cluster.all(NodeClaim), cluster.all(InstanceTypes)
        kept = _descriptions.setdefault(self.snapshot, deque(maxlen=_MOST_DESCRIPTIONS))
        known = next((each for each in kept if each.inputs == inputs), None)
        self._description = known or _Description(inputs, Fleet(cluster, sim.params, sim.now), {(): 0})
        self.fleet, self._taint_sets = self._description.fleet, self._description.taint_sets
        if known:
            kept.remove(known)
        else:
            daemons = defaultdict(list)
            for pod in self.fleet.daemon_pods:
                daemons[pod.node].append(pod)
            own = self.snapshot.cluster.all(Node)
            self._description.columns = _columns([self._describe(node, daemons[node.name]) for node in own])
        kept.append(self._description)
        self.refresh()

    def refresh(self) -> None:
        """After the snapshot's table has changed, other than by `add`."""
        latest = self._description.latest
        self._columns = latest[1] if latest and latest[0] is self.snapshot.table else self._description.columns
        self._extend(len(self._columns.get(("is", "there"), ())))

    def add(self, nodes: Iterable[Node]) -> None:
        start = len(self.snapshot.table)
        self.snapshot.put_nodes(map(NewNode, nodes))
        self._extend(start)

    def add_launched_claims(self) -> None:
        """The NodeClaims whose instances are launched, and have not joined the cluster yet."""
        waiting = [
            _node_for(name, claim)
            for name, claim in self.fleet.claims.items()
            if name not in self.snapshot.table.row and claim.status.allocatable and not claim.status.node_name
        ]
        if waiting:
            self.add(waiting)

    @property
    def active(self) -> Mask:
        snapshot = self.snapshot
        return snapshot.present & ~(self.leaving | snapshot.leaving | snapshot.draining)

    def free(self, resource: str) -> Column:
        free, change = self.snapshot.free(resource), self._columns.get(("room", resource))
        return free if change is None else free + change

    def used(self, pool: str, resource: str, among: Mask) -> int:
        """What these nodes count toward the pool's limit."""
        of_pool = among & self._flag("pool", pool)
        return int(of_pool.sum() if resource == "nodes" else self._column("capacity", resource)[of_pool].sum())

    def count_for_budgets(self, pool: str) -> tuple[int, int]:
        """The pool's initialized nodes, and how many of them are not ready or are leaving."""
        counted = self.snapshot.present & self._flag("pool", pool) & self._flag("is", "counted")
        return int(counted.sum()), int((counted & ~(self.active & self._flag("is", "ready"))).sum())

    def _extend(self, start: int) -> None:
        snapshot, table = self.snapshot, self.snapshot.table
        if added := table.nodes[start:]:
            rows = [self._describe(node, [p for p in snapshot.pods_on(node.name) if p.daemon_set]) for node in added]
            old, new = self._columns, _columns(rows)
            before, after = np.zeros(start, dtype=np.int64), np.zeros(len(added), dtype=np.int64)
            self._columns = {key: np.concatenate([old.get(key, before), new.get(key, after)]) for key in {*old, *new}}
        self._description.latest = table, self._columns
        self.initialized, self.leaving = self._flag("is", "initialized"), self._flag("is", "leaving")
        self.tolerated, self._suited_by = cache(self._tolerated), cache(self._suited)
        self.suited = cache(lambda attempt: self._suited_by(attempt.tolerations, attempt.required + attempt.preferred))
        """The nodes whose taints and labels suit an attempt."""

    def _column(self, kind: str, name: str) -> Column:
        column = self._columns.get((kind, name))
        return np.zeros(len(self.snapshot.table), dtype=np.int64) if column is None else column

    def _flag(self, kind: str, name: str) -> Mask:
        flags: Mask = self._column(kind, name) != 0
        return flags

    def _tolerated(self, tolerations: tuple[Toleration, ...]) -> Mask:
        passing: Mask = np.array([not untolerated(taints, tolerations) for taints in self._taint_sets])
        mask = passing[self._column("taints", "")]
        cordoned = self.snapshot.table.cordoned | self.snapshot.cordoned
        return mask & ~cordoned if untolerated([CORDON], tolerations) else mask

    def _suited(self, tolerations: tuple[Toleration, ...], requirements: Requirements) -> Mask:
        return self.tolerated(tolerations) & self.snapshot.table.labelled(requirements)

    def _describe(self, node: Node, daemon_pods: Sequence[Pod]) -> Row:
        fleet, claim = self.fleet, self.fleet.claims.get(node.name)
        initialized, ready = fleet.is_initialized(node), node.status.holds("Ready")
        taints = self._taints(node, initialized)
        room: Counter[str] = Counter()
        capacity = dict(amounts(node.status.capacity or node.status.allocatable))
        if claim and not initialized:  # A device plugin may not have registered its resource yet.
            room.update(_missing(amounts(claim.status.allocatable), node.allocatable))
            capacity |= _missing(amounts(claim.status.capacity), capacity)
        room.subtract(self._daemons_to_come(node, taints, daemon_pods))
        return {
            ("is", "there"): 1,
            ("is", "initialized"): initialized,
            ("is", "ready"): ready,
            ("is", "leaving"): fleet.is_leaving(node),
            ("is", "counted"): initialized and fleet.owns(node) and not fleet.is_terminated(node),
            ("pool", node.metadata.labels.get(POOL, "")): 1,
            ("taints", ""): self._taint_sets.setdefault(taints, len(self._taint_sets)),
            **{("capacity", name): amount for name, amount in capacity.items()},
            **{("room", name): amount for name, amount in room.items() if amount},
        }

    def _taints(self, node: Node, initialized: bool) -> tuple[Taint, ...]:
        taints = tuple(Taint(key=each.key, value=each.value, effect=each.effect) for each in node.spec.taints)
        if initialized:  # A dump may be older than the taint that follows from the Ready condition.
            unready = node.status.condition("Ready") and not node.status.holds("Ready")
            return (*taints, _NOT_READY) if unready else taints
        claim, pool = self.fleet.claims.get(node.name), self.fleet.pools.get(node.metadata.labels[POOL])
        if claim and node.metadata.labels.get(REGISTERED) != "true":
            taints = claim.spec.taints
        spec = claim.spec if claim else pool.spec.template.spec if pool else None
        startup = {(each.key, each.effect) for each in (spec.startup_taints if spec else ())}
        return tuple(t for t in taints if (t.key, t.effect) not in startup and not t.key.startswith(_PASSING_TAINTS))

    def _daemons_to_come(self, node: Node, taints: Sequence[Taint], running: Sequence[Pod]) -> Counter[str]:
        if "DaemonSet" not in self.fleet.cluster.listed and self.fleet.cluster.get(Node, node.name):
            return Counter()  # Its pods don't say where a DaemonSet runs.
        expected: Counter[str] = Counter()
        for pod, requirements in self.fleet.daemon_selectors:
            if not untolerated(taints, pod.spec.tolerations) and selects(requirements, node.metadata.labels):
                expected.update(pod.requests)
        for pod in running:
            expected.subtract(pod.requests)
        return +expected


def _missing(promised: Amounts, present: Amounts) -> dict[str, int]:
    return {name: amount for name, amount in promised.items() if not present.get(name)}


def _columns(rows: Sequence[Row]) -> dict[tuple[str, str], Column]:
    columns: dict[tuple[str, str], Column] = defaultdict(lambda: np.zeros(len(rows), dtype=np.int64))
    for index, row in enumerate(rows):
        for key, value in row.items():
            columns[key][index] = value
    return dict(columns)


def _node_for(name: str, claim: NodeClaim) -> Node:
    status = NodeStatus.model_construct(allocatable=claim.status.allocatable, capacity=claim.status.capacity)
    metadata = Metadata(name=name, labels={POOL: "", **claim.metadata.labels, HOSTNAME: name})
    return Node(metadata=metadata, spec=NodeSpec(), status=status)
