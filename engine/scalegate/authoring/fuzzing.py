"""Tries invariants on generated clusters, and shrinks the first cluster that breaks one."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, configuration, find, settings
from hypothesis.errors import NoSuchExample

from scalegate.authoring.audits import AUDITS, Judged
from scalegate.authoring.hints import hints
from scalegate.authoring.invariants import Invariant
from scalegate.authoring.outcomes import judged
from scalegate.decisions.report import report_of
from scalegate.decisions.run import Watcher
from scalegate.errors import problem
from scalegate.rules.cel import ExpressionError
from scalegate.rules.library import Library
from scalegate.rules.policy import Policy
from scalegate.snapshot.refusals import UndecidedError
from scalegate.sources.reader import read_cluster
from scalegate.strategies import NOW, clusters
from scalegate.strategies.manifests import Object
from scalegate_schemas.facts.base import DecisionFacts
from scalegate_schemas.facts.vocabularies import CLUSTER_POLICIES
from scalegate_schemas.policy_tests import FuzzReport, InvariantResult, Violation
from scalegate_schemas.report import Decision, Report

Progress = Callable[[int, float], None]
"""Is told how many clusters were tried, in how many seconds."""

_SETTINGS = settings(
    max_examples=200,
    database=None,
    deadline=None,
    derandomize=False,
    phases=(Phase.generate, Phase.shrink),
    suppress_health_check=list(HealthCheck),
    verbosity=Verbosity.quiet,
)
# Counted, not timed, so that one seed gives one counterexample on any machine.
_SHRINKING_STEPS = 400


class _Enough(BaseException):
    """Hypothesis would take an Exception for a failing example."""


def fuzz(
    library: Library,
    invariants: Sequence[Invariant],
    own_files: set[str],
    seed: int,
    seconds: float,
    progress: Progress,
) -> FuzzReport:
    search = _Search(library, invariants, seconds, progress)
    strategy, seeds = clusters(like=_likes(library, invariants, own_files)), Random(seed)
    with _scratch_home(), suppress(_Enough):
        while not search.violation:
            with suppress(NoSuchExample):
                find(strategy, search.breaks, settings=_SETTINGS, random=Random(seeds.random()))
    search.prune()
    results = [(each.id, each.about, each.source) for each in invariants]
    results += ((name, audit.__doc__ or "", "built-in") for name, audit in AUDITS.items())
    return FuzzReport(
        seed=seed,
        now=f"{NOW:%Y-%m-%dT%H:%M:%SZ}",
        clusters=search.tried,
        invariants=[InvariantResult(id=n, about=a, source=s, checked=search.checked[n]) for n, a, s in results],
        violation=search.violation,
    )


def _likes(library: Library, invariants: Sequence[Invariant], own_files: set[str]) -> list[dict[str, Any]]:
    """The invariants' subjects come first, as shrinking leads there, and are as many as those of the team's rules."""
    policies = (library.policies[vocabulary.name] for vocabulary in CLUSTER_POLICIES)
    rules = [rule for policy in policies for rule in (*policy.rules, *policy.notes) if rule.place.file in own_files]
    for_rules = [hint for rule in rules for hint in hints(rule.when, library.params.values)]
    for_invariants = [hint for each in invariants for hint in hints(each.broken, library.params.values)]
    return for_invariants * (1 + len(for_rules) // max(len(for_invariants), 1)) + for_rules


@contextmanager
def _scratch_home() -> Iterator[None]:
    """Hypothesis would leave a .hypothesis folder in the user's repository."""
    with TemporaryDirectory() as home:
        configuration.set_hypothesis_home_dir(home)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(None)


class _Search:
    def __init__(self, library: Library, invariants: Sequence[Invariant], seconds: float, progress: Progress) -> None:
        self._library, self._invariants = library, invariants
        self._start, self._seconds, self._progress, self._steps = time.monotonic(), seconds, progress, 0
        self.tried, self.checked = 0, Counter[str]()
        self.violation: Violation | None = None

    def breaks(self, objects: list[Object]) -> bool:
        """Once a cluster breaks an invariant, only that invariant counts."""
        spent = time.monotonic() - self._start
        if self._steps > _SHRINKING_STEPS or (not self.violation and self.tried and spent > self._seconds):
            raise _Enough
        self._progress(self.tried, spent)
        found = list(self._findings(objects))
        if self.violation:
            self._steps += 1
        else:
            self.tried += 1
            self.checked.update(name for name, _ in found)
        for name, message in found:
            if message and name == (self.violation.invariant if self.violation else name):
                if not self.violation or len(objects) <= len(self.violation.objects):
                    self.violation = Violation(invariant=name, message=message, objects=objects)
                return True
        return False

    def prune(self) -> None:
        """Hypothesis may stop short, so each object that no other one names is left out if it isn't needed."""
        for item in self.violation.objects[::-1] if self.violation else ():
            rest = [other for other in self.violation.objects if other != item] if self.violation else []
            if rest and json.dumps(item["metadata"]["name"]) not in json.dumps(rest):
                self._steps = 0
                self.breaks(rest)

    def _findings(self, objects: list[Object]) -> Iterator[tuple[str, str | None]]:
        found: list[tuple[str, str | None]] = []

        def watch(policy: Policy, decision: Decision, facts: Any) -> None:
            facts["decision"] = DecisionFacts(verdict=decision.verdict, reason=decision.reason, rule=decision.rule)
            for invariant in (each for each in self._invariants if each.policy == policy.name):
                try:
                    applies, broken = invariant.check(facts)
                except UndecidedError:
                    continue
                except ExpressionError as error:
                    raise problem(f'invariant "{invariant.id}": on {decision.subject}, {error}') from None
                if applies:
                    found.append((invariant.id, _described(decision) if broken else None))

        outside = Judged(objects, self._report(objects, watch), lambda: self._report(objects[::-1]))
        yield from found
        yield from ((name, message) for name, audit in AUDITS.items() for message in audit(outside))

    def _report(self, objects: list[Object], watcher: Watcher | None = None) -> Report:
        inventory = read_cluster({"apiVersion": "v1", "kind": "List", "items": objects}, keep_raw=True)
        return report_of(judged(inventory, self._library, NOW, watcher))


def _described(decision: Decision) -> str:
    where = f" ({decision.source})" if decision.source else ""
    return f"{decision.subject} gets {decision.verdict} from the rule {decision.rule}{where}: {decision.message}"
