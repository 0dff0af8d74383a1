"""Keeps the index in step with the cluster: one thread per kind lists, watches, and lists again when it must."""

import logging
import random
import threading
from http import HTTPStatus
from typing import Any

import msgspec
from pydantic import ValidationError

from scalegate.errors import describe_invalid
from scalegate.gate.kinds import WorkloadKinds
from scalegate.server.held import CACHED_KINDS, Held, hold
from scalegate.server.index import Index
from scalegate.server.metrics import Metrics
from scalegate.sources.live.client import ApiServer, Resource
from scalegate.sources.live.messages import ApiError

_log = logging.getLogger("scalegate")

FIRST_PAUSE, LONGEST_PAUSE = 0.2, 10.0
ABSENT_PAUSE = 60.0
"""In seconds, how often to look whether a kind that the cluster doesn't serve has been installed."""
# The gate counts these pods under the owner, so the cache has no use for the many objects in between.
_COUNTED_UNDER_OWNER = frozenset({("ReplicaSet", "Deployment"), ("Job", "CronJob")})


class Cache:
    def __init__(self, server: ApiServer, index: Index, metrics: Metrics) -> None:
        self._server, self._index, self._metrics = server, index, metrics
        self._followers: dict[tuple[str, str], _Follower] = {}
        self._was_filled = False

    def follow(self, custom: WorkloadKinds) -> None:
        """The built-in kinds and these. Call it again when the declarations may have changed."""
        wanted = [*((kind.group, kind.name) for kind in CACHED_KINDS), *custom.declared]
        kept = {}
        for key, follower in self._followers.items():
            if key in wanted and follower.custom.declared.get(key) == custom.declared.get(key):
                kept[key] = follower
            else:
                follower.stop()
        self._followers = {
            key: kept.get(key) or _Follower(*key, custom, self._server, self._index, self._metrics) for key in wanted
        }

    def awaited(self) -> list[str]:
        """The kinds that have yet to be listed. Once there are none there never are again: old data beats none."""
        kinds = [] if self._was_filled else [each.kind for each in self._followers.values() if not each.listed]
        self._was_filled = not kinds
        return kinds

    def stop(self) -> None:
        for follower in self._followers.values():
            follower.stop()


class _Follower:
    def __init__(
        self, group: str, kind: str, custom: WorkloadKinds, server: ApiServer, index: Index, metrics: Metrics
    ) -> None:
        self.kind, self.custom, self.listed = kind, custom, False
        self._group, self._server, self._index = group, server, index
        self._connected, self._size = metrics.cache_connected.labels(kind), metrics.cache_objects.labels(kind)
        self._subjects: dict[tuple[str, str], list[str]] = {}
        """What each object, by namespace and name, has put in the index."""
        self._version = ""
        self._stopped, self._lock = threading.Event(), threading.Lock()
        # A daemon, as nothing interrupts the read of a quiet watch.
        threading.Thread(target=self._run, name=f"follow {kind}", daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
            self._index.replace([name for names in self._subjects.values() for name in names], ())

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
                _log.exception("the cache of %s failed, and starts again", self.kind)
                self._version = ""
            made_progress = version and self._version not in ("", version)
            pause = FIRST_PAUSE if made_progress else min(max(pause * 2, FIRST_PAUSE), LONGEST_PAUSE)

    def _list(self) -> Resource | None:
        self._server.forget_discovery()  # a custom resource may have been installed, upgraded or removed
        resource, present, version = self._server.discover(self._group, self.kind), set(), ""
        if resource:
            for page in self._server.pages(resource, consistent=True):
                for item in page.items or ():
                    present.add(self._put(resource, msgspec.json.decode(item)))
                version = page.metadata.resource_version
        for key in self._subjects.keys() - present:
            self._replace(key, [])
        self._version, self.listed = version, True
        self._connected.set(1)
        return resource

    def _watch(self, resource: Resource) -> None:
        for change in self._server.watch(resource, self._version, opened=lambda: self._connected.set(1)):
            if self._stopped.is_set():
                return
            data = msgspec.json.decode(change.object)
            if change.type == "DELETED":
                self._replace(_key(data), [])
            elif change.type != "BOOKMARK":
                self._put(resource, data)
            self._version = data["metadata"]["resourceVersion"]

    def _lost(self, error: ApiError) -> None:
        self._connected.set(0)
        # After a broken connection the watch goes on from the same version. A refusal may be of that very version.
        if error.status:
            self._version = ""
        level = logging.INFO if error.status == HTTPStatus.GONE else logging.WARNING
        _log.log(level, "can't follow %s, and will try again: %s", self.kind, error)

    def _put(self, resource: Resource, data: dict[str, Any]) -> tuple[str, str]:
        key, held = _key(data), []
        owners = {(self.kind, owner.get("kind")) for owner in data["metadata"].get("ownerReferences") or ()}
        try:
            if owners.isdisjoint(_COUNTED_UNDER_OWNER):
                held = hold({**data, "apiVersion": resource.api_version, "kind": self.kind}, self.custom)
        except ValidationError as error:
            _log.warning("%s %s/%s is left out: %s", self.kind, *key, describe_invalid(error.errors()[0]))
        self._replace(key, held)
        return key

    def _replace(self, key: tuple[str, str], held: list[Held]) -> None:
        with self._lock:
            if not self._stopped.is_set():
                self._index.replace(self._subjects.pop(key, ()), held)
                if held:
                    self._subjects[key] = [each.item.subject for each in held]
                self._size.set(len(self._subjects))


def _key(data: dict[str, Any]) -> tuple[str, str]:
    return data["metadata"].get("namespace", ""), data["metadata"]["name"]
