"""Affinity, anti-affinity and spread, over the nodes of the snapshot and those that are only planned.

It differs from the scheduler's filters: every domain that a NodePool could launch in counts, each term is judged by
itself, and a planned node is narrowed to the domains that suit its pods.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from scalegate.simulation.karpenter.constraints import Attempt, Term
from scalegate.simulation.karpenter.nodes import ExistingNodes
from scalegate.simulation.karpenter.pools import PlannedNode, PoolTemplate
from scalegate.simulation.karpenter.requirements import (
    ANY,
    NONE,
    LabelValues,
    Values,
    by_label,
    conflicts,
    label_values,
    narrowed,
    one_of,
)
from scalegate.snapshot.nodes import Mask
from scalegate.snapshot.pod_counts import PodQuery, Tally, affinity_query
from scalegate.snapshot.refusals import Refusal
from scalegate_schemas.objects.nodes import HOSTNAME, Toleration
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.selectors import Requirements


class _Counted(NamedTuple):
    """A term, and where the pods that it counts are."""

    term: Term
    rows: Tally
    planned: Counter[Hashable]
    """By domain. Over host names, a planned node is its own domain."""
    of_others: bool = False


class Topology:
    """For one simulation, in which pods may go to the nodes `among`."""

    def __init__(self, nodes: ExistingNodes, among: Mask, templates: Sequence[PoolTemplate]) -> None:
        self._nodes, self._among, self._templates = nodes, among, templates
        self._snapshot, self._table = nodes.snapshot, nodes.snapshot.table
        self._planned: list[tuple[Pod, PlannedNode, LabelValues]] = []
        self._counts: dict[Term, tuple[int, Counter[Hashable]]] = {}
        self._avoiders: dict[tuple[PodQuery, str], Counter[Hashable]] = defaultdict(Counter)
        self._domains: dict[Hashable, set[str]] = {}
        self._counting = cache(self._nodes_that_count)

    def existing(self, pod: Pod, attempt: Attempt) -> Iterator[Mask]:
        for counted in self._terms(pod, attempt):
            if counted.term.key == HOSTNAME:
                yield self._hosts(counted, pod)
            else:
                codes, values = self._table.domains(counted.term.key)
                allowed = np.zeros(len(values), dtype=np.bool_)
                allowed[[values[each] for each in self._allowed(counted, pod, attempt) if each in values]] = True
                yield allowed.take(codes)

    def narrow(self, pod: Pod, attempt: Attempt, node: PlannedNode, values: LabelValues) -> LabelValues | Refusal:
        result, stated = values, by_label(values)
        for counted in self._terms(pod, attempt):
            term = counted.term
            if term.key == HOSTNAME:
                if not self._host_suits(counted, pod, counted.planned[node]):
                    return _refusal(counted)
                continue
            allowed = self._allowed(counted, pod, attempt)
            domains = [each for each in sorted(allowed) if stated.get(term.key, ANY).has(each)]
            if term.kind == "topology spread" or (term.kind == "affinity" and not any(allowed.values())):
                domains = sorted(domains, key=allowed.__getitem__)[:1]  # Karpenter breaks a tie at random.
            if not domains or node.template.conflict(result, one_of(term.key, *domains)):
                return _refusal(counted)
            result = narrowed(result, one_of(term.key, *domains))
        return result

    def record(self, pod: Pod, node: PlannedNode) -> None:
        """A pod that goes to an existing node is counted by the snapshot."""
        self._planned.append((pod, node, node.values))
        for term in pod.shared_spec.affinity.apart or ():
            key = term.topology_key
            self._avoiders[affinity_query(pod, [term]), key].update(_possible(node, node.values, key))

    def _terms(self, pod: Pod, attempt: Attempt) -> Iterator[_Counted]:
        for term in attempt.terms:
            yield _Counted(term, self._snapshot.pod_counts.tally(term.query), self._planned_counts(term))
        for query, key, holders in self._snapshot.footprint(pod).entry.anti_affinities:
            yield _Counted(Term("anti-affinity", key, query), holders, self._avoiders[query, key], of_others=True)

    def _planned_counts(self, term: Term) -> Counter[Hashable]:
        if not self._planned:
            return _NOTHING
        seen, counts = self._counts.get(term) or (0, Counter())
        for pod, node, values in self._planned[seen:]:
            if self._selects(term, pod) and _counts_on(term, node.template, values):
                domains = _possible(node, values, term.key)
                # A pod that may land in several domains is avoided in all of them, and counted in none.
                counts.update(domains if term.kind == "anti-affinity" or len(domains) == 1 else ())
        self._counts[term] = len(self._planned), counts
        return counts

    def _selects(self, term: Term, pod: Pod) -> bool:
        return self._snapshot.pod_counts.includes(term.query, pod)

    def _hosts(self, counted: _Counted, pod: Pod) -> Mask:
        term, rows = counted.term, counted.rows
        if term.kind == "affinity":
            return self._table.everywhere if self._host_suits(counted, pod, 0) else self._table.mask(rows)
        if term.kind == "anti-affinity":
            return ~self._table.mask(rows)
        most = term.max_skew - self._selects(term, pod)
        return ~self._table.mask(row for row, count in rows.items() if count > most)

    def _host_suits(self, counted: _Counted, pod: Pod, count: int) -> bool:
        term = counted.term
        if term.kind == "affinity":  # The first of some pods that attract each other may go anywhere.
            return count > 0 or (not counted.rows and not counted.planned and self._selects(term, pod))
        return count == 0 if term.kind == "anti-affinity" else count + self._selects(term, pod) <= term.max_skew

    def _allowed(self, counted: _Counted, pod: Pod, attempt: Attempt) -> dict[str, int]:
        """The domains that the pod may go to, each with its count."""
        term, counts = counted.term, self._domain_counts(counted, attempt.tolerations)
        wanted = by_label(attempt.required_values).get(term.key, ANY)
        own = counts if wanted is ANY else {domain: count for domain, count in counts.items() if wanted.has(domain)}
        if term.kind == "anti-affinity":
            return {domain: 0 for domain, count in own.items() if not count}
        if term.kind == "affinity":
            occupied = {domain: count for domain, count in own.items() if count}
            return occupied or (own if self._selects(term, pod) else {})
        fewest = min(own.values()) if len(own) >= max(term.min_domains, 1) else 0
        most = fewest + term.max_skew - self._selects(term, pod)
        return {domain: count for domain, count in counts.items() if count <= most}

    def _domain_counts(self, counted: _Counted, tolerations: tuple[Toleration, ...]) -> dict[str, int]:
        term, (codes, values) = counted.term, self._table.domains(counted.term.key)
        rows = np.fromiter(counted.rows, dtype=np.int64, count=len(counted.rows))
        pods = np.fromiter(counted.rows.values(), dtype=np.int64, count=len(rows))
        weights = pods * self._counting(term.on_nodes, term.tolerating)[rows]
        totals = np.bincount(codes[rows], weights, minlength=len(values)).tolist()
        counts = dict.fromkeys(self._known_domains(counted, tolerations), 0)
        counts |= {domain: int(totals[code]) for domain, code in values.items() if domain is not None and totals[code]}
        for domain, count in counted.planned.items():
            counts[str(domain)] = counts.get(str(domain), 0) + count
        return counts

    def _known_domains(self, counted: _Counted, tolerations: tuple[Toleration, ...]) -> set[str]:
        term = counted.term
        honored = term.tolerating if term.kind == "topology spread" else tolerations
        key = term.key, term.on_nodes, term.tolerating, honored, counted.of_others
        if key not in self._domains:
            codes, values = self._table.domains(term.key)
            templates = (each for each in self._templates if honored is None or not each.untolerated(honored))
            found = {domain for each in templates for domain in _launchable(each, term.key, values)}
            # For another pod's anti-affinity, Karpenter knows only the domains in which it can launch.
            if not (counted.of_others and self._nodes.fleet.catalog.listed):
                nodes = self._among & self._counting(term.on_nodes, term.tolerating)
                there = np.bincount(codes[nodes], minlength=len(values)).tolist()
                found.update(domain for domain, code in values.items() if domain is not None and there[code])
            self._domains[key] = found
        return self._domains[key]

    def _nodes_that_count(
        self, on_nodes: tuple[Requirements, ...] | None, tolerating: tuple[Toleration, ...] | None
    ) -> Mask:
        mask = self._table.everywhere if tolerating is None else self._nodes.tolerated(tolerating)
        return mask & reduce(np.logical_or, map(self._table.labelled, on_nodes)) if on_nodes else mask


_NOTHING: Counter[Hashable] = Counter()


def _launchable(template: PoolTemplate, key: str, seen: Sequence[str | None] | dict[str | None, int]) -> Iterator[str]:
    catalog, allowed = template.catalog, by_label(template.values).get(key, ANY)
    if catalog.listed and (offered := catalog.values_of(key)):
        return filter(allowed.has, offered)
    if not allowed.inverted:
        return iter(allowed.listed)
    return (each for each in seen if each and catalog.is_well_known(key) and allowed.has(each))


def _possible(node: PlannedNode, values: LabelValues, key: str) -> Sequence[Hashable]:
    allowed: Values = by_label(values).get(key, NONE)
    return [node] if key == HOSTNAME else [] if allowed.inverted else list(allowed.listed)


def _counts_on(term: Term, template: PoolTemplate, values: LabelValues) -> bool:
    if term.tolerating is not None and template.untolerated(term.tolerating):
        return False
    return not term.on_nodes or any(not conflicts(values, label_values(each)) for each in term.on_nodes)


def _refusal(counted: _Counted) -> Refusal:
    term, whose = counted.term, "another pod's" if counted.of_others else "the pod's"
    cause = "AntiAffinity" if term.kind == "anti-affinity" else "Topology"
    return Refusal(cause, f"no new node of it meets {whose} {term.kind} over {term.key}")
