"""Facts about whether pods fit."""

from typing import Literal

from pydantic import Field

from scalegate_schemas.facts.base import Duration, FactGroup, Names


class NomineeFacts(FactGroup):
    """The node that the pod is nominated for."""

    name: str = Field("node", description="Its name.")
    exists: bool = Field(True, description="It is in the cluster.")


class CheckFacts(FactGroup):
    """The scheduling checks, run on the nominated node."""

    passes: bool = Field(True, description="Every check passes, and the pod's claims can be allocated.")
    why_not: str = Field("", description="What rules the node out.")


class NominationOutputs(FactGroup):
    allocate: bool = Field(True, description="An admitted pod takes its devices, if the checks pass.")


class FitFacts(FactGroup):
    """The scheduling checks, run on a set of nodes."""

    count: int = Field(0, ge=0, description="How many of the nodes pass every check.")
    nodes: Names = Field((), description="Their names.")
    why_not: str = Field("", description="What rules out the others, with a count of nodes per cause.")


class ClaimFacts(FactGroup):
    """What the pod's claims wait for."""

    refused: str | None = Field(None, description="Why a quota refuses the resource claims from its templates.")
    awaiting_volumes: Names = Field((), description="Its volume claims that have a node chosen, and no volume yet.")


class YoungFacts(FactGroup):
    """Ready nodes under max-node-startup-time old that the pod would fit but for what they may yet gain or lose."""

    nodes: Names = Field((), description="Their names.")
    taints: Names = Field((), description="The taints in its way that neither a template nor an older peer has.")
    resources: Names = Field((), description="The extended resources, such as GPUs, that they don't offer yet.")
    devices: bool = Field(False, description="The pod has claims, and they have published no devices yet.")
    karpenter_alone: bool = Field(False, description="There are such nodes, and only Karpenter runs. It made none.")


class RequestFacts(FactGroup):
    """The ProvisioningRequest itself."""

    name: str = Field("request", description="Its name.")
    namespace: str = Field("default", description="Its namespace.")
    labels: dict[str, str] = Field({}, description="Its labels.")
    annotations: dict[str, str] = Field({}, description="Its annotations.")
    parameters: dict[str, str] = Field({}, description="Its spec.parameters, such as partialCapacityCheck.")
    age: Duration = Field(0, ge=0, description="The time since it was created.")
    wanted: int = Field(1, ge=1, description="How many pods it asks for.")
    provisioning_class: str = Field("check-capacity.autoscaling.x-k8s.io", description="Its provisioningClassName.")
    last_refusal: str | None = Field(None, description="The reason of its condition Provisioned=False, if it has that.")
    missing_templates: Names = Field((), description="The PodTemplates that it names and that don't exist.")


class TrialFacts(FactGroup):
    """A trial of placing the request's pods."""

    fit: int = Field(0, ge=0, description="How many pods fit.")
    left: int = Field(0, ge=0, description="How many don't.")
    why_not: str = Field("", description="What rules out the first pod that doesn't fit.")


class CapacityOutputs(FactGroup):
    booked: bool = Field(
        False, description="The pods that fit reserve their room against later requests and scale-down."
    )
    condition: Literal["Provisioned=True", "Provisioned=False", "Failed=True"] = Field(
        "Provisioned=False", description="The condition that the request would get."
    )
    counting: Literal["pods", "pod-sets"] = Field("pods", description="Whether single pods or only whole sets count.")
