"""The webhook's decision log. Later versions may add keys."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from scalegate_schemas.report import ReportModel

Mode = Literal["audit", "warn", "deny"]


class AdmissionFinding(ReportModel):
    """An error or a warning of the gate."""

    subject: str = Field(description="The workload or pod, as Kind/namespace/name.")
    severity: str = Field(description="`error` or `warning`.")
    reason: str = Field(description="A name for the cause.")
    rule: str = Field(description="The id of the gate policy's rule that decided.")
    message: str = Field(description="The cause, in words.")
    fix: str = Field("", description="What to do about it.")
    new: bool = Field(description="The request causes it, or adds to its causes. Only a new error is refused.")


class AdmissionRecord(ReportModel):
    """One request that was judged."""

    api_version: Literal["scalegate/v1"] = "scalegate/v1"
    kind: Literal["AdmissionRecord"] = "AdmissionRecord"
    time: datetime = Field(description="When it was judged.")
    uid: str = Field(description="The uid of the AdmissionReview's request.")
    user: str = Field(description="Who made the request.")
    operation: str = Field(description="CREATE or UPDATE.")
    subject: str = Field(description="The object of the request, as Kind/namespace/name.")
    dry_run: bool = Field(description="Nothing was to be stored.")
    mode: Mode = Field(description="The mode of its namespace.")
    allowed: bool = Field(description="It was let through.")
    findings: list[AdmissionFinding] = Field(description="What the gate found.")
    warnings: list[str] = Field(description="The notes of the policies, and why an object could not be judged.")
