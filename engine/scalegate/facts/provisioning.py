"""Facts about a ProvisioningRequest, and trials of placing its pods."""

from typing import NamedTuple

from scalegate.facts.admitted import as_admitted, not_admitted
from scalegate.facts.world import World
from scalegate.snapshot.nodes import Mask
from scalegate.snapshot.refusals import UndecidedError
from scalegate.snapshot.scheduler import Placement
from scalegate_schemas.facts.scheduling import RequestFacts, TrialFacts
from scalegate_schemas.objects.autoscaling import ProvisioningRequest
from scalegate_schemas.objects.pods import PodTemplate


class Trial(NamedTuple):
    placements: list[list[Placement]]
    """Per pod set."""
    facts: TrialFacts
    unchecked: set[str]


def pods_wanted(request: ProvisioningRequest) -> int:
    return sum(pod_set.count for pod_set in request.spec.pod_sets)


def missing_templates(world: World, request: ProvisioningRequest) -> tuple[str, ...]:
    names = dict.fromkeys(pod_set.pod_template_ref.name for pod_set in request.spec.pod_sets)
    return tuple(name for name in names if not world.cluster.get(PodTemplate, name, request.namespace))


def request_facts(world: World, request: ProvisioningRequest) -> RequestFacts:
    missing, cluster = missing_templates(world, request), world.cluster
    if missing and ("PodTemplate" not in cluster.listed or cluster.has_gap("PodTemplate", request.namespace)):
        raise UndecidedError("IncompleteInput", f"the PodTemplate {missing[0]} was not dumped, or is malformed")
    return RequestFacts(
        name=request.name,
        namespace=request.namespace,
        labels=request.metadata.labels,
        annotations=request.metadata.annotations,
        parameters=request.spec.parameters,
        age=request.metadata.age(world.now),
        wanted=pods_wanted(request),
        missing_templates=missing,
    )


def try_request(world: World, request: ProvisioningRequest, among: Mask, whole_sets: bool) -> Trial:
    """Pod sets in spec order, pods by index. The snapshot is left as it was."""
    placements: list[list[Placement]] = []
    why_not, unchecked = "", set[str]()
    with world.snapshot.fork():
        for index, pod_set in enumerate(request.spec.pod_sets):
            stored = world.cluster.get(PodTemplate, pod_set.pod_template_ref.name, request.namespace)
            if stored is None:
                placements.append([])
                continue
            template, prefix = as_admitted(stored.template, world.cluster), f"{request.name}-{index}"
            with world.snapshot.fork() as attempt:
                pods = (template.pod(request.namespace, f"{prefix}-{number}") for number in range(pod_set.count))
                placed = world.scheduler.place_replicas(pods, among)
                if len(placed) < pod_set.count:
                    refused = world.scheduler.feasibility(template.pod(request.namespace, prefix), among)
                    why_not = why_not or refused.why_not()
                    unchecked.update(refused.unchecked)
                    placed = [] if whole_sets else placed
                if placed:
                    attempt.keep()
            unchecked.update(not_admitted(template, world.cluster), *(each.unchecked for each in placed))
            placements.append(placed)
    fit = sum(map(len, placements))
    return Trial(placements, TrialFacts(fit=fit, left=pods_wanted(request) - fit, why_not=why_not), unchecked)
