"""The cached objects, filed so that what bears on one request is found without a pass over its namespace."""

import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from scalegate.server.held import Held
from scalegate_schemas.objects.meta import Object, subject
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.selectors import Requirements, selects
from scalegate_schemas.objects.workloads import Budget, HorizontalPodAutoscaler, ScaledObject, Workload

Term = tuple[str, ...]
"""A heading under which objects are filed: a relation, a namespace, and what the relation is to."""
Found = dict[str, Held]
"""By subject."""


class Surroundings(NamedTuple):
    affected: set[str]
    """The workloads and pods whose verdicts a change may alter."""
    objects: Found
    """All that their verdicts depend on."""


class Index:
    """Threads may share one."""

    def __init__(self) -> None:
        self._objects: Found = {}
        self._terms: dict[str, list[Term]] = {}
        self._filed: dict[Term, Found] = {}
        self._lock = threading.Lock()

    def get(self, name: str) -> Held | None:
        return self._objects.get(name)

    def replace(self, old: Iterable[str], new: Iterable[Held]) -> None:
        with self._lock:
            for name in old:
                self._remove(name)
            for held in new:
                name = held.item.subject
                self._remove(name)
                self._objects[name], self._terms[name] = held, self._terms_of(held.item)
                for term in self._terms[name]:
                    self._filed.setdefault(term, {})[name] = held

    def around(self, versions: Sequence[Held], recounts: bool, added_labels: Collection[str]) -> Surroundings:
        """What bears on a change, given the object before and after it. It may hold more, but never less.

        A change that `recounts` a budget's pods affects the other workloads under that budget too. `added_labels` are
        the keys that a pod may have though its template doesn't.
        """
        namespace = versions[0].item.namespace
        with self._lock:
            search = _Search(self._objects, self._filed, namespace, added_labels)
            affected = [found for held in versions for found in search.governed_by(held)]
            budgets, counted = search.sharing(affected)
            if recounts and counted.keys() - {each.item.subject for each in affected}:
                affected += counted.values()
                budgets, counted = search.sharing(affected)
            objects = {**budgets, **counted, **search.supporting([*affected, *counted.values()])}
        return Surroundings({each.item.subject for each in affected}, objects)

    def _remove(self, name: str) -> None:
        self._objects.pop(name, None)
        for term in self._terms.pop(name, ()):
            del self._filed[term][name]
            if not self._filed[term]:
                del self._filed[term]

    def _terms_of(self, item: Object) -> list[Term]:
        namespace = item.namespace
        if isinstance(item, HorizontalPodAutoscaler | ScaledObject):
            return [("scales", subject(item.target.kind, namespace, item.target.name))]
        if isinstance(item, Workload):
            labelled = [("labelled", namespace, *label) for label in _pod_labels(item).items()]
            return [("in", namespace), *labelled, *(("borrows", lender) for lender in _lenders(item))]
        if not (isinstance(item, Budget) and item.selector):
            return []
        options = _required_labels("selects", namespace, item.selector.requirements)
        if not options:
            return [("selects", namespace)]
        # The least crowded label, since many selectors share one such as part-of.
        terms = min(options, key=lambda terms: sum(len(self._filed.get(term, ())) for term in terms))
        return [*terms, *{term[:-1] for term in terms}]


class _Search:
    def __init__(self, objects: Found, filed: Mapping[Term, Found], namespace: str, added: Collection[str]) -> None:
        self._objects, self._filed, self._namespace, self._added = objects, filed, namespace, added

    def governed_by(self, held: Held) -> list[Held]:
        """The workloads and pods of which an object sets the template, the replicas or the budget."""
        item = held.item
        if isinstance(item, Budget):
            return list(self._selected_by(item).values())
        if isinstance(item, HorizontalPodAutoscaler | ScaledObject):
            return self._named([subject(item.target.kind, self._namespace, item.target.name)])
        return [held, *self._under([("borrows", item.subject)]).values()]

    def sharing(self, workloads: Sequence[Held]) -> tuple[Found, Found]:
        """The budgets of some workloads, and every workload under those."""
        budgets: Found = {}
        for held in (*workloads, *self._named(name for each in workloads for name in _lenders(each.item))):
            budgets |= self._budgets_of(_pod_labels(held.item))
        counted: Found = {}
        for held in budgets.values():
            counted |= self._selected_by(held.item)
        return budgets, counted

    def supporting(self, workloads: Sequence[Held]) -> Found:
        """The workloads with their namespace, their scalers, their owners, and what lends them a template."""
        names = [subject("Namespace", "", self._namespace)]
        for item, _ in workloads:
            names += (item.subject, *_lenders(item))
            if owner := item.metadata.controller:
                names.append(subject(owner.kind, self._namespace, owner.name))
        found = {name: self._objects[name] for name in names if name in self._objects}
        return found | self._under(("scales", name) for name in names)

    def _budgets_of(self, labels: Mapping[str, str]) -> Found:
        start = "selects", self._namespace
        terms = [start, *((*start, *label) for label in labels.items()), *((*start, key) for key in self._added)]
        return {name: each for name, each in self._under(terms).items() if selects(self._certain(each.item), labels)}

    def _selected_by(self, budget: Object) -> Found:
        if not (isinstance(budget, Budget) and budget.selector):
            return {}
        certain = self._certain(budget)
        options = _required_labels("labelled", self._namespace, certain) or [[("in", self._namespace)]]
        fewest = min(options, key=lambda terms: sum(len(self._filed.get(term, ())) for term in terms))
        found = {name: each for name, each in self._under(fewest).items() if selects(certain, _pod_labels(each.item))}
        return found | self._under(("borrows", name) for name in found)

    def _certain(self, budget: Object) -> Requirements:
        """The part of a budget's selector that a template's own labels decide."""
        requirements = budget.selector.requirements if isinstance(budget, Budget) and budget.selector else ()
        return tuple(each for each in requirements if each.key not in self._added)

    def _under(self, terms: Iterable[Term]) -> Found:
        return {name: held for term in terms if term in self._filed for name, held in self._filed[term].items()}

    def _named(self, names: Iterable[str]) -> list[Held]:
        return [self._objects[name] for name in names if name in self._objects]


def _required_labels(relation: str, namespace: str, requirements: Requirements) -> list[list[Term]]:
    """For each requirement that names its values, the terms of which a selected pod must have one."""
    return [
        [(relation, namespace, key, value) for value in values]
        for key, operator, values in requirements
        if operator == "In"
    ]


def _pod_labels(item: Object) -> Mapping[str, str]:
    if isinstance(item, Workload) and item.spec.template:
        return item.spec.template.metadata.labels
    return item.metadata.labels if isinstance(item, Pod) else {}


def _lenders(item: Object) -> Iterator[str]:
    if isinstance(item, Workload) and (lender := item.spec.workload_ref):
        yield subject(lender.kind, item.namespace, lender.name)
