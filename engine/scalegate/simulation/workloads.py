"""Workloads into pods: which pod each would create, how many, and which budgets select them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import msgspec

from scalegate.rules.library import Library
from scalegate.simulation.injectors import Injectors
from scalegate.simulation.kinds import WorkloadKinds, kinds_of
from scalegate.simulation.kinds.budgets import OperatorBudgets, declared_by
from scalegate.simulation.kinds.parts import Lookup
from scalegate.snapshot.labels import SelectorIndex
from scalegate_schemas.copying import copied
from scalegate_schemas.facts.gate import InjectionFacts
from scalegate_schemas.objects.kinds import find_kind
from scalegate_schemas.objects.meta import Metadata, Namespace, Object, Owner, subject, whole_subject
from scalegate_schemas.objects.pods import Pod, PodSpec, PodStatus, PodTemplate, Template
from scalegate_schemas.objects.selectors import Requirements, selects
from scalegate_schemas.objects.workloads import Budget, CustomPart, HorizontalPodAutoscaler, ScaledObject, Workload

Scaler = HorizontalPodAutoscaler | ScaledObject
MODELS = (Workload, Pod, PodTemplate, Budget, HorizontalPodAutoscaler, ScaledObject, Namespace)
"""The objects that `Workloads` reads."""

# Budgets select by whether these exist; a hash's value can't be known.
_ADDED_LABELS = {
    "Deployment": ("pod-template-hash",),
    "Rollout": ("rollouts-pod-template-hash",),
    "StatefulSet": ("controller-revision-hash",),
    "DaemonSet": ("controller-revision-hash",),
    "Job": ("job-name", "batch.kubernetes.io/job-name"),
    "CronJob": ("job-name", "batch.kubernetes.io/job-name"),
}
_Key = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class PodSet:
    """The pods of one template, or a bare pod."""

    subject: str
    workload: Workload | Pod
    pod: Pod
    """One of them, as it will run."""
    replicas: int
    """The fewest that run, whenever any does."""
    injection: InjectionFacts
    template_from: Workload | Pod | PodTemplate | None
    """The object that has the template. With None the template is unknown, and `pod` is only a name."""
    controller_kind: str | None = None
    scaler: Scaler | None = None

    @property
    def custom(self) -> CustomPart | None:
        return self.workload.custom if isinstance(self.workload, Workload) else None


def objects_in(data: dict[str, Any], kinds: WorkloadKinds, lookup: Lookup = lambda *_: None) -> Sequence[Object]:
    """Empty for a kind that `Workloads` doesn't read. A declared kind has one per template. Raises ValueError."""
    kind = find_kind(data["apiVersion"], data["kind"])
    return [kind.model.model_validate(data)] if kind and kind.model in MODELS else kinds.workloads(data, lookup)


def owner_of(item: Workload | Pod) -> Owner | None:
    """What has an owner is changed through that owner."""
    metadata = item.metadata
    return metadata.controller or (None if isinstance(item, Pod) else next(iter(metadata.owner_references), None))


def template_in(source: Object | None) -> Template | None:
    """As it is written, before any injector."""
    if isinstance(source, Pod):
        return Template(metadata=source.metadata, spec=source.spec)
    if isinstance(source, Workload):
        return source.spec.template
    return source.template if isinstance(source, PodTemplate) else None


