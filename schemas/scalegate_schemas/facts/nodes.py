"""Facts about a node."""

from typing import Annotated, Literal

from pydantic import Field

from scalegate_schemas.facts.base import INHERITED, Duration, FactGroup, Names


class NodeFacts(FactGroup):
    """The node itself."""

    name: str = Field("node", description="Its name.")
    labels: dict[str, str] = Field({}, description="Its labels.")
    annotations: dict[str, str] = Field({}, description="Its annotations.")
    age: Duration | None = Field(None, ge=0, description="The time since it was created; absent if it doesn't say.")
    cordoned: bool = Field(False, description="It is marked unschedulable.")
    ready_condition: Literal["True", "False", "Unknown", "missing"] = Field(
        "True", description="The status of its Ready condition."
    )
    conditions: Names = Field((), description="The types of its other conditions that are True.")
    taints: Names = Field((), description="The keys of its taints.")
    startup_taints: Names = Field((), description="The keys of its taints that the startup-taint params cover.")
    deletion_age: Duration | None = Field(
        None, description="The age of its ToBeDeletedByClusterAutoscaler taint; absent if it has none."
    )
    unneeded_for: Duration | None = Field(
        None, description="The age of its DeletionCandidateOfClusterAutoscaler taint; absent if it has none."
    )
    failed_drains: int = Field(0, ge=0, description="How often its removal failed, by the ScaleDownFailed events.")
    last_drain_failure: str | None = Field(None, description="The message of the latest such event.")
    since_drain_failure: Duration | None = Field(None, ge=0, description="The time since that event, if it says.")
    gpu_label: bool = Field(False, description="It has one of the labels in the param gpu-labels.")
    gpus: int = Field(0, ge=0, description="How many of the resources in the param gpu-resources are allocatable.")
    unreadable: Names = Field((), description="Malformed or missing pods and slices that are, or may be, on it.")


class GroupFacts(FactGroup):
    """The node's group."""

    name: str | None = Field(None, description="Its name; absent if the node is in no group.")
    size: int = Field(0, ge=0, description="How many nodes it has.")
    min_size: int | None = Field(None, ge=0, description="Its minimum size; absent if the input doesn't say.")
    max_size: int | None = Field(None, ge=0, description="Its maximum size; absent if the input doesn't say.")
    in_status: bool | None = Field(
        None, description="The autoscaler's status lists it; absent if there is no status, or the tie is not sure."
    )
    unsure: bool = Field(
        False, description="The autoscaler has groups that can't be tied to nodes, and the node may be in one of them."
    )
    backoff: str | None = Field(None, description="Why the autoscaler has stopped adding nodes to it, if it has.")


class ClusterFacts(FactGroup):
    """The whole cluster. A note that reads only these and params is reported once, not for each node."""

    nodes: int = Field(1, ge=0, description="How many nodes it has.")
    unready: int = Field(0, ge=0, description="How many of them are neither ready, starting nor suspended.")
    karpenter_alone: bool = Field(
        False, description="It has Karpenter's NodeClaims, and nothing shows that Cluster Autoscaler runs too."
    )
    only_karpenter_seen: bool = Field(
        False, description="It has NodePools, and nothing shows that Cluster Autoscaler runs too."
    )
    missing_pods: Names = Field((), description="The signs that the input has only some of its pods.")
    unready_percentage: float = Field(0, ge=0, description="The same, from 0 to 100.")
    resource_slices: int = Field(0, ge=0, description="How many ResourceSlices it has.")
    status_age: Duration | None = Field(
        None, description="The time since the autoscaler wrote its status ConfigMap; absent if the input doesn't say."
    )
    unhealthy: bool = Field(False, description="That status calls the cluster unhealthy.")
    scaling_up: bool = Field(False, description="That status says that a scale-up is in progress.")
    since_scale_up: Duration | None = Field(
        None, description="The time since the last scale-up began, by that status and by events; absent if none did."
    )


class ScaleDownOutputs(FactGroup):
    halts: bool = Field(False, description="The note says why no node at all is removed, and leads the report.")
    unavoidable: Annotated[bool, INHERITED] = Field(
        False, description="The node is needed, or is not the autoscaler's to remove, so it doesn't count as blocked."
    )
    leaving: Annotated[bool, INHERITED] = Field(
        False, description="The node is on its way out: it takes no pod, and doesn't count toward its group's size."
    )
    drift: bool = Field(False, description="Karpenter removes it because it has drifted, whatever that costs.")


class DriverFacts(FactGroup):
    """The DRA drivers of the node."""

    published: Names = Field((), description="Drivers that have published a pool of this node's own.")
    expected: Names = Field((), description="Drivers of which the node should have complete pools.")
    expected_from: Literal["template", "peers"] | None = Field(
        None, description="What says so: the group's template, or an inference from peers; absent if neither exists."
    )
    missing: Names = Field((), description="Drivers with fewer complete pools than expected.")
    renamed: Names = Field((), description="Drivers with no pool whose devices have the names that the template gives.")
    incomplete: Names = Field((), description="Its own pools, as driver/pool, whose slices don't add up.")


class ReadinessOutputs(FactGroup):
    starting: bool = Field(False, description="The node is expected to become ready, so pending pods can wait for it.")


class ReadinessFacts(FactGroup):
    """What the readiness policy decided for the node."""

    ready: bool = Field(True, description="Its verdict is ready.")
    starting: bool = Field(False, description="It isn't ready, and is expected to become so.")
    awaited_by: str | None = Field(
        None, description="It is minutes old, and this pending pod would fit it but for its GPUs, devices or taints."
    )


class UtilizationFacts(FactGroup):
    """How full the node is."""

    value: float = Field(0, ge=0, description="Requests over allocatable, from 0 to 1 unless it is overcommitted.")
    resource: str = Field("cpu", description="The resource, or the driver of the pool, that gives the value.")


class ResidentFacts(FactGroup):
    """What the eviction policy decided for the node's pods. Each list has namespace/name."""

    count: int = Field(0, ge=0, description="How many pods the node has, expendable ones apart.")
    blocking: Names = Field((), description="Pods whose verdict is block.")
    waiting: Names = Field((), description="Pods whose verdict is wait.")
    undecided: Names = Field((), description="Pods whose verdict is undecided.")
    with_claims: Names = Field((), description="Pods that have resource claims, DaemonSet pods apart.")
    drain_refused: Names = Field((), description="Pods that the eviction API would refuse to evict.")
    sharing_a_claim: Names = Field((), description="Pods with one claim here, which a budget lets go only in part.")
    without_template: Names = Field((), description="Pods whose ResourceClaimTemplate is gone.")


class MoveFacts(FactGroup):
    """A trial of moving the node's pods to other ready nodes."""

    unplaced: str | None = Field(None, description="The first pod that has nowhere to go; absent if all have.")
    why_not: str = Field("", description="What rules out the other nodes for that pod.")
