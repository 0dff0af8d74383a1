"""Facts about the pods that a workload would create."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import msgspec

from scalegate.decisions.eviction import Eviction, eviction_derivers
from scalegate.decisions.run import Derivers, Run
from scalegate.facts.annotations import annotation_facts
from scalegate.facts.budgets import budget_facts
from scalegate.rules.cel import ExpressionError
from scalegate.simulation.budgets import Budgets, PlannedBudgets
from scalegate.simulation.kinds import operator_advice
from scalegate.simulation.workloads import PodSet, Workloads
from scalegate.snapshot.cluster import Cluster, Gap
from scalegate_schemas.copying import copied
from scalegate_schemas.facts.gate import EvictionFacts, WorkloadFacts
from scalegate_schemas.facts.pods import BudgetFacts, ControllerFacts
from scalegate_schemas.objects.kinds import is_namesake
from scalegate_schemas.objects.meta import whole_subject
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget, BudgetStatus, Workload


def budgets_and_namespaces(
    workloads: Workloads, pod_sets: Sequence[PodSet], budgets: Iterable[Budget], gaps: Iterable[Gap]
) -> Cluster:
    """A cluster with just what the rules read beside these pods."""
    namespaces = (workloads.objects.get(f"Namespace/{name}") for name in {each.pod.namespace for each in pod_sets})
    return Cluster(
        [*{id(each): each for each in budgets}.values(), *filter(None, namespaces)], ["PodDisruptionBudget"], gaps
    )


class PodSetFacts:
    """Its derivers take a `PodSet`. `selecting` has the budgets of each, by its subject.

    None refers back to it, so a request at admission leaves nothing for the garbage collector.
    """

    def __init__(self, run: Run, workloads: Workloads, selecting: Mapping[str, list[Budget]], use_status: bool) -> None:
        observer = _WorkloadObserver(run.cluster, workloads, selecting, use_status)
        self.for_eviction: Derivers = {
            # Any group that is not named below reads the pod as it would in a cluster.
            **{group: partial(_of_pod, derive) for group, derive in eviction_derivers(run).items()},
            "pod": lambda pods: copied(run.pods.pod(pods.pod), workload=_workload_name(pods, run.cluster)),
            "controller": _controller_facts,
            "budget": lambda pods: observer.of_budgets(pods)[0],
            "annotation": lambda pods: annotation_facts(
                pods.pod, [pods.workload] if isinstance(pods.workload, Workload) else []
            ),
            "object": lambda pods: _decoded(workloads.raw_pod(pods)),
        }
        self.for_gate: Derivers = {
            **self.for_eviction,
            "workload": observer.workload,
            "injection": lambda pods: pods.injection,
            "object": lambda pods: _decoded(workloads.raw.get(pods.subject)),
        }


class _WorkloadObserver:
    def __init__(
        self, cluster: Cluster, workloads: Workloads, selecting: Mapping[str, list[Budget]], use_status: bool
    ) -> None:
        self._workloads, self._selecting = workloads, selecting
        self._known = dict[object, tuple[BudgetFacts, str | None]]()
        self._steady = PlannedBudgets(cluster, workloads.selected_by, use_status)
        self._during_jobs = PlannedBudgets(cluster, workloads.selected_by, use_status, during_jobs=True)
        self._uncounted = _UncountedBudgets(cluster)

    def of_budgets(self, pods: PodSet) -> tuple[BudgetFacts, str | None]:
        """Their facts, and why they allow nothing. Many workloads may share them."""
        budgets = self._budgets(pods)
        key = id(budgets), pods.pod.namespace, *map(id, self._selecting[pods.subject])
        if key not in self._known:
            facts = budget_facts(budgets, pods.pod)
            why = " ".join(each.message for each in budgets.exhaustions(pods.pod)) if facts.exhausted else None
            self._known[key] = facts, why
        return self._known[key]

    def _budgets(self, pods: PodSet) -> Budgets:
        if pods.controller_kind and isinstance(pods.workload, Pod):
            return self._uncounted
        return self._during_jobs if pods.controller_kind == "Job" else self._steady

    def workload(self, pods: PodSet) -> WorkloadFacts:
        item, scaler, (budgets, why) = pods.workload, pods.scaler, self.of_budgets(pods)
        exhausted = (each for each in self._selecting[pods.subject] if each.name in budgets.exhausted)
        owner = next(filter(None, map(self._workloads.declaring, exhausted)), None)
        return WorkloadFacts(
            kind=item.kind,
            name=item.name,
            labels=item.metadata.labels,
            annotations=item.metadata.annotations,
            replicas=pods.replicas,
            scaler=f"{scaler.kind}/{scaler.name}" if scaler else None,
            missing=(pods.custom.missing or None) if pods.custom else None,
            operator_advice=operator_advice(item),
            budget_sums=why,
            budget_owner=f"{owner.kind}/{whole_subject(owner.subject).rpartition('/')[2]}" if owner else None,
        )


class _UncountedBudgets(Budgets):
    """For one pod of a controller that is not known: nothing says how many replicas it has."""

    def status(self, budget: Budget) -> BudgetStatus:
        return BudgetStatus(disruptions_allowed=1)


def eviction_facts(eviction: Eviction, excepted: bool) -> EvictionFacts:
    found: Any = eviction.decision
    return EvictionFacts(
        verdict=found.verdict,
        reason=found.reason,
        rule=found.rule,
        message=found.message,
        fix=found.fix,
        drain_would_fail=eviction.outputs.drain_would_fail,
        excepted=excepted,
    )


def _workload_name(pods: PodSet, cluster: Cluster) -> str:
    return pods.subject if isinstance(pods.workload, Workload) else cluster.workload_of(pods.workload)


def _controller_facts(pods: PodSet) -> ControllerFacts:
    if not (owner := pods.pod.metadata.controller):
        return ControllerFacts()
    if is_namesake(owner):
        return ControllerFacts(name=whole_subject(owner.name), group=owner.group, exists=False)
    counted = isinstance(pods.workload, Workload) and owner.kind not in ("Job", "DaemonSet")
    return ControllerFacts(name=owner.name, group=owner.group, exists=True, replicas=pods.replicas if counted else None)


def _of_pod(derive: Callable[[Pod], object], pods: PodSet) -> object:
    return derive(pods.pod)


def _decoded(json: bytes | None) -> Any:
    if not json:
        raise ExpressionError("a cel condition can't read an object that is not in the input")
    return msgspec.json.decode(json)
