"""Reads manifests as repositories have them: among values files and templates, and with one name used twice."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec
from pydantic import ValidationError

from scalegate import files, limits
from scalegate.errors import InputError, Place, describe_invalid, problem, problems_in
from scalegate.sources.inventory import Inventory, Malformed
from scalegate.sources.live.feed import LiveCluster
from scalegate.sources.raw import Entry, RawObject, Skipped
from scalegate.sources.reader import (
    Feed,
    Source,
    each_source,
    file_entries,
    find_files,
    read_into,
    source_entries,
    text_entries,
)
from scalegate.sources.templates import is_template
from scalegate_schemas.objects.meta import Object

_HELM_SOURCE = re.compile(rb"^# Source: ([\w./@+-]{1,250})\r?$", re.MULTILINE)
_MOST_FILES_NAMED = 20


class DeclaredKinds(Protocol):
    """The custom kinds that are read as workloads."""

    def find(self, api_version: str, kind: str) -> object: ...

    def is_used(self, api_version: str, kind: str) -> bool: ...

    def workloads(self, data: dict[str, Any], lookup: Callable[[str, str, str, str], Any]) -> Iterable[Object]: ...

    @property
    def listed_kinds(self) -> list[tuple[str, str, str]]: ...


class Unrendered(Skipped):
    """A template, which may well have workloads."""


class Located(NamedTuple):
    item: Object
    place: Place
    json: bytes
    """Empty unless a `cel` condition may need it."""


class _Head(msgspec.Struct, rename="camel", gc=False):
    class Metadata(msgspec.Struct, gc=False):
        namespace: str | None = None

    api_version: str | None = None
    kind: str | None = None
    metadata: Metadata | None = None


class _OtherObjects:
    """Finds objects that have no model. A kind is decoded when it is first asked for."""

    def __init__(self, manifests: Sequence[RawObject], cluster: Sequence[RawObject]) -> None:
        self._manifests, self._cluster = manifests, cluster
        self._of_kind = cache(self._index)

    def find(self, near: Place, group: str, kind: str, namespace: str, name: str) -> Any:
        """Of several copies, that in the same file or the nearest folder. The cluster's comes last."""
        index = self._of_kind(group, kind)
        keys = ((folder, each, name) for folder in (*_path_and_parents(near), None) for each in (namespace, ""))
        return next(filter(None, map(index.get, keys)), None)

    def _index(self, group: str, kind: str) -> dict[tuple[Path | None, str, str], Any]:
        index = {}
        for objects in (self._cluster, self._manifests):
            chosen = (raw for raw in objects if (raw.api_version.rpartition("/")[0], raw.kind) == (group, kind))
            for raw in sorted(chosen, key=lambda raw: raw.place):
                if isinstance(metadata := (data := loosely(raw.json)).get("metadata"), dict):
                    for folder in (*(_path_and_parents(raw.place) if objects is self._manifests else ()), None):
                        index[folder, str(metadata.get("namespace") or ""), str(metadata.get("name"))] = data
        return index


def _path_and_parents(place: Place) -> tuple[Path, ...]:
    return Path(place.file), *Path(place.file).parents


class Manifests(Inventory):
    """Keeps every copy of an object, as a repository may have one for each environment."""

    def __init__(self, kinds: DeclaredKinds, keep_raw: bool, namespace: str = "", is_dump: bool = False) -> None:
        super().__init__(keep_raw)
        self.copies: list[Located] = []
        self.unknown: list[RawObject] = []
        """Objects of kinds that are neither built in nor declared."""
        self.helm_sources: list[tuple[int, str]] = []
        """Each line of standard input from which Helm rendered another template, and that template."""
        self._kinds, self._namespace, self._is_dump = kinds, namespace, is_dump
        self._custom: list[RawObject] = []

    def add(self, entries: Iterable[Entry]) -> None:
        super().add(self._completed(each) if isinstance(each, RawObject) else each for each in entries)

    def read_custom_kinds(self, cluster: Sequence[RawObject] = ()) -> "Manifests":
        """Call it last, as such an object may use another, here or in the `cluster`: a TrainJob its runtime."""
        others = _OtherObjects(self.others, cluster)
        for raw in self._custom:
            try:
                data = {**loosely(raw.json), "apiVersion": raw.api_version, "kind": raw.kind}
                for workload in self._kinds.workloads(data, partial(others.find, raw.place)):
                    self._keep(workload, raw)
            except ValueError as error:
                self._add_malformed(raw, raw.kind, why_unreadable(error))
        self._custom = []
        return self

    def _completed(self, raw: RawObject) -> Entry:
        try:
            head = msgspec.json.decode(raw.json, type=_Head)
        except msgspec.ValidationError:
            return raw
        if not self._is_dump and head.metadata is None and not (head.api_version or raw.kind):
            # A chart's values often have a `kind` of their own.
            return Skipped(raw.place, "not a Kubernetes object: it has no apiVersion")
        if self._namespace and head.metadata and not head.metadata.namespace and not self._is_only_used(head):
            data = msgspec.json.decode(raw.json, type=dict[str, msgspec.Raw])
            metadata = msgspec.json.decode(data["metadata"], type=dict[str, msgspec.Raw])
            filled = {**data, "metadata": {**metadata, "namespace": self._namespace}}
            return msgspec.structs.replace(raw, json=msgspec.json.encode(filled), pod=None)
        return raw

    def _is_only_used(self, head: _Head) -> bool:
        """Such a kind may be cluster-scoped, and with no namespace it is found from any."""
        kind = head.api_version or "", head.kind or ""
        return self._kinds.is_used(*kind) and not self._kinds.find(*kind)

    def _described_groups(self, raw: RawObject, version: str, kind: str) -> list[RawObject] | None:
        return super()._described_groups(raw, version, kind) if self._is_dump else None

    def _add_misspelt(self, raw: RawObject, kind: str, cause: str) -> None:
        """Other manifests are still judged, as they don't depend on this one the way a cluster's objects do."""
        if self._is_dump:
            super()._add_misspelt(raw, kind, cause)
        self._add_malformed(raw, kind, cause)

    def _add_other(self, raw: RawObject) -> None:
        self.others.append(raw)
        if self._kinds.find(raw.api_version, raw.kind):
            self._custom.append(raw)
        elif not self._kinds.is_used(raw.api_version, raw.kind):
            self.unknown.append(raw)

    def _add_malformed(self, raw: RawObject, kind: str, cause: str) -> None:
        metadata = found if isinstance(found := loosely(raw.json).get("metadata"), dict) else {}
        namespace, name = str(metadata.get("namespace") or "default"), str(metadata.get("name") or "")
        self.malformed.append(Malformed(raw.place, cause, kind, namespace, name, ""))

    def _keep(self, item: Object, raw: RawObject) -> None:
        super()._keep(item, raw)
        self.copies.append(Located(item, raw.place, bytes(raw.json) if self._keep_raw else b""))


