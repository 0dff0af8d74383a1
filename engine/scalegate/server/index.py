"""The objects that bear on a verdict at admission."""

import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import msgspec

from scalegate.rules.library import Library
from scalegate.simulation.kinds import WorkloadKinds
from scalegate.simulation.kinds.parts import Lookup
from scalegate.simulation.workloads import MODELS, Workloads, objects_in
from scalegate_schemas.objects.kinds import KINDS
from scalegate_schemas.objects.meta import Json, Object, subject
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Workload

CACHED_KINDS = tuple(kind for kind in KINDS.values() if kind.model in MODELS and kind.model is not Pod)

ObjectKey = tuple[str, str, str, str]
"""Group, kind, namespace and name."""


class Entry(NamedTuple):
    item: Object
    json: bytes
    """For `cel` conditions."""


def entries_of(data: Json, kinds: WorkloadKinds, lookup: Lookup = lambda *_: None) -> list[Entry]:
    """A custom kind has one for each template. Raises ValueError."""
    json = _json_of(data)
    return [Entry(item, json) for item in objects_in(data, kinds, lookup)]


def _json_of(data: Json) -> bytes:
    if isinstance(metadata := data.get("metadata"), dict):
        data = {**data, "metadata": {**metadata, "managedFields": None}}
    return msgspec.json.encode(data, order="sorted")


def key_of(data: Json) -> ObjectKey:
    namespace, name = (str(data["metadata"].get(key) or "") for key in ("namespace", "name"))
    return data["apiVersion"].rpartition("/")[0], data["kind"], namespace, name


def split(entries: Collection[Entry]) -> tuple[list[Object], dict[str, bytes]]:
    """As `Workloads` takes them."""
    return [each.item for each in entries], {item.subject: json for item, json in entries}


class Index:
    """Threads may share one."""

    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._workloads: Workloads | None = None
        self._declarations: object = None
        self._lock = threading.Lock()
        self._subjects: dict[ObjectKey, list[str]] = {}
        self._used: dict[ObjectKey, Json] = {}
        """Objects that custom kinds use, such as a TrainJob's runtime."""
        self._users: dict[ObjectKey, tuple[str, Json]] = {}
        """Objects that use another, each with the kind and name of that one."""
        self._writing = threading.Lock()  # Requests don't wait for this one.

    def put(self, data: Json, kinds: WorkloadKinds) -> None:
        """Raises ValueError."""
        with self._writing:
            self._read(data, kinds)
            if kinds.is_used(data["apiVersion"], data["kind"]):
                self._used[key_of(data)] = data
                self._read_users_again(key_of(data), kinds)

    def drop(self, key: ObjectKey, kinds: WorkloadKinds) -> None:
        with self._writing:
            self.replace(self._subjects.pop(key, ()), ())
            self._users.pop(key, None)
            if self._used.pop(key, None):
                self._read_users_again(key, kinds)

    def find_used(self, group: str, kind: str, namespace: str, name: str) -> Json | None:
        return self._used.get((group, kind, namespace, name)) or self._used.get((group, kind, "", name))

    def users_of(self, used: ObjectKey) -> list[Json]:
        _, kind, namespace, name = used
        wanted, users = f"{kind} {name}", self._users.copy().items()
        return [data for key, (uses, data) in users if uses == wanted and namespace in ("", key[2])]

    def get(self, name: str) -> Entry | None:
        return self._entries.get(name)

    def equal_to(self, data: Json) -> Entry | None:
        """The entry of an object that is cached in this very version, if it is of a built-in kind that none uses."""
        if not isinstance(data["metadata"], dict) or (key := key_of(data)) in self._used:
            return None
        entry = self._entries.get(subject(*key[1:]))
        if not entry or (isinstance(entry.item, Workload) and entry.item.custom):
            return None
        return entry if entry.json == _json_of(data) else None

    def any_part_of(self, whole: str) -> Entry | None:
        """Each part of an object has the JSON of the whole."""
        with self._lock:
            parts = self._workloads.parts_of(whole) if self._workloads else []
            return self._entries[parts[0].subject] if parts else None

    def replace(self, old: Iterable[str], new: Iterable[Entry]) -> None:
        old, new = list(old), list(new)
        with self._lock:
            for name in old:
                self._entries.pop(name, None)
            self._entries.update({each.item.subject: each for each in new})
            if self._workloads:
                self._workloads.replace(old, *split(new))
                self._workloads.refresh()

    @contextmanager
    def workloads(self, library: Library) -> Iterator[Workloads]:
        """No other thread changes them meanwhile. They are built again when the injectors or kinds have changed."""
        declared = [each.data for each in library.others if each.kind in ("Injector", "WorkloadKind")]
        declarations = declared, library.params.values["injection-markers"]
        with self._lock:
            if not self._workloads or declarations != self._declarations:
                self._workloads, self._declarations = Workloads(library, *split(self._entries.values())), declarations
                self._workloads.refresh()
            yield self._workloads

    def _read(self, data: Json, kinds: WorkloadKinds) -> None:
        key, entries = key_of(data), entries_of(data, kinds, self.find_used)
        self.replace(self._subjects.get(key, ()), entries)
        self._subjects[key] = [each.item.subject for each in entries]
        self._users.pop(key, None)
        for item, _ in entries:
            if isinstance(item, Workload) and item.custom and item.custom.uses:
                self._users[key] = item.custom.uses, data

    def _read_users_again(self, used: ObjectKey, kinds: WorkloadKinds) -> None:
        for data in self.users_of(used):
            with suppress(ValueError):  # It stays as it was last read.
                self._read(data, kinds)
