"""The kinds of source, and the reading of a cluster from them."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar, runtime_checkable

import msgspec

from scalegate import files, limits
from scalegate.errors import InputError, Place, problem, problems_in
from scalegate.sources.inventory import Inventory
from scalegate.sources.json_text import is_json, json_entries
from scalegate.sources.kubectl_json import streamed_entries
from scalegate.sources.raw import Entry, Skipped, Unread
from scalegate.sources.yaml_text import yaml_entries
from scalegate.wording import DUMP_COMMAND

T = TypeVar("T", bound=Inventory)


@runtime_checkable
class Feed(Protocol):
    """A source that makes its own entries, such as an API server."""

    def entries(self) -> Iterator[Entry]: ...


@dataclass(frozen=True)
class _Excluding(os.PathLike[str]):
    path: str | os.PathLike[str]
    patterns: Sequence[str]

    def __fspath__(self) -> str:
        return os.fspath(self.path)


Source = str | os.PathLike[str] | Mapping[str, Any] | Feed
"""A file, a folder, `-` for standard input, or a Kubernetes object or List as a dict."""


def each_source(sources: Source | Iterable[Source]) -> list[Source]:
    return [sources] if isinstance(sources, str | os.PathLike | Mapping | Feed) else list(sources)


def excluding(sources: Source | Iterable[Source], patterns: Sequence[str]) -> list[Source]:
    """The same sources, without the files and folders that a pattern matches."""
    return [
        _Excluding(each, patterns) if patterns and isinstance(each, str | os.PathLike) and each != "-" else each
        for each in each_source(sources)
    ]


def find_files(source: str | os.PathLike[str]) -> files.Found:
    return files.find(source, source.patterns if isinstance(source, _Excluding) else ())


def text_entries(text: bytes, file: str) -> Iterator[Entry]:
    return json_entries(text, file) if is_json(text) else yaml_entries(text, file)


def file_entries(path: Path, parse: Callable[[bytes, str], Iterator[Entry]], one_of_many: bool) -> Iterator[Entry]:
    try:
        yield from streamed_entries(files.blocks_of(path, limits.INPUT_BYTES), str(path), parse)
    except InputError as error:
        if not one_of_many:
            raise
        (found,) = problems_in(error)
        hint = f"{found.hint} To go on without this file, add --exclude {shlex.quote(path.name)}".lstrip()
        raise InputError(found._replace(hint=hint)) from None


def source_entries(sources: Source | Iterable[Source]) -> Iterator[Entry]:
    given = each_source(sources)
    for index, source in enumerate(given):
        if isinstance(source, Feed):
            yield from source.entries()
        elif isinstance(source, Mapping):
            yield from json_entries(msgspec.json.encode(source, enc_hook=dict), f"<object {index}>")
        elif source == "-":
            yield from streamed_entries(files.blocks_of_stdin(limits.INPUT_BYTES), files.STDIN, dump_entries)
        else:
            found = find_files(source)
            for path in found.readable:
                yield from file_entries(path, dump_entries, len(given) > 1 or Path(source).is_dir())
            for path in found.skipped:
                skipped = Unread if files.may_have_objects(path) else Skipped
                yield skipped(Place(str(path)), f"in a folder, {files.WHAT_IS_READ}")


def dump_entries(text: bytes, file: str) -> Iterator[Entry]:
    """An empty file is an error, as a kubectl that failed leaves one and the cluster would look smaller."""
    if not text or text.isspace():
        raise problem("is empty", Place(file), "Did the command that wrote it fail?")
    try:
        yield from text_entries(text, file)
    except InputError:
        if b"\n==== START logs for container " not in text:
            raise
        cause = "this is the output of `kubectl cluster-info dump`, which has logs among its objects"
        raise problem(cause, Place(file), f"Dump the cluster with: {DUMP_COMMAND}") from None


def read_cluster(sources: Source | Iterable[Source], keep_raw: bool = False) -> Inventory:
    return read_into(Inventory(keep_raw), sources)


def read_into(inventory: T, sources: Source | Iterable[Source]) -> T:
    inventory.add(source_entries(sources))
    if not inventory.objects and not inventory.malformed:
        first = inventory.skipped[0].place if inventory.skipped else None
        hint = f"To dump a cluster, run: {DUMP_COMMAND}"
        raise problem("the input has no Kubernetes objects that scalegate reads", first, hint)
    inventory.check_as_a_whole()
    return inventory
