"""The filters of kube-scheduler's default profile.

A filter is a function of a pod and a snapshot. It yields a `Check` for each condition that the pod sets,
and a sentence for each constraint that it can't evaluate.
"""

from functools import cache

from scalegate.snapshot.filters import affinity, placement, resources, spread, volumes
from scalegate.snapshot.filters.check import Check, Filter

# In the scheduler's order, since a node is counted under the first filter that refuses it.
FIXED: tuple[Filter, ...] = (
    placement.scheduler,
    placement.pod_group,
    placement.runtime_class,
    placement.gates,
    placement.named_nodes,
    placement.cordons,
    placement.node_name,
    placement.taints,
    placement.node_affinity,
)
"""These read only the node table and the pod's spec, without its containers, so their results are shared."""

CHANGING: tuple[Filter, ...] = (
    volumes.usable_claims,
    resources.host_ports,
    resources.room,
    resources.unknown_room,
    volumes.exclusive_claims,
    volumes.attach_limits,
    volumes.binding,
    spread.topology_spread,
    affinity.inter_pod,
)


@cache
def changing(with_volumes: bool, with_room: bool) -> tuple[Filter, ...]:
    """Most pods have no volume to check."""
    return tuple(
        each
        for each in CHANGING
        if (with_volumes or each.__module__ != volumes.__name__) and (with_room or each is not resources.room)
    )


__all__ = ["CHANGING", "FIXED", "Check", "Filter", "changing"]
