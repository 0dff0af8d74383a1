"""Facts about a pod's claims that the filters and the allocator can't show."""

from collections import defaultdict
from collections.abc import Sequence

from scalegate.simulation.budgets import Budgets
from scalegate.simulation.state import Simulation
from scalegate.snapshot.attachments import volume_claims
from scalegate.snapshot.filters.late_binding import SELECTED_NODE
from scalegate_schemas.facts.scheduling import ClaimFacts
from scalegate_schemas.objects.pods import Pod

_NOTHING_AWAITED = ClaimFacts()


def claim_facts(sim: Simulation, pod: Pod) -> ClaimFacts:
    claims = volume_claims(pod, sim.cluster)
    awaiting = tuple(each.name for each in claims if SELECTED_NODE in each.metadata.annotations and not each.bound)
    refused = why_no_claims(sim, pod)
    return ClaimFacts(refused=refused, awaiting_volumes=awaiting) if refused or awaiting else _NOTHING_AWAITED


def why_no_claims(sim: Simulation, pod: Pod) -> str | None:
    """A quota lets the pod in, and refuses the claims that are made from its templates only afterwards.

    A pod that is still a manifest is asked about together with its claims.
    """
    made = {each.name for each in pod.status.resource_claim_statuses}
    to_make = [each for each in pod.shared_spec.resource_claims if not each.resource_claim_name]
    if not to_make or not pod.metadata.creation_timestamp or any(each.name in made for each in to_make):
        return None
    return "; ".join(sim.quotas.against_claims_of(pod)) or None


def held_by_a_shared_claim(budgets: Budgets, pods: Sequence[Pod], sim: Simulation) -> tuple[str, ...]:
    """Of one node's pods. The claim stays on the node until all have left, and their budget waits for the first."""
    sharing: dict[tuple[str, str], list[Pod]] = defaultdict(list)
    allowed: dict[str, int] = {}
    for pod in pods:
        for claim in filter(None, (each.resource_claim_name for each in pod.shared_spec.resource_claims)):
            for budget in budgets.cluster.budgets_of(pod) if pod.status.ready else ():
                sharing[claim, budget.subject].append(pod)
                allowed[budget.subject] = budgets.status(budget).disruptions_allowed
    snapshot = sim.snapshot
    held = (
        group
        for (_, budget), group in sharing.items()
        if 0 < allowed[budget] < len(group)
        and snapshot.devices.pinned(snapshot.devices.demand(group[0]), snapshot.table).sum() == 1
    )
    return tuple(sorted({pod.namespaced_name for group in held for pod in group}))
