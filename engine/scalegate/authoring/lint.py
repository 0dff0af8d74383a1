"""Proofs that a rule never decides."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import z3

from scalegate.authoring.binding import conditions_of, logic_of, params_read, rewritten_policy, with_params
from scalegate.authoring.formulas import any_of
from scalegate.authoring.samples import catalog_of, distinct_policies
from scalegate.authoring.space import Space
from scalegate.progress import tracked
from scalegate.rules.library import Library
from scalegate.rules.migration import is_newer
from scalegate.rules.params import Origin
from scalegate.rules.policy import Policy
from scalegate_schemas.copying import copied
from scalegate_schemas.proofs import DeadRule, RuleRef


def lint_libraries(libraries: Mapping[str | None, Library], built_in: Library) -> Iterator[DeadRule]:
    """By the profile that each library adds. What is true of several is reported once."""
    done, reported = set[object](), set[object]()
    for profile, library in libraries.items():
        for name, policy in distinct_policies(library).items():
            logic = name, logic_of(rewritten_policy(policy, with_params(library.params.values)))
            for dead in () if logic in done else _dead_rules(library, policy):
                key = dead.rule.source, dead.rule.id, dead.kind, dead.severity
                if key not in reported and _concerns_team(dead, library, built_in.policies[name]):
                    reported.add(key)
                    yield copied(dead, profile=profile)
            done.add(logic)


def _concerns_team(dead: DeadRule, library: Library, shipped: Policy) -> bool:
    """A shipped rule doesn't if the default params switch it off, or if it may be newer than the rules that hide it.
    Nor does a shipped note about a decision that changed rules no longer make."""
    policy = library.policies[dead.policy]
    rule = next(each for each in policy.rules_and_notes if each.id == dead.rule.id)
    if dead.severity == "info":
        return rule.own or any(each.origin > Origin.DEFAULT for each in library.params if each.name in dead.params)
    if [(each.id, each.when) for each in policy.rules] == [(each.id, each.when) for each in shipped.rules]:
        return True
    if not rule.verdict:
        return not any((note.id, note.when) == (rule.id, rule.when) for note in shipped.notes)
    return rule.own or not is_newer(rule.id, dead.policy)


def _dead_rules(library: Library, policy: Policy) -> Iterator[DeadRule]:
    every = policy.rules_and_notes
    present, open_params = _Prover(library, policy, library.params.values), None
    for index in tracked(range(len(every)), f"Linting {policy.name}"):
        if index == len(policy.rules) - 1 or every[index].id in policy.carried or present.can_apply(index):
            continue
        # A param may just have switched it off: one that it reads, or that a rule ahead of it in the same file does.
        dead, file = present.explain(index), every[index].place.file
        ahead = {each.id for each in dead.shadowed_by}
        switches = (rule.when for rule in policy.rules if rule.id in ahead and rule.place.file == file)
        if params := sorted(params_read([every[index].when, *switches])):
            open_params = open_params or _Prover(library, policy, {})
            dead = copied(dead, severity="info", params=params) if open_params.can_apply(index) else dead
        yield dead


class _Prover:
    """An index counts through the rules and then the notes."""

    def __init__(self, library: Library, policy: Policy, fixed: Mapping[str, Any]) -> None:
        self._policy = rewritten_policy(policy, with_params(fixed))
        self._space = Space(catalog_of(library, policy.name), conditions_of(self._policy), library.params.values, fixed)
        self._says = self._space.encoding.decisions(self._policy)

    def can_apply(self, index: int) -> bool:
        return self._space.find([*self._says.decides, *self._says.notes][index]) is not None

    def explain(self, index: int) -> DeadRule:
        rules, matches = self._policy.rules, self._says.matches
        rule = (*rules, *self._policy.notes)[index]
        dead = DeadRule(policy=self._policy.name, rule=RuleRef(id=rule.id, source=rule.source), kind="never-matches")
        if index >= len(rules) or self._space.find(matches[index]) is None:
            return dead
        earlier = self._space.needed(matches[index], [z3.Not(match) for match in matches[:index]])
        taken = any_of(self._says.decides[each] for each in earlier)
        models = chain(self._space.smallest(matches[index], taken), self._space.smallest(matches[index]))
        witness = self._space.examples.witness(next(models))
        return copied(
            dead,
            kind="shadowed",
            shadowed_by=[RuleRef(id=rules[each].id, source=rules[each].source) for each in earlier],
            example=witness.example(),
            decided_by=witness.outcome(self._policy).rule.id,
        )
