"""What a request changes."""

from contextlib import suppress
from typing import NamedTuple

import msgspec

from scalegate.server.index import CACHED_KINDS, Entry, Index, entries_of, key_of
from scalegate.server.review import Request
from scalegate.simulation.edits import merged, part_of
from scalegate.simulation.kinds import WorkloadKinds
from scalegate.simulation.kinds.trees import nested, steps_of
from scalegate_schemas.objects.meta import Json, subject

_KIND_OF = {(kind.group, kind.plural): kind.name for kind in CACHED_KINDS}
_CONTROLLERS = ("system:kube-controller-manager", "system:serviceaccount:kube-system:generic-garbage-collector")


class Versions(NamedTuple):
    """An object before and after a request. A custom kind has an entry for each template."""

    old: list[Entry]
    new: list[Entry]


def is_exempt(request: Request) -> bool:
    """Deletes are, and so is what a controller manages: refusing that would break a rollout or a failover."""
    if request.operation not in ("CREATE", "UPDATE") or request.sub_resource not in ("", "scale"):
        return True
    # A workload that a user takes from its controller is judged like a new one.
    released = request.kind.kind == "Pod" or request.user_info.username in _CONTROLLERS
    return not request.namespace or _is_managed(request.object) or (released and _is_managed(request.old_object))


def versions_of(request: Request, index: Index, kinds: WorkloadKinds) -> Versions:
    """It is empty if the request is about nothing that the gate reads. Raises ValueError."""
    old, new = request.old_object, request.object
    if request.sub_resource:
        old, new = _scaled(request, index, kinds)
    versions = Versions([], _entries(_completed(new, request), index, kinds) if new else [])
    with suppress(ValueError):  # What could not be read before excuses nothing.
        versions.old.extend(_old_entries(_completed(old, request), index, kinds) if old else [])
    if new and not old:
        versions.old.extend(_of_users(_completed(new, request), None, index, kinds))
    return versions


def has_controller(data: Json | None) -> bool:
    match data:
        case {"metadata": {"ownerReferences": list(owners)}}:
            return any(isinstance(owner, dict) and owner.get("controller") for owner in owners)
    return False


def is_being_deleted(data: Json | None) -> bool:
    return isinstance(part_of(data, "metadata", "deletionTimestamp"), str)


def _is_managed(data: Json | None) -> bool:
    return has_controller(data) or is_being_deleted(data)


def _entries(data: Json, index: Index, kinds: WorkloadKinds) -> list[Entry]:
    return [*entries_of(data, kinds, index.find_used), *_of_users(data, data, index, kinds)]


def _old_entries(data: Json, index: Index, kinds: WorkloadKinds) -> list[Entry]:
    """The cache nearly always has this version, read already."""
    return [cached] if (cached := index.equal_to(data)) else _entries(data, index, kinds)


def _of_users(used: Json, version: Json | None, index: Index, kinds: WorkloadKinds) -> list[Entry]:
    """The objects that use one, as they are with this version of it. A Kafka has the pod template of its pools."""
    if not (kinds.is_used(used["apiVersion"], used["kind"]) and isinstance(used["metadata"], dict)):
        return []
    return [each for data in index.users_of(key_of(used)) for each in entries_of(data, kinds, lambda *_: version)]


def _completed(data: Json, request: Request) -> Json:
    """With what the request says of the object, where the object itself leaves it out."""
    version = f"{request.kind.group}/{request.kind.version}".lstrip("/")
    metadata = data.get("metadata") or {}
    if isinstance(metadata, dict):
        metadata = {"name": request.name, **metadata, "namespace": request.namespace}
    named = {"apiVersion": str(data.get("apiVersion") or version), "kind": str(data.get("kind") or request.kind.kind)}
    return {**data, **named, "metadata": metadata}


def _scaled(request: Request, index: Index, kinds: WorkloadKinds) -> tuple[Json | None, Json | None]:
    """The cached workload at both sizes. A custom kind's count is where its WorkloadKind says, if the sizes agree."""
    resource = request.resource.group, request.resource.resource
    kind = _KIND_OF.get(resource) or next((it[1] for it in kinds.listed_kinds if (it[0], it[2]) == resource), "")
    entry = index.any_part_of(subject(kind, request.namespace, request.name))
    if entry is None or entry.item.metadata.controller:
        return None, None
    data, declared = msgspec.json.decode(entry.json), kinds.find(entry.item.api_version, kind)
    path = steps_of((declared.scale or declared.replicas) if declared else "spec.replicas")
    # A Scale leaves out a count of 0.
    old, new = (part_of(each, "spec", "replicas") or 0 for each in (request.old_object, request.object))
    if declared and part_of(data, *path) != old:
        return None, None
    return merged(data, nested(path, old)), merged(data, nested(path, new))
