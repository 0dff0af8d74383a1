"""Trials of taking nodes away, beside the pods for which Karpenter is finding room already."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from scalegate.simulation.karpenter import POOL
from scalegate.simulation.karpenter.catalog import UNLIMITED
from scalegate.simulation.karpenter.nodes import ExistingNodes
from scalegate.simulation.karpenter.pools import PlannedNode, PoolTemplate
from scalegate.simulation.karpenter.provisioning import Launch, carry_out, launch_of, recreated
from scalegate.simulation.karpenter.replacement import NewNodeChoice, replacement_for
from scalegate.simulation.karpenter.scheduler import Failure, KarpenterScheduler
from scalegate.simulation.state import Simulation
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.nodes import Mask
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod

# Karpenter places every waiting pod again in each trial. Past this many placements in all, they keep their first place.
_MOST_REPEATED_PLACEMENTS = 20_000


def are_placed_again(waiting: Sequence[Pod], snapshot: Snapshot) -> bool:
    return len(waiting) * len(snapshot.table) <= _MOST_REPEATED_PLACEMENTS


@dataclass
class Trial:
    nodes: Sequence[Node]
    moves: list[tuple[Pod, str]] = field(default_factory=list)
    """The pods of these nodes that go to existing ones."""
    planned: list[PlannedNode] = field(default_factory=list)
    first_without_node: Pod | None = None
    """The first pod that fits on no existing node."""
    why_not: str = ""
    """What rules out the existing nodes for it, and the NodePools too if it is `unplaced`."""
    unplaced: bool = False
    starting_destination: str | None = None
    unchecked: set[str] = field(default_factory=set)

    @cached_property
    def replacement(self) -> NewNodeChoice | None:
        return replacement_for(self.nodes, self.planned[0]) if len(self.planned) == 1 else None

    @cached_property
    def launches(self) -> list[Launch]:
        """With no regard to the price of the nodes, as for drift."""
        return list(map(launch_of, self.planned))


class Disruptions:
    """It takes the waiting pods off their nodes until `finish`."""

    def __init__(
        self,
        sim: Simulation,
        nodes: ExistingNodes,
        templates: Sequence[PoolTemplate],
        pending: Sequence[Pod],
        displaced: Sequence[Pod],
    ) -> None:
        """`displaced` come from leaving nodes. Karpenter has launched for both kinds already."""
        self._sim, self._snapshot, self.nodes, self.templates = sim, sim.snapshot, nodes, templates
        self._displaced, self._unchecked, self._waiting = set(map(id, displaced)), set[str](), [*pending, *displaced]
        if not are_placed_again(self._waiting, self._snapshot):
            self._unchecked.add("how the moved pods would displace pending ones, of which there are too many")
            self._waiting = []
        for pod in filter(self._snapshot.node_of, self._waiting):
            self._snapshot.remove(pod)

    def finish(self) -> None:
        """Give the waiting pods their room again."""
        KarpenterScheduler(self.nodes, (), self.nodes.active).solve(self._waiting)

    def trial(self, nodes: Sequence[Node], pods: Sequence[Pod], closed: Mask | None = None) -> Trial:
        """`pods` are those of the nodes that must move. They may not go to the nodes `closed`."""
        snapshot, trial = self._snapshot, Trial(nodes, unchecked=set(self._unchecked))
        among, moving = (
            self.nodes.active & ~snapshot.table.named(node.name for node in nodes),
            list(map(recreated, pods)),
        )
        own = set(map(id, moving))
        if moving and not self.templates:
            return Trial(
                nodes, first_without_node=moving[0], unplaced=True, why_not="Karpenter has no NodePool that can launch"
            )
        with snapshot.fork():
            for pod in filter(snapshot.node_of, pods):
                snapshot.remove(pod)
            scheduler = KarpenterScheduler(self.nodes, self.templates, among)
            solution = scheduler.solve([*moving, *self._waiting], None if closed is None else (closed, own))
            failed = [each for each in solution.failed if id(each.pod) in own or id(each.pod) in self._displaced]
            on_new = [pod for planned in solution.planned for pod, _ in planned.pods]
            if without_node := [*(each.pod for each in failed), *on_new]:
                trial.first_without_node, trial.unplaced = without_node[0], bool(failed)
                trial.why_not = self._why_not(without_node[0], among, failed[0] if failed else None)
        names, initialized = snapshot.table.names, self.nodes.initialized
        trial.moves = [(pod, names[row]) for pod, row in solution.placed if id(pod) in own]
        starting = (names[row] for pod, row in solution.placed if not initialized[row] and id(pod) in own)
        trial.starting_destination, trial.planned = next(starting, None), solution.planned
        trial.unchecked.update(solution.unchecked, *(each.unchecked() for each in solution.planned))
        return trial

    def like_for_like(self, node: Node, pods: Sequence[Pod]) -> Trial:
        """A static NodePool launches a drifted node's replacement with no simulation."""
        template = self.nodes.fleet.template(pool := node.metadata.labels[POOL])
        planned = PlannedNode.empty(template, template.types)
        planned.pods += ((recreated(pod), self.nodes.fleet.attempts(pod)[0]) for pod in pods)
        if pods and self.nodes.used(pool, "nodes", self.nodes.active) >= template.limits.get("nodes", UNLIMITED):
            return Trial([node], first_without_node=pods[0], unplaced=True, why_not=f"{pool} is at its limit of nodes")
        return Trial([node], planned=[planned], unchecked={"whether the pods fit on the replacement of a static node"})

    def carry_out(self, trial: Trial, launches: Sequence[Launch]) -> tuple[list[Node], list[tuple[Pod, str]]]:
        """Gives the new nodes, and where each pod went."""
        for node in trial.nodes:
            self._snapshot.delete(node.name)
        made, waiting = carry_out(self.nodes, launches, initialized=True), set(map(id, self._waiting))
        moves = trial.moves + [
            (pod, node.name)
            for launch, node in zip(launches, made, strict=True)
            for pod in launch.pods
            if id(pod) not in waiting
        ]
        for pod, name in moves:
            self._snapshot.add(pod, name)
        return made, moves

    def _why_not(self, pod: Pod, among: Mask, failure: Failure | None) -> str:
        refusals = failure.refusals if failure else {}
        if pod.spec.resource_claims and self.nodes.fleet.fails_claims:
            return "Karpenter's simulation places no pod that has resource claims"
        found = self._sim.scheduler.feasibility(pod, among) if not pod.spec.resource_claims else None
        causes = [found.why_not()] if found and found.refusals else [] if among.any() else ["there is no other node"]
        if found is None or found.passing.any():
            preference = None if failure else self.nodes.fleet.attempts(pod)[0].preference
            rest = f"its {preference}, which Karpenter takes as required" if preference else "Karpenter's simulation"
            causes.append(f"{'the others' if causes else 'the other nodes'} are ruled out by {rest}")
        return "; ".join([*causes, *(f"for the NodePool {name}, {each.text}" for name, each in refusals.items())])
