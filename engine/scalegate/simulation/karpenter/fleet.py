"""Karpenter's objects, tied to the nodes. Nothing here depends on where pods are."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache, cached_property
from typing import Any, NamedTuple

from scalegate.errors import problem
from scalegate.simulation.admitted import as_admitted
from scalegate.simulation.karpenter import DISRUPTED, INITIALIZED, POOL, REGISTERED, manages, minor_version
from scalegate.simulation.karpenter.catalog import catalog_of
from scalegate.simulation.karpenter.constraints import Attempt, attempts, node_alternatives
from scalegate.simulation.karpenter.pods import owner_kind
from scalegate.simulation.karpenter.pools import PoolTemplate, pool_requirements
from scalegate.simulation.karpenter.requirements import conflicts, label_values
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.karpenter import (
    NodeClaim,
    NodeClaimSpec,
    NodeClaimTemplate,
    NodePool,
    NodePoolSpec,
    seconds_or_never,
)
from scalegate_schemas.objects.meta import EPOCH, Metadata
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.selectors import Requirements, equal_to

_HASH = "karpenter.sh/nodepool-hash"
_CHOICES = {"preference-policy": ("Respect", "Ignore"), "min-values-policy": ("Strict", "BestEffort")}
PREDICTED = "scalegate/predicted"
"""The annotation of a node that a simulation has launched."""


class Drift(NamedTuple):
    since: datetime
    reason: str


class Fleet:
    def __init__(self, cluster: Cluster, params: Mapping[str, Any], now: datetime) -> None:
        self.cluster, self.params, self.now = cluster, params, now
        self.minor, self.catalog = minor_version(params), catalog_of(cluster)
        for name, choices in _CHOICES.items():
            if params[name] not in choices:
                raise problem(f"{name} is {params[name]}", hint=f"Karpenter takes {' or '.join(choices)}.")
        self.fails_claims: bool = params["ignore-dra-requests"] and self.minor >= 7
        self.claims_listed = cluster.has_all("NodeClaim")
        # A node may get its labels only as it registers. Until then, Karpenter goes by its NodeClaim.
        labelled = (node for node in cluster.all(Node) if manages(node) or REGISTERED in node.metadata.labels)
        by_id = {node.spec.provider_id: node.name for node in labelled if node.spec.provider_id}
        self.claims = {
            by_id.get(claim.status.provider_id) or claim.status.node_name or claim.name: claim
            for claim in cluster.all(NodeClaim)
        }
        """By the name of the node, or by its own name while it has none."""
        self.template = cache(self._template)
        self._attempts: dict[tuple[int, int, str], tuple[Pod, list[Attempt]]] = {}

    @cached_property
    def pools(self) -> dict[str, NodePool]:
        """In the order in which Karpenter tries them. If the input can't tell of one, its nodes stand in for it."""
        cluster = self.cluster
        pools = {pool.name: pool for pool in cluster.all(NodePool)}
        if not cluster.has_all("NodePool"):
            for node in filter(manages, cluster.all(Node)):
                if (name := node.metadata.labels[POOL]) not in pools:
                    pools[name] = _pool_like(node)
        return dict(sorted(pools.items(), key=lambda each: (each[1].spec.weight, each[0]), reverse=True))

    def owns(self, node: Node) -> bool:
        """Karpenter leaves alone a node that has its label and no NodeClaim."""
        claimed = node.name in self.claims or not self.claims_listed or PREDICTED in node.metadata.annotations
        return manages(node) and claimed

    def is_initialized(self, node: Node) -> bool:
        """A node that is not Karpenter's counts as initialized, and so does one that shows nothing of its start."""
        labels = node.metadata.labels
        shows_start = REGISTERED in labels or node.name in self.claims
        return labels.get(INITIALIZED) == "true" or not (shows_start and self.owns(node))

    def is_leaving(self, node: Node) -> bool:
        tainted = any(taint.key == DISRUPTED.key for taint in node.spec.taints)
        return tainted or self.is_terminated(node) or self.deleted_at(node) is not None

    def is_terminated(self, node: Node) -> bool:
        return (claim := self.claims.get(node.name)) is not None and claim.status.holds("InstanceTerminating")

    def deleted_at(self, node: Node) -> datetime | None:
        claim = self.claims.get(node.name)
        return (claim and claim.metadata.deletion_timestamp) or node.metadata.deletion_timestamp

    def consolidatable_in(self, node: Node, pods: Sequence[Pod]) -> float | None:
        """What is left of its consolidateAfter. Without a NodeClaim, its newest pod gives the least that is left."""
        pool, claim = self.pools.get(node.metadata.labels.get(POOL, "")), self.claims.get(node.name)
        wait = pool and seconds_or_never(pool.spec.disruption.consolidate_after)
        if not wait or (claim and claim.status.holds("Consolidatable")):
            return None
        if claim:
            initialized = claim.status.condition("Initialized")
            since = claim.status.last_pod_event_time or (initialized and initialized.last_transition_time)
        else:
            own = (pod for pod in pods if pod.node == node.name and owner_kind(pod) != "DaemonSet")
            since = max(each.metadata.creation_timestamp or EPOCH for each in (node, *own))
        left = wait - (self.now - (since or EPOCH)).total_seconds()
        return left if left > 0 else None

    def drift(self, node: Node) -> Drift | None:
        """What its NodeClaim says, or is about to say because its NodePool has changed."""
        claim, pool = self.claims.get(node.name), self.cluster.get(NodePool, node.metadata.labels.get(POOL, ""))
        if not claim:
            return None
        if (drifted := claim.status.condition("Drifted")) and drifted.status == "True":
            return Drift(drifted.last_transition_time or self.now, drifted.reason or "Drifted")
        if not pool or not claim.status.holds("Launched"):
            return None
        (hash_a, version_a), (hash_b, version_b) = (
            (each.metadata.annotations.get(_HASH), each.metadata.annotations.get(f"{_HASH}-version"))
            for each in (claim, pool)
        )
        if hash_a and hash_b and version_a and version_a == version_b and hash_a != hash_b:
            return Drift(self.now, "NodePoolDrifted")
        wanted = label_values(pool_requirements(pool))
        labels = {**node.metadata.labels, **claim.metadata.labels}
        own = label_values(equal_to({key: labels[key] for key, _ in wanted if key in labels}))
        return Drift(self.now, "RequirementsDrifted") if conflicts(own, wanted) else None

    def lifetime_left(self, node: Node) -> float:
        """From 1, when it is new or never expires, to 0."""
        claim = self.claims.get(node.name)
        if not claim or not (lifetime := seconds_or_never(claim.spec.expire_after)):
            return 1
        return max(1 - claim.metadata.age(self.now) / lifetime, 0)

    def attempts(self, pod: Pod) -> list[Attempt]:
        key = id(pod.shared_spec), id(pod.metadata.labels), pod.metadata.namespace
        if key not in self._attempts:
            respect = self.params["preference-policy"] != "Ignore"
            self._attempts[key] = pod, list(attempts(pod, respect, self._soft_taints))  # the pod keeps the ids in use
        return self._attempts[key][1]

    @cached_property
    def finished_pods(self) -> dict[str, list[Pod]]:
        """By node. They take no room, but count toward the cost of disrupting it."""
        found: dict[str, list[Pod]] = {}
        for pod in self.cluster.all(Pod):
            if pod.finished:
                found.setdefault(pod.node, []).append(pod)
        return found

    @cached_property
    def daemon_pods(self) -> list[Pod]:
        return [pod for pod in self.cluster.all(Pod) if owner_kind(pod) == "DaemonSet" and not pod.finished]

    @cached_property
    def daemons(self) -> list[Pod]:
        """A pod of each DaemonSet: its newest, which has what admission adds, with the template's node affinity."""
        cluster, found = self.cluster, list[Pod]()
        by_age = sorted(self.daemon_pods, key=lambda pod: pod.metadata.creation_timestamp or EPOCH)
        if "DaemonSet" not in cluster.listed:
            own = {node.name for node in cluster.all(Node) if manages(node)}
            found += {cluster.workload_of(pod): pod for pod in by_age if pod.node in own}.values()
        newest = {cluster.workload_of(pod): pod for pod in by_age}
        for each in cluster.daemon_sets:
            if template := each.spec.template:
                pod = newest.get(each.subject) or as_admitted(template, cluster).pod(each.namespace, each.name)
                found.append(copied(pod, spec=copied(pod.spec, affinity=template.spec.affinity)))
        return [pod for pod in found if not (self.fails_claims and pod.spec.resource_claims)]

    @cached_property
    def daemon_selectors(self) -> list[tuple[Pod, Requirements]]:
        """For a node that exists, Karpenter tries only the first term of a DaemonSet's node affinity."""
        return [(pod, node_alternatives(pod)[0]) for pod in self.daemons]

    @cached_property
    def _soft_taints(self) -> bool:
        taints = (taint for pool in self.pools.values() for taint in pool.spec.template.spec.taints)
        return any(taint.effect == "PreferNoSchedule" for taint in taints)

    def _template(self, name: str) -> PoolTemplate:
        return PoolTemplate(self.pools[name], self.catalog, self.daemons)


def _pool_like(node: Node) -> NodePool:
    """It may give any of the node's labels any value."""
    requirements = [{"key": key, "operator": "Exists"} for key in node.metadata.labels]
    template = NodeClaimTemplate(spec=NodeClaimSpec.model_validate({"requirements": requirements}))
    spec = NodePoolSpec.model_validate({"template": template, "disruption": {"budgets": []}})
    return NodePool(metadata=Metadata(name=node.metadata.labels[POOL]), spec=spec)
