"""The file that says which pods a custom kind creates."""

from typing import Annotated, Any, Literal

from pydantic import Field

from scalegate_schemas.policy import File, FileModel

FieldPath = Annotated[str, Field(pattern=r"^(\.|\.?[^.\s\[\]]+(\.[^.\s\[\]]+)*)$")]


class GroupKind(FileModel):
    group: str = Field(description="The API group, such as apps.kruise.io.")
    kind: str = Field(description="The kind, such as CloneSet.")
    plural: str = Field("", description="Its name in the API's paths and in RBAC rules, such as clonesets.")


class UsedObject(FileModel):
    """Another object that shapes the pods. Expressions read it as `used`, which is empty if the input lacks it."""

    kinds: list[GroupKind] = Field(min_length=1, description="The kinds that it may be of.")
    kind: Any = Field(None, description="Which of them it is. The first by default.")
    name: Any = Field(description="Its name. It is in the same namespace, or in none.")


class PodsSpec(FileModel):
    """Pods from one template. Any value but a path may be `${a CEL expression}`, or `{when: ..., then: ...}`."""

    each: str = Field(
        ".",
        description="The path to what describes the pods, which expressions read as `item`. With a step that has a *, "
        "each match is a template of its own, and `key` is its key or index. Or an expression that gives a list.",
    )
    when: Any = Field(True, description="There are such pods only if this is true.")
    like: str | None = Field(None, description="A kind of the same group. `item` is the spec of one of that kind.")
    name: Any = Field("", description="Tells these pods from the object's others, as in RayCluster/ml/a[head].")
    replicas: Any = Field(1, description="How many pods run at once.")
    min_replicas: Any = Field(None, description="For an elastic job, the fewest with which it runs.")
    max_replicas: Any = Field(None, description="For an elastic job, the most that it may grow to.")
    step: Any = Field(None, description="For an elastic job, how many pods come and go together. 1 by default.")
    per_replica: Any = Field(
        None, description="How many such pods one replica is to an HPA. 1 if they have no name, and else it sets none."
    )
    controller_kind: Any = Field(None, description="The kind that owns the pods, if it is another.")
    template: FieldPath | None = Field(None, description="The path from `item` to the pod template, if there is one.")
    pod_metadata: FieldPath | None = Field(
        None, description="The path from `item` to the pods' labels and annotations, if they are not in the template."
    )
    defaults: Any = Field(None, description="Parts of a pod template, which give way to the object's own values.")
    labels: Any = Field(None, description="The labels that the operator gives the pods.")
    adds: Any = Field(
        None, description="Parts of a pod template, merged in last. Items of lists are merged by name, or appended."
    )
    unchecked: Any = Field(None, description="Constraints on the pods that this file doesn't describe, in words.")


class OperatorBudget(FileModel):
    """A PodDisruptionBudget that the operator creates. Any value may be `${a CEL expression}`."""

    each: str = Field(".", description="As in `pods`: there is one budget for each match, which is `item`.")
    name: Any = Field(description="Its name. With none, this match has no budget.")
    when: Any = Field(True, description="The operator creates it if this is true, and deletes it if not.")
    match_labels: Any = Field(description="The labels of the pods that it selects.")
    min_available: Any = Field(None, description="As in a PodDisruptionBudget.")
    max_unavailable: Any = Field(None, description="As in a PodDisruptionBudget.")
    moved_on_drain: Any = Field(False, description="The operator takes a pod out of it once its node is being drained.")


class WorkloadKindFile(File):
    """A custom kind that creates pods. It takes the place of a built-in file for the same kind."""

    kind: Literal["WorkloadKind"]
    workload: GroupKind = Field(description="The kind that this describes.")
    also: list[GroupKind] = Field([], description="More kinds that this describes.")
    checked_against: str = Field("", description="The operator and the version that this was checked against.")
    eviction_risk: str = Field("", description="What evicting its pods costs. `check` shows it beside a fix.")
    template: FieldPath = Field(
        "spec.template", description="The path to its pod template. A step * stands for each item of a list or mapping."
    )
    replicas: FieldPath = Field(
        "spec.replicas", description="The path to its replica count, with the same * steps. An absent count is 1."
    )
    scale: FieldPath | None = Field(None, description="The path that `kubectl scale` sets, if it is not `replicas`.")
    controller_kind: str | None = Field(
        None, description="The kind that owns its pods, if it runs them through another, such as StatefulSet."
    )
    pods: list[PodsSpec] = Field([], description="In place of `template` and `replicas`, for all that they can't say.")
    budgets: list[OperatorBudget] = Field([], description="The disruption budgets that the operator creates.")
    uses: UsedObject | None = Field(None, description="Another object that the expressions of `pods` need.")
    variables: dict[str, Any] = Field({}, description="Values that the expressions of `pods` read as `variables.NAME`.")
    gang: Any = Field(
        False, description="True if no pod is of use until all run, or the number of pods that must start together."
    )
    suspend: Any = Field(False, description="True if the operator creates no pods until the object is resumed.")
