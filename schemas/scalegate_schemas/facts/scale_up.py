"""Facts about growing a node group for a pod."""

from pydantic import Field

from scalegate_schemas.facts.base import Duration, FactGroup, Names
from scalegate_schemas.facts.nodes import GroupFacts


class DemandFacts(FactGroup):
    """What the pending pod asks for."""

    has_room: bool = Field(False, description="It fits a node that is ready or on its way, beside the other pods.")
    cpu: float = Field(0, ge=0, description="The cores that it requests.")
    memory: float = Field(0, ge=0, description="The memory that it requests, in GiB.")
    gpus: int = Field(0, ge=0, description="How many of the resources in the param gpu-resources it requests.")
    resources: Names = Field((), description="The names of all resources that it requests.")
    delay: Duration | None = Field(
        None, description="Its annotation pod-scale-up-delay; absent if it has no valid one."
    )
    provisioning_request: str | None = Field(None, description="The ProvisioningRequest that it consumes, if any.")
    claims_refused: str | None = Field(None, description="Why a quota refuses the claims that are to be made for it.")


class GrowingGroupFacts(GroupFacts):
    """The node group. Its size includes the nodes that are on their way, and those of earlier loops."""

    unready: int = Field(0, ge=0, description="How many of its nodes are neither ready nor starting.")
    unready_percentage: float = Field(0, ge=0, description="The same, from 0 to 100.")


class NewNodeFacts(FactGroup):
    """What a new node of the group would be like."""

    known: bool = Field(True, description="The group has a node to copy or a template. If not, the rest says nothing.")
    labels: dict[str, str] = Field({}, description="Its labels.")
    taints: Names = Field((), description="The keys of the taints that keep pods off it.")
    cpu: float = Field(0, ge=0, description="Its allocatable cores.")
    memory: float = Field(0, ge=0, description="Its allocatable memory, in GiB.")
    gpus: int = Field(0, ge=0, description="How many of the resources in the param gpu-resources are allocatable.")
    devices: int = Field(0, ge=0, description="How many DRA devices it has.")
    hourly_price: float | None = Field(None, description="Its price; absent unless an InstanceTypes catalog gives it.")


class NewNodeFitFacts(FactGroup):
    """The scheduling checks, run for the pod on one new node."""

    passes: bool | None = Field(True, description="Every check passes; absent if the new node isn't known.")
    why_not: str = Field("", description="What the pod wants, and what the node has.")
    fix: str = Field("", description="What would let the pod in.")
    may_be_starting: str | None = Field(
        None, description="The node that was copied, if it is minutes old and may still gain what the pod lacks."
    )


class LimitFacts(FactGroup):
    """The limits on the whole cluster."""

    reached: Names = Field((), description="The params, such as cores-total, that one more such node would pass.")


class ChoiceFacts(FactGroup):
    """What the expanders made of the group. All are absent until the last loop, so they only word the result."""

    added: int | None = Field(None, ge=0, description="How many nodes it gains.")
    new_size: int | None = Field(None, ge=0, description="Its size with those.")
    workloads: Names = Field((), description="The workloads whose pods go on those nodes.")
    zone_bound: Names = Field((), description="Those of them that fit a new node in only some of the group's zones.")
    tied_with: Names = Field((), description="The groups that the autoscaler may take instead, at random.")
    lost_to: str | None = Field(None, description="The group that was chosen for the pod instead.")
    lost_by: str | None = Field(None, description="The expander that preferred that group; `random` for a tie.")
    unknown: str | None = Field(None, description="Why the input doesn't say what the autoscaler does with the group.")


class AutoscalerFacts(FactGroup):
    """What the input shows of Cluster Autoscaler."""

    pod_found: bool = Field(False, description="Its pod or Deployment is there, so the params are its real flags.")


class AtomicFacts(FactGroup):
    """A scale-up for all of the request's pods that have no room, or for none."""

    possible: bool = Field(False, description="One option takes them all, within every limit.")
    nodes: Names = Field((), description="The nodes that it adds, each as a count and a group.")
    why_not: str = Field("", description="Why no group can do it.")
