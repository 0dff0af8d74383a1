"""Nodes, their taints, and the tolerations that answer them."""

import re
from functools import cached_property
from typing import Any

from pydantic import AliasPath, Field

from scalegate_schemas.objects.meta import Amounts, ClusterObject, Conditions, Model, ResourceList, Time, amounts

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
DEFAULT_MAX_PODS = 110

# The labels by which EKS, GKE, AKS and kOps mark spot nodes.
_SPOT = (
    ("eks.amazonaws.com/capacityType", "SPOT"),
    ("cloud.google.com/gke-spot", "true"),
    ("cloud.google.com/gke-preemptible", "true"),
    ("kubernetes.azure.com/scalesetpriority", "spot"),
    ("node-role.kubernetes.io/spot-worker", "true"),
)


class Taint(Model):
    key: str
    value: str = ""
    effect: str = ""
    time_added: Time | None = None


CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
TO_BE_DELETED = Taint(key="ToBeDeletedByClusterAutoscaler", effect="NoSchedule")


class Toleration(Model):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            numbers = [int(text) for text in (taint.value, self.value) if re.fullmatch("0|-?[1-9][0-9]{0,18}", text)]
            return len(numbers) == 2 and (numbers[0] > numbers[1] if self.operator == "Gt" else numbers[0] < numbers[1])
        return self.operator == "Exists" or (self.operator in ("", "Equal") and self.value == taint.value)


class NodeSpec(Model):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()
    provider_id: str = Field("", alias="providerID")


class NodeStatus(Conditions):
    allocatable: ResourceList = Field(default_factory=dict)
    capacity: ResourceList = Field(default_factory=dict)
    kubelet_version: str | None = Field(None, validation_alias=AliasPath("nodeInfo", "kubeletVersion"))

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {"allocatable": data.get("capacity", {}), **data}


class Node(ClusterObject):
    kind: str = "Node"
    spec: NodeSpec = Field(default_factory=NodeSpec)
    status: NodeStatus = Field(default_factory=NodeStatus)

    @property
    def instance_type(self) -> str:
        labels = self.metadata.labels
        return labels.get(INSTANCE_TYPE) or labels.get("beta.kubernetes.io/instance-type", "")

    @property
    def capacity_type(self) -> str:
        """How it was bought. A node that doesn't say is taken as on-demand."""
        labels = self.metadata.labels
        return labels.get(CAPACITY_TYPE) or ("spot" if any(each in labels.items() for each in _SPOT) else "on-demand")

    @cached_property
    def allocatable(self) -> Amounts:
        return amounts(self.status.allocatable)

    @cached_property
    def capacity(self) -> Amounts:
        """What the input leaves out is taken to be all allocatable."""
        return amounts(self.status.allocatable | self.status.capacity)
