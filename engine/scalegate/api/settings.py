"""The arguments that every verb shares."""

import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from scalegate.decisions.exceptions import read_exceptions
from scalegate.documents import place
from scalegate.errors import problem
from scalegate.rules.layers import PolicySource
from scalegate.rules.library import Library, load_library
from scalegate.rules.params import Origin
from scalegate_schemas.facts.vocabularies import VOCABULARIES

Paths = PolicySource | Iterable[PolicySource]
Names = str | Iterable[str]
ParamValues = Mapping[str, object]


def names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def each_policy(policies: Paths) -> list[PolicySource]:
    return [policies] if isinstance(policies, str | os.PathLike | Mapping) else list(policies)


def library_for(policies: Paths = (), profiles: Names = (), params: ParamValues | None = None) -> Library:
    library = load_library(VOCABULARIES, each_policy(policies), names(profiles))
    library.once(read_exceptions)  # so that their mistakes are found at load
    for name, value in (params or {}).items():
        at = place(name)  # only a name from scalegate.yaml has one
        origin, source = (Origin.FILE, at.file_and_line) if at else (Origin.COMMAND_LINE, "--set")
        library = library.setting({library.params.meant_by(name): value}, origin, source)
    return library


def given_time(now: datetime | str | None) -> datetime | None:
    """For `start_run`. Without one, a snapshot is judged at its own time."""
    return None if now is None else clock(now)


def clock(now: datetime | str | None) -> datetime:
    """A time with no offset is in UTC."""
    if now is None:
        return datetime.now(UTC).replace(microsecond=0)
    try:
        moment = datetime.fromisoformat(now.upper()) if isinstance(now, str) else now
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise problem(f"{now!r} is not a time such as 2026-06-01T12:00:00Z") from None
