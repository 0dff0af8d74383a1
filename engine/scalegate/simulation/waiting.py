"""The pods that wait for a node during a drain."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

import numpy as np

from scalegate.simulation.replicas import Replica, ordinal
from scalegate.snapshot.nodes import Column, Mask

_NOT_KNOWN = -1


class WaitingPods:
    """All of them are tried on each new node. So their requests are columns, and most are ruled out together."""

    def __init__(self) -> None:
        self.by_workload: dict[str, dict[Replica, int]] = {}
        """With the row of each."""
        self._replicas: list[Replica] = []
        self._waits, self._priority, self._ordinal, self._tolerates_cordon = (array("q") for _ in range(4))
        self._requests: dict[str, array[int]] = defaultdict(lambda: array("q", [0]) * len(self._replicas))
        self._kinds, self._numbers = array("q"), dict[Hashable, int]()
        self._refused_kind = _NOT_KNOWN

    def add(self, replica: Replica) -> None:
        self.remove(replica)
        pod, row = replica.pod, len(self._replicas)
        for resource in {*self._requests, *pod.requests}:
            self._requests[resource].append(pod.requests.get(resource, 0))
        self._waits.append(True)
        self._kinds.append(_NOT_KNOWN)
        self._priority.append(pod.priority)
        self._ordinal.append(ordinal(pod))
        self._tolerates_cordon.append(pod.spec.tolerates_cordon)
        self._replicas.append(replica)
        self.by_workload.setdefault(replica.workload, {})[replica] = row

    def remove(self, replica: Replica) -> None:
        if replica in (siblings := self.by_workload.get(replica.workload, {})):
            self._waits[siblings.pop(replica)] = False
            if not siblings:
                del self.by_workload[replica.workload]

    def pass_over(self, replica: Replica, likeness: Hashable) -> None:
        """An equal pod was refused. The rest of this queue goes without those that were found equal in earlier ones."""
        row, kind = self.by_workload[replica.workload][replica], self._numbers.setdefault(likeness, len(self._numbers))
        self._refused_kind = kind if self._kinds[row] == kind else _NOT_KNOWN
        self._kinds[row] = kind

    def queue(
        self,
        workloads: list[str] | None,
        chance: np.random.Generator | None,
        most_free: Callable[[str, bool], float] | None,
    ) -> Iterator[Replica]:
        """Those of some workloads or of all, by priority, and then by ordinal or by chance.

        With `most_free`, it leaves out those that no node has room for, and asks again after each that was placed.
        """
        if workloads is None:
            rows = np.flatnonzero(np.array(self._waits))
        else:
            rows = np.array([row for each in workloads for row in self.by_workload.get(each, {}).values()], np.int64)
        rows = rows[self._may_fit(rows, most_free)] if most_free else rows
        ties = chance.permutation(len(rows)) if chance else _cells(self._ordinal, rows)
        rows = rows[np.lexsort((ties, -_cells(self._priority, rows)))]
        while len(rows):
            row, rows = rows.item(0), rows[1:]
            self._refused_kind = _NOT_KNOWN
            yield self._replicas[row]
            if self._refused_kind != _NOT_KNOWN:
                rows = rows[_cells(self._kinds, rows) != self._refused_kind]
            if most_free and not self._waits[row] and len(rows):
                rows = rows[self._may_fit(rows, most_free)]

    def _may_fit(self, rows: Column, most_free: Callable[[str, bool], float]) -> Mask:
        passing, tolerant = np.ones(len(rows), np.bool_), _cells(self._tolerates_cordon, rows)
        for resource, column in self._requests.items():
            room = np.where(tolerant, most_free(resource, True), most_free(resource, False))
            passing &= _cells(column, rows) <= room
        return passing


def _cells(column: "array[int]", rows: Column) -> Column:
    return np.frombuffer(column, np.int64)[rows]
