"""Facts about a pod at one point of a drain."""

from collections.abc import Iterable

from scalegate.facts.budgets import budget_facts
from scalegate.simulation.budgets import Budgets
from scalegate.simulation.maintenance import Maintenance, pinned_node
from scalegate.simulation.replicas import ChangingBudgets, Replica, controller_of
from scalegate.simulation.state import Simulation
from scalegate.snapshot.attachments import claimed_volumes, volume_claims
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.facts.drain import DeletionFacts, ReplacementFacts, ShortageFacts
from scalegate_schemas.facts.pods import BudgetFacts
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.storage import PersistentVolume, VolumeClaim

_JOB_FINALIZER = "batch.kubernetes.io/job-tracking"
_SHARED_BY_NODES = ("/zone", "/region")


class DrainObserver:
    def __init__(self, sim: Simulation, budgets: Budgets, maintenance: Maintenance) -> None:
        self._sim, self._maintenance, self._replicas = sim, maintenance, maintenance.replicas
        self._budgets = ChangingBudgets(budgets, self._replicas)
        self._awaited = {
            budget: (tuple(sorted(pod.name for pod in pods)), self._longest_wait(pods))
            for budget, pods in maintenance.taken_to_start.items()
        }

    def budget(self, pod: Pod) -> BudgetFacts:
        return budget_facts(self._budgets, pod)

    def shortage(self, pod: Pod) -> ShortageFacts:
        at_start = next(iter(self._budgets.at_start.exhaustions(pod)), None)
        unready = [each for budget in self._replicas.of(pod).budgets for each in self._replicas.unready[budget]]
        waiting = {each for each in unready if each.pending and self._replicas.waits_for(each)}
        unschedulable = [each for each in unready if each.pending and each not in waiting]
        return ShortageFacts(
            cause=at_start.cause if at_start else None,
            message=at_start.message if at_start else "",
            unready=_names(each for each in unready if each.node),
            unschedulable=_names(unschedulable),
            why_not=self._maintenance.why_not(min(unschedulable, key=_name)) if unschedulable else "",
            not_replaced=_names(each for each in unready if not each.exists or each in waiting),
        )

    def deletion(self, pod: Pod) -> DeletionFacts:
        deleted, volumes = pod.metadata.deletion_timestamp, pod.spec.volumes
        return DeletionFacts(
            grace_period=pod.spec.termination_grace_period_seconds,
            overdue=(self._sim.now - deleted).total_seconds() if deleted else None,
            finalizers=tuple(each for each in pod.metadata.finalizers if each != _JOB_FINALIZER),
            empty_dirs=tuple(each.name for each in volumes if each.source == "emptyDir"),
            host_paths=tuple(each.name for each in volumes if each.source == "hostPath"),
            local_claims=tuple(name for _, name in claimed_volumes(pod) if self._is_local(name, pod.namespace)),
            job_retries=self._job_retries(pod),
        )

    def replacement(self, pod: Pod) -> ReplacementFacts:
        """What is known before the eviction."""
        spent = (each.budget.subject for each in self._budgets.at_start.exhaustions(pod)) if self._awaited else ()
        awaited, age = next(filter(None, map(self._awaited.get, spent)), ((), None))
        return ReplacementFacts(
            awaited=awaited,
            awaited_for=age,
            controller_has_ready_pod=self._replicas.index.has_healthy_sibling(pod),
            pinned=bool(pinned_node(self._sim, pod)),
        )

    def outcome(self, replica: Replica) -> dict[str, object]:
        """The facts of `replacement` that the drain has changed."""
        earlier = self._replicas.waits_for(replica) if replica.pending else None
        found = {
            "why_not": self._why_not(replica) if replica.pending and not earlier else None,
            "waits_for": earlier and _name(earlier),
            "delayed": replica.delayed,
            "preempts": replica.preempted,
            "workload_down": replica.left_none_ready,
        }
        return {name: value for name, value in found.items() if value}

    def _longest_wait(self, pods: Iterable[Pod]) -> float | None:
        """Age alone says little, as the scheduler may not have seen the pod yet."""
        cluster = self._sim.cluster
        held = (
            pod
            for pod in pods
            if pod.status.unschedulable or not all(claim.bound for claim in volume_claims(pod, cluster))
        )
        return max((pod.metadata.age(self._sim.now) for pod in held), default=None)

    def _why_not(self, replica: Replica) -> str:
        try:
            return self._maintenance.why_not(replica)
        except UndecidedError as error:
            return f"it can't be decided: {error}"

    def _is_local(self, name: str, namespace: str) -> bool:
        claim = self._sim.cluster.get(VolumeClaim, name, namespace)
        volume = claim and self._sim.cluster.get(PersistentVolume, claim.spec.volume_name)
        if not volume or not (reach := volume.spec.node_affinity):
            return False
        # A zone may have one node, and its disks still outlive that node.
        keys = (
            each.key for term in reach.node_selector_terms for each in (*term.match_expressions, *term.match_fields)
        )
        return (
            not all(key.endswith(_SHARED_BY_NODES) for key in keys)
            and self._sim.snapshot.table.selected(reach).sum() == 1
        )

    def _job_retries(self, pod: Pod) -> int | None:
        job = next(iter(self._sim.cluster.controllers_of(pod)), None)
        if not job or job.kind != "Job" or job.spec.backoff_limit_per_index is not None:
            return None
        if any(rule.action == "Ignore" for rule in job.spec.failure_rules):
            return None
        return job.spec.backoff_limit - self._maintenance.evictions[controller_of(pod)]


def _name(replica: Replica) -> str:
    return replica.original.name


def _names(replicas: Iterable[Replica]) -> tuple[str, ...]:
    return tuple(sorted(set(map(_name, replicas))))
