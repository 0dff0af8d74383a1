"""Building and reading z3's formulas."""

from collections.abc import Iterable, Sequence
from typing import Any

import z3

Formula = Any
TRUE = z3.BoolVal(True)


def any_of(formulas: Iterable[Formula]) -> Formula:
    return _joined(z3.Z3_mk_or, list(formulas))


def all_of(formulas: Iterable[Formula]) -> Formula:
    return _joined(z3.Z3_mk_and, [each for each in formulas if each is not TRUE] or [TRUE])


def _joined(make: Any, parts: Sequence[Formula]) -> Formula:
    """`z3.And` and `z3.Or` spend most of a proof's time on checking their arguments' sorts."""
    if len(parts) == 1:
        return parts[0]
    return z3.BoolRef(make(TRUE.ctx_ref(), len(parts), (z3.Ast * len(parts))(*(part.as_ast() for part in parts))))


def unknown_test(name: str, arguments: int) -> Any:
    """A test of which the solver knows only that it gives one answer for the same texts."""
    return z3.Function(ascii(name), *[z3.IntSort()] * arguments, z3.BoolSort())


def holds(model: Any, formula: Formula) -> bool:
    return bool(z3.is_true(model.eval(formula, model_completion=True)))