class Workloads:
    """An index in which a change or a question costs only as much as the objects that it concerns."""

    def __init__(self, library: Library, objects: Iterable[Object] = (), raw: Mapping[str, bytes] | None = None):
        self.kinds, self._injectors = kinds_of(library), Injectors(library)
        self.objects: dict[str, Object] = {}
        self.raw: dict[str, bytes] = {}
        """Each object's JSON, where it was given."""
        self._budgets: dict[str, SelectorIndex[Budget]] = defaultdict(SelectorIndex)
        self._operator_budgets = OperatorBudgets(self.objects)
        self._links, self._labels = _Links(), _Links()
        self._counted: dict[str, PodSet] = {}
        self._selected: dict[str, dict[str, PodSet]] = {}
        """For the budgets that were asked about."""
        self._stale: set[str] = set()
        self.replace((), objects, raw)

    def replace(self, drop: Iterable[str], put: Iterable[Object], raw: Mapping[str, bytes] | None = None) -> None:
        for name in drop:
            self._drop(name)
        for item in put:
            if isinstance(item, MODELS):
                name = item.subject
                self._drop(name)
                self.objects[name] = item
                if raw and (json := raw.get(name)):
                    self.raw[name] = json
                if isinstance(item, Budget) and item.selector:
                    self._budgets[item.namespace].add(item.selector.requirements, item)
                self._operator_budgets.add(item)
                self._links.add(name, _links_of(item))
                self._stale.update(self._dependents(item))

    @contextmanager
    def changed(self, drop: Iterable[str], put: Sequence[Object], raw: Mapping[str, bytes]) -> Iterator[None]:
        """`replace`, until the `with` block ends."""
        names = {*drop, *(item.subject for item in put)}
        old = [self.objects[name] for name in names if name in self.objects]
        if len(old) == len(put) and all(self.objects.get(item.subject) is item for item in put):
            yield
            return
        old_raw = {name: self.raw[name] for name in names if name in self.raw}
        self.refresh()
        self.replace(names, put, raw)
        counted = {name: self._counted.get(name) for name in self._stale}
        try:
            yield
        finally:
            self.replace(names, old, old_raw)
            for name, pods in counted.items():
                self._stale.discard(name)
                self._file(name, pods)

    def pod_set(self, item: Workload | Pod) -> PodSet:
        self.refresh()
        known = self._counted.get(item.subject)
        return known if known and known.workload is item else self._made_by(item)

    def _made_by(self, item: Workload | Pod) -> PodSet:
        if isinstance(item, Workload):
            return self._from_template(item)
        pod = copied(item, status=_healthy_pod().status) if item.status.phase == "Pending" else item
        pod, injection = self._injectors.inject(pod, self._namespace(item))
        owner = item.metadata.controller
        return PodSet(item.subject, item, pod, 1, injection, item, owner.kind if owner else None)

    def parts_of(self, whole: str) -> list[PodSet]:
        """One for each template of the object with this subject."""
        parts: Any = [self.objects[name] for name in sorted(self._links.under(("part of", whole)))]
        return [self.pod_set(each) for each in parts]

    def rollouts_using(self, item: Object) -> set[str]:
        """The Rollouts whose workloadRef names it."""
        return self._links.under(("refers to", item.subject))

    def owner_is_known(self, item: Workload | Pod) -> bool:
        owner = owner_of(item)
        return bool(owner and self._links.under(("part of", subject(owner.kind, item.namespace, owner.name))))

    def budgets_of(self, pod: Pod) -> list[Budget]:
        index = self._budgets.get(pod.namespace)
        return self._operator_budgets.of_pod(pod, index.matching(pod.metadata.labels) if index else [])

    def declaring(self, budget: Budget) -> Workload | Pod | None:
        """The custom object from which an operator creates a budget."""
        owner = self._operator_budgets.owner_of(budget)
        parts = self.parts_of(subject(owner.kind, budget.namespace, owner.name)) if owner else []
        return parts[0].workload if parts else None

    def selected_by(self, budget: Budget) -> Collection[PodSet]:
        """Also those with no replicas. A ReplicaSet's pods are counted once, under its Deployment."""
        if not budget.selector:
            return []
        self.refresh()
        if self.objects.get(budget.subject) is not budget:
            return self._select(budget.namespace, budget.selector.requirements).values()
        if budget.subject not in self._selected:
            self._selected[budget.subject] = self._select(budget.namespace, budget.selector.requirements)
        return self._selected[budget.subject].values()

    def _select(self, namespace: str, requirements: Requirements) -> dict[str, PodSet]:
        options = [
            [self._labels.under((namespace, key, value)) for value in values]
            for key, operator, values in requirements
            if operator == "In"
        ]
        fewest = min([*options, [self._labels.under((namespace,))]], key=lambda each: sum(map(len, each)))
        found = (self._counted[name] for names in fewest for name in names)
        return {each.subject: each for each in found if selects(requirements, each.pod.metadata.labels)}

    def governed_by(self, item: Object) -> set[str]:
        """The workloads and pods of which an object sets the template, the replicas or the budget."""
        if isinstance(item, Budget):
            return {each.subject for each in self.selected_by(item)}
        dependents = {name for name in self._dependents(item) if isinstance(self.objects.get(name), Workload | Pod)}
        return dependents.union(*map(self.governed_by, declared_by(item)))

    def raw_pod(self, pods: PodSet) -> bytes | None:
        """The pod as JSON, so that a `cel` condition reads the same fields as it does in a cluster."""
        source = pods.template_from
        if source is None or source.subject not in self.raw:
            return None
        data: Any = msgspec.json.decode(self.raw[source.subject])
        if isinstance(source, Workload) and source.custom:
            data = source.custom.template
        elif isinstance(source, Workload):
            data = (data["spec"].get("jobTemplate") or data)["spec"]["template"]
        elif isinstance(source, PodTemplate):
            data = data["template"]
        known = pods.pod.metadata.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        metadata = {**(data.get("metadata") or {}), **known}
        spec = self._injectors.raw_spec(data.get("spec") or {}, pods.injection.applied)
        status = {**(data.get("status") or {}), "phase": pods.pod.status.phase}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}
        return msgspec.json.encode(pod, enc_hook=str)  # an Injector's values are a subclass of str

    def refresh(self) -> None:
        """Brings the index of labels up to date, which the next question about a budget would otherwise do."""
        while self._stale:
            name = self._stale.pop()
            item = self.objects.get(name)
            pods = self._made_by(item) if isinstance(item, Workload | Pod) and self._counts(item) else None
            self._file(name, pods if pods and pods.template_from else None)
        self._stale.clear()  # which shrinks it: a set that was once large stays slow to pop from

    def _file(self, name: str, new: PodSet | None) -> None:
        old = self._counted.pop(name, None)
        if not (old and new and old.pod.metadata.labels == new.pod.metadata.labels):
            for selected in self._selections_of(old) if old else ():
                del selected[name]
            self._labels.remove(name)
            if new:
                namespace = new.pod.namespace
                self._labels.add(name, [(namespace,), *((namespace, *it) for it in new.pod.metadata.labels.items())])
        if new:
            self._counted[name] = new
            for selected in self._selections_of(new):
                selected[name] = new

    def _selections_of(self, pods: PodSet) -> list[dict[str, PodSet]]:
        index = self._budgets.get(pods.pod.namespace) if self._selected else None
        names = (budget.subject for budget in (index.matching(pods.pod.metadata.labels) if index else ()))
        return [self._selected[name] for name in names if name in self._selected]

    def _counts(self, item: Workload | Pod) -> bool:
        """Whether a budget counts its pods under it, and not under its owner."""
        if isinstance(item, Pod):
            return not owner_of(item) and not item.finished
        return not self.owner_is_known(item)

    def _drop(self, name: str) -> None:
        if item := self.objects.pop(name, None):
            self._stale.update(self._dependents(item))
            self._operator_budgets.remove(item)
            self._links.remove(name)
            self.raw.pop(name, None)
            self._selected.pop(name, None)
            if isinstance(item, Budget) and item.selector:
                self._budgets[item.namespace].remove(item.selector.requirements, item)

    def _dependents(self, item: Object) -> Iterator[str]:
        """The subjects whose pod sets depend on an object."""
        if isinstance(item, Namespace):
            yield from self._links.under(("in", item.name))
        elif isinstance(item, Scaler):
            yield item.target_subject
            yield from self._links.under(("part of", item.target_subject))
        elif not isinstance(item, Budget):
            yield item.subject
            yield from self.rollouts_using(item)
            if isinstance(item, Workload):
                yield from self._links.under(("owned by", whole_subject(item.subject)))
                if (reference := item.spec.workload_ref) and reference.scale_down != "never":
                    yield _referenced(item)

    def _from_template(self, item: Workload) -> PodSet:
        source: Any = item
        if item.spec.workload_ref and not (item.spec.template and item.spec.template.spec.containers):
            source = self.objects.get(_referenced(item))
        if (template := template_in(source)) is None:
            source, template = None, Template()
        version, kind = self.kinds.controller(item)
        made_by = item.custom.controller_kind if item.custom else item.kind
        added = () if item.custom and self.kinds.find(version, made_by) else _ADDED_LABELS.get(made_by, ())
        blank = _healthy_pod()
        promoted = item.promoted_metadata or blank.metadata
        metadata = copied(
            blank.metadata,
            name=item.name,
            namespace=item.namespace,
            labels=dict.fromkeys(added, item.name) | template.metadata.labels | promoted.labels,
            annotations=template.metadata.annotations | promoted.annotations,
            owner_references=(copied(_controller(version, kind), name=item.name),),
        )
        pod = copied(blank, metadata=metadata, spec=template.spec)
        pod, injection = self._injectors.inject(pod, self._namespace(item))
        replicas, scaler = self._replicas(item)
        return PodSet(item.subject, item, pod, replicas, injection, source, kind, scaler)

    def _replicas(self, item: Workload) -> tuple[int, Scaler | None]:
        rollouts: Any = [self.objects[name] for name in self.rollouts_using(item)]
        if any(each.spec.workload_ref.scale_down != "never" for each in rollouts):
            return 0, None
        if item.custom and item.custom.max_replicas and not item.replicas:  # Its operator grows it from zero.
            return item.custom.step, None
        size, target = 1, item.subject
        if item.custom and item.custom.per_replica is not None:
            size, target = item.custom.per_replica, whole_subject(item.subject)
        scalers: Any = [self.objects[name] for name in self._links.under(("scales", target))]
        # A ScaledObject overrules the HPA that KEDA makes for it.
        scaler = max(scalers, key=lambda each: (isinstance(each, ScaledObject), each.name), default=None)
        if isinstance(scaler, ScaledObject) and scaler.paused_replicas is not None:
            return scaler.paused_replicas * size, scaler
        # An HPA leaves a workload alone that was scaled to zero. KEDA wakes it.
        if scaler is None or (scaler.paused if isinstance(scaler, ScaledObject) else not item.replicas):
            return item.replicas, None
        return (scaler.minimum or 1) * size, scaler

    def _namespace(self, item: Object) -> Metadata:
        found, own = self.objects.get(f"Namespace/{item.namespace}"), {"kubernetes.io/metadata.name": item.namespace}
        return copied(found.metadata, labels=found.metadata.labels | own) if found else Metadata(labels=own)


