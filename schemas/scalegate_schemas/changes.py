"""Changes that somebody can apply, and the patch files that `plan` writes and reads."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from scalegate_schemas.report import ReportModel

ChangeKind = Literal[
    "relax-budget",
    "leave-budget",
    "add-replica",
    "annotate",
    "remove-annotation",
    "patch",
    "lower-minimum",
    "set-flag",
    "set-param",
    "release-booking",
]


class Target(ReportModel):
    """The object that a patch changes. The kind Params stands for the params, and NodeGroup for any group."""

    model_config = ConfigDict(extra="forbid")

    group: str = Field("", description="Its API group.")
    kind: str
    namespace: str = ""
    name: str = ""

    @property
    def subject(self) -> str:
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))


class Patch(ReportModel):
    """A JSON merge patch for one object, or its deletion."""

    model_config = ConfigDict(extra="forbid")

    api_version: Literal["scalegate/v1"] = "scalegate/v1"
    kind: Literal["Patch"] = "Patch"
    about: str = Field("", description="What it is for.")
    target: Target
    patch: dict[str, Any] = Field(default_factory=dict, description="In it, null removes a field.")
    delete: bool = Field(False, description="The object is deleted instead.")
    managed_by: list[str] = Field(default_factory=list, description="What would undo a direct edit of the object.")
    command: str = Field("", description="The same for a POSIX shell; empty if the target is not in the cluster.")


class Change(ReportModel):
    """One thing to do."""

    kind: ChangeKind = Field(description="What sort of thing.")
    subject: str = Field(description="The budget, workload, node, group or request; empty for a flag.")
    key: str = Field(description="The annotation, the flag, the budget to leave, or the field that changes.")
    value: str = Field(description="Its new value, if it has one.")
    text: str = Field(description="The same, in words.")
    risk: str = Field("", description="What it costs or endangers, as the rule file says.")
    cautions: list[str] = Field(default_factory=list, description="Greater dangers. They lower the fix's rank.")
    patches: list[Patch] = Field(default_factory=list, description="The change, for each object that it touches.")
