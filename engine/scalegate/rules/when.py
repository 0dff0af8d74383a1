"""Reads a `when` mapping, checking every name and operand against the catalog."""

from typing import Any

from scalegate.documents import place
from scalegate.errors import InputError, Problem, did_you_mean, problem, problems_in
from scalegate.rules.catalog import Catalog, Fact
from scalegate.rules.cel import compile_expression
from scalegate.rules.conditions import AllOf, AnyOf, Comparison, Condition, Not
from scalegate.rules.values import NUMERIC, read_value

_SCALARS = ("boolean", "text", *NUMERIC)
APPLIES_TO = {
    "eq": _SCALARS,
    "in": _SCALARS,
    "lt": NUMERIC,
    "le": NUMERIC,
    "gt": NUMERIC,
    "ge": NUMERIC,
    "exists": (*_SCALARS, "list", "map"),
    "contains": ("text", "list", "map"),
    "glob": ("text", "list"),
    "not": (*_SCALARS, "list", "map"),
}


def read_when(when: object, catalog: Catalog) -> Condition:
    if not isinstance(when, dict):
        raise problem("a condition is a mapping of facts to tests", place(when))
    parts: list[Condition] = []
    problems: list[Problem] = []
    for key, value in when.items():
        try:
            parts.append(_entry(key, value, catalog))
        except InputError as error:
            problems += (each._replace(place=each.place or place(key)) for each in problems_in(error))
    if problems:
        raise InputError(*problems)
    return parts[0] if len(parts) == 1 else AllOf(tuple(parts))


def _entry(key: str, value: object, catalog: Catalog) -> Condition:
    if key in ("all", "any"):
        if not isinstance(value, list) or not value:
            raise problem(f"{key} takes a list of conditions")
        parts = tuple(read_when(part, catalog) for part in value)
        return AllOf(parts) if key == "all" else AnyOf(parts)
    if key == "not":
        return Not(read_when(value, catalog))
    if key == "cel":
        return compile_expression(value)
    return _tests(catalog.find(key), value, catalog)


def _tests(fact: Fact, value: object, catalog: Catalog) -> Condition:
    if value is None or value == {}:
        raise problem(f"{fact.name} has no test", hint="To test that it is absent, write {exists: false}.")
    if not isinstance(value, dict) or _is_reference(value):
        return _test(fact, "in" if isinstance(value, list) else "eq", value, catalog)
    parts = tuple(_test(fact, operator, operand, catalog) for operator, operand in value.items())
    return parts[0] if len(parts) == 1 else AllOf(parts)


def _test(fact: Fact, operator: str, operand: object, catalog: Catalog) -> Condition:
    fitting = [name for name, kinds in APPLIES_TO.items() if fact.kind in kinds]
    if operator not in fitting:
        hint = f"Test one entry as {fact.name}.KEY." if fact.kind == "map" else did_you_mean(operator, fitting)
        raise problem(f"{fact.name} ({fact.kind}) can't be tested with {operator}", place(operator), hint)
    if operator == "not":
        return Not(_tests(fact, operand, catalog))
    if operator == "exists":
        exists = Comparison(fact, "exists")
        return exists if read_value(operand, "boolean", "exists") else Not(exists)
    return Comparison(fact, str(operator), _operand(fact, operator, operand, catalog))


def _operand(fact: Fact, operator: str, operand: Any, catalog: Catalog) -> Any:
    on_text = operator in ("contains", "glob")
    kind, choices = ("text", ()) if on_text else (fact.kind, fact.choices)
    if _is_reference(operand):
        ((how, name),) = operand.items()
        other = catalog.find(f"params.{name}" if how == "param" else str(name), name)
        if operator == "in":
            comparable = other.kind == "list" and kind == "text"
        else:
            comparable = other.kind == kind or {other.kind, kind} == {"integer", "number"}
        if not comparable and not (on_text and other.kind == "list"):
            cause = f"{fact.name} ({fact.kind}) can't be tested with {operator} against {other.name} ({other.kind})"
            raise problem(cause, place(name))
        return other
    if isinstance(operand, list) and operand and (on_text or operator == "in"):
        return tuple(read_value(item, kind, fact.name, choices) for item in operand)
    if operator == "in":
        raise problem("in takes a list of one or more values", place(operand))
    return read_value(operand, kind, fact.name, choices)


def _is_reference(operand: object) -> bool:
    return isinstance(operand, dict) and len(operand) == 1 and ("param" in operand or "fact" in operand)
