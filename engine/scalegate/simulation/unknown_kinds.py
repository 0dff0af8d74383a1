"""Objects of unknown kinds that seem to stand for pods, which must not be passed over in silence."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from scalegate.simulation.kinds.trees import value_at
from scalegate.sources.manifests import loosely
from scalegate.sources.raw import RawObject
from scalegate_schemas.report import Notice

_RENDERED_BY = {
    "Kustomization": "kustomize build",
    "HelmRelease": "helm template",
    "Application": "the tool that renders its source",
    "ApplicationSet": "the tool that renders its source",
}
_WHAT_IT_RUNS = ("command", "args", "script", "source")
_MAY_RUN_PODS = re.compile(rb'"(containers|image|requests|limits)"')


def skipped_kinds(unknown: Iterable[RawObject]) -> Iterator[Notice]:
    for raw in unknown:
        if raw.kind in _RENDERED_BY:
            message = f"Skipped: what this {raw.kind} stands for is not rendered here."
            fix = f"Give the output of {_RENDERED_BY[raw.kind]}."
        elif _MAY_RUN_PODS.search(bytes(raw.json)) and (sign := _sign_of_pods(loosely(raw.json))):
            about = f"{raw.kind} of {raw.api_version or 'no apiVersion'}"
            message = f"Skipped: {about} is not a known kind, though it seems to have {sign}."
            fix = "Correct its apiVersion or kind, or declare it in a WorkloadKind and give that with --policy."
        else:
            continue
        yield Notice(code="skipped", message=message, fix=fix, place=str(raw.place))


def _sign_of_pods(data: Any) -> str | None:
    found = list(_mappings(data))
    templates = (path for path, value in found if _has_containers(value) or _has_containers(value.get("spec")))
    if template := next(templates, None):
        return f"a pod template at {template}"
    return next((f"a container at {path}" for path, value in found if _is_container(value)), None)


def _has_containers(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("containers"), list)


def _is_container(value: dict[str, Any]) -> bool:
    """It runs an image, or asks for resources. A policy's pattern, such as ?*, is no amount."""
    amounts = (each for key in ("requests", "limits") if isinstance(each := value_at(value, f"resources.{key}"), dict))
    asks = any(name != "storage" and str(amount)[:1].isdigit() for each in amounts for name, amount in each.items())
    return asks or (isinstance(value.get("image"), str) and not value.keys().isdisjoint(_WHAT_IT_RUNS))


def _mappings(value: Any, path: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(value, list):
        for item in value:
            yield from _mappings(item, f"{path}.*")
    elif isinstance(value, dict):
        yield path.lstrip(".") or "its top", value
        for key, item in value.items():
            yield from _mappings(item, f"{path}.{key}")
