"""The files of a repository, not all of which are manifests."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import yaml

from scalegate import files, limits
from scalegate.errors import InputError, Place, problems_in
from scalegate.sources.raw import Entry, Skipped
from scalegate.sources.reader import text_entries

_ACTION = re.compile(r"\{[{%]")


def is_excluded(path: Path, patterns: Sequence[str]) -> bool:
    """A pattern may match the path, a folder above it, or the name of either."""
    names = [text for each in (path, *path.parents) for text in (each.as_posix(), each.name)]
    return any(fnmatch(name, Path(os.path.normpath(pattern)).as_posix()) for pattern in patterns for name in names)


def file_entries(path: Path) -> Iterator[Entry]:
    text, file = files.read(path, limits.INPUT_BYTES), str(path)
    found = False
    try:
        for entry in text_entries(text, file):
            found = True
            yield entry
    except InputError as error:
        place = problems_in(error)[0].place or Place(file)
        if not (place.line and _is_template(text, place.line)):
            raise
        yield Skipped(place._replace(column=0), "an unrendered template; check the output of helm template")
    else:
        if not found:
            yield Skipped(Place(file), "the file is empty, or holds only comments")


def _is_template(text: bytes, broken_line: int) -> bool:
    """Braces inside a string, as in an alerting rule, don't excuse a mistake elsewhere in the file."""
    lines = text.decode().split("\n")
    if any(_ACTION.search(line) for line in lines[broken_line - 1 : broken_line]):
        return True
    with suppress(yaml.YAMLError):
        for token in yaml.scan(text, yaml.CSafeLoader):
            line, column = token.start_mark.line, token.start_mark.column
            if isinstance(token, yaml.FlowMappingStartToken) and _ACTION.match("".join(lines[line : line + 1]), column):
                return True
    return False
