"""Which NodePools launch which nodes for pods that have none."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from operator import itemgetter

from scalegate.decisions.run import Judgement, Run
from scalegate.decisions.sentences import as_clause
from scalegate.facts.karpenter_nodes import FleetObserver
from scalegate.facts.karpenter_trials import cost_of, launch_facts
from scalegate.simulation.karpenter import POOL
from scalegate.simulation.karpenter.nodes import ExistingNodes
from scalegate.simulation.karpenter.pools import PlannedNode, PoolTemplate
from scalegate.simulation.karpenter.provisioning import (
    Launch,
    Provisioning,
    provision,
    take_off_leaving_nodes,
    why_ignored,
)
from scalegate.simulation.karpenter.requirements import narrowed
from scalegate.simulation.karpenter.scheduler import Failure
from scalegate.snapshot.nodes import Mask
from scalegate.snapshot.refusals import Refusal, UndecidedError
from scalegate_schemas.answers.base import GroupOutlook
from scalegate_schemas.copying import copied
from scalegate_schemas.facts.base import NoOutputs
from scalegate_schemas.facts.karpenter import LaunchFacts
from scalegate_schemas.facts.vocabularies import KARPENTER_SCALE_UP
from scalegate_schemas.objects.nodes import Toleration
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Decision
from scalegate_schemas.scale_up import Growth, ScaleUp, Unhelped

_DISTANCE = {"Limit": -1, "Taint": 1}
"""How far a NodePool is from helping. A limit is checked last, and a taint first, so it may hide other obstacles."""


class Pools:
    """The NodePools, and which of them the rules let grow."""

    def __init__(self, run: Run) -> None:
        self.run, self.quiet, self.nodes = run, run.supposing() if run.watcher else run, ExistingNodes(run)
        self.observer = FleetObserver(self.nodes)

    @cached_property
    def closed(self) -> dict[str, LaunchFacts]:
        """Those that a rule keeps from growing, each with the launch that it refused."""
        one = LaunchFacts(nodes=1)
        return {name: one for name in self.nodes.fleet.pools if self.judge(name, one).verdict == "stay"}

    @property
    def templates(self) -> list[PoolTemplate]:
        return [self.nodes.fleet.template(name) for name in self.nodes.fleet.pools if name not in self.closed]

    def judge(self, pool: str, facts: LaunchFacts, quietly: bool = True) -> Judgement[NoOutputs]:
        derivers = {"nodePool": lambda _: self.observer.pool(pool), "launch": lambda _: facts}
        return (self.quiet if quietly else self.run).judge(KARPENTER_SCALE_UP, self.nodes.fleet.pools[pool], derivers)


class Provisioner(Pools):
    """It changes the snapshot."""

    def __init__(self, run: Run, pods: Sequence[Pod]) -> None:
        """`pods` are on no node. Karpenter also places anew those that the scheduler has given up on."""
        super().__init__(run)
        self.nodes.add_launched_claims()
        snapshot = run.snapshot
        placed = (each.pod for each in run.placed.values() if each.pod.status.unschedulable)
        again = [pod for pod in placed if snapshot.node_of(pod) and not why_ignored(pod, snapshot)]
        for pod in again:
            snapshot.remove(pod)
        refusals = [(pod, why_ignored(pod, snapshot)) for pod in pods]
        self.ignored = [Failure(pod, dict.fromkeys(self.nodes.fleet.pools, why)) for pod, why in refusals if why]
        self.pending = [*again, *(pod for pod, why in refusals if not why)]
        self.displaced = take_off_leaving_nodes(run, self.nodes)

    def provision(self) -> Provisioning:
        """When a rule refuses a NodePool's launches, the others get its pods."""
        while True:
            with self.run.snapshot.fork() as fork:
                result = provision(self.nodes, self.templates, [*self.pending, *self.displaced])
                growing = dict.fromkeys(each.pool for each in result.launches)
                if all(self._close_unless_allowed(name, self.facts(name, result.launches)) for name in growing):
                    fork.keep()
                    return result
            self.nodes.refresh()

    def facts(self, pool: str, launches: Sequence[Launch], failure: Failure | None = None) -> LaunchFacts:
        refused = (failure.pod, failure.refusals[pool]) if failure and pool in failure.refusals else None
        if refused and refused[1].cause == "Taint" and not self._would_suit(refused[0], pool):
            refused = refused[0], Refusal("Several", f"{refused[1].text}, and its nodes would not suit the pod")
        own = [each for each in launches if each.pool == pool]
        return self.closed.get(pool) or launch_facts(own, refused, self.observer.launch_failure(pool))

    def _would_suit(self, pod: Pod, pool: str) -> bool:
        """Its taints aside."""
        template = self.nodes.fleet.template(pool)
        node = PlannedNode.empty(template, template.types)
        return any(
            not node.refuses(pod, replace(each, tolerations=(Toleration(operator="Exists"),)))
            and node.types_with(pod, narrowed(node.values, each.values), prefer_known=False).any()
            for each in self.nodes.fleet.attempts(pod)
        )

    def _close_unless_allowed(self, pool: str, facts: LaunchFacts) -> bool:
        if self.judge(pool, facts).verdict == "stay":
            self.closed[pool] = facts
        return pool not in self.closed


