"""Whether Karpenter would delete or replace some nodes: one alone, or several together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from scalegate.decisions.eviction import blocks_node
from scalegate.decisions.karpenter.launches import Pools, Provisioner
from scalegate.decisions.pending import pending_pods, quoted
from scalegate.decisions.run import Derivers, Judgement, Run
from scalegate.decisions.scale_down import Candidate, NodeJudge
from scalegate.facts.cluster import cluster_facts
from scalegate.facts.karpenter_trials import cost_of, move_facts, replacement_facts
from scalegate.simulation.karpenter import POOL, manages
from scalegate.simulation.karpenter.disruption import Disruptions, Trial, are_placed_again
from scalegate.simulation.karpenter.fleet import PREDICTED
from scalegate.simulation.karpenter.pods import eviction_cost, owner_kind, stays_to_the_end
from scalegate.simulation.karpenter.provisioning import Launch
from scalegate.simulation.karpenter.replacement import total_price
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.nodes import Mask
from scalegate_schemas.copying import copied
from scalegate_schemas.facts.karpenter import NodeClaimFacts, NodePoolFacts, ReplacementFacts
from scalegate_schemas.facts.nodes import ClusterFacts, MoveFacts, ScaleDownOutputs
from scalegate_schemas.facts.vocabularies import KARPENTER_SCALE_DOWN
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Notice

Verdict = Judgement[ScaleDownOutputs]


class Backlog(NamedTuple):
    """The pods for which Karpenter has been finding room."""

    pending: list[Pod]
    displaced: list[Pod]
    nominated: dict[str, list[str]]
    """By the existing node on which it expects them."""
    cluster: ClusterFacts


def provision_backlog(run: Run) -> Backlog:
    """The nodes that Karpenter launches for those pods, and the pods, stay in the snapshot."""
    snapshot, cluster, nominated = run.snapshot, cluster_facts(run), defaultdict(list)
    provisioner = Provisioner(run, [pod for pod in pending_pods(run) if not snapshot.node_of(pod)])
    untried = [(each.pod, each.node) for each in run.placed.values() if not each.pod.status.unschedulable]
    result, waiting = provisioner.provision(), [*provisioner.pending, *provisioner.displaced]
    expected = result.existing
    # On the launched nodes the pods pack in another order, so Karpenter's next round may launch once more.
    while result.launches and are_placed_again(waiting, snapshot):
        for pod in filter(snapshot.node_of, waiting):
            snapshot.remove(pod)
        result = provisioner.provision()
    for pod, node in (*expected, *untried):
        nominated[node].append(pod.namespaced_name)
    return Backlog(provisioner.pending, provisioner.displaced, nominated, cluster)


class Consolidation:
    """It changes the snapshot, so get one from `consolidating` or `resumed`."""

    def __init__(self, run: Run, backlog: Backlog, timers_over: bool = False) -> None:
        pools = Pools(run)
        self.run, self.quiet, self.backlog = run, pools.quiet, backlog
        self.nodes, self.observer, self.fleet = pools.nodes, pools.observer, pools.nodes.fleet
        self.disruptions = Disruptions(run, self.nodes, pools.templates, backlog.pending, backlog.displaced)
        self.timers_over = timers_over
        """Every consolidateAfter counts as over."""
        self._candidates: dict[str, NodeCandidate] = {}
        self._pool_totals: dict[str, tuple[float | None, float]] = {}

    def candidate(self, node: Node) -> "NodeCandidate":
        if node.name not in self._candidates:
            self._candidates[node.name] = NodeCandidate(self, node)
        return self._candidates[node.name]

    def carry_out(self, trial: Trial, launches: Sequence[Launch]) -> tuple[list[Node], list[tuple[Pod, str]]]:
        made, moves = self.disruptions.carry_out(trial, launches)
        for name in {*(node.name for node in trial.nodes), *(name for _, name in moves)}:
            self._candidates.pop(name, None)
        self.observer.forget()
        self._pool_totals.clear()
        return made, moves

    def has_timers(self, nodes: Iterable[Node]) -> bool:
        """A consolidateAfter that is not over keeps one of these nodes, or keeps pods off another."""
        closed = self.closed_nodes()
        return any(self.candidate(node).claim.consolidatable_in for node in nodes) or bool(np.any(closed))

    def end_timers(self) -> None:
        self.timers_over = True
        self._candidates.clear()

    def closed_nodes(self) -> Mask | None:
        """Since 1.14, a node whose own consolidateAfter is not over takes no pods in a consolidation."""
        return self.run.snapshot.widened(self._waiting) if self.fleet.minor >= 14 and not self.timers_over else None

    def pool_totals(self, pool: str) -> tuple[float | None, float]:
        """Its price, and the cost of disrupting all of it."""
        if pool not in self._pool_totals:
            table = self.run.snapshot.table
            there = (table.nodes[row] for row in self.run.snapshot.present.nonzero()[0])
            nodes = [node for node in there if node.metadata.labels.get(POOL) == pool]
            disruption = sum(self.candidate(node).move_cost for node in nodes)
            self._pool_totals[pool] = total_price(self.fleet.catalog, nodes), disruption
        return self._pool_totals[pool]

    @cached_property
    def _waiting(self) -> Mask:
        snapshot, fleet = self.run.snapshot, self.fleet
        nodes = filter(manages, self.run.cluster.all(Node))
        return snapshot.table.named(n.name for n in nodes if fleet.consolidatable_in(n, snapshot.pods_on(n.name)))


@contextmanager
def consolidating(run: Run) -> Iterator[Consolidation]:
    """The snapshot is as it was afterwards."""
    with run.snapshot.fork():
        yield Consolidation(run, provision_backlog(run))


_backlogs: WeakKeyDictionary[Snapshot, Backlog] = WeakKeyDictionary()


@contextmanager
def resumed(run: Run, timers_over: bool = False, keep: bool = False) -> Iterator[Consolidation]:
    """For a verb that asks many times. The nodes that the first use launches stay until the caller's fork ends."""
    if (snapshot := run.snapshot) not in _backlogs:
        _backlogs[snapshot] = provision_backlog(run)
        snapshot.on_revert(lambda: _backlogs.pop(snapshot))
    with snapshot.fork() as fork:
        yield (consolidation := Consolidation(run, _backlogs[snapshot], timers_over))
        if keep:
            consolidation.disruptions.finish()
            fork.keep()


