"""Nodes as the rows of a table, so that a check can judge all of them at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from scalegate_schemas.copying import copied
from scalegate_schemas.objects.nodes import Node, Taint, Toleration
from scalegate_schemas.objects.selectors import NodeSelector, NodeSelectorTerm, Requirement, Requirements

Mask = NDArray[np.bool_]
"""A set of nodes: one flag per row. Masks are shared through caches, so they are never changed in place."""

Column = NDArray[np.int64]
_EMPTY: Column = np.zeros(0, dtype=np.int64)


class NodeTable:
    """What never changes about a list of nodes."""

    def __init__(self, nodes: Sequence[Node], before: "NodeTable | None" = None) -> None:
        """With `before`, the nodes come after its rows, at a cost that depends on the added nodes alone."""
        self._before = before
        self.extends: NodeTable | None = None if before is None else before.extends or before
        """The table that has the first rows, and that outlives the forks in which nodes are added."""
        start = len(before or ())
        self.nodes: list[Node] = [*before.nodes, *nodes] if before else list(nodes)
        self.names: list[str] = (before.names if before else []) + [node.name for node in nodes]
        self.row: dict[str, int] = dict(before.row) if before else {}
        self.row.update(zip(self.names[start:], range(start, len(self)), strict=True))
        self.everywhere: Mask = np.ones(len(self), dtype=np.bool_)
        self.nowhere: Mask = ~self.everywhere
        self.cordoned = self.mask(row for row, node in enumerate(nodes, start) if node.spec.unschedulable)
        added: dict[Taint, list[int]] = defaultdict(list)
        for row, node in enumerate(nodes, start):
            for taint in node.spec.taints:
                # PreferNoSchedule only lowers a node's score.
                if taint.effect in ("NoSchedule", "NoExecute"):
                    added[copied(taint, time_added=None)].append(row)
        self._rows_by_taint: dict[Taint, list[int]] = added
        if before:
            self.cordoned[:start], old = before.cordoned, before._rows_by_taint
            self._rows_by_taint = old | {taint: old.get(taint, []) + rows for taint, rows in added.items()}
        # Not functools' caches, which would keep every table of a long simulation alive through a cycle.
        self._domains: dict[str, tuple[Column, dict[str | None, int]]] = {}
        self._allocatable: dict[str, Column] = {}
        self._untolerated: dict[tuple[Toleration, ...], dict[str, Mask]] = {}
        self._meeting: dict[Requirement, Mask] = {}

    def __len__(self) -> int:
        return len(self.nodes)

    def node(self, name: str) -> Node:
        return self.nodes[self.row[name]]

    def mask(self, rows: Iterable[int]) -> Mask:
        mask = self.nowhere.copy()
        mask[np.fromiter(rows, dtype=np.int64)] = True
        return mask

    def named(self, names: Iterable[str]) -> Mask:
        return self.mask(self.row[name] for name in names if name in self.row)

    def names_in(self, mask: Mask) -> list[str]:
        names: list[str] = self._name_column[mask.nonzero()[0]].tolist()
        return names

    @cached_property
    def _name_column(self) -> NDArray[np.object_]:
        return np.array(self.names, dtype=object)

    def labelled(self, requirements: Requirements) -> Mask:
        return reduce(np.logical_and, map(self._meets, requirements), self.everywhere)

    def selected(self, selector: NodeSelector) -> Mask:
        return reduce(np.logical_or, map(self._in_term, selector.node_selector_terms), self.nowhere)

    def _in_term(self, term: NodeSelectorTerm) -> Mask:
        if not term.match_expressions and not term.match_fields:
            return self.nowhere
        mask = self.labelled(tuple(expression.requirement for expression in term.match_expressions))
        for field in term.match_fields:
            named = self.named(field.values if field.key == "metadata.name" else ())
            mask = mask & (named if field.operator == "In" else ~named)
        return mask

    def _meets(self, requirement: Requirement) -> Mask:
        if requirement not in self._meeting:
            codes, values = self.domains(requirement.key)
            if requirement.operator == "In":  # the common case, without a pass over every host name
                meeting = np.isin(codes, [values[value] for value in requirement.values if value in values])
            else:
                meeting = np.array([requirement.accepts(value) for value in values])[codes]
            self._meeting[requirement] = meeting
        return self._meeting[requirement]

    def domains(self, key: str) -> tuple[Column, dict[str | None, int]]:
        """A code per node for its value of a label, and the code of each value. Code 0 is for no value."""
        if key not in self._domains:
            earlier = self._nearest(lambda table: key in table._domains)
            first, known = earlier.domains(key) if earlier is not None else (_EMPTY, {})
            values: dict[str | None, int] = known | {None: 0}
            codes = [values.setdefault(node.metadata.labels.get(key), len(values)) for node in self.nodes[len(first) :]]
            self._domains[key] = np.concatenate([first, np.array(codes, dtype=np.int64)]), values
        return self._domains[key]

    def allocatable(self, resource: str) -> Column:
        if resource not in self._allocatable:
            earlier = self._nearest(lambda table: resource in table._allocatable)
            first = earlier.allocatable(resource) if earlier is not None else _EMPTY
            amounts = [node.allocatable.get(resource, 0) for node in self.nodes[len(first) :]]
            self._allocatable[resource] = np.concatenate([first, np.array(amounts, dtype=np.int64)])
        return self._allocatable[resource]

    def untolerated(self, tolerations: tuple[Toleration, ...]) -> dict[str, Mask]:
        """The nodes that each taint key closes to a pod with these tolerations."""
        if tolerations not in self._untolerated:
            rows: dict[str, list[int]] = defaultdict(list)
            for taint, tainted in self._rows_by_taint.items():
                if not any(toleration.tolerates(taint) for toleration in tolerations):
                    rows[taint.key] += tainted
            self._untolerated[tolerations] = {key: self.mask(rows[key]) for key in sorted(rows)}
        return self._untolerated[tolerations]

    def _nearest(self, has_it: Callable[["NodeTable"], bool]) -> "NodeTable | None":
        """Of the tables that this one extends, the last that has a column, or else the first."""
        table = self._before
        while table is not None and not has_it(table) and table._before is not None:
            table = table._before
        return table
