"""Facts about a node's Karpenter NodePool."""

from pydantic import Field

from scalegate_schemas.facts.base import FactGroup


class NodePoolFacts(FactGroup):
    """The Karpenter NodePool that made the node."""

    name: str | None = Field(None, description="Its name; absent if Karpenter didn't make the node.")