class NodeCandidate(Candidate):
    """One of Karpenter's nodes, with the pods that it has now."""

    vocabulary = KARPENTER_SCALE_DOWN

    def __init__(self, consolidation: Consolidation, node: Node) -> None:
        super().__init__(consolidation.run, node, consolidation.run.snapshot.present)
        self._consolidation, self.pool_name = consolidation, node.metadata.labels.get(POOL)

    @cached_property
    def pods_to_move(self) -> list[Pod]:
        """A DaemonSet's pod can run on no other node, whatever a rule says."""
        pods = (pod for pod, eviction in self.evictions if eviction is None or eviction.outputs.must_move)
        return [pod for pod in pods if owner_kind(pod) != "DaemonSet" and not pod.booked_by]

    @cached_property
    def blockers(self) -> dict[int, Pod]:
        return {id(pod): pod for pod, eviction in self.evictions if eviction and blocks_node(eviction)}

    @cached_property
    def move_cost(self) -> float:
        return 1 + sum(max(eviction_cost(pod), 0) for pod in self.pods_to_move)

    @property
    def empty(self) -> bool:
        """Since 1.14, pods that cost nothing to move leave a node empty."""
        return not self.pods_to_move or (self._consolidation.fleet.minor >= 14 and self.move_cost <= 1)

    @cached_property
    def order(self) -> tuple[float, str]:
        """Karpenter takes the least disruption first or, since 1.14, the most saving for the disruption."""
        fleet, node = self._consolidation.fleet, self.node
        if fleet.minor >= 14:
            return -(fleet.catalog.price_of(node) or 1) / self.move_cost, node.name
        pods = (*self.pods, *fleet.finished_pods.get(node.name, ()))
        return sum(map(eviction_cost, pods)) * fleet.lifetime_left(node), node.name

    @cached_property
    def claim(self) -> NodeClaimFacts:
        facts = self._consolidation.observer.claim(self.node, self.pods)
        wait = None if self._consolidation.timers_over else facts.consolidatable_in
        return copied(
            facts,
            nominated_for=tuple(self._consolidation.backlog.nominated.get(self.node.name, ())),
            consolidatable_in=wait,
        )

    @property
    def pool(self) -> NodePoolFacts:
        to_move = 0 if self.empty or self.pool_name is None else len(self.pods_to_move)
        return copied(self._consolidation.observer.pool(self.pool_name), pods_to_move=to_move)

    @cached_property
    def verdict_with_room(self) -> Verdict:
        """What the rules say if the simulation finds room for its pods."""
        return self.judge(None, quietly=True)

    @property
    def goes_for_drift(self) -> bool:
        return self.claim.drifted is not None and self.verdict_with_room.outputs.drift

    @cached_property
    def may_consolidate(self) -> bool:
        judgement = self.judge(None, quietly=True, drift=False) if self.goes_for_drift else self.verdict_with_room
        return judgement.verdict == "remove"

    def derivers_for(self, removal: "TrialRemoval | None", drift: bool = True) -> Derivers:
        derivers = {
            **super().derivers,
            "cluster": lambda _: self._consolidation.backlog.cluster,
            "nodePool": lambda _: self.pool,
            "nodeClaim": lambda _: self.claim if drift else copied(self.claim, drifted=None),
            "events": self._consolidation.observer.events,
            "move": lambda _: move_facts(removal.trial) if removal else MoveFacts(),
            "replacement": lambda _: removal.facts if removal else ReplacementFacts(),
        }
        if PREDICTED in self.node.metadata.annotations:  # for `cel`
            derivers["object"] = lambda node: node.model_dump(mode="json", by_alias=True)
        return derivers

    def judge(self, removal: "TrialRemoval | None", quietly: bool = False, drift: bool = True) -> Verdict:
        run = self._consolidation.quiet if quietly else self.run
        return run.judge(KARPENTER_SCALE_DOWN, self.node, self.derivers_for(removal, drift))

    @cached_property
    def alone(self) -> "TrialRemoval":
        """It is simulated once, so it is out of date after the next command."""
        return TrialRemoval(self._consolidation, [self], drift=self.goes_for_drift)

    @property
    def derivers(self) -> Derivers:
        return self.derivers_for(self.alone)

    @property
    def unplaced(self) -> Pod | None:
        return self.alone.trial.first_without_node if self.alone.simulated else None

    def verdict(self, judge: NodeJudge | None = None) -> Verdict:
        """On the node alone, with the details for a report. Cluster Autoscaler's `judge` plays no part."""
        judgement = self.alone.judge(self)
        events = [quoted(event) for _, event in sorted(self._consolidation.observer.events_on(self.node).items())]
        details: dict[str, Any] = {
            "autoscaler": "karpenter",
            "group": self.pool_name or (group.name if (group := self.run.groups.of(self.node)) else None),
            "blockers": [f"Pod/{name}" for name in self.residents.blocking] or None,
            "events": events or None,
        }
        if judgement.verdict == "remove":
            usage = self.measure()
            details |= {"utilization": round(usage.value, 4), "utilizationOf": usage.resource, **self.alone.details()}
        judgement.decision.details |= {key: value for key, value in details.items() if value is not None}
        return judgement


