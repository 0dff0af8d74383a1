"""Facts as z3 variables, and conditions as formulas over them.

A list, or the keys of a map, is a few items that may each be present: one for every value that a condition names,
and a free one for every test that another item might be needed to meet. No test can tell that from a longer list.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import z3

from scalegate.authoring.binding import Constant, facts_read
from scalegate.authoring.relations import Link, Relation, facts_related
from scalegate.authoring.samples import least_value, plain_value
from scalegate.authoring.texts import Numbered, Strings, glob_pattern
from scalegate.rules.catalog import Catalog, Fact
from scalegate.rules.cel import Expression
from scalegate.rules.conditions import OPERATORS, AllOf, AnyOf, Atom, Comparison, Condition, Not, atoms
from scalegate.rules.policy import Policy

Formula = Any
TRUE = z3.BoolVal(True)
_VARIABLES = {"boolean": z3.Bool, "integer": z3.Int}


class Cell(NamedTuple):
    """One value, which may be absent."""

    present: Formula
    term: Any
    known: Any = None
    """The value, unless it is a variable."""


class Decisions(NamedTuple):
    """What a policy says, as formulas."""

    matches: list[Formula]
    decides: list[Formula]
    notes: list[Formula]
    outputs: dict[str, Any]


def any_of(formulas: Iterable[Formula]) -> Formula:
    parts = list(formulas)
    return parts[0] if len(parts) == 1 else z3.Or(parts)


def is_collection(fact: Fact) -> bool:
    return fact.kind in ("list", "map")


class Encoding:
    """For the given conditions only. `params` has the values at which unknown params are plain."""

    def __init__(
        self,
        catalog: Catalog,
        params: Mapping[str, Any],
        conditions: Sequence[Condition],
        relations: Sequence[Relation],
    ) -> None:
        self._catalog, self._params = catalog, params
        self.axioms: list[Formula] = []
        self.cells: dict[Fact, list[Cell]] = defaultdict(list)
        """One for a single value, and the items of a collection."""
        self.opaque: dict[Expression, Formula] = {}
        self._formulas: dict[Condition, Formula] = {}
        links = [each for each in relations if isinstance(each, Link)]
        stated = [each for each in relations if not isinstance(each, Link)]
        tests = dict.fromkeys(atom for condition in (*conditions, *stated) for atom in atoms(condition))
        self._texts = Strings() if any(map(_looks_inside_text, (*tests, *links))) else Numbered()
        for fact in (*facts_read(conditions), *(fact for each in relations for fact in facts_related(each))):
            self._declare(fact)
        for atom in tests:
            if isinstance(atom, Comparison) and atom.operator != "exists":
                self._make_room(atom)
        for cells in self.cells.values():
            free, named = [c for c in cells if c.known is None], [c for c in cells if c.known is not None]
            self.axioms += (slot.term != item.term for slot in free for item in named)
        for link in sorted(links, key=lambda link: link.how != "within"):
            self._link(link)
        self.axioms += map(self.formula, stated)

    def literal(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._texts.literal(value)
        if isinstance(value, float):
            return z3.RealVal(str(Fraction(repr(value))))
        return z3.BoolVal(value) if isinstance(value, bool) else z3.IntVal(value)

    def value(self, model: Any, fact: Fact, cell: Cell) -> Any:
        value = model.eval(cell.term, model_completion=True)
        if fact.kind == "text" or is_collection(fact):
            return self._texts.read(value)
        if fact.kind == "boolean":
            return z3.is_true(value)
        return value.as_long() if fact.kind == "integer" else float(value.as_fraction())

    def formula(self, condition: Condition, decision: Mapping[str, Cell] | None = None) -> Formula:
        if isinstance(condition, AllOf | AnyOf):
            parts = [self.formula(part, decision) for part in condition.parts]
            return z3.And(parts) if isinstance(condition, AllOf) else z3.Or(parts)
        if isinstance(condition, Not):
            return z3.Not(self.formula(condition.part, decision))
        if isinstance(condition, Expression):
            return self.opaque.setdefault(condition, z3.Bool(f"cel {condition.text!r}"))
        if decision and "decision" in condition.groups:
            return self._comparison(condition, decision)
        if condition not in self._formulas:
            self._formulas[condition] = self._comparison(condition, {})
        return self._formulas[condition]

    def decisions(self, policy: Policy) -> Decisions:
        matches, decides, undecided = [self.formula(rule.when) for rule in policy.rules], [], TRUE
        for match in matches:
            decides.append(z3.And(undecided, match))
            undecided = z3.And(undecided, z3.Not(match))
        said = {
            name: self._chosen(decides, [getattr(rule.decision, name) for rule in policy.rules])
            for name in {
                fact.attribute for fact in facts_read(n.when for n in policy.notes) if fact.group == "decision"
            }
        }
        notes = [self.formula(note.when, said) for note in policy.notes]
        outputs = {
            name: self.literal(default) for name, default in policy.default_outputs.items() if default is not None
        }
        for applies, rule in zip((*decides, *notes), (*policy.rules, *policy.notes), strict=True):
            for name, value in rule.outputs.items():
                outputs[name] = z3.If(applies, self.literal(value), outputs[name])
        return Decisions(matches, decides, notes, outputs)

    def _constants(self, value: Any) -> list[Cell]:
        return [Cell(TRUE, self.literal(item), item) for item in (value if isinstance(value, tuple) else [value])]

    def _chosen(self, decides: Sequence[Formula], values: Sequence[str | None]) -> Cell:
        term = self.literal("")
        for applies, value in zip(decides, values, strict=True):
            term = z3.If(applies, self.literal(value), term) if value else term
        return Cell(term != self.literal(""), term)

    def _declare(self, fact: Fact) -> None:
        if fact in self.cells or fact.group == "decision":
            return
        if is_collection(fact):
            self._add_slot(fact)
            for item in plain_value(fact, self._catalog.vocabulary, self._params):
                self._add_item(fact, item)
            return
        variable = self._texts.variable if fact.kind == "text" else _VARIABLES.get(fact.kind, z3.Real)
        term = variable(ascii(fact.name))
        if fact.key is None:
            present = z3.Bool(f"has {fact.name}") if fact.optional else TRUE
        else:
            whole = self._catalog.facts[fact.name.removesuffix(f".{fact.key}")]
            self._declare(whole)
            present = self._add_item(whole, fact.key)
        self.cells[fact] = [Cell(present, term)]
        if fact.choices:
            self.axioms.append(any_of(term == self.literal(choice) for choice in fact.choices))
        if (least := least_value(fact, self._catalog.vocabulary)) is not None:
            self.axioms.append(term >= least)

    def _make_room(self, atom: Comparison) -> None:
        if isinstance(atom.operand, Fact) and is_collection(atom.operand):
            self._add_slot(atom.operand)
        if is_collection(atom.fact) and not isinstance(atom.fact, Constant):
            if atom.operator == "glob" or isinstance(atom.operand, Fact):
                self._add_slot(atom.fact)
            else:
                for cell in self._constants(atom.operand):
                    self._add_item(atom.fact, cell.known)

    def _add_slot(self, fact: Fact) -> None:
        name = f"{fact.name}[{len(self.cells[fact])}]"
        self.cells[fact].append(Cell(z3.Bool(f"has {name}"), self._texts.variable(name)))
        self.axioms.append(self._texts.variable(name) != self.literal(""))

    def _add_item(self, fact: Fact, item: str) -> Formula:
        present = z3.Bool(f"has {fact.name}[{item!a}]")
        if all(cell.known != item for cell in self.cells[fact]):
            self.cells[fact].append(Cell(present, self.literal(item), item))
        return present

    def _link(self, link: Link) -> None:
        first, second, *rest = (self.cells[fact] for fact in link.facts)
        match link.how:
            case "within":
                second += first
                self.axioms += (
                    z3.Implies(z3.And(item.present, item.term == key.term), key.present)
                    for item in first
                    for key in second
                    if link.facts[1].kind == "map" and key.known is not None
                )
            case "size":
                items = z3.Sum([z3.If(cell.present, 1, 0) for cell in first])
                self.axioms += [second[0].term >= items, z3.Implies(items == 0, second[0].term == 0)]
            case "sum":
                self.axioms.append(first[0].term + second[0].term == rest[0][0].term)
            case "namespaced":
                self.axioms.append(
                    z3.Contains(first[0].term, z3.Concat(self.literal("/"), second[0].term, self.literal("/")))
                )

    def _comparison(self, atom: Comparison, decision: Mapping[str, Cell]) -> Formula:
        def cells_of(side: Any) -> list[Cell]:
            if isinstance(side, Constant):
                return self._constants(side.value)
            if isinstance(side, Fact):
                return [decision[side.attribute]] if side.group == "decision" else self.cells[side]
            return self._constants(side)

        if atom.operator == "exists":
            return any_of(cell.present for cell in cells_of(atom.fact))
        membership = atom.operator == "in" or (atom.operator == "contains" and is_collection(atom.fact))
        operator = "eq" if membership else atom.operator
        return any_of(
            z3.And(left.present, right.present, _test(operator, left, right))
            for left in cells_of(atom.fact)
            for right in cells_of(atom.operand)
            if left.known is None or right.known is None or OPERATORS[operator](left.known, right.known)
        )


def _looks_inside_text(test: Atom | Link) -> bool:
    if isinstance(test, Comparison):
        return test.operator == "glob" or (test.operator == "contains" and test.fact.kind == "text")
    return isinstance(test, Link) and test.how == "namespaced"


_matches_glob = z3.Function("glob", z3.StringSort(), z3.StringSort(), z3.BoolSort())


def _test(operator: str, left: Cell, right: Cell) -> Formula:
    if left.known is not None and right.known is not None:
        return TRUE
    if operator == "contains":
        return z3.Contains(left.term, right.term)
    if operator != "glob":
        return OPERATORS[operator](left.term, right.term)
    # Of a glob that is itself unknown, the solver knows only that it gives one answer for one text.
    pattern = None if right.known is None else glob_pattern(right.known)
    return _matches_glob(left.term, right.term) if pattern is None else z3.InRe(left.term, pattern)
