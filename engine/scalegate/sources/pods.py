"""Decodes pods so that replicas share their equal parts. pydantic checks each distinct part once."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw

from scalegate_schemas.objects.meta import Metadata
from scalegate_schemas.objects.pods import PORTABLE_VOLUMES, Container, Pod, PodSpec, PodStatus

_NULL = Raw(b"null")


def _narrowed(model: type[Any], **typed: Any) -> Any:
    """A struct that keeps, unparsed, only the fields that the model reads."""
    names = {field.alias for field in model.model_fields.values()} | typed.keys()
    fields = [(name, typed[name] | None, None) if name in typed else (name, Raw, _NULL) for name in sorted(names)]
    return msgspec.defstruct(model.__name__, fields, omit_defaults=True, gc=False)


class _Condition(msgspec.Struct, gc=False):
    type: str
    status: str


class _Metadata(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    name: str = ""
    uid: str = ""
    resource_version: str = ""
    creation_timestamp: datetime | None = None
    generate_name: Raw = _NULL
    namespace: Raw = _NULL
    labels: Raw = _NULL
    annotations: Raw = _NULL
    owner_references: Raw = _NULL
    deletion_timestamp: Raw = _NULL


_Containers = list[_narrowed(Container)]  # type: ignore[valid-type,misc]
_Spec = _narrowed(
    PodSpec, nodeName=str, containers=_Containers, initContainers=_Containers, volumes=list[dict[str, Raw]]
)
_Status = _narrowed(PodStatus, conditions=list[_Condition])


class _Pod(msgspec.Struct, gc=False):
    metadata: _Metadata
    spec: _Spec  # type: ignore[valid-type]
    status: _Status | None = None  # type: ignore[valid-type]


class PodDecoder:
    def __init__(self) -> None:
        self._decode = msgspec.json.Decoder(_Pod).decode
        self._encode = msgspec.json.Encoder().encode
        self._specs: dict[bytes, PodSpec] = {}
        self._statuses: dict[bytes, PodStatus] = {}

    def decode(self, json: bytes | Raw) -> Pod:
        """Raises ValueError, with no good message, for a pod that is at all unusual."""
        pod: Any = self._decode(json)
        node, pod.spec.nodeName = pod.spec.nodeName or "", None
        # Every pod has a projected volume with a name of its own, which would make its spec unique.
        pod.spec.volumes = [volume for volume in pod.spec.volumes or () if not _portable(volume)]
        spec, status = self._encode(pod.spec), self._encode(pod.status or {})
        if spec not in self._specs:
            self._specs[spec] = PodSpec.model_validate_json(spec)
        if status not in self._statuses:
            self._statuses[status] = PodStatus.model_validate_json(status)
        metadata = Metadata.model_validate_json(self._encode(pod.metadata))
        return Pod(
            api_version="v1", metadata=metadata, node=node, spec=self._specs[spec], status=self._statuses[status]
        )


def _portable(volume: dict[str, Raw]) -> bool:
    for source in PORTABLE_VOLUMES.intersection(volume):
        return len(volume) == 2 and volume[source] != _NULL
    return False
