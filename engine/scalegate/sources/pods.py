"""Decodes pods so that replicas share their equal parts. pydantic checks each distinct part once."""

from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import Any, Literal

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from scalegate.sources.raw import RawObject
from scalegate.sources.sized_specs import NO_SIZE, Size, SizedSpec
from scalegate_schemas.copying import compact, copied, with_values
from scalegate_schemas.objects.karpenter_pods import CONTROLLER_IMAGE, is_timed
from scalegate_schemas.objects.meta import Metadata, in_utc, subject
from scalegate_schemas.objects.pods import PORTABLE_VOLUMES, Container, Pod, PodSpec, PodStatus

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
_Containers = list[_narrowed(Container, resources=Size)]  # type: ignore[valid-type,misc]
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
        self._specs: dict[bytes, SizedSpec] = {}
        """By the JSON of all but the containers' resources, which a VerticalPodAutoscaler sets for each pod."""
        self._pending_specs: dict[tuple[bytes, bytes], SizedSpec] = {}
        """Equal pending pods must always share their spec, by which they are told to be equal."""
        self._status = cache(PodStatus.model_validate_json)
        self._blank = compact(Pod(api_version="v1", metadata=Metadata(), spec=PodSpec()))
        del vars(self._blank)["spec"]

    def decode(self, raw: RawObject) -> Pod | None:
        """None for what is no pod or is at all unusual. That takes the slow way, which can say what is wrong."""
        given: Any = raw.pod or parse_pod(raw.json)
        if not given or (given.kind or raw.kind) != "Pod":
            return None
        if not (name := given.metadata.name) or is_timed(given.metadata.annotations):
            return None
        values = self._blank.__dict__.copy()
        try:
            metadata = values["metadata"] = self._read_metadata(given.metadata)
            spec = values["spec_source"] = self._read_spec(given.spec)
            values["status"] = self._status(_encode(given.status or {}))
        except ValueError:
            return None
        values["shared_spec"], values["node"] = spec.shared, given.spec.nodeName or ""
        namespace = metadata.namespace or "default"
        values["name"], values["namespace"], values["subject"] = name, namespace, subject("Pod", namespace, name)
        return with_values(self._blank, values)

    def _read_metadata(self, given: Any) -> Metadata:
        key = _encode(shared := _shared_metadata(given))
        if (last := self._metadata.get(key)) is None:
            last = compact(Metadata.model_validate_json(_encode(dict(zip(_SHARED_METADATA, shared, strict=True)))))
        values = last.__dict__.copy()
        values["name"], values["uid"], values["resource_version"] = given.name, given.uid, given.resourceVersion
        values["creation_timestamp"] = given.creationTimestamp and in_utc(given.creationTimestamp)
        if given.labels != values["labels"]:
            values["labels"] = given.labels
        if given.annotations != values["annotations"]:
            values["annotations"] = given.annotations
        metadata = self._metadata[key] = with_values(last, values)
        return metadata

    def _read_spec(self, given: Any) -> SizedSpec:
        sizes, containers, volumes = [], [], []
        for container in given.containers or ():
            sizes.append(container.resources or NO_SIZE)
            containers.append(replace(container, resources=None))
        # Every pod has a projected volume with a name of its own, which would make its spec unique.
        for volume in given.volumes or ():
            if len(volume) != 2 or PORTABLE_VOLUMES.isdisjoint(volume) or _NULL in volume.values():
                volumes.append(volume)
        key = _encode(replace(given, nodeName=None, containers=containers, volumes=volumes))
        if (spec := self._specs.get(key)) is None or spec.sizes != sizes:
            spec = self._specs[key] = SizedSpec(spec.shared if spec else _read_shared_spec(key), sizes)
        return spec if given.nodeName else self._pending_specs.setdefault((key, _encode(sizes)), spec)


def _read_shared_spec(json: bytes) -> PodSpec:
    spec = PodSpec.model_validate_json(json)
    if any(CONTROLLER_IMAGE.search(each.image) for each in spec.containers):
        raise ValueError("its environment is read too")
    return compact(copied(spec, containers=tuple(map(compact, spec.containers))))