def predict_launches(run: Run, pods: Sequence[Pod], *, each_group: bool = False) -> ScaleUp:
    """The snapshot is left as it was, and nothing is recorded."""
    with run.snapshot.fork():
        ready = run.ready_nodes()
        with_room = {id(pod): pod for pod in pods if _scheduler_places(run, pod, ready)}
        provisioner = Provisioner(run, [pod for pod in pods if id(pod) not in with_room])
        outlooks = [_outlook(run, provisioner, name) for name in sorted(provisioner.nodes.fleet.pools) if each_group]
        result, pending = provisioner.provision(), set(map(id, provisioner.pending))
        # A node for the pods of a leaving node alone is a replacement, and no growth.
        launches = [
            each._replace(pods=its) for each in result.launches if (its := [p for p in each.pods if id(p) in pending])
        ]
        given = set(map(id, pods))
        failed = [each for each in (*result.failed, *provisioner.ignored) if id(each.pod) in given]
        answer = ScaleUp(outlooks=outlooks, unhelped=_unhelped(run, provisioner, failed))
        expected = (pod for pod, _ in result.existing if id(pod) in given)
        answer.need_no_node = sorted(pod.subject for pod in (*with_room.values(), *expected))
        for name in sorted(provisioner.nodes.fleet.pools):
            facts = provisioner.facts(name, launches, failed[0] if failed else None)
            judgement = provisioner.judge(name, facts, quietly=False)
            own = [each for each in launches if each.pool == name]
            answer.groups.append(_growth(judgement, own, result.unchecked))
            answer.warnings += judgement.warnings
            if judgement.verdict == "undecided" and own:
                answer.unhelped += _undecided(run, judgement.decision, own)
        return answer


def _scheduler_places(run: Run, pod: Pod, ready: Mask) -> bool:
    """The scheduler comes first, unless it has given up on the pod and Karpenter takes that up."""
    if pod.status.unschedulable and not pod.spec.resource_claims and not why_ignored(pod, run.snapshot):
        return False
    try:
        return run.scheduler.place(pod, ready) is not None
    except UndecidedError:
        return False


def joined(first: ScaleUp, then: ScaleUp) -> ScaleUp:
    """`then` is what Cluster Autoscaler does for the pods that Karpenter left without a node."""
    of_karpenter, unhelped = {pod: each for each in first.unhelped for pod in each.pods}, []
    for each in then.unhelped:
        for earlier in {id(found): found for pod in each.pods if (found := of_karpenter.get(pod))}.values():
            unhelped.append(
                Unhelped(
                    workload=each.workload,
                    pods=sorted(set(each.pods) & set(earlier.pods)),
                    why_not=each.why_not | earlier.why_not,
                    fixes=earlier.fixes + each.fixes,
                    undecided=each.undecided or earlier.undecided,
                )
            )
    return copied(
        then,
        groups=then.groups + first.groups,
        need_no_node=sorted(first.need_no_node + then.need_no_node),
        unhelped=unhelped,
        warnings=first.warnings + then.warnings,
        outlooks=then.outlooks + first.outlooks,
    )


