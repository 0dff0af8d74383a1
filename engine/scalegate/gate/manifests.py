"""Reads manifests as repositories hold them: among values files and templates, and with one name used twice."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import yaml
from pydantic import ValidationError

from scalegate import files, limits
from scalegate.errors import InputError, Place, describe_invalid, problem, problems_in
from scalegate.gate.kinds import WorkloadKinds
from scalegate.sources.inventory import Inventory, Malformed
from scalegate.sources.raw import Entry, RawObject, Skipped
from scalegate.sources.reader import Feed, Source, source_entries, text_entries
from scalegate_schemas.objects.meta import Object

_HELM_SOURCE = re.compile(rb"^# Source: ([\w./@+-]{1,250})\r?$", re.MULTILINE)
_ACTION = re.compile(r"\{[{%]")


class Located(NamedTuple):
    item: Object
    place: Place
    json: bytes
    """Empty unless a `cel` condition may need it."""


class _Head(msgspec.Struct, rename="camel", gc=False):
    class Metadata(msgspec.Struct, gc=False):
        namespace: str | None = None

    api_version: str | None = None
    metadata: Metadata | None = None


class Manifests(Inventory):
    """Keeps every copy of an object, as a repository may hold one for each environment."""

    def __init__(self, kinds: WorkloadKinds, keep_raw: bool, namespace: str = "") -> None:
        super().__init__(keep_raw)
        self.copies: list[Located] = []
        self.unknown: list[RawObject] = []
        """Objects of kinds that are neither built in nor declared."""
        self.helm_sources: list[tuple[int, str]] = []
        """Each line of standard input from which Helm rendered another template, and that template."""
        self._kinds, self._namespace = kinds, namespace

    def read(self, sources: Iterable[Source], exclude: Sequence[str] = ()) -> None:
        paths: dict[Path, Path] = {}
        for source in sources:
            if isinstance(source, Feed | Mapping):
                self.add_entries(source_entries(source))
            elif source == "-":
                self._read_stdin()
            else:
                paths |= {path.resolve(): path for path in files.expand(source) if not _excluded(path, exclude)}
        for path in paths.values():
            self.add_entries(_file_entries(path))

    def add_entries(self, entries: Iterable[Entry]) -> None:
        start = len(self.others)
        self.add(self._completed(each) if isinstance(each, RawObject) else each for each in entries)
        for raw in self.others[start:]:
            self._add_custom(raw)

    def other_kinds(self) -> dict[str, int]:
        return dict(sorted(Counter(raw.kind for raw in self.unknown).items()))

    def _read_stdin(self) -> None:
        text = files.read_stdin(limits.INPUT_BYTES)
        if not text or text.isspace():
            raise problem("is empty", Place(files.STDIN), "Did the command before the pipe fail?")
        line, offset = 1, 0
        for comment in _HELM_SOURCE.finditer(text):
            line, offset = line + text.count(b"\n", offset, comment.start()), comment.start()
            self.helm_sources.append((line, comment[1].decode()))
        self.add_entries(text_entries(text, files.STDIN))

    def _completed(self, raw: RawObject) -> Entry:
        try:
            head = msgspec.json.decode(raw.json, type=_Head)
        except msgspec.ValidationError:
            return raw
        if head.metadata is None and not (head.api_version or raw.kind):
            # A chart's values often have a `kind` of their own.
            return Skipped(raw.place, "not a Kubernetes object: it has no apiVersion")
        if self._namespace and head.metadata and not head.metadata.namespace:
            data = msgspec.json.decode(raw.json, type=dict[str, msgspec.Raw])
            metadata = msgspec.json.decode(data["metadata"], type=dict[str, msgspec.Raw])
            filled = {**data, "metadata": {**metadata, "namespace": self._namespace}}
            return raw._replace(json=msgspec.json.encode(filled))
        return raw

    def _add_custom(self, raw: RawObject) -> None:
        if not self._kinds.find(raw.api_version, raw.kind):
            self.unknown.append(raw)
            return
        data: dict[str, Any] = {}
        try:
            data = {**msgspec.json.decode(raw.json), "apiVersion": raw.api_version, "kind": raw.kind}
            for workload in self._kinds.workloads(data):
                self._keep(workload, raw)
        except (ValidationError, msgspec.MsgspecError) as error:
            cause = describe_invalid(error.errors()[0]) if isinstance(error, ValidationError) else str(error)
            metadata = data["metadata"] if isinstance(data.get("metadata"), dict) else {}
            namespace, name = str(metadata.get("namespace") or "default"), str(metadata.get("name") or "")
            self.malformed.append(Malformed(raw.place, cause, raw.kind, namespace, name, ""))

    def _keep(self, item: Object, raw: RawObject) -> None:
        super()._keep(item, raw)
        self.copies.append(Located(item, raw.place, bytes(raw.json) if self._keep_raw else b""))


def _excluded(path: Path, patterns: Sequence[str]) -> bool:
    """A pattern may match the path, a folder above it, or the name of either."""
    names = [text for each in (path, *path.parents) for text in (each.as_posix(), each.name)]
    return any(fnmatch(name, Path(os.path.normpath(pattern)).as_posix()) for pattern in patterns for name in names)


def _file_entries(path: Path) -> Iterator[Entry]:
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
