"""The remedies that a rule declares: checked at load, and filled in with one subject's facts."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, get_args

from scalegate.documents import Map, Text, place
from scalegate.errors import problem
from scalegate.rules.catalog import Catalog, Fact, Facts
from scalegate.rules.conditions import ALWAYS, Condition, rows
from scalegate.rules.matcher import Matcher
from scalegate.rules.messages import Message, read_message
from scalegate.rules.values import read_value
from scalegate.rules.when import read_when
from scalegate_schemas.remedies import NodeAction, PodAction

_ACTIONS = ("annotate", "patch", "flag", "param", "do", "advice")
_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_NO_WORDS = Message()
# The group of facts that a policy must have for a remedy to make sense in it.
_NEEDS = {
    **dict.fromkeys((*get_args(PodAction), "workload", "budget"), "pod"),
    **dict.fromkeys((*get_args(NodeAction), "nodePool"), "group"),
}


class Offer(NamedTuple):
    """A remedy for one subject."""

    action: str
    operand: Any
    target: str
    text: str
    risk: str
    cautions: list[str]


@dataclass(frozen=True)
class Remedy:
    action: str
    """One of the keys, or the value of `do`."""
    operand: Any
    target: str = "subject"
    when: Condition = ALWAYS
    text: Message = _NO_WORDS
    risk: Message = _NO_WORDS
    cautions: tuple[tuple[Condition, Message], ...] = ()
    borrowed: bool = False
    """It is worth a try, and says nothing about the rule."""

    def offer(self, facts: Facts) -> Offer | None:
        if next(self._applies.matches(facts), None) is None:
            return None
        cautions = [self.cautions[index][1].render(facts) for index in self._cautions.matches(facts)]
        words = self.text.render(facts), self.risk.render(facts)
        return Offer(self.action, _filled(self.operand, facts), self.target, *words, cautions)

    @cached_property
    def _applies(self) -> Matcher:
        return Matcher([self.when], {"object"})

    @cached_property
    def _cautions(self) -> Matcher:
        return Matcher([when for when, _ in self.cautions], {"object"})


def offers(remedies: Sequence[Remedy], facts: Facts) -> Iterator[Offer]:
    return filter(None, (remedy.offer(facts) for remedy in remedies))


def read_remedies(typed: Sequence[Map], catalog: Catalog) -> tuple[Remedy, ...]:
    return tuple(_remedy(each, catalog) for each in typed)


def _remedy(typed: Map, catalog: Catalog) -> Remedy:
    actions = [name for name in _ACTIONS if typed.get(name)]
    if len(actions) != 1:
        raise problem(f"a remedy is exactly one of {', '.join(_ACTIONS)}", place(typed))
    action, target = actions[0], typed.get("target", "subject")
    if "target" in typed and action != "patch":
        raise problem("only a patch takes a target", place(target))
    for word in (typed.get("do"), target):
        if word in _NEEDS and _NEEDS[word] not in catalog.vocabulary.groups:
            subject = "pods" if _NEEDS[word] == "pod" else "nodes"
            raise problem(f"{word} is for rules about {subject}, not for {catalog.vocabulary.name}", place(word))
    operand = typed[action]
    if action in ("flag", "param"):
        operand = _param(operand, catalog)
    elif action == "annotate":
        operand = {str(key): _annotation(key, value, catalog) for key, value in operand.items()}
    else:
        action, operand = (operand, None) if action == "do" else (action, _json(operand, catalog))
    cautions = [(_when(each, catalog), read_message(each["warn"], catalog)) for each in typed.get("cautions", ())]
    text, risk = (read_message(typed.get(key), catalog) for key in ("text", "risk"))
    return Remedy(str(action), operand, str(target), _when(typed, catalog), text, risk, tuple(cautions))


def _when(typed: Map, catalog: Catalog) -> Condition:
    when = ALWAYS if typed.get("when") is None else read_when(typed["when"], catalog)
    rows(when)  # which refuses one that is too large
    return when


def _param(typed: Map, catalog: Catalog) -> list[Any]:
    """Its name, then its values."""
    if len(typed) != 1:
        raise problem("a remedy sets one param", place(typed))
    ((name, given),) = typed.items()
    param = catalog.find(f"params.{name}", name)
    kind = param.kind
    values: list[Message | str] = []
    for value in given if isinstance(given, list) and given else [given]:
        if isinstance(value, str) and "{" in value:
            fact = _only_fact(read_message(value, catalog))
            if not fact or fact.kind != kind:
                raise problem(f"{name} takes a value, or one fact of the type {kind}", place(value))
            values.append(read_message(value, catalog))
        else:
            read_value(value, kind, name)
            values.append(str(value))
    return [param.attribute, *values]


def _annotation(key: str, value: object, catalog: Catalog) -> Message | Fact | None:
    if value is None:
        return None
    read_value(value, "text", key)
    message = read_message(value if isinstance(value, str) else str(value), catalog)
    fact = _only_fact(message)
    return fact if fact and fact.kind == "list" else message


def _json(typed: object, catalog: Catalog) -> Any:
    if isinstance(typed, dict):
        return {str(key): _json(value, catalog) for key, value in typed.items()}
    if isinstance(typed, list):
        return [_json(value, catalog) for value in typed]
    if isinstance(typed, Text) and not typed.quoted and _JSON_SCALAR.fullmatch(typed):
        return json.loads(typed)
    return read_message(typed, catalog) if isinstance(typed, str) else typed


def _only_fact(message: Message) -> Fact | None:
    return message.parts[0][0] if len(message.parts) == 1 and isinstance(message.parts[0], tuple) else None


def _filled(operand: Any, facts: Facts) -> Any:
    if isinstance(operand, dict):
        return {key: _filled(value, facts) for key, value in operand.items()}
    if isinstance(operand, list):
        return [_filled(value, facts) for value in operand]
    if isinstance(operand, Fact):
        return operand.read(facts)
    return operand.render(facts) if isinstance(operand, Message) else operand
