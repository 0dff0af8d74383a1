"""Checks the invariants on one cluster, under each verb that asks a policy."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from scalegate.authoring.audits import AUDITS, OF_ANY_VERB, Judged
from scalegate.authoring.invariants import Invariant
from scalegate.authoring.outcomes import Command, verb_for
from scalegate.decisions.run import Watcher
from scalegate.errors import problem
from scalegate.rules.cel import ExpressionError
from scalegate.rules.library import Library
from scalegate.rules.policy import Policy
from scalegate.snapshot.refusals import UndecidedError
from scalegate.sources.reader import Source
from scalegate.strategies.traits import NOW, Object
from scalegate_schemas.facts.base import DecisionFacts
from scalegate_schemas.facts.vocabularies import SCALE_UP
from scalegate_schemas.report import Decision, Report

VERBS = ("evaluate", "check", "can-drain")
Runner = Callable[[Command, Sequence[Source], Library, datetime, Watcher | None], Report]


class InvariantCheck(NamedTuple):
    """An invariant applied once."""

    invariant: str
    broken: str | None
    """How, if it is."""
    command: Command


class Inspector:
    def __init__(self, library: Library, invariants: Sequence[Invariant], run: Runner) -> None:
        self._library, self._invariants, self._run = library, invariants, run

    def findings(self, objects: list[Object], verbs: Collection[str] = VERBS) -> Iterator[InvariantCheck]:
        for command in _commands(objects):
            if command.verb in verbs:
                report, declared = self._watched(command, objects)
                yield from declared
                outside = Judged(objects, report, partial(self._report, command))
                for name, audit in (AUDITS if command.verb == "evaluate" else OF_ANY_VERB).items():
                    yield from (InvariantCheck(name, message, command) for message in audit(outside))

    def _watched(self, command: Command, objects: list[Object]) -> tuple[Report, list[InvariantCheck]]:
        """A subject may be judged often, as during a drain. What the report doesn't show breaks no invariant."""
        seen: dict[tuple[str, ...], list[InvariantCheck]] = defaultdict(list)
        own = [each for each in self._invariants if verb_for(each.policy) == command.verb]

        def watch(policy: Policy, decision: Decision, facts: Any) -> None:
            facts["decision"] = DecisionFacts(verdict=decision.verdict, reason=decision.reason, rule=decision.rule)
            if policy.name != SCALE_UP.name:  # A group is asked once for each pod, and every answer counts.
                seen.pop(_outcome(decision), None)
            # Under the profile karpenter, two names stand for one list of rules.
            for invariant in (each for each in own if self._library.policies[each.policy].rules is policy.rules):
                try:
                    applies, broken = invariant.check(facts)
                except UndecidedError:
                    continue
                except ExpressionError as error:
                    raise problem(f'invariant "{invariant.id}": on {decision.subject}, {error}') from None
                if applies:
                    how = _described(policy, decision, facts) if broken else None
                    seen[_outcome(decision)].append(InvariantCheck(invariant.id, how, command))

        report = self._report(command, objects, watch)
        return report, [check for outcome in dict.fromkeys(map(_outcome, report.decisions)) for check in seen[outcome]]

    def _report(self, command: Command, objects: Sequence[Mapping[str, Any]], watcher: Watcher | None = None) -> Report:
        source = {"apiVersion": "v1", "kind": "List", "items": list(objects)}
        return self._run(command, [source], self._library, NOW, watcher)


def _commands(objects: Sequence[Object]) -> Iterator[Command]:
    yield Command("evaluate")
    yield Command("check")
    if nodes := tuple(sorted(each["metadata"]["name"] for each in objects if each["kind"] == "Node")):
        yield Command("can-drain", nodes[:1])
        yield Command("can-drain", nodes, surge=1)


def _outcome(decision: Decision) -> tuple[str, ...]:
    return decision.policy, decision.subject, decision.verdict


def _described(policy: Policy, decision: Decision, facts: Any) -> str:
    where = f" ({decision.source})" if decision.source else ""
    got = f"{decision.subject} gets {decision.verdict} from the rule {decision.rule}{where}"
    if policy.name == SCALE_UP.name:  # Its message is written for the end of the simulation.
        return f"{got}, for Pod/{facts['pod'].namespace}/{facts['pod'].name}"
    return f"{got}: {decision.message}"
