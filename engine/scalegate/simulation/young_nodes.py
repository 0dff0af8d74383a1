"""Ready nodes that are minutes old, and may still gain GPUs or devices, or lose a taint."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

from scalegate.simulation.state import Simulation
from scalegate.simulation.without import without_claims, without_resources
from scalegate.snapshot.groups import PeerKey
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.karpenter import POOL
from scalegate_schemas.objects.meta import Amounts, amounts
from scalegate_schemas.objects.nodes import TO_BE_DELETED, Node, Taint, Toleration
from scalegate_schemas.objects.pods import Pod

_LASTING_TAINTS = ("node-role.kubernetes.io/", TO_BE_DELETED.key)


class Obstacles(NamedTuple):
    """What keeps a pod off young nodes that it would otherwise fit."""

    nodes: tuple[str, ...] = ()
    taints: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    devices: bool = False


class _Finished(NamedTuple):
    """What a group's template, or its older nodes, say that a node has once it has started."""

    taints: frozenset[str]
    resources: Amounts


class _MayChange(NamedTuple):
    taints: tuple[Taint, ...]
    has: frozenset[str]
    """The extended resources that it offers already."""
    will_have: tuple[tuple[str, int], ...] | None
    """The extended resources that it will offer. None if nothing tells."""
    devices: bool


class YoungNodes:
    """Karpenter's are left out: their NodeClaims say what is coming."""

    def __init__(self, sim: Simulation) -> None:
        self._sim, self._by_peers = sim, cache(self._among_peers)
        alike: dict[_MayChange, list[str]] = defaultdict(list)
        for node in sim.cluster.all(Node):
            if node.name in sim.ready and self._is_young(node) and POOL not in node.metadata.labels:
                alike[self._may_change(node)].append(node.name)
        self._alike = alike

    def __bool__(self) -> bool:
        return bool(self._alike)

    def obstacles(self, pod: Pod) -> Obstacles:
        nodes, taints, resources, devices = list[str](), set[str](), set[str](), False
        for change, names in self._alike.items():
            tolerations = _tolerations_needed(pod, change)
            missing = _resources_coming(pod.requests, change)
            claims = change.devices and bool(pod.spec.resource_claims)
            if not (tolerations or missing or claims):
                continue
            eased = without_resources(without_claims(pod) if claims else pod, missing)
            eased = copied(eased, spec=copied(eased.spec, tolerations=(*pod.spec.tolerations, *tolerations)))
            if fitting := self._sim.scheduler.feasibility(eased, self._sim.snapshot.table.named(names)).nodes:
                nodes += fitting
                taints.update(each.key for each in tolerations)
                resources.update(missing)
                devices |= claims
        return Obstacles(tuple(sorted(nodes)), tuple(sorted(taints)), tuple(sorted(resources)), devices)

    def _is_young(self, node: Node) -> bool:
        created, limit = node.metadata.creation_timestamp, self._sim.params["max-node-startup-time"]
        return created is not None and node.metadata.age(self._sim.now) < limit

    def _may_change(self, node: Node) -> _MayChange:
        finished = self._finished(node)
        taints = tuple(
            copied(taint, time_added=None)
            for taint in node.spec.taints
            if taint.effect != "PreferNoSchedule"
            and not taint.key.startswith(_LASTING_TAINTS)
            and not (finished and taint.key in finished.taints)
        )
        will_have = finished and tuple(sorted(_extended(finished.resources).items()))
        # Where something tells, the readiness policy has judged its devices already.
        devices = not finished and not self._sim.snapshot.devices.pools_of(node.name)
        return _MayChange(taints, frozenset(_extended(node.allocatable)), will_have, devices)

    def _finished(self, node: Node) -> _Finished | None:
        groups = self._sim.groups
        if (group := groups.of(node)) and group.template:
            return _Finished(frozenset(each.key for each in group.template.taints), amounts(group.template.allocatable))
        key = groups.peer_key(node)
        return self._by_peers(key) if key else None

    def _among_peers(self, key: PeerKey) -> _Finished | None:
        older = [
            peer for peer in self._sim.groups.peers[key] if peer.name in self._sim.ready and not self._is_young(peer)
        ]
        taints = frozenset(taint.key for peer in older for taint in peer.spec.taints)
        resources = {name: amount for peer in older for name, amount in _extended(peer.allocatable).items()}
        return _Finished(taints, resources) if older else None


def _extended(resources: Mapping[str, int]) -> Amounts:
    return {name: amount for name, amount in resources.items() if "/" in name and amount}


def _tolerations_needed(pod: Pod, change: _MayChange) -> list[Toleration]:
    return [Toleration(key=taint.key, operator="Exists") for taint in change.taints if not pod.spec.tolerates(taint)]


def _resources_coming(requests: Amounts, change: _MayChange) -> Collection[str]:
    lacking = {name: amount for name, amount in _extended(requests).items() if name not in change.has}
    if change.will_have is None:
        return lacking.keys()
    return [name for name, offered in change.will_have if 0 < lacking.get(name, 0) <= offered]
