"""What Karpenter would do, on the shared snapshot. This module and `pods` load without numpy, for the gate."""

import re
from collections.abc import Mapping
from typing import Any

from scalegate.errors import problem
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.objects.karpenter import POOL as POOL
from scalegate_schemas.objects.karpenter import NodePool
from scalegate_schemas.objects.nodes import Node, Taint

INITIALIZED = "karpenter.sh/initialized"
REGISTERED = "karpenter.sh/registered"
UNREGISTERED = "karpenter.sh/unregistered"
DISRUPTED = Taint(key="karpenter.sh/disrupted", effect="NoSchedule")


def manages(node: Node) -> bool:
    return POOL in node.metadata.labels


def uses_karpenter(cluster: Cluster) -> bool:
    return bool(cluster.all(NodePool)) or any(map(manages, cluster.all(Node)))


def minor_version(params: Mapping[str, Any]) -> int:
    """13 for 1.13, and 0 for every version before 1.0."""
    if not (match := re.match(r"v?([01])\.([0-9]{1,3})\b", version := params["karpenter-version"])):
        raise problem(f"karpenter-version is {version}", hint="Write a version such as 1.13.")
    return int(match[1]) * int(match[2])


def startup_taints(cluster: Cluster, node: Node) -> set[str]:
    """The keys of the taints that Karpenter expects the node to lose as it starts."""
    labels = node.metadata.labels
    if POOL not in labels or labels.get(INITIALIZED) == "true":
        return set()
    pool = cluster.get(NodePool, labels[POOL])
    return {UNREGISTERED, *(taint.key for taint in (pool.spec.template.spec.startup_taints if pool else ()))}