class _Links:
    """Subjects, each filed under some keys."""

    def __init__(self) -> None:
        self._keys: dict[str, list[_Key]] = {}
        self._names: dict[_Key, set[str]] = {}

    def add(self, name: str, keys: Iterable[_Key]) -> None:
        self._keys[name] = list(keys)
        for key in self._keys[name]:
            self._names.setdefault(key, set()).add(name)

    def remove(self, name: str) -> None:
        for key in self._keys.pop(name, ()):
            self._names[key].remove(name)
            if not self._names[key]:
                del self._names[key]

    def under(self, key: _Key) -> set[str]:
        return self._names.get(key) or set()


def _links_of(item: Object) -> Iterator[_Key]:
    if isinstance(item, Scaler):
        yield "scales", item.target_subject
    elif isinstance(item, Workload | Pod):
        yield "in", item.namespace
    if isinstance(item, Workload):
        yield "part of", whole_subject(item.subject)
        if item.spec.workload_ref:
            yield "refers to", _referenced(item)
        if owner := owner_of(item):
            yield "owned by", subject(owner.kind, item.namespace, owner.name)


def _referenced(item: Workload) -> str:
    reference = item.spec.workload_ref
    return subject(reference.kind, item.namespace, reference.name) if reference else ""


@cache
def _healthy_pod() -> Pod:
    return Pod(metadata=Metadata(), spec=PodSpec(), status=PodStatus(phase="Running", ready=True))


@lru_cache(256)
def _controller(api_version: str, kind: str) -> Owner:
    return Owner(api_version=api_version, kind=kind, name="", controller=True)
