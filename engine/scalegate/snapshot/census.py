"""How many pods with given labels each node holds, kept current as pods come and go."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.labels import SelectorIndex
from scalegate_schemas.objects.pods import AffinityTerm, Pod
from scalegate_schemas.objects.selectors import LabelSelector, Requirement, Requirements, selects

Tally = dict[int, int]
"""A count per node row. Rows that count zero are left out."""


def count_into(tally: Tally, row: int, change: int) -> None:
    if total := tally.get(row, 0) + change:
        tally[row] = total
    else:
        del tally[row]


class Scope(NamedTuple):
    """The namespaces that are named, and those that the selector selects."""

    names: frozenset[str]
    selector: Requirements | None = None


class PodQuery(NamedTuple):
    """The pods that are in every scope and meet every requirement."""

    scopes: tuple[Scope, ...]
    requirements: Requirements
    skip_terminating: bool = False


_NO_POD = (Requirement("", "In", frozenset()),)


def with_own_labels(
    selector: LabelSelector | None, labels: Mapping[str, str], same: Iterable[str], other: Iterable[str] = ()
) -> Requirements:
    """A selector with matchLabelKeys and mismatchLabelKeys merged in, unless the API server has done it."""
    if selector is None:
        return _NO_POD
    merged = {expression.key for expression in selector.match_expressions}
    return selector.requirements + tuple(
        Requirement(key, operator, frozenset([labels[key]]))
        for operator, keys in (("In", same), ("NotIn", other))
        for key in keys
        if key in labels and key not in merged
    )


def affinity_query(pod: Pod, terms: Iterable[AffinityTerm]) -> PodQuery:
    """The pods that match all of these terms of `pod`."""
    scopes: list[Scope] = []
    requirements: Requirements = ()
    for term in terms:
        if term.namespace_selector:
            scopes.append(Scope(frozenset(term.namespaces), term.namespace_selector.requirements))
        else:
            scopes.append(Scope(frozenset(term.namespaces or [pod.namespace])))
        requirements += with_own_labels(
            term.label_selector, pod.metadata.labels, term.match_label_keys, term.mismatch_label_keys
        )
    return PodQuery(tuple(scopes), requirements)


class Repulsion(NamedTuple):
    """One anti-affinity term, and where the pods that carry it are."""

    query: PodQuery
    topology_key: str
    holders: Tally


@dataclass(slots=True)
class _Family:
    """Pods that no query can tell apart."""

    namespace: str
    labels: Mapping[str, str]
    terminating: bool
    rows: Tally = field(default_factory=dict)
    tallies: list[Tally] = field(default_factory=list)
    repulsions: list[Repulsion] = field(default_factory=list)


class Census:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._families: dict[tuple[str, frozenset[tuple[str, str]], bool], _Family] = {}
        self._by_label: dict[tuple[str, str] | None, dict[str, list[_Family]]] = defaultdict(lambda: defaultdict(list))
        self._tallies: dict[PodQuery, Tally] = {}
        self._tally_index: SelectorIndex[PodQuery] = SelectorIndex()
        self._repulsions: dict[tuple[PodQuery, str], Repulsion] = {}
        self._repulsion_index: SelectorIndex[Repulsion] = SelectorIndex()

    def entry(self, pod: Pod) -> "Entry":
        """A pod's place in the census, which stays valid wherever the pod goes."""
        repulsions = [self._repulsion(pod, term).holders for term in pod.spec.affinity.apart or ()]
        return Entry(self._family(pod), repulsions)

    def tally(self, query: PodQuery) -> Tally:
        if query not in self._tallies:
            tally = self._tallies[query] = {}
            self._tally_index.add(query.requirements, query)
            for family in self._families_in(query):
                family.tallies.append(tally)
                for row, count in family.rows.items():
                    count_into(tally, row, count)
        return self._tallies[query]

    def includes(self, query: PodQuery, pod: Pod) -> bool:
        return self._in_scope(query, pod.namespace) and selects(query.requirements, pod.metadata.labels)

    def _family(self, pod: Pod) -> _Family:
        labels, terminating = pod.metadata.labels, pod.metadata.deletion_timestamp is not None
        key = pod.namespace, frozenset(labels.items()), terminating
        if key not in self._families:
            family = self._families[key] = _Family(pod.namespace, labels, terminating)
            for label in (None, *labels.items()):
                self._by_label[label][family.namespace].append(family)
            queries, repulsions = self._tally_index.matching(labels), self._repulsion_index.matching(labels)
            family.tallies += (self._tallies[query] for query in queries if self._covers(query, family))
            family.repulsions += (each for each in repulsions if self._covers(each.query, family))
        return self._families[key]

    def _repulsion(self, pod: Pod, term: AffinityTerm) -> Repulsion:
        key = affinity_query(pod, [term]), term.topology_key
        if key not in self._repulsions:
            repulsion = self._repulsions[key] = Repulsion(*key, holders={})
            self._repulsion_index.add(repulsion.query.requirements, repulsion)
            for family in self._families_in(repulsion.query):
                family.repulsions.append(repulsion)
        return self._repulsions[key]

    def _families_in(self, query: PodQuery) -> list[_Family]:
        scope = query.scopes[0]

        def with_label(label: tuple[str, str] | None) -> list[list[_Family]]:
            found = self._by_label.get(label, {})
            return [found[name] for name in (scope.names if scope.selector is None else found) if name in found]

        options = [
            [families for value in values for families in with_label((key, value))]
            for key, operator, values in query.requirements
            if operator == "In"
        ]
        fewest = min(options or [with_label(None)], key=lambda lists: sum(map(len, lists)))
        return [
            family
            for families in fewest
            for family in families
            if selects(query.requirements, family.labels) and self._covers(query, family)
        ]

    def _covers(self, query: PodQuery, family: _Family) -> bool:
        return not (query.skip_terminating and family.terminating) and self._in_scope(query, family.namespace)

    def _in_scope(self, query: PodQuery, namespace: str) -> bool:
        return all(
            namespace in scope.names
            or (scope.selector is not None and selects(scope.selector, self._cluster.namespace_labels(namespace)))
            for scope in query.scopes
        )


class Entry:
    __slots__ = ("_family", "_holders")

    def __init__(self, family: _Family, holders: list[Tally]) -> None:
        self._family, self._holders = family, holders

    @property
    def repulsions(self) -> list[Repulsion]:
        """The anti-affinity terms, of any pod, that select this one."""
        return self._family.repulsions

    def count(self, row: int, change: int) -> None:
        for tally in (self._family.rows, *self._family.tallies, *self._holders):
            count_into(tally, row, change)
