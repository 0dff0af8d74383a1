"""What a NodePool can launch, and a node that is being planned in one."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from scalegate.simulation.karpenter import POOL
from scalegate.simulation.karpenter.catalog import COMMON_RESOURCES, InstanceCatalog
from scalegate.simulation.karpenter.constraints import ANY_SOFT_TAINT, Attempt, node_alternatives
from scalegate.simulation.karpenter.requirements import REGION, LabelValues, by_label, conflicts, label_values
from scalegate.snapshot.nodes import Mask
from scalegate.snapshot.refusals import Refusal
from scalegate_schemas.objects.karpenter import NodePool
from scalegate_schemas.objects.meta import Amounts, amounts, in_nanos
from scalegate_schemas.objects.nodes import HOSTNAME, Taint, Toleration
from scalegate_schemas.objects.pods import HostPort, Pod
from scalegate_schemas.objects.selectors import Requirement, equal_to
from scalegate_schemas.units import quantity_text


def untolerated(taints: Iterable[Taint], tolerations: Sequence[Toleration]) -> Taint | None:
    """Unlike the scheduler, Karpenter counts PreferNoSchedule."""
    return next((taint for taint in taints if not any(each.tolerates(taint) for each in tolerations)), None)


def pool_requirements(pool: NodePool) -> tuple[Requirement, ...]:
    stated = pool.spec.template.spec.requirements
    return tuple(Requirement(each.key, each.operator, frozenset(each.values)) for each in stated)


def quantity(resource: str, amount: int) -> str:
    return quantity_text(resource, in_nanos({resource: amount})[resource])


class PoolTemplate:
    """A NodePool, with the instance types that it allows and the DaemonSets that its nodes run."""

    def __init__(self, pool: NodePool, catalog: InstanceCatalog, daemons: Iterable[Pod]) -> None:
        template = pool.spec.template
        self.pool, self.name, self.catalog, self.taints = pool, pool.name, catalog, template.spec.taints
        labels = {**template.metadata.labels, POOL: pool.name, HOSTNAME: "(a new node)"}
        if of_class := template.spec.node_class_ref:
            labels[f"{of_class.group}/{of_class.kind.lower()}"] = of_class.name
        self.values = label_values(pool_requirements(pool) + equal_to(labels))
        self.min_values = {each.key: each.min_values for each in template.spec.requirements if each.min_values}
        self.limits = amounts(pool.spec.limits)
        self.types: Mask = catalog.offered(self.values)
        if catalog.listed and not catalog.partial:
            self.types = self.types & catalog.known
        self.untolerated = cache(self._untolerated)
        self.daemons = list(filter(self._runs, daemons))
        self.overhead = sum((Counter(pod.requests) for pod in self.daemons), Counter[str]())

    def conflict(self, values: LabelValues, wanted: LabelValues) -> Refusal | None:
        offered = by_label(values)
        for key in conflicts(values, wanted):
            needs = by_label(wanted)[key]
            if key in offered:
                return Refusal("Requirement", f"it allows {offered[key]} for {key}, and the pod needs {needs}")
            if not self.catalog.is_well_known(key):
                return Refusal("Label", f"it doesn't declare the label {key}, for which the pod needs {needs}")
        return None

    def _untolerated(self, tolerations: tuple[Toleration, ...]) -> Taint | None:
        return untolerated(self.taints, tolerations)

    def _runs(self, daemon: Pod) -> bool:
        return not self.untolerated((*daemon.spec.tolerations, ANY_SOFT_TAINT)) and any(
            not self.conflict(self.values, label_values(each)) for each in node_alternatives(daemon)
        )


@dataclass(eq=False)
class PlannedNode:
    """It has no type yet: only the types that are still possible for all of its pods."""

    template: PoolTemplate
    values: LabelValues
    types: Mask
    min_values: Mapping[str, int]
    requests: Amounts
    ports: tuple[HostPort, ...]
    pods: list[tuple[Pod, Attempt]] = field(default_factory=list)
    refused: set[Attempt] = field(default_factory=set)
    """Pods only narrow it, so most that it has refused once it refuses for good."""

    @classmethod
    def empty(cls, template: PoolTemplate, types: Mask) -> "PlannedNode":
        ports = tuple(port for pod in template.daemons for port in pod.spec.host_ports)
        return cls(template, template.values, types, template.min_values, template.overhead, ports)

    def refuses(self, pod: Pod, attempt: Attempt) -> Refusal | None:
        """For its taints, host ports or labels."""
        if taint := self.template.untolerated(attempt.tolerations):
            return Refusal("Taint", f"the pod doesn't tolerate its taint {taint.key}")
        for port in pod.shared_spec.host_ports:
            if any(map(port.clashes_with, self.ports)):
                return Refusal("HostPort", f"a DaemonSet takes the host port {port.number} on its nodes")
        return self.template.conflict(self.values, attempt.values)

    def requests_with(self, pod: Pod) -> Amounts:
        more = pod.requests
        return {**self.requests, **{name: self.requests.get(name, 0) + amount for name, amount in more.items()}}

    def types_with(self, pod: Pod, values: LabelValues, prefer_known: bool) -> Mask:
        """With `prefer_known`, a type that the input doesn't show remains only if no other would do."""
        catalog, requests = self.template.catalog, self.requests_with(pod)
        types = catalog.large_enough(requests, self.types & catalog.offered(values))
        if not types[-1]:
            return types
        known: Mask = types & catalog.known
        if catalog.listed and requests.keys() <= COMMON_RESOURCES:
            return known
        if prefer_known or catalog.listed:
            return known if known.any() else types
        return types

    def too_few_values(self, types: Mask) -> dict[str, int]:
        """The labels for which the types have fewer values than `minValues`, with how many they have."""
        catalog = self.template.catalog
        counts = {key: catalog.count_values(key, types) for key in self.min_values if catalog.listed}
        return {key: count for key, count in counts.items() if count < self.min_values[key]}

    def unchecked(self) -> set[str]:
        catalog, stated = self.template.catalog, by_label(self.values)
        if not catalog.listed:
            return {"instance types that no node has, as the input has no catalog"}
        given = {POOL, REGION, *(catalog.keys - catalog.doubtful if catalog.partial else catalog.keys)}
        unknown = (key for key in stated if catalog.is_well_known(key) and key not in given)
        return {f"the label {key}, which the catalog doesn't give" for key in unknown}


def why_no_type(node: PlannedNode, pod: Pod, values: LabelValues) -> Refusal:
    """For an empty node, whose types the limits may have narrowed."""
    template, catalog, requests = node.template, node.template.catalog, node.requests_with(pod)
    if not (allowed := template.types & catalog.known).any():
        return Refusal("NoInstanceType", "its requirements leave no instance type of the catalog")
    for key, wanted in by_label(values).items():
        if not (allowed := allowed & catalog.offered(frozenset({(key, wanted)}))).any():
            return Refusal("Requirement", f"no instance type that it allows is offered with {wanted} for {key}")
    for resource, amount in sorted(requests.items()):
        if (most := int(catalog.allocatable(resource)[allowed].max())) < amount:
            daemons = " with its DaemonSets" if template.overhead[resource] else ""
            needed, largest = quantity(resource, amount), quantity(resource, most)
            return Refusal("Size", f"the pod needs {needed}{daemons}, and the most that its types have is {largest}")
    return Refusal("Size", "no instance type that it allows has all that the pod needs at once")
