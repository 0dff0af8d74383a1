"""The objects that bear on a verdict at admission."""

from typing import Any, NamedTuple

import msgspec

from scalegate.gate.kinds import WorkloadKinds
from scalegate_schemas.objects.kinds import KINDS, find_kind
from scalegate_schemas.objects.meta import Namespace, Object
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget, HorizontalPodAutoscaler, ScaledObject, Workload

_CACHED_MODELS = (Namespace, Budget, Workload, HorizontalPodAutoscaler, ScaledObject)
CACHED_KINDS = tuple(kind for kind in KINDS.values() if kind.model in _CACHED_MODELS)


class Held(NamedTuple):
    item: Object
    json: bytes
    """For `cel` conditions."""


def hold(data: dict[str, Any], custom: WorkloadKinds) -> list[Held]:
    """Nothing for a kind that doesn't bear on verdicts, and several for a custom kind with several pod templates.

    Raises ValidationError.
    """
    kind = find_kind(data["apiVersion"], data["kind"])
    items = [kind.model.model_validate(data)] if kind and kind.model in (Pod, *_CACHED_MODELS) else []
    if isinstance(metadata := data.get("metadata"), dict):
        data = {**data, "metadata": {**metadata, "managedFields": None}}
    json = msgspec.json.encode(data)
    return [Held(item, json) for item in items or custom.workloads(data)]
