"""Trials of moving pods off a node."""

from collections.abc import Iterable
from typing import NamedTuple

from scalegate.facts.world import World
from scalegate.snapshot.nodes import Mask
from scalegate.snapshot.scheduler import Placement
from scalegate_schemas.facts.nodes import MoveFacts
from scalegate_schemas.objects.pods import Pod


class Moves(NamedTuple):
    placements: list[Placement]
    facts: MoveFacts


def move_off(world: World, node: str, pods: Iterable[Pod], among: Mask) -> Moves:
    """Drain the node and place `pods` elsewhere, up to the first that doesn't fit. Call it inside a fork."""
    world.snapshot.drain(node)
    others = among & ~world.snapshot.draining
    placements: list[Placement] = []
    for pod in pods:
        if not (placement := world.scheduler.place(pod, others)):
            why_not = world.scheduler.feasibility(pod, others).why_not()
            return Moves(placements, MoveFacts(unplaced=f"{pod.namespace}/{pod.name}", why_not=why_not))
        placements.append(placement)
    return Moves(placements, MoveFacts())
