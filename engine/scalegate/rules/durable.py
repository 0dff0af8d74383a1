"""The only code that calls durable-rules, in the one way that its C engine handles safely.

It blurs types, compares keys by a 32-bit hash, and hangs or crashes on wide rule sets. So it gets small integers
under generated keys, flat conjunctions, and few of them per rule set. It is not thread-safe, hence the lock.
"""

import json
import sys
import threading
import weakref
from collections.abc import Iterator, Sequence

from scalegate.errors import problem

try:
    import durable_rules_engine as engine
except ImportError as error:
    engine, _import_error = None, error

FALSE, TRUE, UNKNOWN = 0, 1, 2
Row = dict[int, bool]
"""The outcome that each of some columns must have. A column that is UNKNOWN meets either."""

_MOST_ROWS = 60
_MOST_COLUMNS = 240
_lock = threading.RLock()
_abandoned: list[int] = []


class Table:
    """Finds the first row that a vector of columns meets."""

    def __init__(self, rows: Sequence[Row]) -> None:
        if engine is None:
            cure = (
                "CPPFLAGS=-DPyEval_CallObject=PyObject_CallObject "
                f"{sys.executable} -m pip install --force-reinstall --no-cache-dir durable-rules==2.0.28"
            )
            raise problem(f"durable-rules can't be loaded: {_import_error}", hint=f"Build it again with: {cure}")
        self._rulesets: list[tuple[int, range, set[int]]] = []
        with _lock:
            while _abandoned:
                _free(_abandoned.pop())
            for span, columns in _chunks(rows):
                rules = {str(index): _rule(index - span.start, index, rows[index]) for index in span}
                handle = engine.create_ruleset("policy", json.dumps({**rules, "none": _rule(len(span), None, {})}))
                self._rulesets.append((handle, span, columns))
                # The collector may run in the middle of a match, so it only queues the handle.
                weakref.finalize(self, _abandoned.append, handle)

    def first(self, columns: Sequence[int], start: int = 0) -> int | None:
        """The index of the first row, from `start` on, that the columns meet."""
        for handle, span, used in self._rulesets:
            if start < span.stop:
                name = _fire(handle, {"start": start, **{f"c{column}": columns[column] for column in used}})
                if name != "none":
                    return int(name)
        return None


def _chunks(rows: Sequence[Row]) -> Iterator[tuple[range, set[int]]]:
    start, columns = 0, set[int]()
    for index, row in enumerate(rows):
        if index - start == _MOST_ROWS or len(columns | row.keys()) > _MOST_COLUMNS:
            yield range(start, index), columns
            start, columns = index, set()
        columns |= row.keys()
    if rows:
        yield range(start, len(rows)), columns


def _rule(priority: int, index: int | None, row: Row) -> dict[str, object]:
    terms: list[object] = [{"go": 1}]
    if index is not None:
        terms.append({"$lte": {"start": index}})
    terms += ({"$neq": {f"c{column}": FALSE if outcome else TRUE}} for column, outcome in row.items())
    return {"pri": priority, "all": [{"m": {"$and": terms}}]}


def _fire(handle: int, message: dict[str, int]) -> str:
    """An event fires only the matching rule of lowest `pri`. The rule `none` matches every one."""
    with _lock:
        _, state = engine.assert_event(handle, json.dumps({"go": 1, **message}))
        try:
            (name,) = json.loads(engine.start_action_for_state(handle, state)[1])
        finally:
            engine.complete_and_start_action(handle, state)  # an action left open silences the rule set
    return str(name)


def _free(handle: int) -> None:
    # The state leaks unless it is deleted, and deleting it crashes unless a rule has fired.
    _fire(handle, {})
    engine.delete_state(handle, "0")
    engine.delete_ruleset(handle)
