"""Custom kinds, read as workloads. The files in policies/kinds/ describe operators' kinds, and a team can add more."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, partial

import msgspec

from scalegate.documents import Document, place
from scalegate.errors import problem
from scalegate.rules.layers import BUILT_IN, built_in
from scalegate.rules.library import Library
from scalegate.simulation.kinds.expressions import check_expressions, is_expression
from scalegate.simulation.kinds.parts import Lookup, parts_of
from scalegate.simulation.kinds.trees import Path, without_nulls
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.kinds import find_kind
from scalegate_schemas.objects.meta import Json
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Workload
from scalegate_schemas.workload_kinds import GroupKind, WorkloadKindFile

Declared = dict[tuple[str, str], WorkloadKindFile]
"""By group and kind."""

RUNS_THROUGH = {"Deployment": "ReplicaSet", "Rollout": "ReplicaSet", "CronJob": "Job"}
"""The kind of the objects that each creates, which own its pods."""

_MOST_CACHED, _LARGEST_CACHED = 1024, 16_384
_WITH_EXPRESSIONS = ("pods", "uses", "variables", "gang", "suspend", "budgets")
_SET_BY_THE_SERVER = ("resourceVersion", "generation", "managedFields")
_VERSIONS = {"ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "Job": "batch/v1", "Pod": "v1"}


class WorkloadKinds:
    """A built-in file is named for its API group, and is read only once an object of that group turns up."""

    def __init__(self, documents: Iterable[Document]) -> None:
        documents = [each for each in documents if each.kind == "WorkloadKind"]
        self.own = _declared(documents)
        """The kinds that a team declares."""
        self._shipped: dict[str, Declared] = {}
        self._expand_cached = lru_cache(_MOST_CACHED)(
            lambda json: self._expand(msgspec.json.decode(json), lambda *_: None)
        )
        for document in documents:
            check_expressions([document.data.get(key) for key in _WITH_EXPRESSIONS])
            self._check_like(document.parse(WorkloadKindFile), document, ())

    @cached_property
    def declared(self) -> Declared:
        return {key: file for group in self._groups for key, file in self._of_group(group).items()} | self.own

    @cached_property
    def resources(self) -> list[GroupKind]:
        """What to list in a cluster: the declared kinds, and the kinds of the objects that they use."""
        kinds = [each for key, file in self.declared.items() for each in _kinds(file) if _key(each) == key]
        kinds += [each for file in self.declared.values() if file.uses for each in file.uses.kinds]
        return [each for _, each in sorted({_key(each): each for each in kinds}.items())]

    @property
    def listed_kinds(self) -> list[tuple[str, str, str]]:
        """The group, kind and plural of each of `resources`."""
        return [(*_key(each), each.plural or f"{each.kind.lower()}s") for each in self.resources]

    def find(self, api_version: str, kind: str) -> WorkloadKindFile | None:
        group = api_version.rpartition("/")[0]
        return self.own.get((group, kind)) or self._of_group(group).get((group, kind))

    def is_used(self, api_version: str, kind: str) -> bool:
        """Objects of a declared kind may use one of this kind."""
        key = api_version.rpartition("/")[0], kind
        files = (*self.own.values(), *self._of_group(key[0]).values())
        return any(key == _key(each) for file in files if file.uses for each in file.uses.kinds)

    def workloads(self, data: Json, lookup: Lookup = lambda *_: None) -> list[Workload]:
        """One workload per pod template of an object, and none unless its kind is declared. Raises ValueError."""
        version, kind = str(data.get("apiVersion")), str(data.get("kind"))
        if not self.find(version, kind):
            return []
        whole = Workload.model_validate({**data, "spec": None})
        metadata = {key: value for key, value in data["metadata"].items() if key not in _SET_BY_THE_SERVER}
        data = {**data, "metadata": metadata, "status": None}
        # An update at admission brings its old version too, and the cache then reads the new one again.
        json = msgspec.json.encode(data, enc_hook=str)
        cacheable = len(json) <= _LARGEST_CACHED and not self._uses_another(version, kind)
        parts = self._expand_cached(json) if cacheable else self._expand(data, lookup)
        budgets = [_budget(whole, **part["budget"]) for part in parts if "budget" in part]
        parts = [part for part in parts if "budget" not in part]
        # With no parts at all its templates are missing, which is not the same as being known to make no pods.
        idle = {"replicas": 0, "template": {"spec": {"containers": [{}]}}} if parts else {}
        first, *others = [part for part in parts if part] or [{"controller_kind": kind, **idle}]
        made = [_workload(whole, part) for part in (first | {"budgets": budgets}, *others)]
        if twice := [name for name, count in Counter(each.name for each in made).items() if count > 1]:
            raise ValueError(f"two of its pod templates have the name {twice[0]}")
        return made

    def paths_read(self, api_version: str, kind: str) -> Iterator[str]:
        """Those under which a declared kind's file may find a pod template. An expression may read anything."""
        file = self._get(api_version, kind)
        if not file.pods:
            yield file.template
        for pods in file.pods:
            if is_expression(pods.each):
                yield "."
            elif pods.like:
                inner = self.paths_read(api_version, pods.like)
                yield from (f"{pods.each}.{path.lstrip('.').removeprefix('spec')}" for path in inner)
            elif pods.when is not False:
                yield f"{pods.each}.{pods.template or ''}"

    def controller(self, workload: Workload) -> tuple[str, str]:
        """The apiVersion and kind of the controller that its pods get."""
        kind = workload.custom.controller_kind if workload.custom else workload.kind
        if workload.custom and self.find(workload.api_version, kind):
            return workload.api_version, kind
        kind = RUNS_THROUGH.get(kind, kind)
        return _VERSIONS.get(kind, workload.api_version), kind

    def _expand(self, data: Json, lookup: Lookup) -> list[Json]:
        find = partial(self._get, data["apiVersion"])
        return list(parts_of(without_nulls(data), data["kind"], find, lambda *key: without_nulls(lookup(*key))))

    def _uses_another(self, api_version: str, kind: str) -> bool:
        file = self._get(api_version, kind)
        return bool(file.uses) or any(self._uses_another(api_version, each.like) for each in file.pods if each.like)

    @cached_property
    def _groups(self) -> list[str]:
        return sorted(path.stem for path in (BUILT_IN / "kinds").glob("*.yaml"))

    def _of_group(self, group: str) -> Declared:
        if group in self._groups and group not in self._shipped:
            self._shipped[group] = _declared(built_in(f"kinds/{group}.yaml"))
        return self._shipped.get(group, {})

    def _get(self, api_version: str, kind: str) -> WorkloadKindFile:
        file = self.find(api_version, kind)
        assert file, "each `like` was checked"
        return file

    def _check_like(self, file: WorkloadKindFile, document: Document, within: tuple[str, ...]) -> None:
        for kind in (each.like for each in file.pods if each.like):
            if not (other := self.find(f"{_key(file.workload)[0]}/v1", kind)):
                raise problem(f"`like` names {kind}, which has no WorkloadKind in this group", document.data.place)
            if kind in within:
                raise problem(f"`like` leads from {kind} back to itself", document.data.place)
            self._check_like(other, document, (*within, kind))


