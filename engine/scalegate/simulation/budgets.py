"""What a disruption budget allows, and why it allows nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Literal

from scalegate.snapshot.cluster import Cluster
from scalegate.wording import counted, some_of
from scalegate_schemas.objects.autoscaling import MOST_REPLICAS
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget, BudgetSpec, BudgetStatus

if TYPE_CHECKING:
    from scalegate.simulation.workloads import PodSet

_MOST_PODS_NAMED = 8
_WITHOUT_SCALE = ("Job", "DaemonSet")
_REPLICAS, _CONTROLLER_KIND = attrgetter("replicas"), attrgetter("controller_kind")


def status_for(spec: BudgetSpec, expected: int, healthy: int) -> BudgetStatus:
    """The status that the disruption controller would write. It rounds either kind of percentage up."""

    def scaled(amount: int | str) -> int:
        return amount if isinstance(amount, int) else -(-int(amount[:-1]) * expected // 100)

    if spec.max_unavailable is not None:
        desired = max(expected - scaled(spec.max_unavailable), 0)
    elif spec.min_available is not None:
        desired = scaled(spec.min_available)
    else:
        desired = expected = 0
    return _status(expected, healthy, desired)


@lru_cache(1024)
def _status(expected: int, healthy: int, desired: int) -> BudgetStatus:
    return BudgetStatus.model_construct(
        disruptions_allowed=max(healthy - desired, 0) if expected else 0,
        current_healthy=healthy,
        desired_healthy=desired,
        expected_pods=expected,
    )


def is_healthy(pod: Pod) -> bool:
    return pod.status.ready and not pod.metadata.deletion_timestamp


@dataclass(frozen=True)
class Exhaustion:
    """Why a budget allows no disruption."""

    budget: Budget
    cause: Literal["no-limit", "no-scale", "too-strict", "unhealthy-pods", "missing-pods", "stale-status"]
    status: BudgetStatus
    """With too-strict, the status when every pod is healthy."""
    unhealthy: Sequence[Pod] = ()
    objects: Sequence[str] = ()
    """With no-scale the workloads that have none, and with too-strict the scalers that set the count."""

    @cached_property
    def message(self) -> str:
        spec, status, start = self.budget.spec, self.status, f"The budget {self.budget.name}"
        if self.cause == "no-limit":
            return f"{start} sets neither minAvailable nor maxUnavailable, so it allows no disruption."
        by_most = spec.max_unavailable is not None
        start += f" (maxUnavailable: {spec.max_unavailable})" if by_most else f" (minAvailable: {spec.min_available})"
        pods = some_of([f"{pod.name} ({_state(pod)})" for pod in self.unhealthy], _MOST_PODS_NAMED)
        if self.cause == "too-strict":
            when = f" at the minimum of {some_of(self.objects)}" if self.objects else ""
            sums = f"it needs {counted(status.desired_healthy, 'healthy pod')} and selects {status.current_healthy:,}"
            besides = f" It has unhealthy pods too: {pods}." if pods else ""
            return f"{start} can never allow an eviction{when}: {sums}.{besides}"
        because = {
            "no-scale": f": {some_of(self.objects)} has no scale to count from. Only a whole minAvailable works",
            "unhealthy-pods": f" because of unhealthy pods: {pods}",
            "missing-pods": f" because pods are missing: only {status.current_healthy} of {status.expected_pods} exist",
            "stale-status": ", by its status. A pod is not ready or is being evicted, or the status is out of date",
        }
        return f"{start} allows no disruption{because[self.cause]}."


class Budgets:
    """The budgets of a cluster, with the pods that it has."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._statuses: dict[str, BudgetStatus] = {}
        self._exhaustions: dict[str, Exhaustion] = {}

    def status(self, budget: Budget) -> BudgetStatus:
        if (written := self._written(budget)) is not None:
            return written
        if budget.subject not in self._statuses:
            self._statuses[budget.subject] = self._computed(budget)
        return self._statuses[budget.subject]

    def pods(self, budget: Budget) -> list[Pod]:
        return self._pods.get(budget.subject, [])

    def exhaustion(self, budget: Budget) -> Exhaustion | None:
        if self.status(budget).disruptions_allowed > 0:
            return None
        if budget.subject not in self._exhaustions:
            no_limit = budget.spec.max_unavailable is None and budget.spec.min_available is None
            found = Exhaustion(budget, "no-limit", self.status(budget)) if no_limit else self._why(budget)
            self._exhaustions[budget.subject] = found
        return self._exhaustions[budget.subject]

    def exhaustions(self, pod: Pod) -> list[Exhaustion]:
        return [found for budget in self.cluster.budgets_of(pod) if (found := self.exhaustion(budget))]

    def _written(self, budget: Budget) -> BudgetStatus | None:
        return budget.status

    def _computed(self, budget: Budget) -> BudgetStatus:
        return status_for(budget.spec, len(self.pods(budget)), sum(map(is_healthy, self.pods(budget))))

    def _why(self, budget: Budget) -> Exhaustion:
        status, pods = self.status(budget), self.pods(budget)
        expected, unhealthy = status.expected_pods or len(pods), [pod for pod in pods if not is_healthy(pod)]
        # The controller looks up the scale of a finished pod's owner too.
        counted_from = (*pods, *self._finished.get(budget.subject, ()))
        owners = {owner for pod in counted_from if (owner := pod.metadata.controller) and owner.kind in _WITHOUT_SCALE}
        if owners and _needs_scale(budget):
            return Exhaustion(budget, "no-scale", status, unhealthy, sorted({f"{it.kind} {it.name}" for it in owners}))
        lasting = expected if _needs_scale(budget) else expected - self._surge(pods)
        if (best := status_for(budget.spec, lasting, lasting)).disruptions_allowed < 1:
            return Exhaustion(budget, "too-strict", best, unhealthy)
        if unhealthy:
            return Exhaustion(budget, "unhealthy-pods", status, unhealthy)
        if len(pods) < expected:
            return Exhaustion(budget, "missing-pods", status_for(budget.spec, expected, len(pods)))
        return Exhaustion(budget, "stale-status", status)

    def _surge(self, pods: Sequence[Pod]) -> int:
        """How many of the pods go away once their Deployments have rolled out."""
        owners = {each.subject: each for pod in pods for each in self.cluster.controllers_of(pod)[1:2]}
        counts = Counter(map(self.cluster.workload_of, pods))
        asked = ((name, each.spec.replicas) for name, each in owners.items() if each.kind == "Deployment")
        return sum(max(counts[name] - replicas, 0) for name, replicas in asked if replicas is not None)

    @cached_property
    def _pods(self) -> dict[str, list[Pod]]:
        return self._by_budget(pod for pod in self.cluster.all(Pod) if not pod.finished)

    @cached_property
    def _finished(self) -> dict[str, list[Pod]]:
        return self._by_budget(pod for pod in self.cluster.all(Pod) if pod.finished)

    def _by_budget(self, pods: Iterable[Pod]) -> dict[str, list[Pod]]:
        selected = defaultdict(list)
        for pod in pods:
            for budget in self.cluster.budgets_of(pod):
                selected[budget.subject].append(pod)
        return selected


