"""Runs the filters and the device allocator: where a pod could go, and where it goes first."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from scalegate.snapshot.devices import CLAIM_ELSEWHERE, NO_DEVICES, Allocation, DeviceDemand
from scalegate.snapshot.filters import CHANGING, FIXED, Check, Filter, changing
from scalegate.snapshot.filters.resources import first_with_room
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.nodes import Column, Mask, NodeTable
from scalegate.snapshot.refusals import Refusal
from scalegate.wording import nodes_refused
from scalegate_schemas.objects.pods import Pod, SharedSpec

_MOST_SHARED_SPECS = 20_000
_all_but_containers = attrgetter(*(name for name in SharedSpec.model_fields if name != "containers"))


def _ids_of_parts(spec: SharedSpec) -> tuple[int, ...]:
    return tuple(map(id, _all_but_containers(spec)))


@dataclass(frozen=True, slots=True)
class Feasibility:
    table: NodeTable
    passing: Mask
    refusals: dict[Refusal, int]
    """How many nodes each cause ruled out, the most first."""
    unchecked: list[str]

    @property
    def nodes(self) -> list[str]:
        return self.table.names_in(self.passing)

    def why_not(self) -> str:
        causes = [nodes_refused(count, why.text) for why, count in self.refusals.items()]
        return "; ".join(causes) or ("" if self.passing.any() else "there is no ready node to try")


class Placement(NamedTuple):
    pod: Pod
    node: str
    allocation: Allocation | None
    unchecked: tuple[str, ...]

    @property
    def devices(self) -> list[str]:
        """Each as driver/pool/name."""
        return ["/".join(device) for _, *device in self.allocation.devices] if self.allocation else []


class _Fixed(NamedTuple):
    spec: SharedSpec  # kept so that those ids are not used again
    table: NodeTable
    passing: Mask
    unchecked: tuple[str, ...]


class Scheduler:
    """Both questions raise `UndecidedError` when the allocator can't answer."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.checks = 0
        """How many times the filters have run."""
        self._fixed: dict[int | tuple[int, ...], _Fixed] = {}
        """By the id of a spec, and by the ids of its parts."""

    def feasibility(self, pod: Pod, among: Mask, ruled_out: list[tuple[Check, Mask]] | None = None) -> Feasibility:
        """`ruled_out` gets each filter's check that refused nodes, with those nodes."""
        self.checks += 1
        snapshot, left = self.snapshot, among
        refusals: Counter[Refusal] = Counter()
        unchecked, demand = [], snapshot.devices.demand(pod)
        if demand.refusal:  # The scheduler finds a missing claim before it looks at any node.
            refusals[demand.refusal], left = int(np.count_nonzero(among)), snapshot.table.nowhere
        for run in (*FIXED, *CHANGING):
            entering = left
            for check in run(pod, snapshot):
                if isinstance(check, str):
                    unchecked.append(check)
                    continue
                # Like the scheduler, count a node once for each resource that it lacks, and otherwise once.
                judged = entering if check.cause == "InsufficientResource" else left
                if count := int(np.count_nonzero(refused := judged & ~check.passing)):
                    refusals[Refusal(check.cause, check.text)] += count
                    if ruled_out is not None:
                        ruled_out.append((check, refused))
                left = left & check.passing
        if snapshot.devices.is_needed_by(pod):
            known = left & snapshot.devices.known_to_fit(demand, snapshot.table)
            left = known | snapshot.table.mask(row for row, _ in self._with_devices(demand, left & ~known, refusals))
        ranked = dict(sorted((+refusals).items(), key=lambda entry: (-entry[1], entry[0])))
        return Feasibility(snapshot.table, left, ranked, sorted({*unchecked, *demand.unchecked}))

    def passing(self, pod: Pod, among: Mask, with_room: bool = True) -> tuple[Mask, tuple[str, ...]]:
        """The nodes that pass the filters, whatever their devices, and what was not evaluated."""
        self.checks += 1
        fixed = self._fixed_checks(pod)
        left, unchecked = self._passing(pod, changing(bool(pod.shared_spec.volumes), with_room), among & fixed.passing)
        return left, unchecked + fixed.unchecked

    def first_fit(self, pod: Pod, among: Mask, scores: Column | None = None) -> Placement | None:
        """The first node, in the table's order, that passes every check. Nothing is changed.

        With `scores`, which are positive, the pod gets the passing node that has the highest.
        """
        snapshot, needs_devices = self.snapshot, self.snapshot.devices.is_needed_by(pod)
        left, unchecked = self.passing(pod, among, with_room=needs_devices or scores is not None)
        demand, row, allocation = snapshot.devices.demand(pod), None, None
        if needs_devices:
            row, allocation = next(self._with_devices(demand, left, Counter(), scores), (None, None))
        elif scores is None:
            row = first_with_room(pod, snapshot, left)
        elif left.any():
            row = (left * scores).argmax().item()
        if row is None:
            return None
        return Placement(pod, snapshot.table.names[row], allocation, unchecked + demand.unchecked)

    def place(self, pod: Pod, among: Mask, scores: Column | None = None) -> Placement | None:
        """Add the pod where it first fits."""
        if placement := self.first_fit(pod, among, scores):
            self.snapshot.add(pod, placement.node, placement.allocation)
        return placement

    def place_replicas(self, pods: Iterable[Pod], among: Mask) -> list[Placement]:
        """Place equal pods until one doesn't fit, as the rest then can't either."""
        placements = []
        for pod in pods:
            if not (placement := self.place(pod, among)):
                break
            placements.append(placement)
        return placements

    def allowed_nodes(self, pod: Pod) -> Mask:
        """Those that it could use, whatever else runs on them."""
        return self._fixed_checks(pod).passing

    def likeness(self, pod: Pod, with_labels: bool = True) -> Hashable:
        """Equal for pods that get the same answers while the snapshot stays as it is."""
        spec, devices = pod.spec, self.snapshot.devices
        selects_pods = spec.affinity.near or spec.affinity.apart or spec.required_spreads
        labels = with_labels and selects_pods and frozenset(pod.metadata.labels.items())
        namespace = pod.namespace if selects_pods or spec.volumes or devices.is_needed_by(pod) else None
        own_volumes = pod.name if any(volume.source == "ephemeral" for volume in spec.volumes) else None
        avoided_by = frozenset(map(id, self.snapshot.footprint(pod).entry.anti_affinities))
        return id(spec), namespace, labels or None, own_volumes, avoided_by, devices.demand(pod).key

    def _fixed_checks(self, pod: Pod) -> _Fixed:
        """Replicas with requests of their own still share the other parts of their spec."""
        spec, table = pod.shared_spec, self.snapshot.table
        fixed = self._fixed.get(id(spec)) or self._fixed.get(_ids_of_parts(spec))
        if fixed is None or fixed.table is not table:
            if len(self._fixed) >= 2 * _MOST_SHARED_SPECS:
                self._fixed.clear()
            fixed = _Fixed(spec, table, *self._passing(pod, FIXED, table.everywhere))
            self._fixed[id(spec)] = self._fixed[_ids_of_parts(spec)] = fixed
        return fixed

    def _passing(self, pod: Pod, filters: Iterable[Filter], left: Mask) -> tuple[Mask, tuple[str, ...]]:
        unchecked: tuple[str, ...] = ()
        for run in filters:
            for check in run(pod, self.snapshot):
                if isinstance(check, Check):
                    left = left & check.passing
                else:
                    unchecked += (check,)
        return left, unchecked

    def _with_devices(
        self, demand: DeviceDemand, among: Mask, refusals: Counter[Refusal], scores: Column | None = None
    ) -> Iterator[tuple[int, Allocation]]:
        devices, table = self.snapshot.devices, self.snapshot.table
        reachable, candidates = among & devices.pinned(demand, table), among & devices.candidates(demand, table)
        refusals[CLAIM_ELSEWHERE] += int(np.count_nonzero(among & ~reachable))
        refusals[NO_DEVICES] += int(np.count_nonzero(reachable & ~candidates))
        rows = candidates.nonzero()[0]
        for row in (rows if scores is None else rows[np.argsort(-scores[rows], kind="stable")]).tolist():
            outcome = devices.allocate(demand, table, row)
            if isinstance(outcome, Refusal):
                refusals[outcome] += 1
            else:
                yield row, outcome
