"""The kinds of source."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol, runtime_checkable

import msgspec

from scalegate import files, limits
from scalegate.errors import Place, problem
from scalegate.sources.inventory import Inventory
from scalegate.sources.json_text import is_json, json_entries
from scalegate.sources.raw import Entry
from scalegate.sources.yaml_text import yaml_entries


@runtime_checkable
class Feed(Protocol):
    """A source that makes its own entries, such as an API server."""

    def entries(self) -> Iterator[Entry]: ...


Source = str | os.PathLike[str] | Mapping[str, Any] | Feed
"""A file, a folder, `-` for standard input, or a Kubernetes object or List as a dict."""


def text_entries(text: bytes, file: str) -> Iterator[Entry]:
    return json_entries(text, file) if is_json(text) else yaml_entries(text, file)


def each_source(sources: Source | Iterable[Source]) -> list[Source]:
    return [sources] if isinstance(sources, str | os.PathLike | Mapping | Feed) else list(sources)


def source_entries(sources: Source | Iterable[Source]) -> Iterator[Entry]:
    """An empty file is an error, as a kubectl that failed leaves one and the cluster would look smaller."""
    for index, source in enumerate(each_source(sources)):
        if isinstance(source, Feed):
            yield from source.entries()
        elif isinstance(source, Mapping):
            yield from json_entries(msgspec.json.encode(source, enc_hook=dict), f"<object {index}>")
        elif source == "-":
            yield from _dump_entries(files.read_stdin(limits.INPUT_BYTES), files.STDIN)
        else:
            for path in files.expand(source):
                yield from _dump_entries(files.read(path, limits.INPUT_BYTES), str(path))


def read_cluster(sources: Source | Iterable[Source], keep_raw: bool = False) -> Inventory:
    inventory = Inventory(keep_raw)
    inventory.add(source_entries(sources))
    if not inventory.objects and not inventory.malformed:
        first = inventory.skipped[0].place if inventory.skipped else None
        hint = "`scalegate evaluate --help` shows the kubectl command that dumps a cluster."
        raise problem("the input holds no Kubernetes objects that scalegate reads", first, hint)
    return inventory


def _dump_entries(text: bytes, file: str) -> Iterator[Entry]:
    if not text or text.isspace():
        raise problem("is empty", Place(file), "Did the command that wrote it fail?")
    return text_entries(text, file)