class PlannedBudgets(Budgets):
    """Budgets once every replica is healthy. `selected` gives the pod sets of each.

    With `use_status`, a status that the disruption controller wrote is believed. A Job's pods come and go, so the harm
    that they do to a budget counts only `during_jobs`.
    """

    def __init__(
        self,
        cluster: Cluster,
        selected: Callable[[Budget], Collection["PodSet"]],
        use_status: bool = False,
        during_jobs: bool = False,
    ) -> None:
        super().__init__(cluster)
        self._selected, self._use_status, self._during_jobs = selected, use_status, during_jobs

    def pods(self, budget: Budget) -> list[Pod]:
        """One object stands for each replica of a template."""
        return [each.pod for each in self._selected(budget) for _ in range(min(each.replicas, MOST_REPLICAS))]

    def _written(self, budget: Budget) -> BudgetStatus | None:
        status = budget.status if self._use_status else None
        # `kubectl create --dry-run` prints a status of zeros, which says nothing of the pods to come.
        blank = status and "expected_pods" in status.model_fields_set and not any(value for _, value in status)
        return None if blank else status

    def _computed(self, budget: Budget) -> BudgetStatus:
        selected = self._selected(budget)
        healthy = sum(map(_REPLICAS, selected))
        if not _needs_scale(budget) or set(map(_CONTROLLER_KIND, selected)).isdisjoint((None, *_WITHOUT_SCALE)):
            return status_for(budget.spec, healthy, healthy)
        if self._breaking(budget):
            return BudgetStatus()
        healthy -= sum(each.replicas for each in selected if each.controller_kind == "Job")
        # Bare pods are healthy without being expected, wherever the count comes from controllers.
        return status_for(budget.spec, healthy - sum(not each.controller_kind for each in selected), healthy)

    def _breaking(self, budget: Budget) -> list["PodSet"]:
        found = without_scale(budget, self._selected(budget))
        return [each for each in found if self._during_jobs or each.controller_kind != "Job"]

    def _why(self, budget: Budget) -> Exhaustion:
        status, selected = self._computed(budget), [each for each in self._selected(budget) if each.replicas]
        if status.disruptions_allowed:
            return Exhaustion(budget, "stale-status", self.status(budget))
        if not status.expected_pods:
            names = sorted(f"{each.workload.kind} {each.workload.name}" for each in self._breaking(budget) or selected)
            return Exhaustion(budget, "no-scale", status, objects=names)
        scalers = sorted(f"{each.scaler.kind} {each.scaler.name}" for each in selected if each.scaler)
        return Exhaustion(budget, "too-strict", status, objects=scalers)


def without_scale(budget: Budget, selected: Collection["PodSet"]) -> list["PodSet"]:
    """The controller gives up on a budget if it needs a replica count of a kind that has no scale subresource."""
    if not _needs_scale(budget):
        return []
    return [each for each in selected if each.controller_kind in _WITHOUT_SCALE and each.replicas]


def _needs_scale(budget: Budget) -> bool:
    return budget.spec.max_unavailable is not None or isinstance(budget.spec.min_available, str)


def _state(pod: Pod) -> str:
    return "being deleted" if pod.metadata.deletion_timestamp else f"not ready on {pod.node}" if pod.node else "pending"
