"""Decodes pods so that replicas share their equal parts. pydantic checks each distinct part once."""

from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import Any, Literal

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from scalegate.sources.raw import RawObject
from scalegate_schemas.copying import compact, copied
from scalegate_schemas.objects.karpenter_pods import CONTROLLER_IMAGE, is_timed
from scalegate_schemas.objects.meta import Metadata, in_utc
from scalegate_schemas.objects.pods import PORTABLE_VOLUMES, Container, Pod, PodSpec, PodStatus, Resources
from scalegate_schemas.units import parse_quantity

_NULL = Raw(b"null")
_SHARED_METADATA = ("generateName", "namespace", "ownerReferences", "deletionTimestamp", "finalizers")
_shared_metadata = attrgetter(*_SHARED_METADATA)
_encode = msgspec.json.Encoder().encode


def _narrowed(model: type[Any], **typed: Any) -> Any:
    """A struct that keeps, unparsed, only the fields that the model reads."""
    names = {field.alias for field in model.model_fields.values()} | typed.keys()
    fields = [(name, typed[name] | None, None) if name in typed else (name, Raw, _NULL) for name in sorted(names)]
    return msgspec.defstruct(model.__name__, fields, omit_defaults=True, gc=False)


class _Condition(msgspec.Struct, gc=False):
    type: str
    status: str
    reason: str | None = None


_Metadata = msgspec.defstruct(
    "Metadata",
    [
        *((name, str, "") for name in ("name", "uid", "resourceVersion")),
        *((name, dict[str, str], {}) for name in ("labels", "annotations")),
        ("creationTimestamp", datetime | None, None),
        *((name, Raw, _NULL) for name in _SHARED_METADATA),
    ],
    gc=False,
)


class _Resources(msgspec.Struct, gc=False):
    requests: dict[str, str | int | float] = {}
    limits: dict[str, str | int | float] = {}


_Containers = list[_narrowed(Container, resources=_Resources)]  # type: ignore[valid-type,misc]
_Spec = _narrowed(
    PodSpec, nodeName=str, containers=_Containers, initContainers=_Containers, volumes=list[dict[str, Raw]]
)
_Status = _narrowed(PodStatus, conditions=list[_Condition])


class _Pod(msgspec.Struct, rename="camel", gc=False):
    metadata: _Metadata  # type: ignore[valid-type]
    spec: _Spec  # type: ignore[valid-type]
    status: _Status | None = None  # type: ignore[valid-type]
    api_version: Literal["v1"] | None = None
    kind: Literal["Pod"] | None = None


_parse = msgspec.json.Decoder(_Pod).decode


def parse_pod(json: bytes | Raw) -> object:
    """None unless it is valid JSON, and looks like a usual pod."""
    try:
        return _parse(json)
    except (ValueError, msgspec.MsgspecError, RecursionError):
        return None


class PodDecoder:
    """Each pod is a copy of the last one of its workload, with what it has to itself."""

    def __init__(self) -> None:
        self._metadata: dict[bytes, Metadata] = {}
        self._specs: dict[bytes, tuple[list[_Resources | None], PodSpec]] = {}
        """By the JSON of all but the containers' resources, which a VerticalPodAutoscaler sets for each pod."""
        self._pending_specs: dict[tuple[bytes, bytes], PodSpec] = {}
        """Equal pending pods must always share their spec, by which they are told to be equal."""
        self._status = cache(PodStatus.model_validate_json)
        self._blank = compact(Pod(api_version="v1", metadata=Metadata(), spec=PodSpec()))
        self._no_resources = compact(Resources())

    def decode(self, raw: RawObject) -> Pod | None:
        """None for what is no pod or is at all unusual. That takes the slow way, which can say what is wrong."""
        pod: Any = raw.pod or parse_pod(raw.json)
        if not pod or (pod.kind or raw.kind) != "Pod" or not pod.metadata.name or is_timed(pod.metadata.annotations):
            return None
        try:
            return copied(
                self._blank,
                metadata=self._read_metadata(pod.metadata),
                spec=self._read_spec(pod.spec),
                status=self._status(_encode(pod.status or {})),
                node=pod.spec.nodeName or "",
            )
        except ValueError:
            return None

    def _read_metadata(self, given: Any) -> Metadata:
        key = _encode(shared := _shared_metadata(given))
        if (last := self._metadata.get(key)) is None:
            last = compact(Metadata.model_validate_json(_encode(dict(zip(_SHARED_METADATA, shared, strict=True)))))
        labels, annotations = last.labels, last.annotations
        metadata = self._metadata[key] = copied(
            last,
            name=given.name,
            uid=given.uid,
            resource_version=given.resourceVersion,
            creation_timestamp=given.creationTimestamp and in_utc(given.creationTimestamp),
            labels=labels if labels == given.labels else given.labels,
            annotations=annotations if annotations == given.annotations else given.annotations,
        )
        return metadata

    def _read_spec(self, given: Any) -> PodSpec:
        resources, containers = [], []
        for container in given.containers or ():
            resources.append(container.resources)
            containers.append(replace(container, resources=None))
        # Every pod has a projected volume with a name of its own, which would make its spec unique.
        volumes = [volume for volume in given.volumes or () if not _portable(volume)]
        key = _encode(replace(given, nodeName=None, containers=containers, volumes=volumes))
        last_resources, spec = self._specs.get(key) or (None, _read_plain_spec(key))
        if resources != last_resources:
            spec = copied(spec, containers=tuple(map(self._with_resources, spec.containers, resources)))
            self._specs[key] = resources, spec
        return spec if given.nodeName else self._pending_specs.setdefault((key, _encode(resources)), spec)

    def _with_resources(self, container: Container, given: _Resources | None) -> Container:
        resources = self._no_resources
        if given:
            resources = copied(resources, requests=_quantities(given.requests), limits=_quantities(given.limits))
        return copied(container, resources=resources)


def _read_plain_spec(json: bytes) -> PodSpec:
    spec = PodSpec.model_validate_json(json)
    if any(CONTROLLER_IMAGE.search(each.image) for each in spec.containers):
        raise ValueError("its environment is read too")
    return compact(copied(spec, containers=tuple(map(compact, spec.containers))))


def _quantities(given: dict[str, Any]) -> dict[str, int]:
    nanos = given.copy()
    for name, value in given.items():
        nanos[name] = amount = parse_quantity(value)
        if amount < 0:
            raise ValueError("a request is negative")
    return nanos


def _portable(volume: dict[str, Raw]) -> bool:
    for source in PORTABLE_VOLUMES.intersection(volume):
        return len(volume) == 2 and volume[source] != _NULL
    return False
