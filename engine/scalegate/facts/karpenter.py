"""What protects a pod from Karpenter."""

from scalegate.simulation.karpenter import DISRUPTED, minor_version
from scalegate.simulation.karpenter.pods import protected_for, running_for
from scalegate.simulation.state import Simulation
from scalegate_schemas.facts.karpenter import (
    DisruptionFacts,
    EventFacts,
    NodeClaimFacts,
    NodePoolFacts,
    ReplacementFacts,
)
from scalegate_schemas.objects.karpenter_pods import DO_NOT_DISRUPT
from scalegate_schemas.objects.pods import Pod

NOT_KARPENTERS = {
    "nodePool": lambda _: NodePoolFacts(),
    "nodeClaim": lambda _: NodeClaimFacts(),
    "events": lambda _: EventFacts(),
    "replacement": lambda _: ReplacementFacts(),
}
"""The derivers for a node that Karpenter didn't make."""


def disruption_facts(sim: Simulation, pod: Pod) -> DisruptionFacts:
    policies = {each.spec.unhealthy_pod_eviction_policy for each in sim.cluster.budgets_of(pod)}
    return DisruptionFacts(
        do_not_disrupt=pod.metadata.annotations.get(DO_NOT_DISRUPT),
        protected_for=protected_for(pod),
        running_for=running_for(pod, sim.now),
        karpenter_minor=minor_version(sim.params),
        tolerated=pod.shared_spec.tolerates(DISRUPTED),
        always_allowed=policies == {"AlwaysAllow"},
    )
