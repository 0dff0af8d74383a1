"""Keeps stores in step with a cluster: one thread per kind lists, watches, and lists again when it must."""

import logging
import random
import threading
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, NamedTuple, Protocol

import msgspec

from scalegate.sources.live.client import ApiServer, Resource
from scalegate.sources.live.messages import ApiError

_log = logging.getLogger("scalegate")

FIRST_PAUSE, LONGEST_PAUSE = 0.2, 10.0
ABSENT_PAUSE = 60.0
"""In seconds, how often to look whether a kind that the cluster doesn't serve has been installed."""

Key = tuple[str, str]
"""An object's namespace and name."""


class Selection(NamedTuple):
    group: str
    kind: str
    fields: str = ""
    """A field selector."""


class Store(Protocol):
    """Takes the objects of one selection. Its methods are never called by two threads at once."""

    def put(self, key: Key, data: dict[str, Any]) -> None: ...

    def drop(self, key: Key) -> None: ...

    def set_connected(self, connected: bool) -> None:
        """While it is not connected, the store may be out of date."""


class WatchCache:
    def __init__(self, server: ApiServer) -> None:
        self._server = server
        self._watchers: dict[Selection, _Watcher] = {}

    def follow(self, stores: Mapping[Selection, Store]) -> None:
        """Call it again to change what is followed. A store that is not given again is emptied."""
        kept = {}
        for selection, watcher in self._watchers.items():
            if stores.get(selection) is watcher.store:
                kept[selection] = watcher
            else:
                watcher.stop()
        self._watchers = {each: kept.get(each) or _Watcher(self._server, each, store) for each, store in stores.items()}

    def stop(self) -> None:
        for watcher in self._watchers.values():
            watcher.stop()


class _Watcher:
    def __init__(self, server: ApiServer, selection: Selection, store: Store) -> None:
        self.store = store
        self._server, self._selection = server, selection
        self._keys: set[Key] = set()
        self._version = ""
        self._stopped, self._lock = threading.Event(), threading.Lock()
        # A daemon, as nothing interrupts the read of a quiet watch.
        threading.Thread(target=self._run, name=f"watch {selection.kind}", daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
            while self._keys:
                self.store.drop(self._keys.pop())

    def _run(self) -> None:
        pause, resource = 0.0, None
        while not self._stopped.wait(pause * random.uniform(0.5, 1)):
            version = self._version
            try:
                if not (resource and version) and not (resource := self._list()):
                    pause = ABSENT_PAUSE
                    continue
                self._watch(resource)
            except ApiError as error:
                self._lost(error)
            except Exception:
                _log.exception("the cache of %s failed, and starts again", self._selection.kind)
                self._version = ""
            made_progress = version and self._version not in ("", version)
            pause = FIRST_PAUSE if made_progress else min(max(pause * 2, FIRST_PAUSE), LONGEST_PAUSE)

    def _list(self) -> Resource | None:
        self._server.forget_discovery()  # a custom resource may have been installed, upgraded or removed
        group, kind, fields = self._selection
        resource, present, version = self._server.discover(group, kind), set(), ""
        if resource:
            for page in self._server.pages(resource, fields, consistent=True):
                for item in page.items or ():
                    present.add(self._put(resource, msgspec.json.decode(item)))
                version = page.metadata.resource_version
        for key in self._keys - present:
            self._drop(key)
        self._version = version
        self._set_connected(True)
        return resource

    def _watch(self, resource: Resource) -> None:
        fields = self._selection.fields
        for event in self._server.watch(resource, self._version, lambda: self._set_connected(True), fields):
            if self._stopped.is_set():
                return
            data = msgspec.json.decode(event.object)
            if event.type == "DELETED":
                self._drop(_key(data))
            elif event.type != "BOOKMARK":
                self._put(resource, data)
            self._version = data["metadata"]["resourceVersion"]

    def _lost(self, error: ApiError) -> None:
        self._set_connected(False)
        # After a broken connection the watch goes on from the same version. A refusal may be of that very version.
        if error.status:
            self._version = ""
        level = logging.INFO if error.status == HTTPStatus.GONE else logging.WARNING
        _log.log(level, "can't follow %s, and will try again: %s", self._selection.kind, error)

    def _put(self, resource: Resource, data: dict[str, Any]) -> Key:
        key = _key(data)
        with self._lock:
            if not self._stopped.is_set():
                self._keys.add(key)
                self.store.put(key, {**data, "apiVersion": resource.api_version, "kind": resource.kind})
        return key

    def _drop(self, key: Key) -> None:
        with self._lock:
            if key in self._keys:
                self._keys.remove(key)
                self.store.drop(key)

    def _set_connected(self, connected: bool) -> None:
        with self._lock:
            if not self._stopped.is_set():
                self.store.set_connected(connected)


def _key(data: dict[str, Any]) -> Key:
    return data["metadata"].get("namespace", ""), data["metadata"]["name"]
