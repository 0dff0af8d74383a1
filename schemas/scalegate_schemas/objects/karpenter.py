"""Karpenter's NodePool."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from scalegate_schemas.objects.meta import ClusterObject, Count, Model
from scalegate_schemas.units import parse_duration


class NodeBudget(Model):
    nodes: Annotated[str, BeforeValidator(str), Field(pattern=r"^([0-9]{1,3}%|[0-9]{1,18})$")] = "10%"
    reasons: tuple[str, ...] | None = None
    schedule: str | None = None
    duration: Annotated[float, BeforeValidator(parse_duration), Field(le=2**31)] = 0


class Disruption(Model):
    consolidation_policy: str = "WhenEmptyOrUnderutilized"
    consolidate_after: str = "0s"
    budgets: tuple[NodeBudget, ...] = Field(default_factory=lambda: (NodeBudget(),))

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        if data.get("consolidationPolicy") == "WhenUnderutilized":  # its name in v1beta1
            return {**data, "consolidationPolicy": "WhenEmptyOrUnderutilized"}
        return data


class NodePoolSpec(Model):
    replicas: Count | None = None
    disruption: Disruption = Field(default_factory=Disruption)


class NodePool(ClusterObject):
    kind: str = "NodePool"
    spec: NodePoolSpec = Field(default_factory=NodePoolSpec)
