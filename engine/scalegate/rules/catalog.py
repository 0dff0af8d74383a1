"""The names that a policy may read, with their types."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from scalegate.documents import place
from scalegate.errors import did_you_mean, problem
from scalegate.rules.params import OWN
from scalegate_schemas.exceptions import last_moment
from scalegate_schemas.facts.base import INHERITED, MAY_BE_UNKNOWN, PER_POD, AnyVocabulary, DecisionFacts, FactGroup

Facts = Mapping[str, Any]
"""One subject's fact groups by name. The group `params` maps names to values, `now` is the time, and
`object` is what CEL reads."""

_KINDS = {bool: "boolean", int: "integer", float: "number", str: "text", tuple: "list", dict: "map"}


class UnknownEntryError(Exception):
    """The input doesn't say whether a map has an entry."""


class LazyFacts(dict[str, Any]):
    """Derives each group when it is first read."""

    def __init__(self, derivers: Mapping[str, Callable[[Any], Any]], subject: object, **known: Any) -> None:
        super().__init__(known)
        self._derivers, self._subject = derivers, subject

    def __missing__(self, group: str) -> Any:
        value = self[group] = self._derivers[group](self._subject)
        return value


@dataclass(frozen=True, slots=True)
class Fact:
    name: str
    group: str
    attribute: str
    kind: str
    optional: bool = False
    choices: tuple[str, ...] = ()
    about: str = ""
    key: str | None = None
    """For one entry of a map, such as a label."""
    per_pod: bool = False
    inherited: bool = False
    may_be_unknown: bool = False
    time_in: "Fact | None" = None
    """For timeUntil(FACT), the text that has the time."""

    def read(self, facts: Facts) -> Any:
        if self.time_in:  # A policy test or a proof may state the duration itself.
            return facts[self.name] if self.name in facts else _time_until(self.time_in.read(facts), facts["now"])
        if self.group == "params":
            return facts["params"][self.attribute]
        value = getattr(facts[self.group], self.attribute)
        return value if self.key is None else value.get(self.key)


def _time_until(text: str | None, now: datetime) -> float | None:
    try:
        return (last_moment((text or "").strip()) - now).total_seconds()
    except (ValueError, OverflowError):
        return None


@cache
def facts_of(group: str, model: type[FactGroup]) -> tuple[Fact, ...]:
    return tuple(
        Fact(
            f"{group}.{field.alias}" if group else str(field.alias),
            group,
            attribute,
            *_type_of(field),
            about=field.description or "",
            per_pod=PER_POD in field.metadata,
            inherited=INHERITED in field.metadata,
            may_be_unknown=MAY_BE_UNKNOWN in field.metadata,
        )
        for attribute, field in model.model_fields.items()
    )


def _type_of(field: FieldInfo) -> tuple[str, bool, tuple[str, ...]]:
    annotation: Any = field.annotation
    optional = get_origin(annotation) in (Union, UnionType)
    if optional:
        (annotation,) = (each for each in get_args(annotation) if each is not NoneType)
    if get_origin(annotation) is Literal:
        return "text", optional, get_args(annotation)
    if get_origin(annotation) is Annotated or "duration" in field.metadata:
        return "duration", optional, ()
    return _KINDS[get_origin(annotation) or annotation], optional, ()


class Catalog:
    def __init__(self, vocabulary: AnyVocabulary, param_kinds: Mapping[str, str], for_notes: bool = False) -> None:
        self.vocabulary = vocabulary
        self.verdicts = (*vocabulary.verdicts, "undecided")
        groups = dict(vocabulary.groups)
        if for_notes:
            groups["decision"] = DecisionFacts
        self.facts = {fact.name: fact for group, model in groups.items() for fact in facts_of(group, model)}
        self.facts |= {f"params.{name}": Fact(f"params.{name}", "params", name, k) for name, k in param_kinds.items()}
        outputs: type[FactGroup] = vocabulary.outputs
        self.outputs = {output.name: output for output in facts_of("", outputs)}
        if for_notes:
            self.facts["decision.verdict"] = replace(self.facts["decision.verdict"], choices=self.verdicts)

    def for_a_team(self) -> "Catalog":
        """In its own files, a name means its own param."""
        other = copy(self)
        other.facts = self.facts | {name.replace(OWN, ""): fact for name, fact in self.facts.items() if OWN in name}
        return other

    def output(self, name: str) -> Fact:
        if name not in self.outputs:
            raise problem(f"unknown output {name}", place(name), did_you_mean(name, self.outputs))
        return self.outputs[name]

    def find(self, name: str, typed: object = None) -> Fact:
        """`typed` is the text that contains the name, for the place of an error."""
        if name in self.facts:
            return self.facts[name]
        if name.startswith("timeUntil(") and name.endswith(")"):
            text = self.find(name[len("timeUntil(") : -1].strip(), name if typed is None else typed)
            if text.kind != "text" or text.group == "params":
                raise problem("timeUntil takes a fact that is text, such as an annotation", place(typed, place(name)))
            name = f"timeUntil({text.name})"
            return replace(text, name=name, kind="duration", optional=True, choices=(), key=None, time_in=text)
        group, _, rest = name.partition(".")
        attribute, _, key = rest.partition(".")
        whole = self.facts.get(f"{group}.{attribute}")
        if whole and whole.kind == "map" and key:
            return replace(whole, name=str(name), kind="text", optional=True, key=key)
        entries = [f"{fact.name}.{key}" for fact in self.facts.values() if fact.kind == "map" and key]
        hint = f"{did_you_mean(name, [*self.facts, *entries])} `scalegate policy facts` lists them all."
        what = "param" if group == "params" else "fact"
        raise problem(f"unknown {what} {name}", place(typed, place(name)), hint.strip())
