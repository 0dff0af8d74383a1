"""One object of a custom kind to its pod templates, as its WorkloadKind describes them.

A part is JSON: the fields of `CustomPart`, with `name`, `replicas` and `suspend`.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

from scalegate.simulation.kinds.expressions import Variables, is_expression
from scalegate.simulation.kinds.trees import Match, Path, follow, merged_by_name, steps_of, value_at
from scalegate_schemas.objects.meta import Json
from scalegate_schemas.objects.workloads import MOVED_ON_DRAIN
from scalegate_schemas.workload_kinds import OperatorBudget, PodsSpec, WorkloadKindFile

Lookup = Callable[[str, str, str, str], Json | None]
"""Finds an object by its group, kind, namespace and name."""


def parts_of(data: Json, kind: str, find: Callable[[str], WorkloadKindFile], lookup: Lookup) -> Iterator[Json]:
    """A part that has `budget` is a budget's metadata and spec."""
    file = find(kind)
    scope = Variables(object=data, name=data["metadata"].get("name") or data["metadata"].get("generateName", ""))
    uses, used = _used(scope, file, data, lookup)
    scope = scope.with_variables(used=used or {})
    scope = scope.with_variables(variables=scope.value(file.variables))
    common: Json = {"controller_kind": file.controller_kind or kind, "eviction_risk": file.eviction_risk}
    common |= {"uses": uses, "used": used}
    whole = _gang(scope.value(file.gang)) | ({"suspend": True} if scope.is_true(file.suspend) else {})
    if not file.pods:
        yield from (common | whole | part for part in _by_paths(file, data))
    for budget in file.budgets:
        scopes = (_at(match, scope) for match in _matches(budget.each, data, scope))
        yield from ({"budget": _budget(budget, own)} for own in scopes if own.value(budget.name))
    for pods in file.pods:
        for match in _matches(pods.each, data, scope):
            own = _at(match, scope)
            if not own.is_true(pods.when):
                yield {}  # It is known to make no such pods, which differs from finding no template.
            elif pods.like:
                inner = parts_of({**data, "kind": pods.like, "spec": match.value}, pods.like, find, lookup)
                yield from (part and _moved(part, match.path) | whole for part in inner)
            else:
                yield common | whole | _part(pods, match, own, has_path=not is_expression(pods.each))


def _by_paths(file: WorkloadKindFile, data: Json) -> Iterator[Json]:
    counts = {match.keys: match.value for match in follow(data, file.replicas)}
    for template, path, keys in follow(data, file.template):
        yield {
            "name": "][".join(map(str, keys)),
            "replicas": counts.get(keys, counts.get(())),
            "template": template,
            "template_path": path,
            "metadata_path": (*path, "metadata"),
        }


def _used(scope: Variables, file: WorkloadKindFile, data: Json, lookup: Lookup) -> tuple[str, Json | None]:
    """The kind and name of the object that this one uses, and that object."""
    if not file.uses or not (name := scope.value(file.uses.name)):
        return "", None
    first = file.uses.kinds[0]
    kind = str(scope.value(file.uses.kind) or first.kind)
    group = next((each.group for each in file.uses.kinds if each.kind == kind), first.group)
    return f"{kind} {name}", lookup(group, kind, data["metadata"].get("namespace") or "default", str(name))


def _gang(value: object) -> Json:
    if isinstance(value, bool) or value in ("true", "false", None):
        return {"gang": True} if value in (True, "true") else {}
    return {"gang": True, "gang_size": value}


def _matches(each: str, data: Json, scope: Variables) -> list[Match]:
    if is_expression(each):
        return [Match(item, (), (index,)) for index, item in enumerate(scope.items(each))]
    return follow(data, each)


def _at(match: Match, scope: Variables) -> Variables:
    return scope.with_variables(item=match.value, key=(match.keys or match.path or ("",))[-1])


def _budget(budget: OperatorBudget, scope: Variables) -> Json:
    labels = {MOVED_ON_DRAIN: "true"} if scope.is_true(budget.moved_on_drain) else {}
    return {"metadata": {"name": scope.value(budget.name), "labels": labels}, "spec": _budget_spec(budget, scope)}


def _budget_spec(budget: OperatorBudget, scope: Variables) -> Any:
    if not scope.is_true(budget.when):
        return {}
    limits = scope.value({"minAvailable": budget.min_available, "maxUnavailable": budget.max_unavailable})
    counts = {key: int(each) for key, each in limits.items() if isinstance(each, str) and each.isdecimal()}
    return {"selector": {"matchLabels": scope.value(budget.match_labels)}, **limits, **counts}


def _part(pods: PodsSpec, match: Match, scope: Variables, has_path: bool) -> Json:
    template, metadata = value_at(match.value, pods.template), value_at(match.value, pods.pod_metadata) or {}
    if not isinstance(metadata, dict):
        raise ValueError(f"{'.'.join(map(str, _extended(match.path, pods.pod_metadata) or ()))} must be a mapping")
    own = {"metadata": {key: metadata[key] for key in ("labels", "annotations") if key in metadata}}
    labels = {"metadata": {"labels": scope.value(pods.labels)}}
    # An edit must not create a template where the operator supplies its own.
    template_path = _extended(match.path, pods.template) if has_path and template else None
    defaults: Json = reduce(merged_by_name, scope.items(pods.defaults), {})
    needs_template = pods.template and not value_at(defaults, "spec.containers")
    if isinstance(template, dict) or (template is None and not needs_template):
        template = reduce(merged_by_name, [template, own, labels, *scope.items(pods.adds)], defaults)
    metadata_path = _extended(match.path, pods.pod_metadata) if has_path else None
    found = {
        "name": scope.value(pods.name),
        "replicas": scope.value(pods.replicas),
        "min_replicas": scope.value(pods.min_replicas),
        "max_replicas": scope.value(pods.max_replicas),
        "step": scope.value(pods.step),
        "per_replica": scope.value(pods.per_replica),
        "controller_kind": scope.value(pods.controller_kind),
        "template": template,
        "template_path": template_path,
        "metadata_path": metadata_path or (template_path and (*template_path, "metadata")),
        "unchecked": scope.items(pods.unchecked),
    }
    return {key: value for key, value in found.items() if value is not None}


def _extended(path: Path, more: str | None) -> Path | None:
    return (*path, *steps_of(more)) if more else None


def _moved(part: Json, spec_path: Path) -> Json:
    """The paths of a part whose `spec` is in truth at `spec_path`."""
    return part | {key: (*spec_path, *part[key][1:]) for key in ("template_path", "metadata_path") if part.get(key)}
