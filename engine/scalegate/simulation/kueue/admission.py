"""From a job's queue to a flavor for each of its pod sets."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from scalegate.simulation.kueue.cohorts import Account, Key, accounts_of
from scalegate.simulation.limit_ranges import totals
from scalegate.simulation.quotas import Obstacle
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.kueue import ClusterQueue, LocalQueue, ResourceFlavor, ResourceGroup
from scalegate_schemas.objects.pods import Pod, PodSpec
from scalegate_schemas.objects.selectors import selects
from scalegate_schemas.units import NANO, quantity_text

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"


@dataclass
class Assignment:
    """It is admitted unless there are obstacles."""

    flavors: list[list[ResourceFlavor]] = field(default_factory=list)
    """For each pod set."""
    usage: Counter[Key] = field(default_factory=Counter)
    obstacles: list[Obstacle] = field(default_factory=list)


class Queue:
    """One ClusterQueue, as a LocalQueue leads to it."""

    def __init__(self, queue: ClusterQueue, account: Account, cluster: Cluster) -> None:
        self.queue, self.account, self._cluster = queue, account, cluster

    def assign(self, pod_sets: Sequence[tuple[PodSpec, int]]) -> Assignment:
        """All or nothing. Nothing is reserved until `reserve`."""
        assignment, groups = Assignment(), self.queue.spec.resource_groups
        for spec, count in pod_sets:
            needs = {name: amount * count for name, amount in totals(spec).requests.items() if count}
            for name in sorted(needs.keys() - {name for group in groups for name in group.covered_resources}):
                text = f"it requests {name}, for which the ClusterQueue {self.queue.name} has no quota"
                assignment.obstacles.append(Obstacle(text))
            assignment.flavors.append([])
            for group in groups if count else ():
                wanted = needs | {"pods": count * NANO}
                if covered := {name: amount for name, amount in wanted.items() if name in group.covered_resources}:
                    self._choose_flavor(group, spec, covered, assignment)
        return assignment

    def reserve(self, assignment: Assignment) -> None:
        self.account.used.update(assignment.usage)

    def release(self, pods: Iterable[Pod]) -> None:
        """Kueue has written the labels of a running pod's flavor into its node selector."""
        for pod in pods:
            for group in self.queue.spec.resource_groups:
                flavors = filter(None, (self._cluster.get(ResourceFlavor, each.name) for each in group.flavors))
                selected = [each for each in flavors if each.spec.node_labels.items() <= pod.spec.node_selector.items()]
                if flavor := max(selected, key=lambda each: len(each.spec.node_labels), default=None):
                    needs = totals(pod.spec).requests | {"pods": NANO}
                    self.account.used -= Counter({(flavor.name, k): needs.get(k, 0) for k in group.covered_resources})

    def borrowed(self, usage: Counter[Key]) -> list[str]:
        """How much of some reserved usage is above the queue's own quota, in words."""
        above = {key: min(amount, self.account.used[key] - self.account.nominal(key)) for key, amount in usage.items()}
        return [
            f"{quantity_text(key[1], amount)} of the flavor {key[0]}"
            for key, amount in sorted(above.items())
            if amount > 0
        ]

    def unchecked(self, flavors: Iterable[ResourceFlavor], is_admitted: bool) -> Iterator[str]:
        spec, status, name = self.queue.spec, self.queue.status, self.queue.name
        if not status:
            yield f"what other jobs use of the ClusterQueue {name}, which has no status"
        elif status.pending_workloads and is_admitted:
            yield f"the workloads that already wait in the ClusterQueue {name}: {status.pending_workloads:,}"
        for check in (*spec.admission_checks, *(each.name for each in spec.admission_checks_strategy.admission_checks)):
            yield f"Kueue's admission check {check}"
        yield from (f"the topology of the flavor {each.name}" for each in flavors if each.spec.topology_name)
        preempts = {spec.preemption.reclaim_within_cohort, spec.preemption.within_cluster_queue} != {"Never"}
        if preempts and not is_admitted:
            yield f"whether the ClusterQueue {name} preempts other workloads to make room"

    def _choose_flavor(
        self, group: ResourceGroup, spec: PodSpec, needs: dict[str, int], assignment: Assignment
    ) -> None:
        fitting, obstacles = [], []
        for flavor in filter(None, (self._cluster.get(ResourceFlavor, each.name) for each in group.flavors)):
            total = {
                (flavor.name, name): amount + assignment.usage[flavor.name, name] for name, amount in needs.items()
            }
            if obstacle := _mismatch(flavor, spec) or self._shortage(total):
                obstacles.append(obstacle)
            else:
                borrows = any(self.account.used[key] + need > self.account.nominal(key) for key, need in total.items())
                fitting.append(
                    (borrows and self.queue.spec.flavor_fungibility.when_can_borrow == "TryNextFlavor", flavor)
                )
        if not fitting:
            text = (
                f"the ClusterQueue {self.queue.name} has no flavor for it: {'; '.join(each.text for each in obstacles)}"
            )
            assignment.obstacles.append(Obstacle(text, any(each.temporary for each in obstacles)))
            return
        chosen = min(fitting, key=lambda each: each[0])[1]
        assignment.flavors[-1].append(chosen)
        assignment.usage.update({(chosen.name, name): amount for name, amount in needs.items()})

    def _shortage(self, needs: dict[Key, int]) -> Obstacle | None:
        cohort = self.account.parent
        lent = f", with what it can borrow in the cohort {cohort.name}" if cohort else ""
        for if_idle, state in ((True, "allows at most {}"), (False, "has only {} free")):
            for key, need in needs.items():
                if need > (room := max(self.account.available(key, if_idle), 0)):
                    has = f"the flavor {key[0]} {state.format(quantity_text(key[1], room, named=False))}{lent}"
                    return Obstacle(f"it needs {quantity_text(key[1], need)} and {has}", temporary=not if_idle)
        return None


