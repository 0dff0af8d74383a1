"""Karpenter's scheduler: each pod goes to an existing node, or else to a planned one, or else to a new one."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np

from scalegate.simulation.karpenter.constraints import Attempt, volume_alternatives
from scalegate.simulation.karpenter.nodes import ExistingNodes
from scalegate.simulation.karpenter.pools import PlannedNode, PoolTemplate, quantity, why_no_type
from scalegate.simulation.karpenter.requirements import LabelValues, label_values, narrowed
from scalegate.simulation.karpenter.topology import Topology
from scalegate.snapshot.filters import Check, resources, volumes
from scalegate.snapshot.nodes import Mask
from scalegate.snapshot.refusals import Refusal
from scalegate_schemas.objects.meta import EPOCH
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.selectors import Requirements

_CLAIMS = Refusal("ResourceClaims", "Karpenter places no pod that has resource claims")
_ANYWHERE: Sequence[Requirements] = ((),)


class Failure(NamedTuple):
    pod: Pod
    refusals: dict[str, Refusal]
    """By NodePool."""


@dataclass
class Solution:
    placed: list[tuple[Pod, int]] = field(default_factory=list)
    """With the row of its node."""
    planned: list[PlannedNode] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    unchecked: set[str] = field(default_factory=set)


class KarpenterScheduler:
    """One simulation. Pods that go to existing nodes are added to the snapshot, so a trial runs it in a fork."""

    def __init__(
        self, nodes: ExistingNodes, templates: Sequence[PoolTemplate], among: Mask, prefer_known: bool = False
    ) -> None:
        self._nodes, self._fleet, self._snapshot = nodes, nodes.fleet, nodes.snapshot
        self._templates, self._among, self._prefer_known = templates, among, prefer_known
        # A node that is short of one resource takes no pod, whatever the pod requests.
        self._open = reduce(np.logical_and, (nodes.free(name) >= 0 for name in ("cpu", "memory", "pods")), among)
        self._topology = Topology(nodes, among, templates)
        self._remaining: dict[str, Counter[str]] = {}
        self._solution = Solution()

    def solve(self, pods: Iterable[Pod], closed: tuple[Mask, set[int]] | None = None) -> Solution:
        """The largest pod first. `closed` is some nodes, and the ids of the pods that may not go to them."""
        queue = deque(sorted(pods, key=_queue_order))
        for pod in queue:
            self._snapshot.footprint(pod)  # so that its anti-affinity is known before it is placed
        failures: dict[int, Failure] = {}
        tried_at: dict[int, int] = {}
        while queue and tried_at.get(id(queue[0])) != len(queue):
            pod = queue.popleft()
            refusals = self._place(pod, self._open & ~closed[0] if closed and id(pod) in closed[1] else self._open)
            if refusals is None:
                failures.pop(id(pod), None)
                continue
            failures[id(pod)] = Failure(pod, refusals)
            if self._fleet.attempts(pod)[0].gains_from_others:
                queue.append(pod)
                tried_at[id(pod)] = len(queue)
        self._solution.failed += failures.values()
        return self._solution

    def _place(self, pod: Pod, among: Mask) -> dict[str, Refusal] | None:
        spec, refusals = pod.shared_spec, dict[str, Refusal]()
        if spec.resource_claims:
            if self._fleet.fails_claims:
                return {template.name: _CLAIMS for template in self._templates}
            self._solution.unchecked.add("the devices of pods with resource claims")
        places = volume_alternatives(pod, self._snapshot.cluster) if spec.volumes else _ANYWHERE
        for resource, amount in pod.requests.items():
            among = among & (self._nodes.free(resource) >= amount)
        if spec.volumes or spec.host_ports:
            among = self._with_ports_and_volumes(pod, places, among)
        for attempt in self._fleet.attempts(pod):
            if self._add_to_existing(pod, attempt, among) or self._add_to_planned(pod, attempt, places):
                return None
            for template in self._templates:
                if not (refusal := self._add_to_new(pod, attempt, places, template)):
                    return None
                refusals[template.name] = refusal
        return refusals

    def _with_ports_and_volumes(self, pod: Pod, places: Sequence[Requirements], among: Mask) -> Mask:
        snapshot = self._snapshot
        self._solution.unchecked.update(each for each in volumes.usable_claims(pod, snapshot) if isinstance(each, str))
        for check in (*resources.host_ports(pod, snapshot), *volumes.attach_limits(pod, snapshot)):
            if isinstance(check, Check):
                among = among & check.passing
            else:
                self._solution.unchecked.add(check)
        return among & reduce(np.logical_or, map(snapshot.table.labelled, places))

    def _add_to_existing(self, pod: Pod, attempt: Attempt, among: Mask) -> bool:
        nodes, table = self._nodes, self._snapshot.table
        among = among & nodes.suited(attempt)
        if attempt.terms or self._snapshot.footprint(pod).entry.anti_affinities:
            among = reduce(np.logical_and, self._topology.existing(pod, attempt), among)
        if not len(among) or not among[row := int(among.argmax())]:
            return False
        if not nodes.initialized[row]:  # Those that are initialized come first, and each kind in the order of names.
            if (initialized := among & nodes.initialized).any():
                row = int(initialized.argmax())
            else:
                row = min(among.nonzero()[0].tolist(), key=table.names.__getitem__)
        self._snapshot.add(pod, table.names[row])
        self._solution.placed.append((pod, row))
        return True

    def _add_to_planned(self, pod: Pod, attempt: Attempt, places: Sequence[Requirements]) -> bool:
        self._solution.planned.sort(key=lambda node: len(node.pods))
        for node in self._solution.planned:
            if attempt not in node.refused:
                if not self._add(pod, attempt, places, node):
                    return True
                if places is _ANYWHERE and not attempt.gains_from_others:
                    node.refused.add(attempt)
        return False

    def _add_to_new(
        self, pod: Pod, attempt: Attempt, places: Sequence[Requirements], template: PoolTemplate
    ) -> Refusal | None:
        catalog, remaining = template.catalog, self._remaining_in(template)
        types, needed = template.types, Counter(pod.requests) + template.overhead + Counter(nodes=1)
        for resource, left in remaining.items():
            types = types & (catalog.capacity(resource) <= left) & (needed[resource] <= left)
        node = PlannedNode.empty(template, types)
        if refusal := self._add(pod, attempt, places, node):
            return refusal
        self._solution.planned.append(node)
        for resource in remaining:  # Its type isn't chosen yet, so the largest counts.
            remaining[resource] -= max(int(catalog.capacity(resource)[node.types].max()), needed[resource])
        return None

    def _add(self, pod: Pod, attempt: Attempt, places: Sequence[Requirements], node: PlannedNode) -> Refusal | None:
        if refusal := node.refuses(pod, attempt):
            return refusal
        for place in map(label_values, places):
            values = narrowed(node.values, attempt.values)
            outcome = node.template.conflict(values, place) or self._topology.narrow(
                pod, attempt, node, narrowed(values, place)
            )
            if not (refusal := outcome if isinstance(outcome, Refusal) else self._take(pod, attempt, node, outcome)):
                break
        return refusal

    def _take(self, pod: Pod, attempt: Attempt, node: PlannedNode, values: LabelValues) -> Refusal | None:
        types = node.types_with(pod, values, self._prefer_known)
        if not types.any():
            return (
                Refusal("Size", "") if node.pods else self._limit(pod, node, values) or why_no_type(node, pod, values)
            )
        if lacking := node.too_few_values(types):
            if node.pods or self._fleet.params["min-values-policy"] != "BestEffort":
                key, count = min(lacking.items())
                text = f"it asks for {node.min_values[key]} values of {key}, and the types that fit have {count}"
                return Refusal("MinValues", text)
            node.min_values = {**node.min_values, **lacking}
        node.values, node.types, node.requests = values, types, node.requests_with(pod)
        node.ports += pod.shared_spec.host_ports
        node.pods.append((pod, attempt))
        self._topology.record(pod, node)
        return None

    def _limit(self, pod: Pod, node: PlannedNode, values: LabelValues) -> Refusal | None:
        template, remaining = node.template, self._remaining_in(node.template)
        fitting = PlannedNode.empty(template, template.types).types_with(pod, values, self._prefer_known)
        if not remaining or not fitting.any():
            return None
        needed = Counter(node.requests_with(pod)) + Counter(nodes=1)
        least = {name: max(int(template.catalog.capacity(name)[fitting].min()), needed[name]) for name in remaining}
        name = min(remaining, key=lambda name: (least[name] <= remaining[name], name))
        limit, left = quantity(name, template.limits[name]), quantity(name, max(remaining[name], 0))
        return Refusal("Limit", f"its limit of {limit} leaves {left}, and a node for the pod needs more")

    def _remaining_in(self, template: PoolTemplate) -> Counter[str]:
        if (name := template.name) not in self._remaining:
            left = {key: limit - self._nodes.used(name, key, self._among) for key, limit in template.limits.items()}
            self._remaining[name] = Counter(left)
        return self._remaining[name]


def _queue_order(pod: Pod) -> tuple[object, ...]:
    requests, metadata = pod.requests, pod.metadata
    size = -requests.get("cpu", 0), -requests.get("memory", 0)
    return *size, metadata.creation_timestamp or EPOCH, metadata.uid, metadata.namespace, metadata.name
