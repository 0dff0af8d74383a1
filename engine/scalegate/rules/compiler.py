"""Policy and overlay documents to checked rules."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from scalegate import limits
from scalegate.documents import Document, Map, place
from scalegate.errors import Problem, did_you_mean, problem
from scalegate.rules.catalog import Catalog
from scalegate.rules.conditions import ALWAYS, rows
from scalegate.rules.inheritance import inheriting, models_of
from scalegate.rules.layers import is_built_in
from scalegate.rules.messages import Message, read_message
from scalegate.rules.migration import is_newer, making_way
from scalegate.rules.params import Origin
from scalegate.rules.policy import Policy, Rule
from scalegate.rules.remedies import read_remedies
from scalegate.rules.values import read_value
from scalegate.rules.when import read_when
from scalegate_schemas.facts.base import AnyVocabulary

_OPERATIONS = ("add", "replace", "move", "disable", "note")


class Compiler:
    """Builds one policy from documents whose shape is already checked. It adds their mistakes to `problems`."""

    def __init__(self, vocabulary: AnyVocabulary, param_kinds: Mapping[str, str], problems: list[Problem]) -> None:
        self._vocabulary, self._problems = vocabulary, problems
        self._for_rules = Catalog(vocabulary, param_kinds)
        self._for_notes = Catalog(vocabulary, param_kinds, for_notes=True)
        self._for_a_team = cache(Catalog.for_a_team)
        self._rules: list[Rule] = []
        self._notes: list[Rule] = []
        self._shipped: list[Rule] = []
        self._is_own_file = False
        self._absent: set[str] = set()
        """Rules and notes that a profile has disabled. They keep their places, as a team's overlay may name them."""

    def start_from(self, document: Document) -> None:
        data = document.data
        self._rules, self._notes = [], []
        _check_count(len(data["rules"]) + len(data.get("notes", ())), document)
        for typed in data["rules"]:
            with document.collecting(self._problems):
                self._rules.append(self._rule(self._unique(typed), document))
        self._rules.append(self._rule(data["otherwise"], document))
        for typed in data.get("notes", ()):
            with document.collecting(self._problems):
                self._notes.append(self._rule(self._unique(typed), document))
        self._is_own_file = bool(self._shipped)
        self._shipped = self._shipped or [*self._rules, *self._notes]

    def apply(self, overlay: Document, origin: Origin) -> None:
        _check_count(len(self._rules) + len(self._notes) + len(overlay.data.get("changes", ())), overlay)
        for change in overlay.data.get("changes", ()):
            with overlay.collecting(self._problems):
                if self._applies(change, origin):
                    self._change(change, overlay, origin)
        if overlay.data.get("otherwise"):
            self._rules[-1] = self._rule(overlay.data["otherwise"], overlay)

    def policy(self) -> Policy:
        rules, notes = (tuple(r for r in each if r.id not in self._absent) for each in (self._rules, self._notes))
        ways, ids = 0, {rule.id for rule in (*self._rules, *self._shipped)}
        for rule in (*rules, *notes):
            if (whole := rule.typed.get("partOf")) and whole not in ids:
                raise problem(f"{self._vocabulary.name} has no rule {whole}", place(whole), did_you_mean(whole, ids))
            if (ways := ways + len(rows(rule.when))) > limits.POLICY_ALTERNATIVES:
                raise problem(
                    f"the rules match in more ways than the limit of {limits.POLICY_ALTERNATIVES:,}", rule.place
                )
        shipped = {rule.id for rule in self._shipped}
        own = (rule for rule in (*rules, *notes) if rule.own and rule.id not in shipped)
        added = frozenset(rule.id for rule in own if not models_of(rule, self._shipped))
        return Policy(self._vocabulary, rules, notes, added)

    def _applies(self, change: Map, origin: Origin) -> bool:
        """A profile passes over a shipped rule that a team's own policy lacks. A release also leaves alone one that
        a team has changed, as it describes the shipped rules."""
        named = {change[key]["id"] for key in ("replace", "note") if change.get(key)}
        named |= {change.get(key) for key in ("disable", "move", "before", "after")}
        shipped = [rule for rule in self._shipped if rule.id in named and rule.id != "otherwise"]
        if origin != Origin.RELEASE:
            return origin == Origin.FILE or "note" in change or all(rule.id in self._ids() for rule in shipped)
        present = {(r.id, r.when, r.verdict) for r in (*self._rules, *self._notes) if r.id not in self._absent}
        unchanged = all((rule.id, rule.when, rule.verdict) in present for rule in shipped)
        return unchanged and not (change.get("move") and self._is_own_file)

    def _change(self, change: Map, overlay: Document, origin: Origin) -> None:
        operations = [name for name in _OPERATIONS if change.get(name) is not None]
        anchors = [name for name in ("before", "after") if change.get(name) is not None]
        if len(operations) != 1:
            raise problem(f"a change is exactly one of {', '.join(_OPERATIONS)}", change.place)
        operation, operand = operations[0], change[operations[0]]
        if len(anchors) != (operation in ("add", "move")):
            needs = "either `before` or `after`" if operation in ("add", "move") else "no `before` or `after`"
            raise problem(f"{operation} takes {needs}", change.place, "The order of the rules decides which one wins.")
        if operation in ("replace", "disable") and not is_built_in(overlay):
            name = operand["id"] if operation == "replace" else operand
            self._absent.update(rule.id for rule in self._rules if rule.typed.get("partOf") == name)
        match operation:
            case "add":
                self._insert([self._rule(self._unique(operand), overlay)], change)
            case "replace":
                self._replace(self._index(operand["id"]), self._rule(operand, overlay))
            case "move":
                moved = [self._rules.pop(index) for index in reversed(self._with_parts(operand))]
                self._insert([replace(rule, moved_at=change.place) for rule in reversed(moved)], change)
            case "disable" if origin < Origin.FILE and operand in self._ids():
                self._absent.add(operand)
            case "disable" if not self._drop_note(operand):
                del self._rules[self._index(operand)]
            case "note":
                self._drop_note(operand["id"])
                self._notes.append(self._rule(self._unique(operand), overlay))

    def _replace(self, index: int, rule: Rule) -> None:
        """New words don't bring back a rule that a profile has disabled. Another condition or verdict does.

        So does `partOf`, for a part that went with the rule that it belongs to.
        """
        old = self._rules[index]
        if (rule.when, rule.verdict) != (old.when, old.verdict) or "partOf" in rule.typed:
            self._absent.discard(rule.id)
        self._rules[index] = rule

    def _insert(self, rules: list[Rule], change: Map) -> None:
        if change.get("before") == "otherwise":
            at = len(self._rules) - 1
        elif change.get("before") is not None:
            at = self._with_parts(change["before"])[0]
        else:
            at = self._with_parts(change["after"])[-1] + 1
        self._rules[at:at] = rules

    def _with_parts(self, name: str) -> list[int]:
        parts = (index for index, rule in enumerate(self._rules) if rule.typed.get("partOf") == name)
        return sorted({self._index(name), *parts})

    def _drop_note(self, name: str) -> bool:
        count, self._notes = len(self._notes), [note for note in self._notes if note.id != name]
        return len(self._notes) < count

    def _index(self, name: str) -> int:
        ids = [rule.id for rule in self._rules[:-1]]
        if name not in ids:
            raise problem(f"{self._vocabulary.name} has no rule {name}", place(name), did_you_mean(name, ids))
        return ids.index(name)

    def _ids(self) -> list[str]:
        return [rule.id for rule in (*self._rules, *self._notes) if rule.id != "otherwise"]

    def _unique(self, typed: Map) -> Map:
        if typed["id"] in self._absent:  # its id is free again
            self._absent.remove(typed["id"])
            self._drop_note(typed["id"])
            self._rules = [rule for rule in self._rules if rule.id != typed["id"]]
        if self._shipped and typed["id"] in self._ids() and is_newer(typed["id"], self._vocabulary.reported_as):
            self._rules, self._notes, self._shipped = (
                making_way(each, typed["id"]) for each in (self._rules, self._notes, self._shipped)
            )
        if typed["id"] in ("otherwise", "undecided", *self._ids()):
            raise problem(f"the id {typed['id']} is taken", place(typed["id"]))
        return typed

    def _rule(self, typed: Map, document: Document) -> Rule:
        """A rule with a mistake keeps its place, so that changes which name it cause no further errors."""
        name, is_note = str(typed.get("id", "otherwise")), "verdict" not in typed
        catalog, within = self._for_notes if is_note else self._for_rules, f'rule "{name}": '
        catalog = catalog if is_built_in(document) else self._for_a_team(catalog)
        reason = str(typed["reason"]) if typed.get("reason") else None
        rule = Rule(name, ALWAYS, "", reason, Message(), Message(), {}, typed.place, typed, not is_built_in(document))
        if "when" in typed:
            with document.collecting(self._problems, within, typed.place):
                when = read_when(typed["when"], catalog)
                rows(when)
                rule = replace(rule, when=when)
        if not is_note:
            with document.collecting(self._problems, within):
                rule = replace(rule, verdict=read_value(typed["verdict"], "text", "the verdict", catalog.verdicts))
        with document.collecting(self._problems, within):
            rule = replace(rule, message=read_message(typed.get("warn" if is_note else "message"), catalog))
        with document.collecting(self._problems, within, typed.place):
            rule = replace(rule, fix=read_message(typed.get("fix"), catalog), outputs=_outputs(typed, catalog))
        with document.collecting(self._problems, within, typed.place):
            rule = replace(rule, remedies=read_remedies(typed.get("remedies") or (), catalog))
        return inheriting(rule, self._shipped, catalog)


def _outputs(typed: Map, catalog: Catalog) -> dict[str, Any]:
    outputs = {}
    for name, value in typed.get("set", {}).items():
        output = catalog.output(name)
        outputs[output.attribute] = read_value(value, output.kind, name, output.choices)
    return outputs


def _check_count(rules: int, document: Document) -> None:
    if rules > limits.RULES:
        raise problem(f"the policy has more rules than the limit of {limits.RULES:,}", document.data.place)