def read_manifests(
    sources: Source | Iterable[Source],
    kinds: DeclaredKinds,
    keep_raw: bool = False,
    namespace: str = "",
    only: Callable[[Path], bool] = bool,
    cluster: Inventory | None = None,
) -> Manifests:
    """`namespace` is for the objects that name none, and `only` chooses among files. Each file is read once.

    The `cluster` may have objects that the manifests use.
    """
    manifests, given = Manifests(kinds, keep_raw, namespace), _with_kinds(sources, kinds)
    paths: dict[Path, tuple[Path, bool]] = {}
    for source in given:
        if isinstance(source, Feed | Mapping):
            manifests.add(source_entries(source))
        elif source == "-":
            _read_stdin(manifests)
        else:
            found, one_of_many = find_files(source), len(given) > 1 or Path(source).is_dir()
            paths |= {path.resolve(): (path, one_of_many) for path in found.readable if only(path)}
            manifests.add(_skipped_files(source, list(filter(only, found.skipped))))
    for path, one_of_many in paths.values():
        manifests.add(file_entries(path, _manifest_entries, one_of_many))
    if "Node" in manifests.listed:  # These are dumps.
        manifests.origins.require_one_cluster()
    return manifests.read_custom_kinds(cluster.others if cluster else ())


def read_dump(sources: Source | Iterable[Source], kinds: DeclaredKinds, keep_raw: bool = False) -> Manifests:
    """A cluster, with its objects of the declared kinds."""
    return read_into(Manifests(kinds, keep_raw, is_dump=True), _with_kinds(sources, kinds)).read_custom_kinds()


def _with_kinds(sources: Source | Iterable[Source], kinds: DeclaredKinds) -> list[Source]:
    given = each_source(sources)
    return [each.with_kinds(kinds.listed_kinds) if isinstance(each, LiveCluster) else each for each in given]


def why_unreadable(error: ValueError) -> str:
    return describe_invalid(error.errors()[0]) if isinstance(error, ValidationError) else str(error)


def loosely(json: bytes | msgspec.Raw) -> Any:
    """Decodes even a number that is out of range."""
    return msgspec.json.Decoder(float_hook=float).decode(json)


def _read_stdin(manifests: Manifests) -> None:
    text = files.read_stdin(limits.INPUT_BYTES)
    if not text or text.isspace():
        raise problem("is empty", Place(files.STDIN), "Did the command before the pipe fail?")
    line, offset = 1, 0
    for comment in _HELM_SOURCE.finditer(text):
        line, offset = line + text.count(b"\n", offset, comment.start()), comment.start()
        manifests.helm_sources.append((line, comment[1].decode()))
    manifests.add(text_entries(text, files.STDIN))


def _manifest_entries(text: bytes, file: str) -> Iterator[Entry]:
    found = False
    try:
        for entry in text_entries(text, file):
            found = True
            yield entry
    except InputError as error:
        place = problems_in(error)[0].place or Place(file)
        if not (place.line and is_template(text, place.line)):
            raise
        yield Unrendered(place._replace(column=0), "an unrendered template; check the output of helm template")
    else:
        if not found:
            yield Skipped(Place(file), "the file is empty, or has only comments")


def _skipped_files(folder: str | os.PathLike[str], paths: list[Path]) -> Iterator[Skipped]:
    """One note for all, since a repository is mostly files of other types."""
    likeliest_first = sorted(paths, key=lambda path: not files.may_have_objects(path))
    if names := [path.relative_to(folder).as_posix() for path in likeliest_first[:_MOST_FILES_NAMED]]:
        more = f" and {len(paths) - len(names):,} more" if len(paths) > len(names) else ""
        yield Skipped(Place(os.fspath(folder)), f"{', '.join(names)}{more}; {files.WHAT_IS_READ}")
