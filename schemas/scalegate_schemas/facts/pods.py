"""Facts about a pod and what governs it."""

from typing import Annotated, Literal

from pydantic import Field

from scalegate_schemas.facts.base import INHERITED, MAY_BE_UNKNOWN, PER_POD, Duration, FactGroup, Names


class PodFacts(FactGroup):
    """The pod itself."""

    name: Annotated[str, PER_POD] = Field("pod", description="Its name.")
    namespace: str = Field("default", description="Its namespace.")
    labels: dict[str, str] = Field({}, description="Its labels.")
    annotations: dict[str, str] = Field({}, description="Its annotations.")
    workload: str = Field("Pod/default/pod", description="Its topmost owner as Kind/namespace/name, or the pod itself.")
    phase: Literal["Pending", "Running", "Succeeded", "Failed", "Unknown"] = Field("Running", description="Its phase.")
    ready: bool = Field(True, description="Its Ready condition is True.")
    age: Annotated[Duration, PER_POD] = Field(0, ge=0, description="The time since it was created.")
    past_grace_period: Duration | None = Field(
        None,
        description="The time since its deletionTimestamp plus its grace period; absent unless it is being deleted.",
    )
    priority: int = Field(0, description="Its priority.")
    priority_class: str | None = Field(None, description="Its priorityClassName.")
    mirror: bool = Field(False, description="It has the annotation kubernetes.io/config.mirror: it is a static pod.")
    daemon_set: bool = Field(False, description="Its controller is a DaemonSet, or it is annotated daemonset-pod=true.")
    controller_kind: str | None = Field(None, description="The kind of its controller; absent if it has none.")
    safe_to_evict: str | None = Field(None, description="The exact value of its safe-to-evict annotation.")
    local_volumes: Names = Field(
        (), description="Its hostPath and on-disk emptyDir volumes that safe-to-evict-local-volumes doesn't name."
    )
    volume_claims: int = Field(0, ge=0, description="How many PersistentVolumeClaims it mounts.")
    tolerates_cordon: bool = Field(False, description="It tolerates the taint node.kubernetes.io/unschedulable.")
    claims: int = Field(0, ge=0, description="How many resource claims it has.")


class NamespaceFacts(FactGroup):
    """The subject's namespace."""

    name: str = Field("default", description="Its name.")
    labels: Annotated[dict[str, str], MAY_BE_UNKNOWN] = Field(
        {}, description="Its labels. If the input lacks the Namespace, a rule that depends on one is undecided."
    )


class ControllerFacts(FactGroup):
    """The owner that is marked as the pod's controller."""

    name: str | None = Field(None, description="Its name; absent if the pod has no controller.")
    group: str | None = Field(None, description="Its API group, such as apps; absent if the pod has no controller.")
    exists: bool | None = Field(
        None, description="The input has it, as a built-in kind; absent if it has none of that kind."
    )
    replicas: int | None = Field(None, ge=0, description="Its spec.replicas; absent if it isn't found or has none.")


class BudgetFacts(FactGroup):
    """The disruption budgets that select the pod."""

    listed: bool = Field(True, description="The input has budgets. If it doesn't, a count of 0 proves nothing.")
    unreadable: bool = Field(False, description="A budget of the pod's namespace is malformed, and might select it.")
    count: int = Field(0, ge=0, description="How many budgets select the pod.")
    names: Names = Field((), description="Their names.")
    disruptions_allowed: int | None = Field(
        None, description="The fewest that any of them allows; absent if count is 0."
    )
    exhausted: Names = Field((), description="The names of those that allow no disruption.")
    expected_pods: int = Field(0, ge=0, description="The fewest pods that any of those expects; 0 if there is none.")
    unhealthy_pods: int = Field(0, ge=0, description="The most that any of those lacks: not ready, or missing.")
    moved_on_drain: bool = Field(False, description="Its operator takes the pod out of each of them during a drain.")
    releases_unready: bool = Field(
        False,
        description="Each lets a pod go that isn't ready: by unhealthyPodEvictionPolicy, or as enough are healthy.",
    )


class AnnotationFacts(FactGroup):
    """Attempts to instruct Cluster Autoscaler that it doesn't see."""

    misspelt: Names = Field((), description="Annotation keys of the pod that are nearly one of the autoscaler's.")
    as_labels: Names = Field((), description="The autoscaler's annotation keys that the pod has only as labels.")
    on_workload: Names = Field((), description="Those that an owner has in its own metadata, and the pod lacks.")
    spaced_volumes: Names = Field((), description="Names in safe-to-evict-local-volumes that have spaces around them.")


class EvictionOutputs(FactGroup):
    drain_would_fail: bool = Field(False, description="The eviction API would refuse to evict the pod.")
    must_move: Annotated[bool, INHERITED] = Field(True, description="It needs room on another node if its node goes.")