class Queues:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._accounts = cluster, accounts_of(cluster)

    def find(self, name: str, namespace: str) -> Queue | Obstacle | str:
        """The queue, or why it admits nothing, or the object that the input lacks."""
        cluster = self._cluster
        if not (local := cluster.get(LocalQueue, name, namespace)):
            return self._missing("LocalQueue", name, namespace)
        if not (queue := cluster.get(ClusterQueue, local.spec.cluster_queue)):
            return self._missing("ClusterQueue", local.spec.cluster_queue, "")
        for flavor in (each.name for group in queue.spec.resource_groups for each in group.flavors):
            if not cluster.get(ResourceFlavor, flavor):
                return self._missing("ResourceFlavor", flavor, "")
        selector = queue.spec.namespace_selector
        if selector is None or not selector.selects(cluster.namespace_labels(namespace)):
            if selector and "Namespace" not in cluster.listed:
                return f"Namespace {namespace}"
            return Obstacle(f"the namespaceSelector of the ClusterQueue {queue.name} doesn't select {namespace}")
        return _why_closed(local, queue) or Queue(queue, self._accounts[queue.name], cluster)

    def _missing(self, kind: str, name: str, namespace: str) -> Obstacle | str:
        if kind not in self._cluster.listed or any(gap.kind == kind for gap in self._cluster.gaps):
            return f"{kind} {name}"
        return Obstacle(f"the {kind} {name} doesn't exist{f' in {namespace}' if namespace else ''}")


def with_flavors(spec: PodSpec, flavors: Iterable[ResourceFlavor]) -> PodSpec:
    """As Kueue starts the pods."""
    for flavor in flavors:
        selector, tolerations = spec.node_selector | flavor.spec.node_labels, spec.tolerations + flavor.spec.tolerations
        spec = copied(spec, node_selector=selector, tolerations=tolerations)
    return spec


def _why_closed(local: LocalQueue, queue: ClusterQueue) -> Obstacle | None:
    for each in (local, queue):
        if each.spec.stop_policy != "None":
            return Obstacle(f"the {each.kind} {each.name} is stopped (stopPolicy: {each.spec.stop_policy})", True)
    if queue.status and (active := queue.status.condition("Active")) and active.status == "False":
        return Obstacle(f"the ClusterQueue {queue.name} is not active ({active.reason})")
    if queue.status and queue.status.pending_workloads and queue.spec.queueing_strategy == "StrictFIFO":
        waiting = f"{queue.status.pending_workloads:,} workloads are before it, unless its priority is higher"
        return Obstacle(f"the ClusterQueue {queue.name} is StrictFIFO, and {waiting}", True)
    return None


def _mismatch(flavor: ResourceFlavor, spec: PodSpec) -> Obstacle | None:
    """Of the pod's selector and affinity, only what is about the flavor's own labels counts."""
    labels, tolerant = flavor.spec.node_labels, with_flavors(spec, [flavor])
    for taint in flavor.spec.node_taints:
        if taint.effect in ("NoSchedule", "NoExecute") and not tolerant.tolerates(taint):
            return Obstacle(f"it doesn't tolerate the taint {taint.key} of the flavor {flavor.name}")
    terms = spec.affinity.node.node_selector_terms if spec.affinity.node else ()
    asked = [tuple(each.requirement for each in term.match_expressions if each.key in labels) for term in terms]
    selected = all(labels.get(key, value) == value for key, value in spec.node_selector.items())
    if selected and (not asked or any(selects(each, labels) for each in asked)):
        return None
    return Obstacle(f"its node selector or affinity rules out the flavor {flavor.name}")
