"""Facts about Karpenter's NodePools and NodeClaims, and what its events say."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from scalegate.discovery.karpenter import latest_events
from scalegate.simulation.karpenter import DISRUPTED, POOL, startup_taints
from scalegate.simulation.karpenter.budgets import NodeBudgets, budgets_at, describe
from scalegate.simulation.karpenter.nodes import ExistingNodes
from scalegate.wording import counted
from scalegate_schemas.facts.karpenter import EventFacts, NodeClaimFacts, NodePoolFacts
from scalegate_schemas.objects.autoscaling import Event
from scalegate_schemas.objects.karpenter import NodePool
from scalegate_schemas.objects.meta import seconds_since
from scalegate_schemas.objects.nodes import CAPACITY_TYPE, INSTANCE_TYPE, ZONE, Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.storage import VolumeAttachment


class FleetObserver:
    def __init__(self, nodes: ExistingNodes) -> None:
        self._nodes, self._fleet, self._cluster = nodes, nodes.fleet, nodes.fleet.cluster
        self._pools: dict[str, NodePoolFacts] = {}

    def forget(self) -> None:
        """After nodes have come or gone, which changes what the budgets allow."""
        self._pools.clear()

    def pool(self, name: str | None) -> NodePoolFacts:
        if name is None:
            return NodePoolFacts()
        if name not in self._pools:
            self._pools[name] = self._pool(name)
        return self._pools[name]

    def claim(self, node: Node, pods: Sequence[Pod]) -> NodeClaimFacts:
        fleet, claim, labels = self._fleet, self._fleet.claims.get(node.name), node.metadata.labels
        if POOL not in labels:
            return NodeClaimFacts()
        deleted_at, drift = fleet.deleted_at(node), fleet.drift(node)
        return NodeClaimFacts(
            name=claim and claim.name,
            exists=True if claim else None if fleet.owns(node) else False,
            not_initialized=None if fleet.is_initialized(node) else self._why_not_initialized(node),
            consolidatable_in=fleet.consolidatable_in(node, pods),
            drifted=drift and drift.reason,
            termination_grace_period=claim and claim.spec.termination_grace_period,
            deleting_for=deleted_at and seconds_since(deleted_at, fleet.now),
            waits_for=self._waits_for(node) if deleted_at else (),
            missing_labels=tuple(key for key in (INSTANCE_TYPE, ZONE, CAPACITY_TYPE) if claim and key not in labels),
        )

    def events_on(self, node: Node) -> dict[str, Event]:
        claim, reported = self._fleet.claims.get(node.name), self._events
        return {**reported.get(claim.subject if claim else "", {}), **reported.get(node.subject, {})}

    def events(self, node: Node) -> EventFacts:
        found = {reason: event.message for reason, event in self.events_on(node).items()}
        return EventFacts(
            unconsolidatable=found.get("Unconsolidatable"),
            disruption_blocked=found.get("DisruptionBlocked"),
            failed_draining=found.get("FailedDraining"),
        )

    def launch_failure(self, pool: str) -> str | None:
        """A NodeClaim is named after its pool, and is deleted once its launch has failed for lack of capacity."""
        claims = (claim for claim in self._fleet.claims.values() if claim.metadata.labels.get(POOL) == pool)
        events = (
            reported for subject, reported in self._events.items() if subject.rpartition("-")[0] == f"NodeClaim/{pool}"
        )
        failures = (
            *(claim.status.why_not("Launched") for claim in claims if claim.metadata.age(self._fleet.now) > 60),
            *(event.message for reported in events if (event := reported.get("InsufficientCapacityError"))),
        )
        return next(filter(None, failures), None)

    @cached_property
    def _events(self) -> dict[str, dict[str, Event]]:
        return latest_events(self._cluster, self._fleet.now)

    @cached_property
    def _lingering(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for pod in self._cluster.all(Pod):
            if not pod.finished and not pod.mirror and not pod.shared_spec.tolerates(DISRUPTED):
                found[pod.node].append(pod.subject)
        for attachment in self._cluster.all(VolumeAttachment):
            found[attachment.spec.node_name].append(attachment.subject)
        return found

    def _waits_for(self, node: Node) -> tuple[str, ...]:
        return tuple(self._lingering.get(node.name, ())) or ("the cloud to end its instance",)

    def _why_not_initialized(self, node: Node) -> str:
        claim = self._fleet.claims.get(node.name)
        if claim and (reported := claim.status.why_not("Launched", "Registered", "Initialized")):
            return f'its NodeClaim {claim.name} says "{reported}"'
        if not node.status.holds("Ready"):
            return "it isn't Ready"
        if left := sorted(startup_taints(self._cluster, node).intersection(each.key for each in node.spec.taints)):
            return f"it still has the startup taint {left[0]}"
        requests = claim.spec.resources.requests if claim else {}
        if absent := sorted(name for name, amount in requests.items() if amount and not node.allocatable.get(name)):
            return f"{absent[0]} was requested, and is not allocatable"
        return "Karpenter has not labelled it so" + ("" if claim else ", and its NodeClaim would say why")

    def _pool(self, name: str) -> NodePoolFacts:
        cluster, now = self._cluster, self._fleet.now
        if not (pool := cluster.get(NodePool, name)):
            known = cluster.has_all("NodePool")
            unreadable = any(gap.kind == "NodePool" and gap.name in (name, "") for gap in cluster.gaps)
            return NodePoolFacts(name=name, exists=False if known else None, unreadable=unreadable)
        disruption, counts = pool.spec.disruption, self._nodes.count_for_budgets(name)
        budgets = budgets_at(disruption.budgets, now)
        return NodePoolFacts(
            name=name,
            exists=True,
            static=pool.spec.replicas is not None,
            consolidation_policy=disruption.consolidation_policy,
            consolidate_after=disruption.consolidate_after,
            empty_allowed=budgets.allowance("Empty", *counts),
            underutilized_allowed=budgets.allowance("Underutilized", *counts),
            drifted_allowed=budgets.allowance("Drifted", *counts),
            budgets=_in_words(budgets, counts[1]),
            budgets_change_in=budgets.change_at and (budgets.change_at - now).total_seconds(),
            schedule_error=budgets.error,
            not_ready=pool.status.why_not("Ready"),
            deleting=pool.metadata.deletion_timestamp is not None,
        )


def _in_words(budgets: NodeBudgets, unavailable: int) -> str:
    active = "; ".join(map(describe, budgets.active))
    sentences = [f"In force: {active}." if active else "None is in force now."]
    if active and all(each.reasons for each in budgets.active):
        named = {reason for each in budgets.active for reason in each.reasons or ()}
        if free := [reason for reason in ("Empty", "Underutilized", "Drifted") if reason not in named]:
            sentences.append(f"None limits {' or '.join(free)}.")
    if active and unavailable:
        sentences.append(f"That includes {counted(unavailable, 'node')} not ready or leaving.")
    if budgets.change_at:
        sentences.append(f"At {budgets.change_at:%Y-%m-%d %H:%M} UTC, {budgets.change}.")
    return " ".join(sentences)
