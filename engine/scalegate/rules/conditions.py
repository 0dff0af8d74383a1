"""Conditions: tests on facts, joined by all, any and not."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from scalegate import limits
from scalegate.errors import problem
from scalegate.rules.catalog import Fact, Facts
from scalegate.rules.cel import Expression
from scalegate.rules.left_out import LEFT_OUT, value_left_out


def _any_of(operand: Any) -> tuple[Any, ...]:
    return operand if isinstance(operand, tuple) else (operand,)


OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "in": lambda value, operand: value in operand,
    "contains": lambda value, operand: any(item in value for item in _any_of(operand)),
    "glob": lambda value, operand: any(fnmatchcase(item, glob) for item in _any_of(value) for glob in _any_of(operand)),
}
_ABSENT: tuple[object, ...] = (None, (), {})


@dataclass(frozen=True, slots=True)
class Comparison:
    fact: Fact
    operator: str
    operand: Any = None
    """A value, a tuple of values, or another `Fact`. `exists` has none."""

    @property
    def groups(self) -> set[str]:
        return {self.fact.group, *([self.operand.group] if isinstance(self.operand, Fact) else [])}

    @property
    def operands(self) -> tuple[Any, ...]:
        return _any_of(self.operand)

    def holds(self, facts: Facts) -> bool:
        """An absent fact fails every test. An empty list or map doesn't exist."""
        value = self.fact.read(facts)
        if value is None and self.fact.time_in:
            _require_value(self.fact.time_in, facts)
        if self.operator == "exists":
            return value not in _ABSENT
        if value == LEFT_OUT:
            _require_value(self.fact, facts)
        if isinstance(operand := self.operand, Fact):
            _require_value(operand.time_in or operand, facts)
            operand = operand.read(facts)
        return value is not None and operand is not None and OPERATORS[self.operator](value, operand)

    def as_function(self) -> Callable[[Facts], bool]:
        """`holds`, in one step where a plain fact is compared with a value or a param. Most tests are like that."""
        fact, operand, compare = self.fact, self.operand, OPERATORS.get(self.operator)
        param = operand.attribute if isinstance(operand, Fact) and operand.group == "params" else None
        if fact.time_in or fact.key is not None or fact.group == "params" or (isinstance(operand, Fact) and not param):
            return self.holds
        group, read = fact.group, operator.attrgetter(fact.attribute)
        if compare is None:
            return lambda facts: read(facts[group]) not in _ABSENT
        if param:
            return lambda facts: (value := read(facts[group])) is not None and compare(value, facts["params"][param])
        return lambda facts: (value := read(facts[group])) is not None and compare(value, operand)


def _require_value(fact: Fact, facts: Facts) -> None:
    if fact.key and fact.read(facts) == LEFT_OUT:
        raise value_left_out(fact.key)


Atom = Comparison | Expression


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class Not:
    part: "Condition"


Condition = Atom | AllOf | AnyOf | Not
ALWAYS = AllOf(())

Row = dict[Atom, bool]
"""One way for a condition to be true: the outcome that each of some atoms must have."""


def atoms(condition: Condition) -> Iterator[Atom]:
    if isinstance(condition, AllOf | AnyOf):
        for part in condition.parts:
            yield from atoms(part)
    elif isinstance(condition, Not):
        yield from atoms(condition.part)
    else:
        yield condition


def facts_in(condition: Condition) -> list[Fact]:
    comparisons = (atom for atom in atoms(condition) if isinstance(atom, Comparison))
    return [fact for atom in comparisons for fact in (atom.fact, atom.operand) if isinstance(fact, Fact)]


def rows(condition: Condition, outcome: bool = True) -> list[Row]:
    """The condition as an OR of flat ANDs, the only shape that durable-rules matches safely."""
    if isinstance(condition, Not):
        return rows(condition.part, not outcome)
    if not isinstance(condition, AllOf | AnyOf):
        return [{condition: outcome}]
    conjunction = isinstance(condition, AllOf) == outcome
    found: list[Row] = [{}] if conjunction else []
    for part in condition.parts:
        ways = rows(part, outcome)
        if (len(found) * len(ways) if conjunction else len(found) + len(ways)) > limits.RULE_ALTERNATIVES:
            cause = f"it can match in more ways than the limit of {limits.RULE_ALTERNATIVES}"
            raise problem(cause, hint="Use `in` for a list of values, or split the rule.")
        found = [row | way for row in found for way in ways if _agree(row, way)] if conjunction else found + ways
        if any(len(row) > limits.RULE_CONDITIONS for row in found):
            raise problem(f"it joins more tests than the limit of {limits.RULE_CONDITIONS}", hint="Use `in` or `glob`.")
    return found


def _agree(row: Row, other: Row) -> bool:
    return all(row.get(atom, outcome) == outcome for atom, outcome in other.items())
