"""The files that contain rules. Conditions are checked against the facts when a policy is loaded."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from scalegate_schemas.remedies import RemedySpec

Identifier = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=100)]
ValueType = Literal["boolean", "integer", "number", "duration", "text", "list"]


class FileModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", alias_generator=to_camel, defer_build=True)


class File(FileModel):
    api_version: Literal["scalegate/v1"] = Field(description="The version of this file's format.")
    about: str = Field("", description="What the file is for.")


class ParamSpec(FileModel):
    """A value that users can change with `--set`."""

    default: Any = Field(description="Its value unless something sets it.")
    about: str = Field("", description="What it does.")
    type: ValueType | None = Field(None, description="Needed only if the default doesn't show it.")
    aliases: list[str] = Field(default_factory=list, description="Other names for it.")


class OutcomeSpec(FileModel):
    """What to decide."""

    verdict: str = Field(description="One of the policy's verdicts.")
    reason: Identifier | None = Field(None, description="A name for the cause, by which reports group decisions.")
    message: str = Field("", description="Shown with the decision. {pod.name} or {params.name} stands for a value.")
    fix: str = Field("", description="What the user can do about it. It takes the same placeholders.")
    set: dict[str, Any] = Field(default_factory=dict, description="Outputs of the policy that this rule sets.")
    remedies: list[RemedySpec] = Field(default_factory=list, description="Changes that may lift it, the mildest first.")


class RuleSpec(OutcomeSpec):
    """Decides, if its condition is true and no earlier rule's is."""

    id: Identifier = Field(description="Names the rule in reports and overlays.")
    when: Any = Field(description="A mapping of facts to tests, all of which must be true.")
    about: str = Field("", description="Why the rule exists.")
    part_of: Identifier | None = Field(None, description="A rule of which it is a case. Changes to that one cover it.")
    also_known_as: list[Identifier] = Field(
        default_factory=list, description="Other reasons by which exceptions and baselines may name it."
    )


class NoteSpec(FileModel):
    """Adds a warning or outputs to a decision. Every note whose condition is true applies."""

    id: Identifier = Field(description="Names the note in reports and overlays.")
    when: Any = Field(
        description="Like a rule's. It may also test decision.verdict, decision.reason and decision.rule."
    )
    about: str = Field("", description="Why the note exists.")
    warn: str = Field("", description="The warning, with placeholders. Without it the note only sets outputs.")
    fix: str = Field("", description="What the user can do about it.")
    set: dict[str, Any] = Field(default_factory=dict, description="Outputs of the policy that this note sets.")
    remedies: list[RemedySpec] = Field(default_factory=list, description="Changes that may lift it, the mildest first.")


class PolicyFile(File):
    """A whole policy. Given with `--policy`, it takes the place of the built-in one of that name."""

    kind: Literal["Policy"]
    name: str = Field(description="Which policy this is, such as eviction.")
    params: dict[str, ParamSpec] = Field(default_factory=dict, description="The params that it declares.")
    rules: list[RuleSpec] = Field(description="Tried from top to bottom. The first match decides.")
    otherwise: OutcomeSpec = Field(description="Decides when no rule matches.")
    notes: list[NoteSpec] = Field(default_factory=list, description="Tried after the decision.")


class RuleChange(FileModel):
    """One of add, replace, move, disable and note."""

    add: RuleSpec | None = Field(None, description="A new rule. It needs `before` or `after`.")
    replace: RuleSpec | None = Field(None, description="Takes the place of the rule with the same id.")
    move: str | None = Field(None, description="The id of a rule to move. It needs `before` or `after`.")
    disable: str | None = Field(None, description="The id of a rule or note to leave out.")
    note: NoteSpec | None = Field(None, description="A new note, or one that replaces the note with the same id.")
    before: str | None = Field(None, description="The id of a rule, or `otherwise` for the end.")
    after: str | None = Field(None, description="The id of a rule.")


class OverlayFile(File):
    """Changes to a policy that leave the built-in file alone, so that upgrades still reach you."""

    kind: Literal["Overlay"]
    extends: list[str] = Field(default_factory=list, description="In a profile: the profiles that apply before it.")
    policy: str | None = Field(None, description="The policy to change. An overlay that only sets params needs none.")
    params: dict[str, Any] = Field(
        default_factory=dict, description="Values for params. A mapping with `default` declares a new one."
    )
    changes: list[RuleChange] = Field(default_factory=list, description="Applied in order.")
    otherwise: OutcomeSpec | None = Field(None, description="Replaces what is decided when no rule matches.")
