"""scalegate.yaml: a repository's defaults for the command line."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from scalegate.documents import place, read_documents
from scalegate.errors import Place, problem
from scalegate_schemas.config import ConfigFile

CONFIG_NAMES = ("scalegate.yaml", "scalegate.yml")


@dataclass(frozen=True)
class Config:
    policies: list[str] = field(default_factory=list)
    profiles: list[str] = field(default_factory=list)
    params: Mapping[str, object] = field(default_factory=dict)
    """The names remember their place, which reports give as the value's source."""
    fail_on: str | None = None
    baseline: Path | None = None


def config_in(folder: Path) -> Path | None:
    return next((folder / name for name in CONFIG_NAMES if (folder / name).is_file()), None)


def find_config() -> Path | None:
    """The nearest one, from the working folder up to the top of its repository."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if found := config_in(folder):
            return Path(os.path.relpath(found))
        if (folder / ".git").exists():
            break
    return None


def read_config(path: Path) -> Config:
    documents = read_documents(path)
    if len(documents) != 1 or documents[0].kind != "Config":
        hint = "It begins with `apiVersion: scalegate/v1` and `kind: Config`. --no-config ignores it."
        raise problem("expected one document of the kind Config", Place(str(path)), hint)
    config, data = documents[0].parse(ConfigFile), documents[0].data
    policies = [os.path.normpath(path.parent / each) for each in config.policies]
    for missing in (each for each in policies if not Path(each).exists()):
        raise problem(f"{missing} doesn't exist", place(data["policies"]), "Paths are relative to this file.")
    profiles = data.get("profiles", [])
    return Config(
        policies,
        [profiles] if isinstance(profiles, str) else profiles,
        data.get("params", {}),
        data.get("failOn", data.get("fail-on")),
        path.parent / config.baseline if config.baseline else None,
    )
