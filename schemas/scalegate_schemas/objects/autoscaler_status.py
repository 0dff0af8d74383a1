"""The status that Cluster Autoscaler keeps in a ConfigMap."""

import re
from typing import Annotated

from pydantic import AliasPath, BeforeValidator, Field

from scalegate_schemas.objects.meta import Count, Model, Time

_GO_TIME = re.compile(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(?:\.\d+)? ([+-]\d\d)(\d\d)\b.*")

GoTime = Annotated[Time, BeforeValidator(lambda text: _GO_TIME.sub(r"\1T\2\3:\4", str(text)))]
"""RFC 3339, or as Go prints a time: 2026-06-01 12:00:00.5 +0000 UTC m=+12.9."""


class Health(Model):
    status: str = ""
    cloud_provider_target: Count | None = None
    registered: Count | None = Field(None, validation_alias=AliasPath("nodeCounts", "registered", "total"))
    min_size: Count | None = None
    max_size: Count | None = None


class Backoff(Model):
    error_code: str = ""
    error_message: str = ""


class ScaleUpStatus(Model):
    status: str = ""
    backoff_info: Backoff = Field(default_factory=Backoff)
    last_transition_time: GoTime | None = None


class ScopeStatus(Model):
    """Of the cluster, or of one node group."""

    name: str = ""
    health: Health = Field(default_factory=Health)
    scale_up: ScaleUpStatus = Field(default_factory=ScaleUpStatus)

    @property
    def backoff(self) -> str | None:
        """Why the autoscaler adds no node to the group for now."""
        info = self.scale_up.backoff_info
        if self.scale_up.status == "Backoff":
            return ": ".join(filter(None, [info.error_code, info.error_message])) or "a scale-up failed"
        return "too many of its nodes are unready" if self.scale_up.status == "Unhealthy" else None


class AutoscalerStatus(Model):
    time: GoTime | None = None
    autoscaler_status: str = ""
    cluster_wide: ScopeStatus = Field(default_factory=ScopeStatus)
    node_groups: tuple[ScopeStatus, ...] = ()

    @property
    def lists_groups(self) -> bool:
        """It names every group that the autoscaler has. While the autoscaler starts, it names none."""
        return bool(self.node_groups) or self.autoscaler_status == "Running"
