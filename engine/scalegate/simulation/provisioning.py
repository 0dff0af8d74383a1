"""Trials of placing the pods of a ProvisioningRequest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scalegate.simulation.admitted import as_admitted, not_admitted
from scalegate.simulation.state import Simulation
from scalegate.snapshot.nodes import Mask
from scalegate.snapshot.scheduler import Placement
from scalegate_schemas.facts.scheduling import TrialFacts
from scalegate_schemas.objects.autoscaling import ProvisioningRequest, RequestedPods
from scalegate_schemas.objects.meta import Owner
from scalegate_schemas.objects.pods import Pod, PodTemplate


class CapacityCheck(NamedTuple):
    placements: list[list[Placement]]
    """Per pod set."""
    facts: TrialFacts
    unchecked: set[str]


def pods_wanted(request: ProvisioningRequest) -> int:
    return sum(pod_set.count for pod_set in request.spec.pod_sets)


def missing_templates(sim: Simulation, request: ProvisioningRequest) -> tuple[str, ...]:
    names = dict.fromkeys(pod_set.pod_template_ref.name for pod_set in request.spec.pod_sets)
    return tuple(name for name in names if not sim.cluster.get(PodTemplate, name, request.namespace))


def pods_of(sim: Simulation, request: ProvisioningRequest) -> list[Iterator[Pod]]:
    """Per pod set, made as they are read. A set whose PodTemplate is missing has none."""
    owners = (Owner(api_version=request.api_version, kind=request.kind, name=request.name, controller=True),)

    def of_set(index: int, pod_set: RequestedPods) -> Iterator[Pod]:
        if stored := sim.cluster.get(PodTemplate, pod_set.pod_template_ref.name, request.namespace):
            template = as_admitted(stored.template, sim.cluster)
            for number in range(pod_set.count):
                yield template.pod(request.namespace, f"{request.name}-{index}-{number}", owner_references=owners)

    return [of_set(*each) for each in enumerate(request.spec.pod_sets)]


def try_request(
    sim: Simulation, request: ProvisioningRequest, among: Mask, whole_sets: bool, in_turn: bool = False
) -> CapacityCheck:
    """Pod sets in spec order, pods by index. The snapshot is left as it was.

    Pods fill the first node that takes them or, `in_turn`, each search starts after the node of the last pod.
    """
    placements: list[list[Placement]] = []
    why_not, unchecked = "", set[str]()
    with sim.snapshot.fork():
        for pod_set, pods in zip(request.spec.pod_sets, pods_of(sim, request), strict=True):
            stored = sim.cluster.get(PodTemplate, pod_set.pod_template_ref.name, request.namespace)
            if stored is None:
                placements.append([])
                continue
            template = as_admitted(stored.template, sim.cluster)
            with sim.snapshot.fork() as attempt:
                placed = (
                    _place_in_turn(sim, pods, among, placements)
                    if in_turn
                    else sim.scheduler.place_replicas(pods, among)
                )
                if len(placed) < pod_set.count:
                    refused = sim.scheduler.feasibility(template.pod(request.namespace, request.name), among)
                    why_not = why_not or refused.why_not()
                    unchecked.update(refused.unchecked)
                    placed = [] if whole_sets else placed
                if placed:
                    attempt.keep()
            unchecked.update(not_admitted(template, sim.cluster), *(each.unchecked for each in placed))
            placements.append(placed)
    fit = sum(map(len, placements))
    return CapacityCheck(placements, TrialFacts(fit=fit, left=pods_wanted(request) - fit, why_not=why_not), unchecked)


def _place_in_turn(
    sim: Simulation, pods: Iterator[Pod], among: Mask, earlier: list[list[Placement]]
) -> list[Placement]:
    table, placed = sim.snapshot.table, list[Placement]()
    last = next((table.row[each[-1].node] for each in reversed(earlier) if each), -1)
    for pod in pods:
        if not (placement := sim.scheduler.place(pod, among, np.roll(np.arange(len(table), 0, -1), last + 1))):
            break
        placed.append(placement)
        last = table.row[placement.node]
    return placed
