"""The answer of `fit`."""

from typing import Literal

from pydantic import Field

from scalegate_schemas.answers.base import Answer, GroupOutlook, Refused
from scalegate_schemas.report import Decision, ReportModel
from scalegate_schemas.scale_up import ScaleUp

Start = Literal["now", "by-preemption", "after-scale-up", "later", "unknown", "never"]
"""From the best to the worst."""


class QueueUse(ReportModel):
    """What Kueue does with a job."""

    cluster_queue: str = Field(description="The ClusterQueue that its queue leads to.")
    flavors: list[str] = Field(description="The ResourceFlavors that it gets. None if it is not admitted.")
    cohort: str | None = Field(description="The cohort that the queue can borrow from.")
    borrows: list[str] = Field(description="What it takes above the queue's own quota, which lenders may reclaim.")


class JobStart(ReportModel):
    """One object of the manifests, or all of those in one PodGroup."""

    subject: str = Field(description="Kind/namespace/name.")
    start: Start = Field(description="When it starts. `later` is once others end or give back quota.")
    wanted: int = Field(description="How many pods it asks for.")
    minimum: int = Field(description="The fewest with which it runs. It is below `wanted` for an elastic job.")
    size: int = Field(description="With how many it starts, or 0.")
    meanwhile: int = Field(0, description="If it is no gang and can't get its minimum, how many of its pods run.")
    gang: bool = Field(description="It gets no pods until it gets its minimum.")
    causes: list[str] = Field(description="Why it doesn't start, or not with all of its pods.")
    victims: list[str] = Field(default_factory=list, description="Pods to preempt. The scheduler may choose others.")
    suspended: bool = Field(
        False, description="It is suspended, and in no queue of Kueue. `start` is for once it is resumed."
    )
    queue: QueueUse | None = None
    workloads: list[str] = Field(description="The subjects of its entries in `workloads`.")


class WorkloadFit(ReportModel):
    """A workload, a pod, or one pod set of a ProvisioningRequest."""

    subject: str = Field(description="Kind/namespace/name.")
    pod_set: str | None = Field(None, description="For a request, the name of the pod set's template.")
    wanted: int = Field(description="How many replicas it asks for.")
    fit: int = Field(description="How many fit now, after the workloads that are listed before it.")
    alone: int = Field(description="How many would fit without those.")
    admitted: int = Field(0, description="How many get past quotas, LimitRanges, Kueue and the policies.")
    room: int = Field(0, description="How many of those have room. It is above `fit` for a gang that can't start.")
    largest: int | None = Field(None, description="If it is elastic, the most that fit now, up to its maximum.")
    replaces: int = Field(0, description="Its pods in the cluster, whose room counts as free.")
    nodes: dict[str, int] = Field(description="How many go on each node.")
    limits: list[Refused] = Field(default_factory=list, description="What rules out the next replica.")
    undecided: str | None = Field(None, description="Why it can't be said whether the next replica fits.")
    decision: Decision | None = Field(None, description="A policy's decision that refuses them even where they fit.")
    groups: list[GroupOutlook] = Field(default_factory=list, description="For the replicas that don't fit.")
    unchecked: list[str] = Field(default_factory=list, description="Constraints that were not evaluated.")


class Fit(Answer):
    """How much of some manifests fits into a cluster."""

    kind: Literal["Fit"] = "Fit"
    start: Start = Field("unknown", description="That of the job that fares worst. A skipped workload is `unknown`.")
    fits: bool = Field(description="Every replica fits now.")
    jobs: list[JobStart] = Field(default_factory=list)
    scale_up: ScaleUp | None = Field(None, description="The nodes that are added for all the pods that don't fit.")
    workloads: list[WorkloadFit] = Field(
        description="In the order of placement: DaemonSets, then by priority and name, and requests last."
    )
