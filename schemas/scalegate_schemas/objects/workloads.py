"""Controllers, and the objects that set or protect their replica counts."""

import re
from typing import Annotated, Any

from pydantic import AliasPath, BeforeValidator, Field

from scalegate_schemas.objects.meta import Count, Int32, Metadata, Model, Object, subject
from scalegate_schemas.objects.pods import Template
from scalegate_schemas.objects.selectors import LabelSelector

MOVED_ON_DRAIN = "scalegate/moved-on-drain"
"""The label of a budget whose operator takes a pod out of it once the pod's node is being drained."""

_STABLE_METADATA = "strategy", "canary", "stableMetadata"
_ACTIVE_METADATA = "strategy", "blueGreen", "activeMetadata"


def _count_or_percent(value: object) -> int | str:
    if isinstance(value, str) and re.fullmatch("[0-9]{1,3}%", value):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 2**31 and value == int(value):
        return int(value)
    raise ValueError("should be a whole number without quotes, or a percentage such as 50%")


CountOrPercent = Annotated[int | str, BeforeValidator(_count_or_percent)]


class Reference(Model):
    api_version: str = ""
    kind: str = "Deployment"
    name: str
    scale_down: str = Field("never", description="Whether a Rollout stops the workload whose template it borrows.")


class FailureRule(Model):
    action: str = ""


class WorkloadSpec(Model):
    replicas: Count | None = None
    parallelism: Count | None = None
    completions: Count | None = None
    suspend: bool = False
    pod_management_policy: str = "OrderedReady"
    backoff_limit: Count = 6
    backoff_limit_per_index: Count | None = None
    failure_rules: tuple[FailureRule, ...] = Field((), validation_alias=AliasPath("podFailurePolicy", "rules"))
    template: Template | None = None
    workload_ref: Reference | None = None
    volume_claim_templates: tuple[dict[str, Any], ...] = ()
    managed_by: str = ""
    stable_metadata: Metadata | None = Field(None, validation_alias=AliasPath(*_STABLE_METADATA))
    active_metadata: Metadata | None = Field(None, validation_alias=AliasPath(*_ACTIVE_METADATA))

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        job = data.get("jobTemplate")
        return job["spec"] if isinstance(job, dict) and isinstance(job.get("spec"), dict) else data


class BudgetSpec(Model):
    selector: LabelSelector | None = None
    min_available: CountOrPercent | None = None
    max_unavailable: CountOrPercent | None = None
    unhealthy_pod_eviction_policy: str = "IfHealthyBudget"


class BudgetStatus(Model):
    disruptions_allowed: Int32 = 0
    current_healthy: Int32 = 0
    desired_healthy: Int32 = 0
    expected_pods: Int32 = 0


class Budget(Object):
    kind: str = "PodDisruptionBudget"
    spec: BudgetSpec = Field(default_factory=BudgetSpec)
    status: BudgetStatus | None = None

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {**data, "status": data.get("status") or None}

    @property
    def selector(self) -> LabelSelector | None:
        """In policy/v1 an empty selector selects the whole namespace; in v1beta1 it selected nothing."""
        selector = self.spec.selector
        return None if selector and not selector.requirements and self.api_version == "policy/v1beta1" else selector


class CustomPart(Model):
    """What a WorkloadKind says of one pod template of a custom kind."""

    controller_kind: str
    template: Any = Field(None, description="As JSON, with what the operator adds.")
    template_path: tuple[str | int, ...] | None = None
    metadata_path: tuple[str | int, ...] | None = None
    min_replicas: Count | None = None
    max_replicas: Count | None = None
    step: Annotated[Count, Field(ge=1)] = 1
    per_replica: Count | None = Field(None, description="How many pods one replica of the object's scale is.")
    gang: bool = False
    gang_size: Count | None = Field(None, description="How many of the object's pods must start together, if not all.")
    unchecked: tuple[str, ...] = ()
    eviction_risk: str = ""
    uses: str = Field("", description="The kind and name of another object that shapes the pods.")
    used: Any = Field(None, description="That object as JSON, if the input has it.")
    budgets: tuple[Budget, ...] = Field((), description="Those that the operator creates. The first part has them all.")

    @property
    def missing(self) -> str:
        """The object that it uses, if the input lacks that."""
        return "" if self.used else self.uses


class Workload(Object):
    """Any controller with a pod template. A CronJob's spec is that of its Jobs."""

    spec: WorkloadSpec = Field(default_factory=WorkloadSpec)
    custom: CustomPart | None = Field(None, description="Set by the engine. No manifest has it.")

    @property
    def replicas(self) -> int:
        """How many pods run at once."""
        stated = self.spec.parallelism if self.kind in ("Job", "CronJob") else self.spec.replicas
        wanted = 1 if stated is None else stated
        return wanted if self.spec.completions is None else min(wanted, self.spec.completions)

    @property
    def promoted_metadata(self) -> Metadata | None:
        """What a Rollout sets on its pods between updates, over their template's labels and annotations."""
        return self.spec.stable_metadata or self.spec.active_metadata

    def overriding_path(self, patch: dict[str, Any]) -> tuple[str, ...] | None:
        """Where a patch for its pods' metadata must go, if it would have no effect in the template."""
        own = self.promoted_metadata
        if own and any(getattr(own, key).keys() & (patch.get(key) or {}) for key in ("labels", "annotations")):
            return "spec", *(_STABLE_METADATA if self.spec.stable_metadata else _ACTIVE_METADATA)
        return None


class _Scaling(Object):
    target: Reference = Field(validation_alias=AliasPath("spec", "scaleTargetRef"))

    @property
    def target_subject(self) -> str:
        return subject(self.target.kind, self.namespace, self.target.name)


class HorizontalPodAutoscaler(_Scaling):
    kind: str = "HorizontalPodAutoscaler"
    minimum: Count | None = Field(None, validation_alias=AliasPath("spec", "minReplicas"))


class ScaledObject(_Scaling):
    kind: str = "ScaledObject"
    minimum: Count | None = Field(None, validation_alias=AliasPath("spec", "minReplicaCount"))

    @property
    def paused(self) -> bool:
        return self.metadata.annotations.get("autoscaling.keda.sh/paused", "").lower() in ("true", "t", "1")

    @property
    def paused_replicas(self) -> int | None:
        count = self.metadata.annotations.get("autoscaling.keda.sh/paused-replicas", "")
        return int(count) if re.fullmatch("[0-9]{1,9}", count) else None
