"""Every possible subject of a policy, and the smallest one that meets a formula."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Any, NamedTuple

import z3

from scalegate.authoring.binding import NEVER, facts_read, rewritten_policy
from scalegate.authoring.encoding import Cell, Encoding, Formula, is_collection, literal
from scalegate.authoring.patterns import text, text_of
from scalegate.authoring.relations import Link, Relation, facts_related, relations_of, usual_conditions
from scalegate.authoring.samples import Sample, as_typed, facts_from, plain_value
from scalegate.errors import problem
from scalegate.rules.catalog import Catalog, Fact
from scalegate.rules.cel import Expression
from scalegate.rules.conditions import ALWAYS, Condition
from scalegate.rules.policy import Outcome, Policy
from scalegate_schemas.proofs import Example

SOLVER_SECONDS = 20
_LONGEST_LIST = 20
_READABLE = z3.Plus(z3.Union(z3.Range("a", "z"), z3.Range("A", "Z"), z3.Range("-", "9")))


class Witness(NamedTuple):
    sample: Sample
    """The facts that are read and not plain."""
    assumed: dict[Expression, bool]
    params: Mapping[str, Any]

    def facts(self, policy: Policy) -> dict[str, Any]:
        return facts_from(self.sample, policy.vocabulary, self.params)

    def engine(self, policy: Policy) -> Policy:
        """The policy as the real engine runs it, but for `cel` conditions, which give what was assumed."""
        return (
            rewritten_policy(
                policy, lambda atom: (ALWAYS if self.assumed[atom] else NEVER) if isinstance(atom, Expression) else atom
            )
            if self.assumed
            else policy
        )

    def outcome(self, policy: Policy) -> Outcome:
        return self.engine(policy).decide(self.facts(policy))

    def example(self) -> Example:
        typed = {fact: as_typed(value, fact.kind) for fact, value in self.sample.items()}
        return Example(
            facts={fact.name: value for fact, value in typed.items() if fact.group != "params"},
            params={fact.attribute: value for fact, value in typed.items() if fact.group == "params"},
            cel={expression.text: holds for expression, holds in self.assumed.items()},
        )


class Space:
    """`params` has every param's present value, and `fixed` those that the conditions no longer name."""

    def __init__(
        self, catalog: Catalog, conditions: Sequence[Condition], params: Mapping[str, Any], fixed: Mapping[str, Any]
    ) -> None:
        self._catalog, self._params = catalog, params
        self._read = [fact for fact in dict.fromkeys(facts_read(conditions)) if fact.group != "decision"]
        self._relations = _relevant(list(relations_of(catalog, fixed)), self._read)
        self.encoding = Encoding(catalog, params, conditions, self._relations)
        self._solver = z3.SimpleSolver()
        self._solver.set(timeout=SOLVER_SECONDS * 1000)
        self._solver.add(*self.encoding.axioms)
        self._names: dict[int, tuple[Formula, Formula]] = {}
        self._usual = usual_conditions(catalog)
        self._at_most: list[Formula] = []
        self._oddities = [odd for fact in self._read for odd in self._ways_to_be_odd(fact)]

    def require(self, formula: Formula) -> None:
        self._solver.add(formula)

    def find(self, *formulas: Formula) -> Any | None:
        """A model in which they all hold."""
        result = self._solver.check(*map(self._named, formulas))
        if result == z3.unknown:
            if "interrupted" in self._solver.reason_unknown():
                raise KeyboardInterrupt
            cause = (
                f"the solver gave no answer on {self._catalog.vocabulary.name} within its limit of {SOLVER_SECONDS} s"
            )
            raise problem(cause, hint="Many globs on one fact are the usual cause. `policy fuzz` still works.")
        return self._solver.model() if result == z3.sat else None

    def needed(self, given: Formula, formulas: Sequence[Formula]) -> list[int]:
        """Of formulas that contradict `given`, the indexes of some that do and of which none can be spared."""
        self.find(given, *formulas)
        core = {name.get_id() for name in self._solver.unsat_core()}
        kept = [index for index, formula in enumerate(formulas) if self._named(formula).get_id() in core]
        for index in reversed(kept):
            rest = [other for other in kept if other != index]
            kept = kept if self.find(given, *(formulas[other] for other in rest)) is not None else rest
        return kept

    def smallest(self, *formulas: Formula) -> Witness:
        """No subject that meets them has fewer facts that aren't plain. There must be one."""
        for most in count():
            if most == len(self._at_most):
                self._at_most.append(z3.AtMost(*self._oddities, z3.BoolVal(False), most))
            if (model := self.find(*formulas, self._at_most[most])) is not None:
                break
        asked = [*formulas, self._at_most[most]]

        def grant(wish: Formula) -> bool:
            nonlocal model
            if (better := model if holds(model, wish) else self.find(*asked, wish)) is not None:
                model = better
                asked.append(wish)
            return better is not None

        for condition in self._usual:
            if self._sample(model).keys() >= set(facts_read([condition])):
                grant(self.encoding.formula(condition))
        for fact in self._sample(model):
            for wishes in self._wishes(fact, model):
                any(map(grant, wishes))
        assumed = {expression: holds(model, formula) for expression, formula in self.encoding.opaque.items()}
        return Witness(self._sample(model), assumed, self._params)

    def _named(self, formula: Formula) -> Formula:
        """The solver takes its assumptions as plain variables. The formula is kept, or its id would be used again."""
        if formula.get_id() not in self._names:
            self._names[formula.get_id()] = z3.FreshBool(), formula
            self._solver.add(z3.Implies(*self._names[formula.get_id()]))
        return self._names[formula.get_id()][0]

    def _plain(self, fact: Fact) -> Any:
        return plain_value(fact, self._catalog.vocabulary, self._params)

    def _ways_to_be_odd(self, fact: Fact) -> list[Formula]:
        plain, cells = self._plain(fact), self.encoding.cells[fact]
        if is_collection(fact):
            return [z3.Not(cell.present) if cell.known in plain else cell.present for cell in cells]
        present, term, _ = cells[0]
        return [present if plain is None else z3.Or(z3.Not(present), term != literal(plain))]

    def _wishes(self, fact: Fact, model: Any) -> Iterator[list[Formula]]:
        """For each value that the solver made up, what would be easier to read, the best first."""
        for present, term, known in self.encoding.cells[fact]:
            if known is not None or not holds(model, present):
                continue
            if z3.is_string(term) and not self.encoding.is_named(text_of(model.eval(term, True))):
                yield [term == text("example"), z3.InRe(term, _READABLE)]
            elif fact.kind == "duration":
                yield [z3.And(term >= 0, z3.IsInt(term))]
            elif fact.kind == "number":
                yield [z3.And(term <= 1, z3.IsInt(term * 10)), z3.IsInt(term * 1000)]
            elif fact.kind == "integer":
                yield [term == 0, term == 1, term == 2, term >= 0]

    def _sample(self, model: Any) -> Sample:
        sample: Sample = {}
        for fact in self._read:
            values = [_value(model, cell) for cell in self.encoding.cells[fact] if holds(model, cell.present)]
            if fact.kind == "map":
                entries = (self._catalog.find(f"{fact.name}.{key}") for key in values if key)
                sample |= {entry: "" for entry in entries if entry not in sample}
            elif fact.kind == "list":
                sample[fact] = self._padded(fact, tuple(dict.fromkeys(values)), model)
            else:
                sample[fact] = values[0] if values else None
        return {fact: value for fact, value in sample.items() if value != self._plain(fact)}

    def _padded(self, fact: Fact, items: tuple[str, ...], model: Any) -> tuple[str, ...]:
        """A list that has a count is made as long as that says."""
        for link in self._relations:
            if isinstance(link, Link) and link.how == "size" and link.facts[0] == fact and items:
                size = min(_value(model, self.encoding.cells[link.facts[1]][0]), _LONGEST_LIST)
                more = (name for number in count(2) if (name := f"{items[0]}-{number}") not in items)
                return (*items, *islice(more, max(size - len(items), 0)))
        return items


def holds(model: Any, formula: Formula) -> bool:
    return bool(z3.is_true(model.eval(formula, model_completion=True)))


def _value(model: Any, cell: Cell) -> Any:
    value = model.eval(cell.term, model_completion=True)
    if z3.is_string(value):
        return text_of(value)
    if z3.is_bool(value):
        return z3.is_true(value)
    return value.as_long() if z3.is_int(value) else float(value.as_fraction())


def _relevant(relations: list[Relation], read: Sequence[Fact]) -> list[Relation]:
    """Those that bear on what is read, if only through others."""

    def whole(fact: Fact) -> tuple[str, str]:
        return fact.group, fact.attribute

    def bears(relation: Relation) -> bool:
        facts = facts_related(relation)
        if isinstance(relation, Link) and relation.how == "namespaced":  # costly, and no limit on the namespace
            return facts[0] in read
        return any(whole(fact) in reached for fact in facts)

    reached, chosen = set(map(whole, read)), list[Relation]()
    while found := [each for each in relations if bears(each)]:
        chosen += found
        relations = [each for each in relations if not any(each is other for other in found)]
        reached |= {whole(fact) for each in found for fact in facts_related(each)}
    return chosen
