"""Pods as Karpenter sees them: what protects one, and what it costs to move."""

from contextlib import suppress
from datetime import datetime

from scalegate.simulation.karpenter import DISRUPTED, minor_version
from scalegate.simulation.state import Simulation
from scalegate_schemas.objects.karpenter_pods import DO_NOT_DISRUPT
from scalegate_schemas.objects.meta import seconds_since
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.units import parse_duration


def owner_kind(pod: Pod) -> str:
    return controller.kind if (controller := pod.metadata.controller) else ""


def is_reschedulable(pod: Pod) -> bool:
    kind = owner_kind(pod)
    # A StatefulSet makes the next pod only once this one is gone, so it still needs room.
    return kind not in ("DaemonSet", "Node") and not pod.mirror and (kind == "StatefulSet" or not is_terminating(pod))


def is_terminating(pod: Pod) -> bool:
    return pod.metadata.deletion_timestamp is not None


def protected_for(pod: Pod) -> float | None:
    """Its do-not-disrupt annotation, if that is a positive duration."""
    with suppress(ValueError):
        return parse_duration(pod.metadata.annotations.get(DO_NOT_DISRUPT, "0")) or None
    return None


def running_for(pod: Pod, now: datetime) -> float | None:
    return seconds_since(pod.start_time, now) if pod.start_time else None


def stays_to_the_end(pod: Pod, sim: Simulation) -> bool:
    """No drain evicts it, however long it waits. So Karpenter plans no room for it when its node is being deleted."""
    if is_terminating(pod):
        return False
    length = protected_for(pod) if minor_version(sim.params) >= 12 else None
    running = 0 if pod.status.phase == "Pending" else running_for(pod, sim.now) or pod.metadata.age(sim.now)
    if pod.metadata.annotations.get(DO_NOT_DISRUPT) == "true" or (length and running < length):
        return True
    budgets = [] if pod.shared_spec.tolerates(DISRUPTED) else [each.spec for each in sim.cluster.budgets_of(pod)]
    return len(budgets) > 1 or any(
        (each.max_unavailable in (0, "0%") or each.min_available == "100%")
        and (pod.status.ready or each.unhealthy_pod_eviction_policy != "AlwaysAllow")
        for each in budgets
    )


def eviction_cost(pod: Pod) -> float:
    cost = 1 + pod.priority / 2**25
    if text := pod.metadata.annotations.get("controller.kubernetes.io/pod-deletion-cost"):
        with suppress(ValueError, OverflowError):
            cost += int(text) / 2**27
    return max(-10.0, min(cost, 10.0))