def kinds_of(library: Library) -> WorkloadKinds:
    """The shipped kinds, and those that a team declares. Raises `InputError` for a bad declaration."""
    return library.once(_read_kinds)


def template_path(workload: Workload) -> Path | None:
    """Where the pod template is in the workload's JSON. None if the operator builds it."""
    if workload.custom:
        return workload.custom.template_path
    return ("spec", "jobTemplate", "spec", "template") if workload.kind == "CronJob" else ("spec", "template")


def metadata_path(workload: Workload) -> Path | None:
    """Where its pods' labels and annotations are written, though nothing may be there yet."""
    return workload.custom.metadata_path if workload.custom else (*(template_path(workload) or ()), "metadata")


def operator_advice(workload: Workload | Pod) -> str:
    """What the owner of a custom kind needs to know before changing its pods."""
    if not isinstance(workload, Workload) or not (custom := workload.custom):
        return ""
    path = ".".join(map(str, custom.metadata_path or ()))
    place = f"Its pods' annotations go in {path}.annotations." if path else ""
    missing = f"The {custom.missing} is not in the input, and may set this already." if custom.missing else ""
    return " ".join(filter(None, (place, missing, custom.eviction_risk)))


def _read_kinds(library: Library) -> WorkloadKinds:
    return WorkloadKinds(library.others)


def _declared(documents: Iterable[Document]) -> Declared:
    declared: Declared = {}
    for document in documents:
        file, at = document.parse(WorkloadKindFile), place(document.data["workload"])
        if file.pods and (both := {"template", "replicas"} & file.model_fields_set):
            raise problem(f"`{min(both)}` has no effect beside `pods`", at, "Move it into an item of `pods`.")
        for group, kind in map(_key, _kinds(file)):
            if find_kind(f"{group}/v1", kind):
                raise problem(f"{kind} is built in, and needs no WorkloadKind", at)
            if declared.setdefault((group, kind), file) != file:
                raise problem(f"{kind} is declared twice", at, "For several templates, list them under `pods`.")
    return declared


def _kinds(file: WorkloadKindFile) -> tuple[GroupKind, ...]:
    return file.workload, *file.also


def _key(kind: GroupKind) -> tuple[str, str]:
    return kind.group.partition("/")[0], kind.kind


def _budget(whole: Workload, metadata: Json, spec: Json) -> Json:
    owner = {"apiVersion": whole.api_version, "kind": whole.kind, "name": whole.name, "controller": True}
    metadata = {**metadata, "namespace": whole.namespace, "ownerReferences": [owner]}
    return {"apiVersion": "policy/v1", "metadata": metadata, "spec": spec}


def _workload(whole: Workload, part: Json) -> Workload:
    name, replicas, suspend = part.get("name", ""), part.get("replicas"), part.get("suspend")
    return Workload.model_validate(
        {
            "apiVersion": whole.api_version,
            "kind": whole.kind,
            "metadata": copied(whole.metadata, name=whole.name if name == "" else f"{whole.name}[{name}]"),
            "spec": {
                "template": part.get("template"),
                "replicas": replicas,
                "parallelism": replicas,
                "suspend": suspend,
            },
            "custom": part,
        }
    )
