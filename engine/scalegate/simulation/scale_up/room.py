"""Filling nodes with sets of pods.

Most pods affect each other only by what they request. A whole set of those is placed with a few array operations, and
never enters the snapshot, so `Room` has the free resources of each node. All other pods go through the scheduler.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Self

import numpy as np

from scalegate.simulation.scale_up.pod_sets import EqualPods
from scalegate.simulation.state import Simulation
from scalegate.snapshot.nodes import Column, Mask

NO_ROWS: Column = np.zeros(0, dtype=np.int64)
_BATCH = 256


class Room:
    """Its columns are the rows of the snapshot's table, and may go on with nodes that the table doesn't have yet."""

    def __init__(self, sim: Simulation, sets: Sequence[EqualPods]) -> None:
        self._sim = sim
        requested = {name for each in sets for name in each.requests} | {"pods"}
        self.resources = sorted(name for name in requested if not sim.snapshot.devices.serves(name))
        self.requests = {each: np.array([each.requests.get(name, 0) for name in self.resources]) for each in sets}
        self.unchecked: dict[EqualPods, set[str]] = {each: set() for each in sets}
        self.free = self.in_snapshot(0)

    def in_snapshot(self, first_row: int) -> Column:
        return np.stack([self._sim.snapshot.free(name)[first_row:] for name in self.resources])

    def extended(self, more: Column) -> Self:
        """A copy, with further nodes."""
        other = copy(self)
        other.free = np.concatenate([self.free, more], axis=1)
        return other

    def capacity(self, pod_set: EqualPods, free: Column) -> Column:
        """How many pods of the set each of these nodes has the resources for."""
        requests = self.requests[pod_set]
        asked = requests.nonzero()[0]
        most: Column = np.maximum((free[asked] // requests[asked, None]).min(axis=0), 0)
        return np.minimum(most, 1) if pod_set.one_per_node else most

    def narrowed(self, sets: Sequence[EqualPods], rows: Column) -> Iterator[tuple[EqualPods, Column]]:
        """Each set, with the rows less some that are too full for it. Sets come by size, so neighbours share them."""
        for start in range(0, len(sets), _BATCH):
            batch = sets[start : start + _BATCH]
            left = self._with_room(np.min([self.requests[each] for each in batch], axis=0), rows)
            yield from ((each, left) for each in batch)

    def place(self, pod_set: EqualPods, waiting: int, count: int, rows: Column, in_turn: bool = False) -> Column:
        """Place up to `count` of the set's `waiting` pods, and give the row of each.

        They fill the first of `rows` that takes them or, `in_turn`, each goes to the next row.
        """
        if not len(rows):
            return NO_ROWS
        if pod_set.one_by_one:
            return self._place_each(pod_set, waiting, count, self._with_room(self.requests[pod_set], rows), in_turn)
        everywhere = self._sim.snapshot.table.everywhere
        passing, unchecked = self._sim.scheduler.passing(pod_set.pod, everywhere, with_room=False)
        if not len(rows := self.first_with_room(pod_set, count, rows, passing)):
            return NO_ROWS
        self.unchecked[pod_set].update(unchecked)
        return np.repeat(rows, self.fill(pod_set, count, rows, in_turn))

    def first_with_room(self, pod_set: EqualPods, count: int, rows: Column, passing: Mask | None = None) -> Column:
        """So many pods need no more rows than these. The search seldom gets far."""
        found = NO_ROWS
        for part in rows[: count + _BATCH], rows[count + _BATCH :]:
            if len(found) < count and len(part):
                part = self._with_room(self.requests[pod_set], part if passing is None else part[passing[part]])
                found = np.concatenate([found, part])
        return found[:count]

    def fill(self, pod_set: EqualPods, count: int, rows: Column, in_turn: bool) -> Column:
        """By resources alone. Gives how many pods each of the rows takes."""
        taken = self.capacity(pod_set, self.free.take(rows, axis=1))
        if taken.sum() > count:
            taken = _in_turn(taken, count) if in_turn else _in_order(taken, count)
        used = taken.nonzero()[0]
        self.free[:, rows[used]] -= self.requests[pod_set][:, None] * taken[used]
        return taken

    def _with_room(self, requests: Column, rows: Column) -> Column:
        for resource in requests.nonzero()[0]:
            rows = rows[self.free[resource].take(rows) >= requests[resource]]
        return rows

    def _place_each(self, pod_set: EqualPods, waiting: int, count: int, rows: Column, in_turn: bool) -> Column:
        snapshot, taken = self._sim.snapshot, []
        first = len(pod_set.pods) - waiting
        for pod in pod_set.pods[first : first + count]:
            scores = np.zeros(len(snapshot.table), dtype=np.int64)
            scores[rows] = np.arange(len(rows), 0, -1)
            if not len(rows) or not (placement := self._sim.scheduler.first_fit(pod, scores > 0, scores)):
                break
            snapshot.add(pod, placement.node, placement.allocation)
            taken.append(row := snapshot.table.row[placement.node])
            self.unchecked[pod_set].update(placement.unchecked)
            self.free[:, row] -= self.requests[pod_set]
            rows = following(rows, row) if in_turn else rows
            if not len(self._with_room(self.requests[pod_set], np.array([row]))):
                rows = rows[rows != row]
        return np.array(taken, dtype=np.int64)


def following(rows: Column, row: int) -> Column:
    """The same circle of rows, starting after this one."""
    after = int((rows == row).argmax()) + 1
    return np.concatenate([rows[after:], rows[:after]])


def _in_order(capacity: Column, count: int) -> Column:
    taken: Column = np.minimum(capacity, np.maximum(count - (capacity.cumsum() - capacity), 0))
    return taken


def _in_turn(capacity: Column, count: int) -> Column:
    """Whole rounds of one pod for each node that has room, and then a part of a round."""
    sizes = np.sort(capacity)
    before = sizes.cumsum() - sizes
    still_open = np.arange(len(sizes), 0, -1)
    full = int(np.searchsorted(before + sizes * still_open, count, side="right"))
    taken: Column = np.minimum(capacity, (count - before[full]) // still_open[full])
    return taken + _in_order(np.minimum(capacity - taken, 1), count - int(taken.sum()))