class TrialRemoval:
    """Some nodes that would go together. Nothing is simulated until a rule asks."""

    def __init__(self, consolidation: Consolidation, candidates: Sequence[NodeCandidate], drift: bool = False) -> None:
        self._consolidation, self.candidates, self.drift = consolidation, candidates, drift
        self.blockers = {key for each in candidates for key in each.blockers}
        self.warnings: list[Notice] = []
        """The policy's notes, once `is_allowed` was asked."""
        self.empty = all(each.empty for each in candidates)
        self.reason = "Drifted" if drift else "Empty" if self.empty else "Underutilized"

    @cached_property
    def trial(self) -> Trial:
        consolidation, nodes = self._consolidation, [each.node for each in self.candidates]
        if self.empty and not (self.drift and (self.candidates[0].pods_to_move or self.candidates[0].pool.static)):
            return Trial(nodes)
        # Only drift takes a blocked node. Any other trial of one asks what would happen once it is unblocked.
        last = set(map(id, self.last_pods))
        pods = [pod for each in self.candidates for pod in each.pods_to_move if id(pod) not in last]
        if self.drift and self.candidates[0].pool.static:
            return consolidation.disruptions.like_for_like(nodes[0], pods)
        return consolidation.disruptions.trial(nodes, pods, None if self.drift else consolidation.closed_nodes())

    @cached_property
    def last_pods(self) -> list[Pod]:
        """They stay until the drifted node is deleted, and Karpenter looks for their room only then."""
        if not self.drift:
            return []
        blockers = (pod for each in self.candidates for pod in each.pods_to_move if id(pod) in self.blockers)
        return [pod for pod in blockers if stays_to_the_end(pod, self._consolidation.run)]

    @property
    def coming_back(self) -> list[Pod]:
        """Those of them that a controller creates again. A static pool's replacement has room for them."""
        return [pod for pod in self.last_pods if pod.metadata.controller and not self.candidates[0].pool.static]

    @property
    def simulated(self) -> bool:
        return "trial" in vars(self)

    @cached_property
    def launches(self) -> list[Launch]:
        single = None if self.drift else self.trial.replacement
        return [single.launch] if single else self.trial.launches

    @property
    def action(self) -> str:
        return "replace" if self.launches else "delete"

    @cached_property
    def saving(self) -> float | None:
        price, cost = total_price(self._consolidation.fleet.catalog, self.trial.nodes), cost_of(self.launches)
        return None if price is None or cost is None or self.coming_back else round(price - cost, 6)

    @cached_property
    def facts(self) -> ReplacementFacts:
        drifted = self.candidates[0].claim.drifted if self.drift else None
        facts = replacement_facts(self.trial, self.launches, self._consolidation.nodes, drifted, self.coming_back)
        balanced = {each.pool.name or "" for each in self.candidates if each.pool.consolidation_policy == "Balanced"}
        if self.reason != "Underutilized" or not balanced:
            return facts
        scores = [score for pool in balanced if (score := self._balanced_score(pool)) is not None]
        return copied(facts, balanced_score=min(scores, default=None), priced=len(scores) == len(balanced))

    def judge(self, candidate: NodeCandidate, quietly: bool = False) -> Verdict:
        """No rule can have a blocking pod moved, a pod left without a node, or a node replaced by one as expensive."""
        judgement = candidate.judge(self, quietly, drift=self.drift or not candidate.goes_for_drift)
        if judgement.verdict == "remove" and (cause := self._impossible(candidate)):
            message = f"The rule {judgement.decision.rule} says remove, but Karpenter can't: {cause}."
            judgement.decision = copied(
                judgement.decision, verdict="keep", reason="CannotBeRemoved", message=message, fix=""
            )
            judgement.warnings = ()
        for warning in judgement.warnings:
            warning.caveat = judgement.verdict == "remove"
        return judgement

    def is_allowed(self) -> bool:
        self.warnings = []
        for each in self.candidates:
            if (judgement := self.judge(each, quietly=True)).verdict != "remove":
                return False
            self.warnings += judgement.warnings
        return True

    def unchecked(self) -> list[str]:
        unchecked = set(self.trial.unchecked)
        if not self._consolidation.fleet.claims_listed:
            unchecked.add("drift, and when its pods last changed, as the input has no NodeClaims")
        if "Pod" not in self._consolidation.run.cluster.listed:
            unchecked.add("its pods, as the input has none")
        return sorted(unchecked)

    def details(self) -> dict[str, Any]:
        replacements = [
            {
                "nodePool": e.pool,
                "instanceType": e.instance_type,
                "capacityType": e.capacity_type,
                "hourlyCost": e.price,
            }
            for e in self.launches
        ]
        return {
            "action": self.action,
            "disruption": self.reason,
            "instanceType": self.launches[0].instance_type if self.launches else None,
            "replacements": replacements or None,
            "hourlySaving": self.saving,
            "moves": {pod.subject: node for pod, node in self.trial.moves if id(pod) not in self.blockers},
            "unchecked": self.unchecked() or None,
        }

    def _impossible(self, candidate: NodeCandidate) -> str | None:
        if candidate.blockers and not (self.drift and candidate.claim.termination_grace_period is not None):
            return f"{next(iter(candidate.blockers.values())).namespaced_name} blocks it"
        if self.trial.unplaced:
            return "a pod has nowhere to go"
        if self.launches and not self.drift and not (self.trial.replacement and self.trial.replacement.cheaper_types):
            return "no single node that is known to be cheaper fits its pods"
        return None

    def _balanced_score(self, pool: str) -> float | None:
        own, catalog = [each for each in self.candidates if each.pool_name == pool], self._consolidation.fleet.catalog
        pool_price, pool_disruption = self._consolidation.pool_totals(pool)
        own_price, price = total_price(catalog, [each.node for each in own]), total_price(catalog, self.trial.nodes)
        if self.saving is None or not pool_price or not price or own_price is None:
            return None
        saved = max(self.saving, 0) * own_price / price / pool_price
        return saved / (sum(each.move_cost for each in own) / pool_disruption)
