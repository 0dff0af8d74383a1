"""What one group would do for the waiting pods: the autoscaler's bin packing."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scalegate.simulation.new_nodes import Blueprint, add_nodes
from scalegate.simulation.scale_up.pod_sets import EqualPods, Waiting
from scalegate.simulation.scale_up.room import Room
from scalegate.simulation.state import Simulation
from scalegate.snapshot.attachments import claimed_volumes
from scalegate.snapshot.groups import Group
from scalegate.snapshot.nodes import Column
from scalegate_schemas.objects.nodes import HOSTNAME, Node


@dataclass(eq=False)
class GroupTemplate:
    """A new node of a group. A group that spans zones has one for each."""

    group: Group
    blueprint: Blueprint

    @property
    def node(self) -> Node:
        return self.blueprint.node

    @cached_property
    def free(self) -> Mapping[str, int]:
        """What its DaemonSet and static pods leave."""
        daemons = [pod.requests for pod in self.blueprint.daemons]
        names = {*self.node.allocatable, *(name for requests in daemons for name in requests)}
        return {name: self.node.allocatable.get(name, 0) - sum(each.get(name, 0) for each in daemons) for name in names}


class Option(NamedTuple):
    template: GroupTemplate
    nodes: int
    pods: Waiting


def estimate(
    sim: Simulation, room: Room, usable: Column, template: GroupTemplate, waiting: Waiting, most_nodes: int
) -> Option:
    """Each set of `waiting` must fit one new node. The snapshot and `room` are left as they were."""
    with sim.snapshot.fork():
        packing = _Estimator(sim, room, usable, template, list(waiting), min(most_nodes, sum(waiting.values()) + 1))
        placed = packing.place(sorted(waiting, key=lambda each: -_share_of_node(each, template)), waiting)
    return Option(template, int(np.count_nonzero(packing.has_pods)), placed)


def packing_key(sim: Simulation, template: GroupTemplate, sets: Collection[EqualPods]) -> Hashable:
    """Equal for templates that all of these sets fit, and onto which they pack alike."""
    pods = (each.pod for each in sets if each.one_by_one)
    if any(sim.snapshot.devices.is_needed_by(pod) or any(claimed_volumes(pod)) for pod in pods):
        return template
    keys = sorted({key for each in sets for key in each.topology_keys} - {HOSTNAME})
    sizes = frozenset(template.free.items()), frozenset(template.node.allocatable.items())
    daemons = frozenset((pod.namespace, *sorted(pod.metadata.labels.items())) for pod in template.blueprint.daemons)
    return sizes, daemons, *map(template.node.metadata.labels.get, keys)


def _share_of_node(pod_set: EqualPods, template: GroupTemplate) -> float:
    requests, allocatable = pod_set.requests, template.node.allocatable
    return sum(requests.get(name, 0) / allocatable[name] for name in ("cpu", "memory") if allocatable.get(name))


class _Estimator:
    """New nodes enter the snapshot only if the scheduler must see them."""

    def __init__(
        self,
        sim: Simulation,
        room: Room,
        usable: Column,
        template: GroupTemplate,
        sets: Sequence[EqualPods],
        most_nodes: int,
    ) -> None:
        self._sim, self._usable, self._template = sim, usable, template
        self._empty = np.array([[template.free.get(name, 0)] for name in room.resources])
        self._room = room.extended(np.repeat(self._empty, most_nodes, axis=1))
        self._first = self._end = len(sim.snapshot.table)
        self._most = self._first + most_nodes
        self.has_pods = np.zeros(self._most, dtype=np.bool_)
        # An empty node is a domain for a spread over hosts, so then none may enter the snapshot ahead of its turn.
        self._ahead = not any(HOSTNAME in each.spread_keys for each in sets)

    def place(self, sets: Sequence[EqualPods], waiting: Waiting) -> Waiting:
        """How many pods of each set get a node, if any do."""
        placed = {}
        for each, rows in self._room.narrowed(sets, np.arange(self._first, self._most)):
            if len(rows):
                count = waiting[each]
                left = self._one_by_one(each, count) if each.one_by_one else self._at_once(each, count, rows)
                if left < count:
                    placed[each] = count - left
        return placed

    def _at_once(self, pod_set: EqualPods, left: int, rows: Column) -> int:
        if len(rows := self._room.first_with_room(pod_set, left, rows[: rows.searchsorted(self._end)])):
            left -= self._fill(pod_set, left, rows, in_turn=True)
        if left and self._end < self._most:
            per_node, start = int(self._room.capacity(pod_set, self._empty)[0]), self._end
            self._end = min(start - (-left // per_node), self._most)
            left -= self._fill(pod_set, left, np.arange(start, self._end), in_turn=False)
        return left

    def _fill(self, pod_set: EqualPods, count: int, rows: Column, in_turn: bool) -> int:
        taken = self._room.fill(pod_set, count, rows, in_turn)
        self.has_pods[rows] |= taken > 0
        return int(taken.sum())

    def _one_by_one(self, pod_set: EqualPods, left: int) -> int:
        left -= self._schedule(pod_set, left, left, np.arange(self._first, self._end))
        while left:
            if self._end > self._first:
                if placed := self._on_last_node(pod_set, left):
                    left -= placed
                    continue
                if not self.has_pods[self._end - 1]:
                    break
            if self._end == self._most:
                break
            self._end += 1
            if not self._schedule(pod_set, left, 1, np.array([self._end - 1])):
                break
            left -= 1
        return left

    def _on_last_node(self, pod_set: EqualPods, left: int) -> int:
        """If a spread over hosts is all that refuses the pod there, the autoscaler tries every other node too."""
        last = np.array([self._end - 1])
        if (placed := self._schedule(pod_set, left, left, last)) or HOSTNAME not in pod_set.spread_keys:
            return placed
        if not self._room.capacity(pod_set, self._room.free[:, last])[0]:
            return 0
        return self._schedule(pod_set, left, 1, np.concatenate([np.arange(self._first, self._end - 1), self._usable]))

    def _schedule(self, pod_set: EqualPods, waiting: int, count: int, rows: Column) -> int:
        if (there := len(self._sim.snapshot.table)) < self._end:
            end = min(2 * self._end - self._first, self._most) if self._ahead else self._end
            add_nodes(self._sim, [self._template.blueprint] * (end - there))
        taken = self._room.place(pod_set, waiting, count, rows, in_turn=True)
        self.has_pods[taken] = True
        return len(taken)
