"""Facts about a node and its drivers."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, reduce
from operator import or_
from typing import Any

from scalegate.discovery.history import Failures, failed_drains
from scalegate.simulation.amounts import gpus_in
from scalegate.simulation.karpenter import startup_taints
from scalegate.simulation.state import Simulation
from scalegate.simulation.taints import DELETION_CANDIDATE, is_startup_taint
from scalegate.snapshot.devices import Pool
from scalegate.snapshot.devices.pools import gather
from scalegate.snapshot.groups import PeerKey
from scalegate_schemas.facts.nodes import DriverFacts, GroupFacts, NodeFacts
from scalegate_schemas.objects.meta import seconds_since, subject
from scalegate_schemas.objects.nodes import TO_BE_DELETED, Node


def _complete(pools: Iterable[Pool]) -> Counter[str]:
    return Counter(pool.driver for pool in pools if pool.complete)


def _named(pools: Iterable[Pool]) -> set[tuple[str, frozenset[str]]]:
    return {(pool.driver, frozenset(each.name for spec in pool.slices for each in spec.devices)) for pool in pools}


class NodeObserver:
    def __init__(self, sim: Simulation) -> None:
        self._sim, self._params = sim, sim.params
        self._most_among_peers = cache(self._count_among_peers)
        self._failures = failed_drains(sim.cluster)
        self._known: dict[str, tuple[Node, NodeFacts]] = {}
        self._unreadable: dict[str, list[str]] = defaultdict(list)
        for gap in sorted(sim.cluster.gaps):
            if gap.node:
                self._unreadable[gap.node].append(subject(gap.kind, gap.namespace, gap.name or "?"))
        self._unreadable["*"] += ["the pods that the input lacks"] if sim.missing_pods else []

    @property
    def derivers(self) -> dict[str, Any]:
        return {"node": self.node, "group": self.group, "drivers": self.drivers}

    def node(self, node: Node) -> NodeFacts:
        """Several policies ask. A node that was patched is another object."""
        if (known := self._known.get(node.name)) is None or known[0] is not node:
            known = self._known[node.name] = node, self._derive(node)
        return known[1]

    def _derive(self, node: Node) -> NodeFacts:
        metadata, ready = node.metadata, node.status.condition("Ready")
        status: Any = "missing" if ready is None else ready.status if ready.status in ("True", "False") else "Unknown"
        failures = self._failures.get(node.name, Failures())
        of_pool, params = startup_taints(self._sim.cluster, node), self._params
        return NodeFacts(
            name=node.name,
            labels=metadata.labels,
            annotations=metadata.annotations,
            age=metadata.age(self._sim.now) if metadata.creation_timestamp else None,
            cordoned=node.spec.unschedulable,
            ready_condition=status,
            conditions=tuple(c.type for c in node.status.conditions if c.status == "True" and c.type != "Ready"),
            taints=tuple(dict.fromkeys(taint.key for taint in node.spec.taints)),
            startup_taints=tuple(
                t.key for t in node.spec.taints if t.key in of_pool or is_startup_taint(t.key, params)
            ),
            deletion_age=self._taint_age(node, TO_BE_DELETED.key),
            unneeded_for=self._taint_age(node, DELETION_CANDIDATE),
            failed_drains=failures.times,
            last_drain_failure=failures.last_message,
            since_drain_failure=failures.last_seen and seconds_since(failures.last_seen, self._sim.now),
            gpu_label=any(label in metadata.labels for label in self._params["gpu-labels"]),
            gpus=gpus_in(node.allocatable, self._params),
            unreadable=(*self._unreadable.get(node.name, ()), *self._unreadable.get("*", ())),
        )

    def group(self, node: Node) -> GroupFacts:
        if not (group := self._sim.groups.of(node)):
            return GroupFacts(unsure=node.name in self._sim.found_groups.unsure_nodes)
        return GroupFacts(
            name=group.name,
            size=self._sim.groups.size(group),
            min_size=group.min_size,
            max_size=group.max_size,
            in_status=group.in_status,
            unsure=group.unsure,
            backoff=group.backoff,
        )

    def drivers(self, node: Node) -> DriverFacts:
        pools, groups = self._sim.snapshot.devices.pools_of(node.name), self._sim.groups
        group, peer_key = groups.of(node), groups.peer_key(node)
        expected: Counter[str] = Counter()
        expected_from: Any = None
        renamed: set[tuple[str, frozenset[str]]] = set()
        if group and group.template:
            stated = gather(group.template.slices)
            expected, expected_from, renamed = _complete(stated), "template", _named(stated) - _named(pools)
        elif peer_key:
            expected, expected_from = self._most_among_peers(peer_key), "peers"
        return DriverFacts(
            published=tuple(sorted({pool.driver for pool in pools})),
            expected=tuple(sorted(expected)),
            expected_from=expected_from,
            missing=tuple(sorted(expected - _complete(pools))),
            renamed=tuple(sorted({driver for driver, _ in renamed})),
            incomplete=tuple(sorted(f"{pool.driver}/{pool.name}" for pool in pools if not pool.complete)),
        )

    def _count_among_peers(self, key: PeerKey) -> Counter[str]:
        devices = self._sim.snapshot.devices
        return reduce(or_, (_complete(devices.pools_of(peer.name)) for peer in self._sim.groups.peers[key]))

    def _taint_age(self, node: Node, key: str) -> float | None:
        """The autoscaler writes the Unix time into the values of its taints."""
        for taint in node.spec.taints:
            if taint.key == key and taint.value.isdecimal():
                return self._sim.now.timestamp() - float(taint.value[:19])
        return None
