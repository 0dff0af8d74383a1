"""Objects of unknown kinds, and unknown parts of known ones, that seem to stand for pods. None passes in silence."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from scalegate.simulation.kinds import WorkloadKinds
from scalegate.simulation.kinds.trees import Path, follow, value_at
from scalegate.sources.manifests import Manifests, loosely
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


def skipped_kinds(manifests: Manifests, kinds: WorkloadKinds) -> Iterator[Notice]:
    for raw in manifests.others:
        if kinds.find(raw.api_version, raw.kind) and (path := _stray_template(raw, kinds)):
            message = f"Skipped: the pod template at {path}, where a {raw.kind} is not known to have one."
            fix = "Correct the path, or describe it in a WorkloadKind and give that with --policy."
            yield Notice(code="skipped", message=message, fix=fix, place=str(raw.place))
    for raw in manifests.unknown:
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


def _stray_template(raw: RawObject, kinds: WorkloadKinds) -> str | None:
    data = {"spec": loosely(raw.json).get("spec")}
    known = {match.path for path in kinds.paths_read(raw.api_version, raw.kind) for match in follow(data, path)}
    return _first_template(list(_mappings(data, (), known)))


def _sign_of_pods(data: Any) -> str | None:
    found = list(_mappings(data, (), ()))
    if template := _first_template(found):
        return f"a pod template at {template}"
    return next((f"a container at {_in_words(path)}" for path, value in found if _is_container(value)), None)


def _first_template(found: list[tuple[Path, dict[str, Any]]]) -> str | None:
    paths = (path for path, value in found if _has_containers(value) or _has_containers(value.get("spec")))
    return next(map(_in_words, paths), None)


def _has_containers(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("containers"), list)


def _is_container(value: dict[str, Any]) -> bool:
    """It runs an image, or asks for resources. A policy's pattern, such as ?*, is no amount."""
    amounts = (each for key in ("requests", "limits") if isinstance(each := value_at(value, f"resources.{key}"), dict))
    asks = any(name != "storage" and str(amount)[:1].isdigit() for each in amounts for name, amount in each.items())
    return asks or (isinstance(value.get("image"), str) and not value.keys().isdisjoint(_WHAT_IT_RUNS))


def _mappings(value: Any, path: Path, except_at: Collection[Path]) -> Iterator[tuple[Path, dict[str, Any]]]:
    if isinstance(value, dict | list) and path not in except_at:
        if isinstance(value, dict):
            yield path, {key: item for key, item in value.items() if (*path, key) not in except_at}
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _mappings(item, (*path, key), except_at)


def _in_words(path: Path) -> str:
    return ".".join("*" if isinstance(step, int) else step for step in path) or "its top"
