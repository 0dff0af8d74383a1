"""What the controllers and the scheduler do while nodes are cordoned, drained and replaced.

The autoscaler's trial in `drain.py` moves all pods of a node at once. Here they go one by one, as budgets allow.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from math import inf
from typing import NamedTuple, TypeVar

import numpy as np

from scalegate.simulation.admitted import missing_claim_template
from scalegate.simulation.new_nodes import add_nodes, like_node
from scalegate.simulation.preemption import Preemption
from scalegate.simulation.replicas import PodIndex, ReadyReplicas, Replica, controller_of
from scalegate.simulation.state import Simulation
from scalegate.simulation.waiting import WaitingPods
from scalegate.snapshot.ledger import NewNode
from scalegate.snapshot.nodes import Column, Mask
from scalegate.snapshot.refusals import UndecidedError
from scalegate.snapshot.scheduler import Placement
from scalegate.wording import nodes_refused
from scalegate_schemas.answers.drain import Procedure
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.nodes import CORDON, Node, Toleration
from scalegate_schemas.objects.pods import Pod

T = TypeVar("T")

_SCORE_SCALE = 1000


class Variation(NamedTuple):
    """Pods are evicted and queued in a random order."""

    seed: int
    any_node: bool = False
    """A pod goes to any node that it fits, and not to the least allocated."""


class Maintenance:
    """It changes the snapshot, so use it inside a fork."""

    def __init__(
        self,
        sim: Simulation,
        index: PodIndex,
        nodes: Sequence[Node],
        procedure: Procedure,
        variation: Variation | None = None,
    ) -> None:
        self._sim, self._snapshot, self._variation = sim, sim.snapshot, variation
        self._chance = np.random.default_rng(variation.seed if variation else 0)
        self.replicas = ReadyReplicas(sim.cluster, index)
        self.evictions: Counter[str] = Counter()
        """Of unfinished pods, by the subject of the controller."""
        self.taken_to_start: dict[str, list[Pod]] = defaultdict(list)
        """By budget, the pods that are pending in the input though they have room."""
        self._pending = WaitingPods()
        self._changed: dict[str, None] = {}
        """The workloads whose pending pods are to be tried again."""
        self._copies = {} if procedure.surge is None else self._add_absent_copies(nodes)
        if procedure.uncordon:
            self._take_over_cordons(nodes)
        self._usable = self._snapshot.table.named([*sim.ready, *self._copies.values()])
        self._preemption = Preemption(sim)
        self._scores = np.array([self._score(row) for row in range(len(self._snapshot.table))], dtype=np.int64)
        self._queue_unbound_pods({node.name for node in nodes})

    def cordon(self, nodes: Iterable[str]) -> None:
        self._snapshot.set_cordoned(self._snapshot.cordoned | self._snapshot.table.named(nodes))

    def uncordon(self, node: str) -> None:
        self._snapshot.set_cordoned(self._snapshot.cordoned & ~self._snapshot.table.named([node]))
        self._use_new_room()

    def add_copies(self, nodes: Iterable[str]) -> None:
        """The new nodes that replace these become ready, unless they are already."""
        if copies := [self._copies.pop(node) for node in nodes if node in self._copies]:
            self._snapshot.set_present(self._snapshot.present | self._snapshot.table.named(copies))
            self._use_new_room()

    def delete(self, node: str) -> None:
        """Pods that came back to it need a node once more."""
        for replica in self.replicas_on(node):
            if replica.moves:
                self.evict(replica, True, replica.becomes_ready)
            else:
                self._lose(replica)
        self._snapshot.delete(node)
        self.schedule()

    def replicas_on(self, node: str) -> list[Replica]:
        pods = [*self.replicas.index.on_node.get(node, ()), *self._snapshot.pods_on(node)]
        found = dict.fromkeys(self.replicas.of(pod) for pod in pods if not pod.booked_by)
        return self.in_order([replica for replica in found if replica.node == node])

    def in_order(self, items: Sequence[T]) -> list[T]:
        return [items[at] for at in self._chance.permutation(len(items))] if self._variation else list(items)

    def evict(self, replica: Replica, replaced: bool, becomes_ready: bool) -> None:
        self._take_off(replica.pod)
        self.evictions[controller_of(replica.pod)] += not replica.pod.finished
        self.replicas.set_ready(replica, False)
        replica.node, replica.exists, replica.becomes_ready = None, replaced, becomes_ready
        self._changed[replica.workload] = None
        if replaced:
            replica.pod = self._successor(replica)
            self._pending.add(replica)

    def schedule(self, also: Iterable[str] | None = (), preempt: bool = True) -> list[Replica]:
        """Place the pending pods of the workloads that changed, and of those in `also`: None for all."""
        self._changed |= dict.fromkeys(also or ())
        placed, everything = [], also is None
        while self._changed or everything:
            workloads, self._changed, everything = None if everything else list(self._changed), {}, False
            refused, chance = set[Hashable](), self._chance if self._variation else None
            for replica in self._pending.queue(workloads, chance, None if preempt else self._most_free):
                if self.replicas.waits_for(replica):
                    continue
                with suppress(UndecidedError):  # `why_not` raises it again
                    if refused and (likeness := self._likeness(replica)) in refused:
                        # What a pod needs of a shared claim changes as others come and go.
                        if not any(each.resource_claim_name for each in replica.pod.spec.resource_claims):
                            self._pending.pass_over(replica, likeness)
                        continue
                    if placement := self._place(replica, preempt):
                        self._bind(replica, placement)
                        placed.append(replica)
                        continue
                    refused.add(self._likeness(replica))
        return placed

    def why_not(self, replica: Replica) -> str:
        """Why a pending pod has no node. Raises `UndecidedError` if the allocator can't say."""
        among = self._open(replica.pod.spec.tolerates_cordon)
        found = self._sim.scheduler.feasibility(replica.pod, among)
        cordoned = int(np.count_nonzero(self._usable & self._snapshot.present & ~among))
        causes = [nodes_refused(cordoned, "cordoned")] if cordoned else []
        return "; ".join([*causes, found.why_not()] if found.refusals or not cordoned else causes)

    def _place(self, replica: Replica, preempt: bool) -> Placement | None:
        pod, scheduler = replica.pod, self._sim.scheduler
        among = self._open(pod.spec.tolerates_cordon)
        if placement := scheduler.place(pod, among, self._scores_now()):
            return placement
        if not preempt or not (victims := self._preemption.victims(pod, among)):
            return None
        for victim in victims.pods:
            controlled = bool(victim.metadata.controller and not victim.metadata.deletion_timestamp)
            self.evict(lost := self.replicas.of(victim), controlled and not victim.daemon_set, lost.ready)
        replica.preempted += tuple(victim.namespaced_name for victim in victims.pods)
        return scheduler.place(pod, self._snapshot.table.named([victims.node]))

    def _bind(self, replica: Replica, placement: Placement) -> None:
        self._pending.remove(replica)
        if replica.workload in self._pending.by_workload:  # a spread constraint or a StatefulSet may have waited for it
            self._changed[replica.workload] = None
        replica.node, replica.moves = placement.node, replica.moves + 1
        replica.unchecked.update(placement.unchecked)
        self.replicas.set_ready(replica, replica.becomes_ready)
        self._preemption.placed(replica.pod, placement.node)
        self._rescore(placement.node)

    def _use_new_room(self) -> None:
        for replica in self.schedule(None, preempt=False):
            replica.delayed = True

    def _most_free(self, resource: str, cordoned_too: bool) -> float:
        if self._snapshot.devices.serves(resource):
            return inf
        return int(self._snapshot.free(resource)[self._open(cordoned_too)].max(initial=0))

    def _open(self, cordoned_too: bool) -> Mask:
        among = self._usable & self._snapshot.present
        return among if cordoned_too else among & ~self._snapshot.cordoned

    def _likeness(self, replica: Replica) -> Hashable:
        return self._sim.scheduler.likeness(replica.pod)

    def _take_off(self, pod: Pod) -> None:
        if node := self._snapshot.node_of(pod):
            self._snapshot.remove(pod)
            self._rescore(node)

    def _lose(self, replica: Replica) -> None:
        """A DaemonSet's pod runs on the new node too, so its budget loses nothing."""
        if not replica.pod.daemon_set:
            self.replicas.set_ready(replica, False)
        replica.node, replica.exists = None, False

    def _successor(self, replica: Replica) -> Pod:
        pod, spec = replica.original, replica.original.spec
        if node := pinned_node(self._sim, pod):
            # The kubelet starts a pod that names its node, whatever the cordon and the taints say.
            spec = copied(spec, node_name=node, tolerations=(Toleration(operator="Exists"),))
        if any(volume.source == "ephemeral" for volume in spec.volumes):
            spec = copied(spec, volumes=tuple(volume for volume in spec.volumes if volume.source != "ephemeral"))
            replica.unchecked.add("where the new ephemeral volumes of its replacement can be created")
        if spec.resource_claims and missing_claim_template(pod, self._sim.cluster):
            # Under other names they are new claims, which can't be made.
            claims = tuple(copied(each, name=f"{each.name}:new") for each in spec.resource_claims)
            spec = copied(spec, resource_claims=claims)
        deleted = pod.metadata.deletion_timestamp
        return copied(
            pod, spec=spec, metadata=copied(pod.metadata, deletion_timestamp=None) if deleted else pod.metadata
        )

    def _queue_unbound_pods(self, chosen: set[str]) -> None:
        """Those that have room start, unless that room is on a chosen node. The others wait for more."""
        index = self.replicas.index
        for pod in index.unhealthy:
            if pod.node or pod.metadata.deletion_timestamp:
                continue
            replica, node = self.replicas.of(pod), self._snapshot.node_of(pod)
            replica.becomes_ready = index.has_healthy_sibling(pod)
            self._pending.add(replica)
            if node in chosen:
                self._take_off(pod)
                self._changed[replica.workload] = None
            elif node:
                self._bind(replica, Placement(pod, node, None, ()))
            for budget in replica.budgets if node and replica.becomes_ready else ():
                self.taken_to_start[budget].append(pod)

    def _add_absent_copies(self, nodes: Sequence[Node]) -> dict[str, str]:
        """All at once, since each change to the node table empties its caches."""
        snapshot = self._snapshot
        names = add_nodes(self._sim, [like_node(self._sim, node) for node in nodes])
        snapshot.set_present(snapshot.present & ~snapshot.table.named(names))
        return {node.name: name for node, name in zip(nodes, names, strict=True)}

    def _take_over_cordons(self, nodes: Sequence[Node]) -> None:
        """A node that is cordoned in the input is uncordoned after its drain, like the others."""
        if cordoned := [node for node in nodes if node.spec.unschedulable]:
            taints = {n.name: tuple(each for each in n.spec.taints if each.key != CORDON.key) for n in cordoned}
            specs = (copied(n.spec, unschedulable=False, taints=taints[n.name]) for n in cordoned)
            self._snapshot.put_nodes(NewNode(copied(n, spec=spec)) for n, spec in zip(cordoned, specs, strict=True))
            self.cordon(taints)

    def _score(self, row: int) -> int:
        free, table = self._snapshot.free, self._snapshot.table
        shares = (free(name).item(row) / (table.allocatable(name).item(row) or 1) for name in ("cpu", "memory"))
        return 1 + max(int(_SCORE_SCALE * sum(shares)), 0)

    def _rescore(self, node: str) -> None:
        row = self._snapshot.table.row[node]
        self._scores[row] = self._score(row)

    def _scores_now(self) -> Column:
        if self._variation and self._variation.any_node:
            return self._chance.integers(1, _SCORE_SCALE, len(self._scores))
        return self._scores


def pinned_node(sim: Simulation, pod: Pod) -> str:
    """The nodeName in the template of the pod's controller, if it has one."""
    template = next((owner.spec.template for owner in sim.cluster.controllers_of(pod)), None)
    return template.spec.node_name if template else ""
