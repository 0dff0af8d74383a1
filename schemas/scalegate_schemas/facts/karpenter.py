"""Facts that matter to Karpenter."""

from typing import Literal

from pydantic import Field

from scalegate_schemas.facts.base import Duration, FactGroup, Names


class NodePoolFacts(FactGroup):
    """The Karpenter NodePool that made the node."""

    name: str | None = Field(None, description="Its name; absent if Karpenter didn't make the node.")
    exists: bool | None = Field(None, description="The input has it; absent if the input can't tell.")
    static: bool = Field(False, description="It has spec.replicas, and so a fixed size.")
    consolidation_policy: str | None = Field(None, description="Its consolidationPolicy; absent if it isn't found.")
    consolidate_after: str | None = Field(None, description="A duration, or Never; absent if it isn't found.")
    empty_allowed: int | None = Field(
        None, ge=0, description="How many more empty nodes its budgets let go now; absent if none of them applies."
    )
    underutilized_allowed: int | None = Field(None, ge=0, description="The same, for nodes that are not empty.")
    drifted_allowed: int | None = Field(None, ge=0, description="The same, for drifted nodes.")
    budgets: str = Field("", description="In words, which budgets apply now, and when that changes.")
    budgets_change_in: Duration | None = Field(
        None, ge=0, description="The time until a budget's schedule starts or ends it; absent if none will."
    )
    schedule_error: str | None = Field(None, description="Why Karpenter can't read a budget's schedule, if it can't.")
    unreadable: bool = Field(False, description="It is in the input, and is malformed.")
    not_ready: str | None = Field(None, description="Why its Ready condition is not True; absent if it is.")
    deleting: bool = Field(False, description="It is being deleted.")
    pods_to_move: int = Field(0, ge=0, description="The pods of this node that would need another. With 0 it is empty.")


class NodeClaimFacts(FactGroup):
    """Karpenter's record of the node. Where the input has no NodeClaims, the node itself says what it can."""

    name: str | None = Field(None, description="Its name; absent if it isn't found.")
    exists: bool | None = Field(None, description="The input has it; absent if the input can't tell.")
    not_initialized: str | None = Field(None, description="Why the node is not initialized; absent if it is.")
    nominated_for: Names = Field((), description="Pods with no node, or a leaving one, that Karpenter expects on it.")
    consolidatable_in: Duration | None = Field(
        None, ge=0, description="What is left of consolidateAfter since its pods last changed; absent if that is over."
    )
    drifted: str | None = Field(None, description="How it has drifted, such as RequirementsDrifted, if it has.")
    termination_grace_period: Duration | None = Field(None, ge=0, description="The longest that its drain may take.")
    deleting_for: Duration | None = Field(None, ge=0, description="The time since its deletion began, if it has.")
    waits_for: Names = Field((), description="The pods and attached volumes that its deletion is waiting for.")
    missing_labels: Names = Field((), description="Those of its type, zone and capacity type that the node lacks.")


class EventFacts(FactGroup):
    """Karpenter's latest events on the node or its NodeClaim, from the last two hours."""

    unconsolidatable: str | None = Field(None, description="The message of Unconsolidatable.")
    disruption_blocked: str | None = Field(None, description="The message of DisruptionBlocked.")
    failed_draining: str | None = Field(None, description="The message of FailedDraining.")


class ReplacementFacts(FactGroup):
    """The new nodes that Karpenter's simulation needs for the node's pods. Prices are for one hour."""

    nodes: int = Field(0, ge=0, description="How many. With 0 the pods fit on existing nodes.")
    replaces: int = Field(1, ge=1, description="How many nodes would go together.")
    outcome: str = Field("Its pods fit on other nodes.", description="In words, what would become of its pods.")
    starting_destination: str | None = Field(None, description="A node, not initialized, that a pod would go to.")
    pod: str | None = Field(None, description="The first pod that fits on no existing node.")
    why_not: str = Field("", description="What rules out the existing nodes for that pod.")
    preference: str | None = Field(None, description="A preference of a pod on a new node, which Karpenter kept.")
    node_pool: str | None = Field(None, description="The NodePool of the first new node.")
    requirements: Names = Field((), description="That NodePool's requirements on the instance type.")
    over_limit: bool = Field(False, description="That NodePool is over its limits before anything is launched.")
    instance_type: str | None = Field(None, description="The cheapest type for that node, if the input shows one.")
    price: float | None = Field(None, ge=0, description="The price of that type; absent if it isn't known.")
    current_price: float | None = Field(None, ge=0, description="The price of what would go; absent likewise.")
    priced: bool = Field(True, description="The input gives the prices on which consolidation depends.")
    cheaper_types: int = Field(0, ge=0, description="How many types for one new node are cheaper in every zone.")
    spot_to_spot: bool = Field(False, description="All that would go is spot, and one new node could be too.")
    too_few_values: Names = Field((), description="Labels for which the cheaper types don't meet minValues.")
    balanced_score: float | None = Field(
        None, ge=0, description="In a Balanced NodePool, the share of its price saved over the share disrupted."
    )


Obstacle = Literal[
    "Taint",
    "Several",
    "HostPort",
    "Label",
    "Requirement",
    "NoInstanceType",
    "Size",
    "MinValues",
    "Limit",
    "AntiAffinity",
    "Topology",
    "ResourceClaims",
    "Ignored",
]


class LaunchFacts(FactGroup):
    """What Karpenter's scheduler plans in the NodePool for the pending pods."""

    nodes: int = Field(0, ge=0, description="How many nodes.")
    pods: Names = Field((), description="The pods that go on them.")
    instance_types: Names = Field((), description="Their types, as far as they are known.")
    unknown_types: int = Field(0, ge=0, description="How many of them take a type that the input doesn't show.")
    hourly_cost: float | None = Field(None, ge=0, description="Their price; absent if the input doesn't give it.")
    summary: str = Field("", description="Their types and price, in words.")
    refused: str | None = Field(None, description="The first pod that gets no node in any NodePool.")
    obstacle: Obstacle | None = Field(None, description="What keeps this NodePool from launching for that pod.")
    why_not: str = Field("", description="The same, in words.")
    last_failure: str | None = Field(None, description="Why a launch of this NodePool lately failed, if one did.")


class DisruptionFacts(FactGroup):
    """What Karpenter asks of a pod before it disrupts its node."""

    do_not_disrupt: str | None = Field(
        None, description="The exact value of its karpenter.sh/do-not-disrupt annotation."
    )
    protected_for: Duration | None = Field(None, ge=0, description="That value, if it is a positive duration.")
    running_for: Duration | None = Field(None, ge=0, description="With such a duration, the time since it started.")
    karpenter_minor: int = Field(13, ge=0, description="The minor version of Karpenter: 13 for 1.13.")
    tolerated: bool = Field(False, description="It tolerates the taint karpenter.sh/disrupted, so it is never evicted.")
    always_allowed: bool = Field(
        False, description="Budgets select it, and each has unhealthyPodEvictionPolicy: AlwaysAllow."
    )
