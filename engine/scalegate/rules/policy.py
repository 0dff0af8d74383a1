"""A loaded policy, and how it decides."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

from scalegate.errors import Place
from scalegate.rules.catalog import Fact, Facts
from scalegate.rules.cel import Expression
from scalegate.rules.conditions import Comparison, Condition, atoms, facts_in
from scalegate.rules.matcher import Matcher
from scalegate.rules.messages import Message
from scalegate.rules.remedies import Remedy
from scalegate_schemas.facts.base import AnyVocabulary, DecisionFacts


@dataclass(frozen=True, eq=False)
class Rule:
    """A rule, a policy's `otherwise`, or a note, which has no verdict."""

    id: str
    when: Condition
    verdict: str
    reason: str | None
    message: Message
    fix: Message
    outputs: Mapping[str, Any]
    """By attribute of the policy's outputs."""
    place: Place
    typed: Mapping[str, Any] = field(repr=False)
    """The mapping as it stands in the file."""
    own: bool = False
    """It comes from a team's file, and not from a shipped one."""
    moved_at: Place | None = None
    remedies: tuple[Remedy, ...] = ()

    @property
    def other_reasons(self) -> frozenset[str]:
        return frozenset(self.typed.get("alsoKnownAs") or ())

    @property
    def facts_shown(self) -> list[Fact]:
        """In its message and its fix."""
        return [part[0] for part in (*self.message.parts, *self.fix.parts) if not isinstance(part, str)]

    @property
    def facts_read(self) -> list[Fact]:
        """In its condition too. For timeUntil(FACT), that fact."""
        return [fact.time_in or fact for fact in (*facts_in(self.when), *self.facts_shown)]

    @property
    def expressions(self) -> list[Expression]:
        """Its `cel` conditions."""
        return [atom for atom in atoms(self.when) if isinstance(atom, Expression)]

    def message_for(self, facts: Facts) -> str:
        return self.message.render(facts) or f"The rule {self.id} says {self.verdict}."

    @cached_property
    def source(self) -> str:
        return self.place.file_and_line

    @cached_property
    def decision(self) -> DecisionFacts:
        return DecisionFacts(verdict=self.verdict, reason=self.reason, rule=self.id)


class Outcome(NamedTuple):
    rule: Rule
    notes: list[Rule]
    outputs: dict[str, Any]
    """Every output of the policy, by attribute."""


@dataclass(frozen=True, eq=False)
class Policy:
    vocabulary: AnyVocabulary
    rules: tuple[Rule, ...]
    """In order. The last is `otherwise`, which always matches."""
    notes: tuple[Rule, ...]
    added: frozenset[str] = frozenset()
    """The ids of a team's rules and notes that stand in for no shipped one."""
    carried: frozenset[str] = frozenset()
    """The ids of those that the team wrote for another autoscaler's policy, and that apply here too."""

    @property
    def name(self) -> str:
        return self.vocabulary.name

    @property
    def rules_and_notes(self) -> tuple[Rule, ...]:
        return *self.rules, *self.notes

    def matching(self, facts: Facts, skip: Callable[[Rule, Exception], bool] | None = None) -> Iterator[Rule]:
        """Every rule that matches, in order. The first decides. `skip` may pass over one whose facts raise."""
        by_index = (lambda index, error: skip(self.rules[index], error)) if skip else None
        return map(self.rules.__getitem__, self._rule_matcher.matches(facts, by_index))

    def decide(self, facts: dict[str, Any], rule: Rule | None = None) -> Outcome:
        """By the first rule that matches, or by `rule`. Adds the group `decision` to the facts, for the notes."""
        rule = rule or next(self.matching(facts))
        facts["decision"] = rule.decision
        notes = [self.notes[index] for index in self._note_matcher.matches(facts)]
        outputs = {**self.default_outputs, **rule.outputs}
        for note in notes:
            outputs.update(note.outputs)
        return Outcome(rule, notes, outputs)

    @cached_property
    def per_pod_tests(self) -> list[Comparison] | None:
        """Replicas get the same decision if they agree on these tests.

        None if a per-pod fact can reach a decision in another way: in a message, through CEL, or against a shared fact
        of its own group.
        """
        tests = []
        for rule in self.rules_and_notes:
            if any(fact.per_pod for fact in rule.facts_shown):
                return None
            for atom in atoms(rule.when):
                if not isinstance(atom, Comparison):
                    return None
                groups = {fact.group for fact in facts_in(atom) if fact.per_pod}
                if any(fact.group in groups and not fact.per_pod for fact in facts_in(atom)):
                    return None
                tests += [atom] * bool(groups)
        return list(dict.fromkeys(tests))

    def keys_read(self, name: str) -> set[str | None]:
        """The keys of a map, such as pod.labels, on which a decision can depend. None stands for the whole map."""
        read = (fact for rule in self.rules_and_notes for fact in rule.facts_read)
        return {fact.key for fact in read if f"{fact.group}.{fact.attribute}" == name}

    @cached_property
    def typed_outputs(self) -> Callable[..., Any]:
        """From the pairs of an outcome's outputs to the vocabulary's model, which equal outcomes share."""
        model = self.vocabulary.outputs
        return cache(lambda *pairs: model.model_construct(**dict(pairs)))

    @cached_property
    def _rule_matcher(self) -> Matcher:
        return Matcher([rule.when for rule in self.rules], {"object", *self.vocabulary.costly})

    @cached_property
    def _note_matcher(self) -> Matcher:
        return Matcher([note.when for note in self.notes], {"object", *self.vocabulary.costly})

    @cached_property
    def default_outputs(self) -> dict[str, Any]:
        return {name: output.default for name, output in self.vocabulary.outputs.model_fields.items()}
