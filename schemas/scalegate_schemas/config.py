"""scalegate.yaml."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BeforeValidator, Field

from scalegate_schemas.policy import File


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


OneOrMore = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]


class ConfigFile(File):
    """A repository's defaults for the command line. Paths are relative to this file."""

    kind: Literal["Config"]
    policies: OneOrMore = Field(default_factory=list, description="Files or folders. `--policy` adds to them.")
    profiles: OneOrMore = Field(default_factory=list, description="Profiles, unless `--profile` is given.")
    params: dict[str, Any] = Field(default_factory=dict, description="Values for params. `--set` wins over them.")
    fail_on: str | None = Field(
        None, validation_alias=AliasChoices("failOn", "fail-on"), description="The default of `--fail-on`."
    )
    baseline: str | None = Field(None, description="The default of `--baseline`.")
