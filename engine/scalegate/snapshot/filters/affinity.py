"""Inter-pod affinity and anti-affinity."""

import numpy as np

from scalegate.snapshot.filters.check import Check, Checks
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.nodes import Mask, NodeTable
from scalegate.snapshot.pod_counts import PodQuery, Tally, affinity_query
from scalegate_schemas.objects.pods import AffinityTerm, Pod
from scalegate_schemas.objects.selectors import selects


def inter_pod(pod: Pod, snapshot: Snapshot) -> Checks:
    pod_counts, table, affinity = snapshot.pod_counts, snapshot.table, pod.shared_spec.affinity
    queries = []
    if affinity.near:
        queries.append(_own_query(pod, affinity.near))
        yield Check(
            _near(pod, affinity.near, queries[0], snapshot), "PodAffinity", "away from the pods that it must be near"
        )
    for term in affinity.apart or ():
        queries.append(_own_query(pod, (term,)))
        beside = _sharing_a_domain(pod_counts.tally(queries[-1]), term.topology_key, table)
        yield Check(~beside, "PodAntiAffinity", "beside a pod that it must avoid")
    for query, topology_key, holders in snapshot.footprint(pod).entry.anti_affinities:
        queries.append(query)
        beside = _sharing_a_domain(holders, topology_key, table)
        yield Check(~beside, "ExistingPodAntiAffinity", "beside a pod that must avoid it")
    if "Namespace" not in snapshot.cluster.listed and any(s.selector for query in queries for s in query.scopes):
        yield "a namespaceSelector, as the input has no Namespaces"


def ruled_out_by(pod: Pod, term: AffinityTerm, snapshot: Snapshot) -> Mask:
    """The nodes that one of its anti-affinity terms rules out."""
    return _sharing_a_domain(snapshot.pod_counts.tally(_own_query(pod, (term,))), term.topology_key, snapshot.table)


def _own_query(pod: Pod, terms: tuple[AffinityTerm, ...]) -> PodQuery:
    """For the pod being placed, 1.34 also tries a namespaceSelector on no labels, and a match opens every namespace."""
    query = affinity_query(pod, terms)
    scopes = (
        each._replace(selector=()) if each.selector and selects(each.selector, {}) else each for each in query.scopes
    )
    return query._replace(scopes=tuple(scopes))


def _near(pod: Pod, terms: tuple[AffinityTerm, ...], query: PodQuery, snapshot: Snapshot) -> Mask:
    # The scheduler counts only pods that match every term, not each term by itself.
    table = snapshot.table
    beside = [_sharing_a_domain(snapshot.pod_counts.tally(query), term.topology_key, table) for term in terms]
    if not np.any(beside) and snapshot.pod_counts.includes(query, pod):
        # The first of a group of pods that attract each other may go to any domain.
        beside = [table.domains(term.topology_key)[0] != 0 for term in terms]
    passing: Mask = np.logical_and.reduce(beside)
    return passing


def _sharing_a_domain(tally: Tally, topology_key: str, table: NodeTable) -> Mask:
    codes, values = table.domains(topology_key)
    if len(values) > len(codes):  # Each node is a domain of its own.
        return table.mask(tally)
    occupied = np.zeros(len(values), dtype=np.bool_)
    occupied[codes[np.fromiter(tally, dtype=np.int64, count=len(tally))]] = True
    occupied[0] = False
    return occupied.take(codes)
