"""Packing pending pods onto the nodes that exist or are on their way."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from itertools import zip_longest
from random import Random
from typing import Self

import numpy as np

from scalegate.simulation.new_nodes import add_nodes
from scalegate.simulation.scale_up.options import GroupTemplate, Option
from scalegate.simulation.scale_up.pod_sets import EqualPods, Waiting
from scalegate.simulation.scale_up.room import NO_ROWS, Room, following
from scalegate.simulation.scale_up.setup import Setup
from scalegate.snapshot.nodes import Column
from scalegate.snapshot.refusals import UndecidedError


class Packing:
    """Places nothing until `anew`. With `new_nodes_only`, only pods that depend on their neighbours may use others."""

    def __init__(self, setup: Setup, sets: Sequence[EqualPods], new_nodes_only: bool = False) -> None:
        self._setup, self._sim, self._new_nodes_only = setup, setup.sim, new_nodes_only
        self.room, self.rows = Room(self._sim, sets), setup.usable_rows()
        self.first_new_row = len(self._sim.snapshot.table)
        self.waiting: Waiting = {each: len(each.pods) for each in _hardest_first(sets)}
        self.placed: dict[EqualPods, list[int]] = {}
        """The row of each pod that has one, in the order of its set."""
        self.options: dict[object, Option] = {}
        """Those that were made since nodes were last added."""

    def anew(self, templates: Sequence[GroupTemplate], shuffle: Random | None = None, last: Self | None = None) -> Self:
        """A copy, with a node of each template added to the snapshot and the pods packed. Call it inside a fork."""
        other = copy(self)
        other.waiting, other.placed = dict(self.waiting), defaultdict(list)
        new = other._add_nodes(templates)
        if shuffle:
            other._pack_shuffled(shuffle, last.placed if last else {})
        else:
            other._pack(new if self._new_nodes_only else other.rows)
        return other

    def put_last(self, sets: Collection[EqualPods]) -> None:
        """Of equal priority, these sets are packed after the others from now on."""
        order = sorted(self.waiting, key=lambda each: (-each.pod.priority, each in sets))
        self.waiting = {each: self.waiting[each] for each in order}

    def add(self, templates: Sequence[GroupTemplate]) -> None:
        """Add nodes, and go on with the pods that are left."""
        self._pack(self._add_nodes(templates))

    def _add_nodes(self, templates: Sequence[GroupTemplate]) -> Column:
        first, self.options = len(self._sim.snapshot.table), {}
        add_nodes(self._sim, [each.blueprint for each in templates])
        new = np.arange(first, first + len(templates))
        self.room, self.rows = self.room.extended(self.room.in_snapshot(first)), np.concatenate([self.rows, new])
        return new

    def _pack(self, rows: Column) -> None:
        """The fullest node first, which doesn't depend on what the nodes are called."""
        rows = rows[np.lexsort(self.room.free[::-1, rows])]
        for each, left in self.room.narrowed(list(self.waiting), rows):
            among = self.rows[np.lexsort(self.room.free[::-1, self.rows])] if each.depends_on_neighbours else left
            self._place(each, self.waiting[each], among)

    def _pack_shuffled(self, shuffle: Random, before: Mapping[EqualPods, Sequence[int]]) -> None:
        """The autoscaler sorts pods by priority alone, and starts each search after the node that it last used.

        A pod first tries the node that it had in the loop before, unless that one is only on its way.
        """
        queue = [
            (each, row if row is not None and row < self.first_new_row else None)
            for each, count in self.waiting.items()
            for row, _ in zip_longest(before.get(each, ()), range(count))
        ]
        shuffle.shuffle(queue)
        rows, refused = np.random.default_rng(shuffle.getrandbits(32)).permutation(self.rows), set()
        for each, hint in sorted(queue, key=lambda entry: -entry[0].pod.priority):
            # The snapshot doesn't see the pods of a set that is placed at once, so it can't keep them apart.
            among = rows[~np.isin(rows, self.placed[each])] if each.one_per_node else rows
            if (hint is not None and len(self._place(each, 1, among[among == hint]))) or each in refused:
                continue
            if len(taken := self._place(each, 1, among)):
                rows = following(rows, taken[0])
            else:
                refused.add(each)

    def _place(self, pod_set: EqualPods, count: int, rows: Column) -> Column:
        try:
            taken = self.room.place(pod_set, self.waiting[pod_set], count, rows)
        except UndecidedError as error:
            self._setup.undecided[pod_set] = error
            return NO_ROWS
        self.placed[pod_set] += taken.tolist()
        self.waiting[pod_set] -= len(taken)
        if not self.waiting[pod_set]:
            del self.waiting[pod_set]
        return taken


def _hardest_first(sets: Sequence[EqualPods]) -> list[EqualPods]:
    """By priority, then those that not every node takes, then the largest."""
    largest = {name: max([1, *(each.requests.get(name, 0) for each in sets)]) for name in ("cpu", "memory")}

    def order(pod_set: EqualPods) -> tuple[int, bool, bool, float]:
        spec = pod_set.pod.spec
        selects = spec.node_selector or spec.affinity.node or spec.requests.keys() - {*largest, "pods"}
        size = sum(spec.requests.get(name, 0) / amount for name, amount in largest.items())
        return (
            -pod_set.pod.priority,
            not (selects or spec.resource_claims),
            not (pod_set.one_by_one or pod_set.one_per_node),
            -size,
        )

    return sorted(sets, key=order)
