"""The taints that mean something to Cluster Autoscaler."""

from collections.abc import Mapping
from typing import Any

DELETION_CANDIDATE = "DeletionCandidateOfClusterAutoscaler"


def is_startup_taint(key: str, params: Mapping[str, Any]) -> bool:
    prefixes = (*params["built-in-startup-taint-prefixes"], *params["startup-taint-prefix"])
    return key.startswith(prefixes) or key in params["startup-taint"]
