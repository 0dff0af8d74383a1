"""Facts as z3 variables, and conditions as formulas over them.

A list, or the keys of a map, is a few items that may each be present: one for every value that a condition names,
and a free one for every test that another item might be needed to meet. No test can tell that from a longer list.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from operator import eq, ge, gt, le, lt
from typing import Any, NamedTuple

import z3

from scalegate.authoring.binding import Constant, facts_read
from scalegate.authoring.formulas import TRUE, Formula, all_of, any_of, unknown_test
from scalegate.authoring.globs import Globs
from scalegate.authoring.relations import Link, Relation, facts_related
from scalegate.authoring.samples import least_value, plain_value
from scalegate.authoring.texts import Texts, looks_inside, patterns_of, texts_by_fact
from scalegate.rules.catalog import Catalog, Fact
from scalegate.rules.cel import Expression
from scalegate.rules.conditions import AllOf, AnyOf, Comparison, Condition, Not, atoms
from scalegate.rules.policy import Policy

_COMPARE = {"lt": lt, "le": le, "gt": gt, "ge": ge}
_VARIABLES = {"boolean": z3.Bool, "integer": z3.Int, "text": z3.Int}


class Cell(NamedTuple):
    """One value, which may be absent."""

    present: Formula
    term: Any
    known: Any = None
    """The value, unless it is a variable."""


class PolicyFormulas(NamedTuple):
    """What a policy says, as formulas."""

    matches: list[Formula]
    decides: list[Formula]
    notes: list[Formula]
    outputs: dict[str, Any]


def as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | dict) else (value,)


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
        every = dict.fromkeys(atom for condition in (*conditions, *stated) for atom in atoms(condition))
        tests = [atom for atom in every if isinstance(atom, Comparison) and atom.operator != "exists"]
        self._texts = defaultdict(Texts, texts_by_fact(tests, (link.facts for link in links if link.how == "within")))
        for fact in (*facts_read(conditions), *(fact for each in relations for fact in facts_related(each))):
            self._declare(fact)
        for test in tests:
            self._make_room(test)
        for cells in self.cells.values():
            free, named = [c for c in cells if c.known is None], [c for c in cells if c.known is not None]
            self.axioms += (slot.term != item.term for slot in free for item in named)
        for link in sorted(links, key=lambda link: link.how != "within"):
            self._link(link)
        self.axioms += map(self.formula, stated)

    def literal(self, fact: Fact, value: Any) -> Any:
        """A value that the fact may have, or contain."""
        if isinstance(value, str):
            return self._texts[fact.name].literal(value)
        if isinstance(value, float):
            return z3.RealVal(str(Fraction(repr(value))))
        return z3.BoolVal(value) if isinstance(value, bool) else z3.IntVal(value)

    def value(self, model: Any, fact: Fact, cell: Cell) -> Any:
        value = model.eval(cell.term, model_completion=True)
        if fact.kind == "text" or is_collection(fact):
            return self._texts[fact.name].read(value.as_long())
        if fact.kind == "boolean":
            return z3.is_true(value)
        return value.as_long() if fact.kind == "integer" else float(value.as_fraction())

    def formula(self, condition: Condition, decision: Mapping[Fact, Cell] | None = None) -> Formula:
        if isinstance(condition, AllOf | AnyOf):
            parts = [self.formula(part, decision) for part in condition.parts]
            return all_of(parts) if isinstance(condition, AllOf) else any_of(parts)
        if isinstance(condition, Not):
            return z3.Not(self.formula(condition.part, decision))
        if isinstance(condition, Expression):
            return self.opaque.setdefault(condition, z3.Bool(f"cel {condition.text!a}"))
        if decision and "decision" in condition.groups:
            return self._comparison(condition, decision)
        if condition not in self._formulas:
            self._formulas[condition] = self._comparison(condition, {})
        return self._formulas[condition]

    def decisions(self, policy: Policy) -> PolicyFormulas:
        matches, decides, undecided = [self.formula(rule.when) for rule in policy.rules], [], TRUE
        for match in matches:
            decides.append(all_of([undecided, match]))
            undecided = all_of([undecided, z3.Not(match)])
        decision = {
            fact: self._chosen(fact, decides, [getattr(rule.decision, fact.attribute) for rule in policy.rules])
            for fact in dict.fromkeys(facts_read(note.when for note in policy.notes))
            if fact.group == "decision"
        }
        notes = [self.formula(note.when, decision) for note in policy.notes]
        declared = {output.attribute: output for output in self._catalog.outputs.values()}
        outputs = {name: self.literal(declared[name], default) for name, default in policy.default_outputs.items()}
        for applies, rule in zip((*decides, *notes), policy.rules_and_notes, strict=True):
            for name, value in rule.outputs.items():
                outputs[name] = z3.If(applies, self.literal(declared[name], value), outputs[name])
        return PolicyFormulas(matches, decides, notes, outputs)

    def _chosen(self, fact: Fact, decides: Sequence[Formula], values: Sequence[str | None]) -> Cell:
        term = absent = self.literal(fact, "")
        for applies, value in zip(decides, values, strict=True):
            term = z3.If(applies, self.literal(fact, value), term) if value else term
        return Cell(term != absent, term)

    def _declare(self, fact: Fact) -> None:
        if fact in self.cells or fact.group == "decision":
            return
        if is_collection(fact):
            self._add_slot(fact)
            for item in plain_value(fact, self._catalog.vocabulary, self._params):
                self._add_item(fact, item)
            return
        term = _VARIABLES.get(fact.kind, z3.Real)(ascii(fact.name))
        if fact.key is None:
            present = z3.Bool(f"has {fact.name}") if fact.optional else TRUE
            if fact.time_in:  # Any text that is there may be any time, or none.
                self._declare(fact.time_in)
                self.axioms.append(z3.Implies(present, self.cells[fact.time_in][0].present))
        else:
            whole = self._catalog.facts[fact.name.removesuffix(f".{fact.key}")]
            self._declare(whole)
            present = self._add_item(whole, fact.key)
        self.cells[fact] = [Cell(present, term)]
        if fact.kind == "text":
            self.axioms += self._texts[fact.name].bounds(term)
        if fact.choices:
            self.axioms.append(any_of(term == self.literal(fact, choice) for choice in fact.choices))
        if (least := least_value(fact, self._catalog.vocabulary)) is not None:
            self.axioms.append(term >= least)

    def _make_room(self, test: Comparison) -> None:
        if isinstance(test.operand, Fact) and is_collection(test.operand):
            self._add_slot(test.operand)
        if is_collection(test.fact) and not isinstance(test.fact, Constant):
            if test.operator == "glob" or isinstance(test.operand, Fact):
                self._add_slot(test.fact)
            else:
                for item in as_tuple(test.operand):
                    self._add_item(test.fact, item)

    def _add_slot(self, fact: Fact) -> None:
        name = f"{fact.name}[{len(self.cells[fact])}]"
        self.cells[fact].append(Cell(z3.Bool(f"has {name}"), z3.Int(name)))
        self.axioms += [z3.Int(name) != self.literal(fact, ""), *self._texts[fact.name].bounds(z3.Int(name))]

    def _add_item(self, fact: Fact, item: str) -> Formula:
        present = z3.Bool(f"has {fact.name}[{item!a}]")
        if all(cell.known != item for cell in self.cells[fact]):
            self.cells[fact].append(Cell(present, self.literal(fact, item), item))
        return present

    def _link(self, link: Link) -> None:
        first, second, *rest = (self.cells[fact] for fact in link.facts)
        match link.how:
            case "within":
                keys = [cell for cell in second if cell.known is not None] if link.facts[1].kind == "map" else []
                self.axioms += (
                    z3.Implies(all_of([item.present, item.term == key.term]), key.present)
                    for item in first
                    for key in keys
                )
                second += first
            case "size":
                items = z3.Sum([z3.If(cell.present, 1, 0) for cell in first])
                self.axioms += [second[0].term >= items, z3.Implies(items == 0, second[0].term == 0)]
            case "sum":
                self.axioms.append(first[0].term + second[0].term == rest[0][0].term)

    def _comparison(self, test: Comparison, decision: Mapping[Fact, Cell]) -> Formula:
        def cells_of(side: Any) -> list[Cell]:
            if type(side) is Fact:
                return [decision[side]] if side.group == "decision" else self.cells[side]
            values = as_tuple(side.value if isinstance(side, Constant) else side)
            return [Cell(TRUE, self.literal(test.fact, value), value) for value in values]

        if test.operator == "exists":
            return any_of(cell.present for cell in cells_of(test.fact))
        if patterns := patterns_of(test):
            return any_of(all_of([c.present, self._matches(test.fact, c, patterns)]) for c in cells_of(test.fact))
        compare = (
            unknown_test(f"{test.operator} {test.fact.name}", 2)
            if looks_inside(test)
            else _COMPARE.get(test.operator, eq)
        )
        return any_of(
            all_of([left.present, right.present, compare(left.term, right.term)])
            for left in cells_of(test.fact)
            for right in cells_of(test.operand)
            if left.known is None or right.known is None or left.known == right.known or looks_inside(test)
        )

    def _matches(self, fact: Fact, cell: Cell, globs: Globs) -> Formula:
        found = self._texts[fact.name].matches(cell.term, globs)
        return unknown_test(f"{fact.name} {globs}", 1)(cell.term) if found is None else found
