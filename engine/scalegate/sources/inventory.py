"""Raw objects to typed ones, with an account of what could not be read."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from pydantic import ValidationError

from scalegate.errors import Place, describe_invalid, problem
from scalegate.snapshot.cluster import Cluster, Gap
from scalegate.sources.missing_pods import PodEvidence
from scalegate.sources.misspelt import OUR_VERSION, meant_kind
from scalegate.sources.node_groups import described_groups
from scalegate.sources.one_cluster import Origins
from scalegate.sources.pods import PodDecoder
from scalegate.sources.raw import Entry, Listing, RawObject, Skipped, Unread
from scalegate_schemas.objects.kinds import Kind, find_kind
from scalegate_schemas.objects.meta import Object, in_utc, subject
from scalegate_schemas.snapshot import SnapshotRecord


class Malformed(NamedTuple):
    place: Place
    cause: str
    kind: str
    namespace: str
    name: str
    node: str
    """The node that it is on: empty for none, and * if even that can't be read."""

    @property
    def subject(self) -> str:
        return subject(self.kind, self.namespace, self.name or "?")


class _Head(msgspec.Struct, rename="camel", gc=False):
    api_version: str | None = None
    kind: str | None = None


class Inventory:
    """All that the sources contain. With `keep_raw` it also keeps each object's JSON, for `cel` conditions."""

    def __init__(self, keep_raw: bool = False, pods: PodDecoder | None = None) -> None:
        self.objects: dict[str, Object] = {}
        """By subject."""
        self.places: dict[str, Place] = {}
        self.raw: dict[str, bytes] = {}
        self.listed: set[str] = set()
        self.malformed: list[Malformed] = []
        self.skipped: list[Skipped] = []
        """Documents that are no Kubernetes objects."""
        self.others: list[RawObject] = []
        """Objects of kinds that have no model."""
        self.conflicts: set[str] = set()
        """Subjects that appear twice, with different content."""
        self.taken_at: datetime | None = None
        """When the snapshot was saved, if the input is one."""
        self.kept_fields: frozenset[str] | None = None
        """The fields that it keeps, if it says."""
        self.missing_pods: list[str] = []
        """The signs that the input lacks pods."""
        self.origins, self._evidence = Origins(), PodEvidence()
        self._keep_raw = keep_raw
        self._pods = pods or PodDecoder()
        self._head = msgspec.json.Decoder(_Head).decode

    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if isinstance(entry, RawObject):
                self._add_object(entry)
            elif isinstance(entry, Listing):
                self._add_listing(entry)
            else:
                self.skipped.append(entry)

    def check_as_a_whole(self) -> None:
        """For a cluster, once all of it is read."""
        self.origins.require_one_cluster()
        malformed = [each.namespace for each in self.malformed if each.kind == "Pod"]
        self.missing_pods = self._evidence.signs(self.objects, self.listed, malformed)

    def cluster(self) -> Cluster:
        gaps = (Gap(each.kind, each.namespace, each.name, each.node) for each in self.malformed)
        return Cluster(self.objects.values(), self.listed, gaps, self.raw, missing_pods=self.missing_pods)

    def _add_listing(self, listing: Listing) -> None:
        self.origins.start_list()
        if kind := find_kind(listing.api_version, listing.kind):
            self.listed.add(kind.name)
            self._evidence.add_list(kind.name, listing.file)
            if kind.name == "Pod" and listing.complete:
                self._evidence.known = []

    def _add_object(self, raw: RawObject) -> None:
        if pod := self._pods.decode(raw):
            self.listed.add("Pod")
            self._keep(pod, raw)
            return
        try:
            head = self._head(raw.json)
        except msgspec.ValidationError:
            head = _Head()
        version, name = head.api_version or raw.api_version, head.kind or raw.kind
        if (groups := self._described_groups(raw, version, name)) is not None:
            self.add(groups)
        elif not name:
            self.skipped.append(Skipped(raw.place, "not a Kubernetes object: it has no kind"))
        elif version == "v1" and "list" in name.lower():
            self.skipped.append(Unread(raw.place, f"its kind is {name[:64]}, but only a List at the top level is read"))
        elif meant := meant_kind(version, name):
            self._add_misspelt(raw, *meant)
        elif kind := find_kind(version, name):
            self.listed.add(kind.name)
            if item := self._decoded(raw, kind, version):
                self._keep(item, raw)
        elif (version, name) == (OUR_VERSION, "Snapshot"):
            self._add_snapshot_record(raw)
        else:
            self._add_other(RawObject(bytes(raw.json), raw.place, version, name))

    def _described_groups(self, raw: RawObject, version: str, kind: str) -> list[RawObject] | None:
        return described_groups(raw, version, kind)

    def _add_misspelt(self, raw: RawObject, kind: str, cause: str) -> None:
        raise problem(cause, raw.place)

    def _add_other(self, raw: RawObject) -> None:
        self.others.append(raw)
        if raw.api_version == OUR_VERSION:
            why = f"the kind {raw.kind} is no part of a cluster. If this is a policy file, give it with --policy"
            self.skipped.append(Skipped(raw.place, why))

    def _add_snapshot_record(self, raw: RawObject) -> None:
        try:
            record = SnapshotRecord.model_validate_json(bytes(raw.json))
        except ValidationError as error:
            raise problem(f"not a valid Snapshot: {describe_invalid(error.errors()[0])}", raw.place) from None
        self.listed.update(record.listed)
        self.kept_fields = frozenset(record.kept_fields) or None
        self._evidence.known = record.missing_pods
        self.taken_at = in_utc(record.taken_at)
        self.origins.snapshots[self.taken_at] = raw.place

    def _decoded(self, raw: RawObject, kind: Kind, version: str) -> Object | None:
        data = {}
        try:
            data = {**msgspec.json.decode(raw.json), "apiVersion": version, "kind": kind.name}
            item = kind.model.model_validate(data)
            if item.name:
                self._evidence.add_object(item, data)
                return item
            cause = "metadata.name is missing"
        except ValidationError as error:
            cause = "; ".join(map(describe_invalid, error.errors()[:3]))
        except msgspec.MsgspecError as error:
            cause = str(error)
        namespace = (_text(data, "metadata", "namespace") or "default") if kind.model.namespaced else ""
        name, node = _text(data, "metadata", "name"), _text(data, "spec", "nodeName")
        if kind.name == "Pod" and not node and not _says_unbound(data):
            node = "*"
        self.malformed.append(Malformed(raw.place, cause, kind.name, namespace, name, node))
        return None

    def _keep(self, item: Object, raw: RawObject) -> None:
        earlier = self.objects.get(key := item.subject)
        self.origins.add(item, raw.place, earlier is not None)
        if earlier:
            old, new = _content(earlier), _content(item)
            if old != new:
                self.conflicts.add(key)
            if old >= new:
                return
        self.objects[key], self.places[key] = item, raw.place
        if self._keep_raw:
            self.raw[key] = bytes(raw.json)


def _content(item: Object) -> tuple[int, str, bytes]:
    """Orders copies of one object: the later version wins, and the order of the input never decides."""
    version = item.metadata.resource_version
    return len(version), version, msgspec.json.encode(item.model_dump(), order="sorted")


def _text(data: dict[str, Any], part: str, key: str) -> str:
    value = data[part].get(key) if isinstance(data.get(part), dict) else None
    return value if isinstance(value, str) else ""


def _says_unbound(pod: dict[str, Any]) -> bool:
    return isinstance(pod.get("spec"), dict) and pod["spec"].get("nodeName") in (None, "")
