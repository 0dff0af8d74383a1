"""Reads manifests as repositories hold them: among values files and templates, and with one name used twice."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from pydantic import ValidationError

from scalegate import files, limits
from scalegate.errors import Place, describe_invalid, problem
from scalegate.gate.kinds import WorkloadKinds
from scalegate.gate.repository import file_entries, is_excluded
from scalegate.sources.inventory import Inventory, Malformed
from scalegate.sources.raw import Entry, RawObject, Skipped
from scalegate.sources.reader import Feed, Source, source_entries, text_entries
from scalegate_schemas.objects.kinds import KINDS, Kind
from scalegate_schemas.objects.meta import Object
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget, Workload

_HELM_SOURCE = re.compile(rb"^# Source: ([\w./@+-]{1,250})\r?$", re.MULTILINE)
_BUILT_IN = {
    kind.name.lower(): kind
    for kind in KINDS.values()
    if kind.model in (Workload, Pod, Budget) and "." not in kind.group
}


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
                paths |= {path.resolve(): path for path in files.expand(source) if not is_excluded(path, exclude)}
        for path in paths.values():
            self.add_entries(file_entries(path))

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
        if self._kinds.find(raw.api_version, raw.kind):
            try:
                data = {**loosely(raw.json), "apiVersion": raw.api_version, "kind": raw.kind}
                for workload in self._kinds.workloads(data):
                    self._keep(workload, raw)
            except ValidationError as error:
                self._refuse(raw, raw.kind, describe_invalid(error.errors()[0]))
        elif meant := _meant_kind(raw.api_version, raw.kind):
            version = f"{meant.group}/v1".lstrip("/")
            cause = (
                f"{raw.api_version or 'Kubernetes'} has no kind {raw.kind!r}. Did you mean {meant.name} of {version}?"
            )
            self._refuse(raw, meant.name, cause)
        else:
            self.unknown.append(raw)

    def _refuse(self, raw: RawObject, kind: str, cause: str) -> None:
        metadata = found if isinstance(found := loosely(raw.json).get("metadata"), dict) else {}
        namespace, name = str(metadata.get("namespace") or "default"), str(metadata.get("name") or "")
        self.malformed.append(Malformed(raw.place, cause, kind, namespace, name, ""))

    def _keep(self, item: Object, raw: RawObject) -> None:
        super()._keep(item, raw)
        self.copies.append(Located(item, raw.place, bytes(raw.json) if self._keep_raw else b""))


def loosely(json: bytes | msgspec.Raw) -> Any:
    """Decodes even a number that is out of range."""
    return msgspec.json.Decoder(float_hook=float).decode(json)


def _meant_kind(api_version: str, kind: str) -> Kind | None:
    """The groups of workloads and budgets hold no custom kinds, so a near miss there is a mistake."""
    if api_version.rpartition("/")[0].lower() not in ("", "apps", "batch", "policy"):
        return None
    near = get_close_matches(kind[:64].lower(), _BUILT_IN, n=1, cutoff=0.85)
    return _BUILT_IN[near[0]] if near else None
