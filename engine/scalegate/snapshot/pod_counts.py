"""How many pods with given labels each node runs, kept current as pods come and go."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.labels import SelectorIndex
from scalegate_schemas.objects.pods import AffinityTerm, Pod, Spread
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


def spread_query(pod: Pod, spread: Spread) -> PodQuery:
    """The pods that count toward this constraint of `pod`."""
    requirements = with_own_labels(spread.label_selector, pod.metadata.labels, spread.match_label_keys)
    return PodQuery((Scope(frozenset([pod.namespace])),), requirements, skip_terminating=True)


class AntiAffinity(NamedTuple):
    """One anti-affinity term, and where the pods that carry it are."""

    query: PodQuery
    topology_key: str
    holders: Tally


@dataclass(slots=True)
class _PodClass:
    """Pods with the same labels."""

    namespace: str
    labels: Mapping[str, str]
    terminating: bool
    rows: Tally
    tallies: list[Tally]
    anti_affinities: list[AntiAffinity]

    def count(self, row: int, change: int) -> None:
        count_into(self.rows, row, change)
        for tally in self.tallies:
            count_into(tally, row, change)


_ByValue = dict[str | None, list[_PodClass]]


class PodCounts:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._classes: dict[str, dict[tuple[int, bool], _PodClass]] = defaultdict(dict)
        """By namespace. Replicas share one map of labels, which is known by its id."""
        self._by_label: dict[str, dict[str, _ByValue]] = defaultdict(dict)
        """By namespace and key, for the keys that a query has asked about."""
        self._tallies: dict[PodQuery, Tally] = {}
        self._tally_index: SelectorIndex[PodQuery] = SelectorIndex()
        self._anti_affinities: dict[tuple[PodQuery, str], AntiAffinity] = {}
        self._anti_affinity_index: SelectorIndex[AntiAffinity] = SelectorIndex()

    def entry(self, pod: Pod) -> "CountedPod":
        """A pod's place in the counts, which stays valid wherever the pod goes."""
        terms = pod.shared_spec.affinity.apart
        holders = [self._anti_affinity(pod, term).holders for term in terms] if terms else ()
        return CountedPod(self._pod_class(pod), holders)

    def add(self, pod: Pod, row: int) -> None:
        """Count a pod that has no anti-affinity, without an entry."""
        self._pod_class(pod).count(row, 1)

    def tally(self, query: PodQuery) -> Tally:
        if query not in self._tallies:
            tally = self._tallies[query] = {}
            self._tally_index.add(query.requirements, query)
            for pod_class in self._classes_in(query):
                pod_class.tallies.append(tally)
                for row, count in pod_class.rows.items():
                    count_into(tally, row, count)
        return self._tallies[query]

    def includes(self, query: PodQuery, pod: Pod) -> bool:
        return self._in_scope(query, pod.namespace) and selects(query.requirements, pod.metadata.labels)

    def _pod_class(self, pod: Pod) -> _PodClass:
        namespace, metadata = pod.namespace, pod.metadata
        labels, terminating = metadata.labels, metadata.deletion_timestamp is not None
        classes, key = self._classes[namespace], (id(labels), terminating)
        if (pod_class := classes.get(key)) is None:
            pod_class = classes[key] = _PodClass(namespace, labels, terminating, {}, [], [])
            if self._tallies or self._anti_affinities:
                self._add_to_queries(pod_class)
        return pod_class

    def _add_to_queries(self, pod_class: _PodClass) -> None:
        labels = pod_class.labels
        for label, by_value in self._by_label[pod_class.namespace].items():
            by_value[labels.get(label)].append(pod_class)
        for query in self._tally_index.matching(labels):
            if self._covers(query, pod_class):
                pod_class.tallies.append(self._tallies[query])
        for each in self._anti_affinity_index.matching(labels):
            if self._covers(each.query, pod_class):
                pod_class.anti_affinities.append(each)

    def _anti_affinity(self, pod: Pod, term: AffinityTerm) -> AntiAffinity:
        key = affinity_query(pod, [term]), term.topology_key
        if key not in self._anti_affinities:
            anti_affinity = self._anti_affinities[key] = AntiAffinity(*key, holders={})
            self._anti_affinity_index.add(anti_affinity.query.requirements, anti_affinity)
            for pod_class in self._classes_in(anti_affinity.query):
                pod_class.anti_affinities.append(anti_affinity)
        return self._anti_affinities[key]

    def _classes_in(self, query: PodQuery) -> list[_PodClass]:
        scope, found = query.scopes[0], list[_PodClass]()
        for namespace in scope.names if scope.selector is None else list(self._classes):
            if self._in_scope(query, namespace):
                options: list[list[Collection[_PodClass]]] = [
                    [self._by_value(namespace, key).get(value, ()) for value in values]
                    for key, operator, values in query.requirements
                    if operator == "In"
                ]
                options.append([self._classes[namespace].values()])
                fewest = min(options, key=lambda lists: sum(map(len, lists)))
                found += chain.from_iterable(fewest)
        return [each for each in found if selects(query.requirements, each.labels) and self._covers(query, each)]

    def _by_value(self, namespace: str, key: str) -> _ByValue:
        if key not in self._by_label[namespace]:
            by_value = self._by_label[namespace][key] = defaultdict(list)
            for pod_class in self._classes[namespace].values():
                by_value[pod_class.labels.get(key)].append(pod_class)
        return self._by_label[namespace][key]

    def _covers(self, query: PodQuery, pod_class: _PodClass) -> bool:
        return not (query.skip_terminating and pod_class.terminating) and self._in_scope(query, pod_class.namespace)

    def _in_scope(self, query: PodQuery, namespace: str) -> bool:
        return all(
            namespace in scope.names
            or (scope.selector is not None and selects(scope.selector, self._cluster.namespace_labels(namespace)))
            for scope in query.scopes
        )


class CountedPod:
    __slots__ = ("_holders", "_pod_class")

    def __init__(self, pod_class: _PodClass, holders: Sequence[Tally]) -> None:
        self._pod_class, self._holders = pod_class, holders

    @property
    def anti_affinities(self) -> list[AntiAffinity]:
        """The anti-affinity terms, of any pod, that select this one."""
        return self._pod_class.anti_affinities

    def count(self, row: int, change: int) -> None:
        self._pod_class.count(row, change)
        for tally in self._holders:
            count_into(tally, row, change)
