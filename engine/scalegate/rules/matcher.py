"""Which of a list of conditions are true of a subject."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache

from scalegate.rules.catalog import Facts
from scalegate.rules.conditions import Atom, Comparison, Condition, facts_in, rows
from scalegate.rules.durable import UNKNOWN, Table


class Matcher:
    """Each distinct atom is a column, and durable-rules is asked once per distinct vector of columns.

    A costly atom starts as UNKNOWN, which meets any row. It is derived only when the first row that matches
    depends on it, so a rule's cheap tests guard its costly ones. An atom that the input may not answer is tried last.
    """

    def __init__(self, conditions: Sequence[Condition], costly_groups: Collection[str]) -> None:
        self._rows = [(index, row) for index, condition in enumerate(conditions) for row in rows(condition)]
        every = dict.fromkeys(atom for _, row in self._rows for atom in row)
        doubtful = {atom for atom in every if any(fact.may_be_unknown for fact in facts_in(atom))}
        cheap = [atom for atom in every if atom.groups.isdisjoint(costly_groups) and atom not in doubtful]
        costly = [atom for atom in every if not atom.groups.isdisjoint(costly_groups) or atom in doubtful]
        column: dict[Atom, int] = {atom: at for at, atom in enumerate([*cheap, *costly])}
        self._tests = [atom.as_function() if isinstance(atom, Comparison) else atom.holds for atom in cheap]
        self._unknowns = [UNKNOWN] * len(costly)
        ordered = (sorted(row, key=doubtful.__contains__) for _, row in self._rows)
        self._costly_in = [[(column[a], a) for a in row if column[a] >= len(cheap)] for row in ordered]
        table = Table([{column[atom]: outcome for atom, outcome in row.items()} for _, row in self._rows])
        self._first = lru_cache(maxsize=2**14)(table.first)

    def matches(self, facts: Facts, skip: Callable[[int, Exception], bool] | None = None) -> Iterator[int]:
        """The indexes of the conditions that are true, in order.

        Where a costly atom raises, `skip` gets the condition's index and the error, and says whether to go on.
        """
        columns = bytearray([test(facts) for test in self._tests] + self._unknowns)
        start = 0
        while (at := self._first(bytes(columns), start)) is not None:
            index = self._rows[at][0]
            if unknown := next((each for each in self._costly_in[at] if columns[each[0]] == UNKNOWN), None):
                try:
                    columns[unknown[0]] = unknown[1].holds(facts)
                    continue
                except Exception as error:
                    if not skip or not skip(index, error):
                        raise
            start = at
            while start < len(self._rows) and self._rows[start][0] == index:
                start += 1
            if not unknown:
                yield index
