"""What pending pods say of nodes that look ready, and may still be starting."""

from collections.abc import Hashable, Sequence
from contextlib import suppress

from scalegate.decisions.run import Run
from scalegate.discovery.karpenter import runs_alone
from scalegate.simulation.young_nodes import YoungNodes
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.facts.scheduling import YoungFacts
from scalegate_schemas.objects.pods import Pod


def young_facts(run: Run, pods: Sequence[Pod]) -> dict[str, YoungFacts]:
    """By subject, for the pods that would fit such a node. Equal pods are tried once."""
    young, alone, found = YoungNodes(run), runs_alone(run.cluster, run.params), {}
    by_likeness: dict[Hashable, YoungFacts] = {}
    for pod in pods if young else ():
        with suppress(UndecidedError):
            likeness = run.scheduler.likeness(pod)
            if likeness not in by_likeness:
                by_likeness[likeness] = YoungFacts.model_construct(
                    **young.obstacles(pod)._asdict(), karpenter_alone=alone
                )
            if by_likeness[likeness].nodes:
                found[pod.subject] = by_likeness[likeness]
    return found


def mark_awaited_nodes(run: Run, pods: Sequence[Pod]) -> None:
    """Each node gets the first pod that would fit it, and that found no other room."""
    first_of_equals: dict[int, Pod] = {}
    for pod in pods:
        if pod.subject in run.young and pod.subject not in run.placed:
            first_of_equals.setdefault(id(run.young[pod.subject]), pod)
    for pod in first_of_equals.values():
        for node in run.young[pod.subject].nodes:
            run.awaited.setdefault(node, pod.namespaced_name)