def _growth(judgement: Judgement[NoOutputs], launches: Sequence[Launch], unchecked: set[str]) -> Growth:
    decision, made = judgement.decision, launches if judgement.verdict == "grow" else []
    types, cost = sorted(each.instance_type for each in made if each.instance_type), cost_of(made) if made else None
    subjects = sorted(pod.subject for each in made for pod in each.pods)
    details = {
        "instanceTypes": types,
        "capacityTypes": sorted({each.capacity_type for each in made if each.capacity_type}),
        "hourlyCost": cost,
        "pods": subjects,
        "unchecked": sorted(unchecked) if made else None,
    }
    decision.details |= {"add": len(made), **{key: value for key, value in details.items() if value}}
    return Growth(decision=decision, add=len(made), pods=subjects, instance_types=types, hourly_cost=cost)


def _unhelped(run: Run, provisioner: Provisioner, failed: Sequence[Failure]) -> list[Unhelped]:
    alike: dict[Hashable, list[Failure]] = defaultdict(list)
    for each in failed:
        alike[run.cluster.workload_of(each.pod), tuple(each.refusals.items())].append(each)
    found = []
    for first, *others in alike.values():
        pods = sorted(each.pod.subject for each in (first, *others))
        unhelped = Unhelped(workload=run.cluster.workload_of(first.pod), pods=pods, why_not={})
        fixes = []
        for name in sorted(provisioner.nodes.fleet.pools):
            decision = provisioner.judge(name, provisioner.facts(name, (), first)).decision
            refusal = None if name in provisioner.closed else first.refusals.get(name)
            unhelped.why_not[decision.subject] = refusal.text if refusal else as_clause(decision.message)
            fixes.append((_DISTANCE.get(refusal.cause, 0) if refusal else 0, decision.fix))
        unhelped.fixes = [fix for _, fix in sorted(fixes, key=itemgetter(0)) if fix]
        found.append(unhelped)
    return found


def _undecided(run: Run, decision: Decision, launches: Sequence[Launch]) -> list[Unhelped]:
    by_workload = defaultdict(list)
    for pod in (pod for each in launches for pod in each.pods):
        by_workload[run.cluster.workload_of(pod)].append(pod.subject)
    why_not = {decision.subject: decision.message}
    return [
        Unhelped(workload=workload, pods=sorted(pods), why_not=why_not, fixes=[decision.fix], undecided=True)
        for workload, pods in sorted(by_workload.items())
    ]


def _outlook(run: Run, provisioner: Provisioner, name: str) -> GroupOutlook:
    nodes, pods, snapshot = provisioner.nodes, provisioner.pending, run.snapshot
    size = sum(snapshot.table.nodes[row].metadata.labels.get(POOL) == name for row in nodes.active.nonzero()[0])
    template, listed = nodes.fleet.template(name), nodes.fleet.catalog.listed
    basis = "by the catalog" if listed else "by the types in the cluster"
    outlook = GroupOutlook(group=name, size=size, max_size=template.limits.get("nodes"), basis=basis, helps=False)
    if name in provisioner.closed:
        outlook.why_not = [as_clause(provisioner.judge(name, provisioner.closed[name]).decision.message)]
        return outlook
    with snapshot.fork():
        result = provision(nodes, [template], pods)
    nodes.refresh()
    refusals: list[Refusal] = [each.refusals[name] for each in (*result.failed, *provisioner.ignored)]
    judgement = provisioner.judge(name, provisioner.facts(name, result.launches))
    outlook.why_not, outlook.unchecked = sorted({each.text for each in refusals}), sorted(result.unchecked)
    if judgement.verdict == "undecided":
        outlook.helps, outlook.why_not = None, [*outlook.why_not, as_clause(judgement.decision.message)]
    elif not result.launches and not refusals:
        outlook.why_not = ["none is needed, as the pods fit nodes that are there or starting"]
    elif judgement.verdict == "grow":
        outlook.helps, outlook.new_nodes = not refusals, len(result.launches)
        outlook.holds = len(pods) - len(result.failed)
    return outlook
