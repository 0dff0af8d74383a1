"""Node groups, provisioning requests, and where Cluster Autoscaler writes about itself."""

from datetime import datetime
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from scalegate_schemas.objects.devices import SliceSpec
from scalegate_schemas.objects.meta import ClusterObject, Conditions, Count, Labels, Model, Object, ResourceList, Time
from scalegate_schemas.objects.nodes import Taint
from scalegate_schemas.objects.pods import Named
from scalegate_schemas.objects.selectors import LabelSelector

MOST_REPLICAS = 150_000
PRIORITIES = "cluster-autoscaler-priority-expander"
"""The name of the priority expander's ConfigMap."""
AUTOSCALER_PREFIXES = ("cluster-autoscaler.kubernetes.io/", "karpenter.sh/")
"""Of the labels and annotations that the two autoscalers read."""


class NodeTemplate(Model):
    """What a new node of the group will look like."""

    model_config = ConfigDict(extra="forbid")

    labels: Labels = Field(default_factory=dict, description="Its labels.")
    taints: tuple[Taint, ...] = Field((), description="The taints that it keeps once it has started.")
    allocatable: ResourceList = Field(default_factory=dict, description="Its allocatable resources.")
    capacity: ResourceList = Field(
        default_factory=dict, description="Its capacity, where that is more than allocatable."
    )
    slices: tuple[SliceSpec, ...] = Field((), description="The specs of its ResourceSlices, without nodeName.")
    unchecked: tuple[str, ...] = Field((), description="What this leaves out. Each prediction for the group says so.")


class NodeGroupSpec(Model):
    model_config = ConfigDict(extra="forbid")

    selector: LabelSelector | None = Field(None, description="Selects the group's nodes. Needed without cloudName.")
    min_size: Count | None = Field(None, description="The autoscaler keeps at least this many nodes.")
    max_size: Count | None = Field(None, description="The autoscaler adds no node past this many.")
    template: NodeTemplate | None = None
    cloud_name: str = Field(
        "", description="What the cloud and the autoscaler call it, such as its Auto Scaling group."
    )
    cluster: str = Field("", description="The cluster that it belongs to, where the input has groups of several.")
    instances: tuple[str, ...] = Field((), description="Its machines: the last part of each node's providerID.")
    target_size: Count | None = Field(None, description="How many nodes the cloud has been asked for.")

    @model_validator(mode="after")
    def _names_its_nodes(self) -> Self:
        if not self.selector and not self.cloud_name:
            raise ValueError("selector is missing")
        return self


class NodeGroup(ClusterObject):
    """Tells scalegate what only the cloud provider knows about a group of nodes."""

    kind: str = "NodeGroup"
    spec: NodeGroupSpec


class RequestedPods(Model):
    pod_template_ref: Named
    count: int = Field(ge=1, le=MOST_REPLICAS)


class ProvisioningSpec(Model):
    provisioning_class_name: str = ""
    parameters: Labels = Field(default_factory=dict)
    pod_sets: tuple[RequestedPods, ...] = Field(min_length=1, max_length=32)


class ProvisioningRequest(Object):
    kind: str = "ProvisioningRequest"
    spec: ProvisioningSpec
    status: Conditions = Field(default_factory=Conditions)


class ConfigMap(Object):
    kind: str = "ConfigMap"
    data: dict[str, Any] = Field(default_factory=dict)


class EventTarget(Model):
    kind: str = ""
    namespace: str = ""
    name: str = ""


class EventSeries(Model):
    count: Count = 1
    last_observed_time: Time | None = None


class Event(Object):
    kind: str = "Event"
    involved_object: EventTarget = Field(default_factory=EventTarget)
    reason: str = ""
    message: str = ""
    count: Count = 1
    last_timestamp: Time | None = None
    event_time: Time | None = None
    series: EventSeries | None = None

    @property
    def times(self) -> int:
        return max(self.count, self.series.count if self.series else 1)

    @property
    def last_seen(self) -> datetime | None:
        in_series = self.series.last_observed_time if self.series else None
        return in_series or self.last_timestamp or self.event_time or self.metadata.creation_timestamp

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        # events.k8s.io serves the same events under other field names.
        renamed = {
            "regarding": "involvedObject",
            "note": "message",
            "deprecatedCount": "count",
            "deprecatedLastTimestamp": "lastTimestamp",
        }
        return {renamed.get(key, key): value for key, value in data.items()}
