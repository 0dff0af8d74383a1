"""How full a node is, as Cluster Autoscaler measures it."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter

from scalegate.discovery.unreadable import is_unreadable
from scalegate.facts.pods import past_grace_period
from scalegate.simulation.state import Simulation
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.facts.nodes import UtilizationFacts
from scalegate_schemas.objects.meta import Amounts, amounts
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod

_TERMINATING_TOO_LONG = 30


def utilization(sim: Simulation, node: Node, pods: Sequence[Pod]) -> UtilizationFacts:
    _require_flags(sim, pods)
    gpus = [resource for resource in sim.params["gpu-resources"] if node.allocatable.get(resource)]
    if not gpus:
        labelled = any(label in node.metadata.labels for label in sim.params["gpu-labels"])
        if (pools := sim.snapshot.devices.usage(node.name)) and _measures_pools(sim, labelled):
            fullest = max(pools, key=lambda pool: pool.utilization)
            return UtilizationFacts(value=fullest.utilization, resource=fullest.driver)
        if labelled:
            return UtilizationFacts(value=0, resource="GPUs")
    counted, ignored = counted_and_ignored(sim, pods)
    requests = _of_containers if sim.params["utilization-counts-containers-only"] else attrgetter("requests")
    used, set_aside = list(map(requests, counted)), list(map(requests, ignored))
    shares = {resource: _share(resource, node, used, set_aside) for resource in gpus or ("cpu", "memory")}
    resource = max(shares, key=shares.__getitem__)
    return UtilizationFacts(value=shares[resource], resource=resource)


def counted_and_ignored(sim: Simulation, pods: Sequence[Pod]) -> tuple[list[Pod], list[Pod]]:
    """Ignored pods come off both sides of the fraction. Long-terminating ones are in neither list."""
    daemons, mirrors = sim.params["ignore-daemonsets-utilization"], sim.params["ignore-mirror-pods-utilization"]
    counted, ignored = [], []
    for pod in pods:
        if (daemons and pod.daemon_set) or (mirrors and pod.mirror):
            ignored.append(pod)
        elif (past_grace_period(pod, sim.now) or 0) <= _TERMINATING_TOO_LONG:
            counted.append(pod)
    return counted, ignored


def _require_flags(sim: Simulation, pods: Sequence[Pod]) -> None:
    sim.require_params("expendable-pods-priority-cutoff")
    daemons, mirrors = "ignore-daemonsets-utilization", "ignore-mirror-pods-utilization"
    if is_unreadable(sim.params, daemons) and any(pod.daemon_set for pod in pods):
        sim.require_params(daemons)
    if is_unreadable(sim.params, mirrors) and any(pod.mirror for pod in pods):
        sim.require_params(mirrors)


def _measures_pools(sim: Simulation, gpu_label: bool) -> bool:
    sim.require_params("enable-dynamic-resource-allocation")
    params = sim.params
    return params["enable-dynamic-resource-allocation"] and not (gpu_label and params["gpu-label-needs-device-plugin"])


def _of_containers(pod: Pod) -> Amounts:
    return amounts(sum((container.resources.wanted for container in pod.spec.containers), Counter[str]()))


def _share(resource: str, node: Node, counted: Sequence[Amounts], ignored: Sequence[Amounts]) -> float:
    if not node.allocatable.get(resource):
        raise UndecidedError("NoAllocatable", f"it reports no allocatable {resource}, so it has no utilization")
    requested = sum(requests.get(resource, 0) for requests in counted)
    available = node.allocatable[resource] - sum(requests.get(resource, 0) for requests in ignored)
    return requested / max(available, 1)
