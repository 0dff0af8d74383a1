"""Facts that matter to Karpenter."""

from pydantic import Field

from scalegate_schemas.facts.base import Duration, FactGroup


class NodePoolFacts(FactGroup):
    """The Karpenter NodePool that made the node."""

    name: str | None = Field(None, description="Its name; absent if Karpenter didn't make the node.")
    exists: bool | None = Field(None, description="The input holds it; absent if the input can't tell.")
    static: bool = Field(False, description="It has spec.replicas, and so a fixed size.")
    consolidation_policy: str | None = Field(None, description="Its consolidationPolicy; absent if it isn't found.")
    consolidate_after: str | None = Field(None, description="A duration, or Never; absent if it isn't found.")
    empty_allowed: int | None = Field(
        None, ge=0, description="How many more empty nodes its budgets let go now; absent if none of them applies."
    )
    underutilized_allowed: int | None = Field(None, ge=0, description="The same, for nodes that are not empty.")
    pods_to_move: int = Field(0, ge=0, description="The pods of this node that would need another. With 0 it is empty.")


class DisruptionFacts(FactGroup):
    """What Karpenter asks of a pod before it disrupts its node."""

    do_not_disrupt: str | None = Field(
        None, description="The exact value of its karpenter.sh/do-not-disrupt annotation."
    )
    protected_for: Duration | None = Field(None, ge=0, description="That value, if it is a positive duration.")
    tolerated: bool = Field(False, description="It tolerates the taint karpenter.sh/disrupted, so it is never evicted.")
    always_allowed: bool = Field(
        False, description="Budgets select it, and each has unhealthyPodEvictionPolicy: AlwaysAllow."
    )
