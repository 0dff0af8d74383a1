"""The arguments that every verb shares."""

import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from scalegate.decisions.exceptions import read_exceptions
from scalegate.errors import problem
from scalegate.rules.library import Library, load_library
from scalegate.rules.params import Origin
from scalegate_schemas.facts.vocabularies import VOCABULARIES

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Names = str | Iterable[str]
ParamValues = Mapping[str, object]


def names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def library_for(policies: Paths = (), profiles: Names = (), params: ParamValues | None = None) -> Library:
    paths = [policies] if isinstance(policies, str | os.PathLike) else policies
    library = load_library(VOCABULARIES, paths, names(profiles))
    library.once(read_exceptions)  # so that their mistakes are found at load
    return library.setting(params or {}, Origin.COMMAND_LINE, "--set")


def clock(now: datetime | str | None) -> datetime:
    """A time with no offset is in UTC."""
    if now is None:
        return datetime.now(UTC).replace(microsecond=0)
    try:
        moment = datetime.fromisoformat(now.upper()) if isinstance(now, str) else now
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise problem(f"{now!r} is not a time such as 2026-06-01T12:00:00Z") from None
