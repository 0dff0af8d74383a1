"""Topology spread constraints."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalegate.snapshot.filters.check import Check, Checks
from scalegate.snapshot.filters.placement import selected_nodes
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.nodes import Column, Mask
from scalegate.snapshot.pod_counts import spread_query
from scalegate_schemas.objects.nodes import TO_BE_DELETED
from scalegate_schemas.objects.pods import Pod, Spread


class Domains(NamedTuple):
    """The topology domains of one constraint, as the scheduler counts them."""

    constraint: Spread
    nodes: Mask
    """Those that count."""
    pods: NDArray[np.intp]
    """The matching pods in each domain, by its code in the node table."""
    counts_itself: bool


def topology_spread(pod: Pod, snapshot: Snapshot) -> Checks:
    for domains in spread_domains(pod, snapshot) if pod.shared_spec.topology_spread_constraints else ():
        key = domains.constraint.topology_key
        codes = snapshot.table.domains(key)[0]
        yield Check(codes != 0, "TopologySpread", f"without the spread label {key}", key)
        yield Check(_within_skew(domains, codes) | (codes == 0), "TopologySpread", f"past its maxSkew over {key}", key)


def spread_domains(pod: Pod, snapshot: Snapshot) -> Iterator[Domains]:
    required = pod.shared_spec.required_spreads
    labelled = [snapshot.table.domains(constraint.topology_key)[0] != 0 for constraint in required]
    with_every_key = np.logical_and.reduce([snapshot.present, *labelled])
    for constraint in required:
        yield _counted(pod, constraint, with_every_key & _included(pod, constraint, snapshot), snapshot)


def _included(pod: Pod, constraint: Spread, snapshot: Snapshot) -> Mask:
    table = snapshot.table
    included = (
        selected_nodes(pod.shared_spec, table) if constraint.node_affinity_policy == "Honor" else table.everywhere
    )
    if constraint.node_taints_policy == "Honor":
        for tainted in table.untolerated(pod.shared_spec.tolerations).values():
            included = included & ~tainted
        if not pod.shared_spec.tolerates(TO_BE_DELETED):
            included = included & ~snapshot.draining
        if not pod.shared_spec.tolerates_cordon:
            included = included & ~snapshot.cordoned
    return included


def _counted(pod: Pod, constraint: Spread, counted: Mask, snapshot: Snapshot) -> Domains:
    query = spread_query(pod, constraint)
    codes, values = snapshot.table.domains(constraint.topology_key)
    # The scheduler counts no pod for an empty selector.
    tally = snapshot.pod_counts.tally(query) if query.requirements else {}
    rows, pods = np.fromiter(tally, np.int64, len(tally)), np.fromiter(tally.values(), np.int64, len(tally))
    in_domain = np.bincount(codes[rows], weights=pods * counted[rows], minlength=len(values))
    return Domains(constraint, counted, in_domain, snapshot.pod_counts.includes(query, pod))


def _within_skew(domains: Domains, codes: Column) -> Mask:
    constraint, counted, pods, counts_itself = domains
    existing = np.bincount(codes[counted], minlength=len(pods)) > 0
    fewest = pods[existing].min() if existing.sum() >= max(constraint.min_domains, 1) else 0
    passing: Mask = (pods + counts_itself - fewest <= constraint.max_skew).take(codes)
    return passing
