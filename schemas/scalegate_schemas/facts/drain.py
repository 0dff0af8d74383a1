"""Facts about a node that `kubectl drain` or a pool upgrade drains, and about the pods on it."""

from typing import Literal

from pydantic import Field

from scalegate_schemas.facts.base import Duration, FactGroup, Names


class DrainFacts(FactGroup):
    """What is judged: each pod, and then its node."""

    subject: Literal["Pod", "Node"] = Field("Pod", description="For a Node, the facts about a pod have their defaults.")
    all_pods_listed: bool = Field(True, description="The input lists pods, and nothing shows that some are missing.")
    stuck_pods: Names = Field((), description="For a Node, its pods that are stuck, as namespace/name.")
    undecided_pods: Names = Field((), description="For a Node, its pods that could not be judged.")
    deletes_node: bool = Field(False, description="The node is deleted after its drain, as in a pool upgrade.")


class DeletionFacts(FactGroup):
    """What deleting the pod waits for, and what it destroys."""

    grace_period: Duration = Field(30, description="Its terminationGracePeriodSeconds.")
    overdue: Duration | None = Field(None, description="The time since its deletionTimestamp; absent if it has none.")
    finalizers: Names = Field((), description="Its finalizers, except that of the Job controller.")
    empty_dirs: Names = Field((), description="Its emptyDir volumes, on disk or in memory.")
    host_paths: Names = Field((), description="Its hostPath volumes.")
    local_claims: Names = Field((), description="Its claims whose PersistentVolume only this node can reach.")
    job_retries: int | None = Field(
        None, description="How many more pods of its Job may fail; absent if no Job is known to count an eviction."
    )


class ShortageFacts(FactGroup):
    """Why the pod's budget allows no disruption at this point of the drain. Pods are named as in the input."""

    cause: Literal["no-limit", "no-scale", "too-strict", "unhealthy-pods", "missing-pods", "stale-status"] | None = (
        Field(None, description="Why it allowed none before the drain; absent if it allowed one.")
    )
    message: str = Field("", description="That cause in words.")
    unready: Names = Field((), description="Its pods that are not ready, or whose replacements will not be.")
    unschedulable: Names = Field((), description="Its evicted pods whose replacements fit no node.")
    why_not: str = Field("", description="Why the first of those fits no node.")
    not_replaced: Names = Field((), description="Its evicted pods that no controller has replaced.")


class ReplacementFacts(FactGroup):
    """The pod that takes its place. A pod is judged again at the end of the drain, when all of this is known."""

    controller_has_ready_pod: bool = Field(True, description="A pod of the same controller is ready in the input.")
    pinned: bool = Field(False, description="The pod template sets nodeName, so the scheduler is not asked.")
    awaited: Names = Field((), description="Pending pods that its spent budget waits for. They are taken to start.")
    awaited_for: Duration | None = Field(None, description="The age of the oldest that was refused, or lacks a volume.")
    why_not: str | None = Field(None, description="Why it fits no node at the end; absent if it has one.")
    waits_for: str | None = Field(None, description="The pod that its StatefulSet needs ready before it creates it.")
    delayed: bool = Field(False, description="It is Pending until a node is replaced or uncordoned.")
    preempts: Names = Field((), description="The pods of lower priority that the scheduler deletes to make room.")
    workload_down: bool = Field(False, description="The eviction leaves its workload with no ready pod.")


class DrainOutputs(FactGroup):
    retried: bool = Field(False, description="A stuck pod is tried again whenever its budget recovers.")
    refuses_node: bool = Field(False, description="With this stuck pod on it, no pod of the node is evicted.")
    terminates: bool = Field(False, description="A stuck pod is evicted, but it never leaves the node.")
    replaced: bool = Field(True, description="A controller creates a pod in its place.")
    becomes_ready: bool = Field(True, description="That pod becomes ready once it has a node.")
