"""Runs policy tests, and finds the rules that none of them covers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from scalegate.authoring.binding import facts_read
from scalegate.authoring.cases import Case
from scalegate.authoring.samples import as_typed, facts_from
from scalegate.decisions.run import Watcher
from scalegate.errors import InputError, did_you_mean, problem, problems_in
from scalegate.progress import tracked
from scalegate.rules.catalog import Facts
from scalegate.rules.cel import ExpressionError
from scalegate.rules.library import Library
from scalegate.rules.policy import Policy, Rule
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.policy_tests import CaseResult, Coverage, PolicyTestReport
from scalegate_schemas.proofs import RuleRef
from scalegate_schemas.report import Decision, Notice

Judge = Callable[[Case, Watcher], Iterable[Notice]]
"""Runs the engine on a test's objects, and returns its errors."""


class _Seen(NamedTuple):
    verdict: str
    reason: str | None
    message: str
    rule: Rule | None
    """None if the engine itself could not decide."""
    notes: Sequence[Rule] = ()
    outputs: dict[str, Any] = {}  # noqa: RUF012
    facts: dict[str, Any] = {}  # noqa: RUF012


def run_cases(
    cases: Sequence[Case], judge: Judge, time_of: Callable[[Case], datetime], own: Iterable[Library], files: set[str]
) -> PolicyTestReport:
    """Coverage is of the rules of the `own` libraries that come from `files`, or of all if none does."""
    results, covered = [], set[tuple[str, str]]()
    for case in tracked(cases, "Testing"):
        result = CaseResult(name=case.spec.name, file=case.place.file, line=case.place.line, outcome="passed")
        try:
            seen = _on_objects(case, judge) if case.sources else _on_facts(case, time_of(case))
        except (InputError, ExpressionError) as error:
            found = problems_in(error) if isinstance(error, InputError) else ()
            causes = [" ".join(filter(None, [p.place and f"{p.place}:", p.cause + ".", p.hint])) for p in found]
            result.outcome, result.problems = "error", causes or [str(error)]
        else:
            result.decided_by = RuleRef(id=seen.rule.id, source=seen.rule.source) if seen.rule else None
            if wrong := list(_mismatches(case, seen)):
                result.outcome, result.problems, result.facts = "failure", wrong, seen.facts
            else:
                covered |= {(rule.id, rule.source) for rule in (seen.rule, *seen.notes) if rule}
        results.append(result)
    return PolicyTestReport(
        tests=results, coverage=list(_coverage(own, files, {c.policy.name for c in cases}, covered))
    )


def _on_facts(case: Case, now: datetime) -> _Seen:
    facts = facts_from(case.sample, case.policy.vocabulary, case.library.params.values)
    return _observe(case, {**facts, "object": case.raw_object, "now": now})


def _on_objects(case: Case, judge: Judge) -> _Seen:
    seen: dict[str, _Seen] = {}

    def watch(policy: Policy, decision: Decision, facts: Any) -> None:
        # A test of one autoscaler's rules may have the objects of the other, if their facts are the same.
        if policy.vocabulary.groups == case.policy.vocabulary.groups:
            undecided = _Seen(decision.verdict, decision.reason, decision.message, None)
            seen[decision.subject] = undecided if decision.rule == "undecided" else _observe(case, facts)

    for error in judge(case, watch):
        raise problem(f"{error.subject}: {error.message}")
    wanted = case.spec.subject
    meant = [subject for subject in seen if not wanted or wanted in _short_forms(subject)]
    if len(meant) == 1:
        return seen[meant[0]]
    if meant:
        raise problem(
            f"{case.policy.name} judges several of its objects", hint=f"Name one as `subject`: {', '.join(meant)}."
        )
    hint = did_you_mean(wanted or "", seen) or "A pod is judged by eviction only if it has spec.nodeName."
    raise problem(f"{case.policy.name} judges {f'no subject {wanted}' if wanted else 'none of its objects'}", hint=hint)


def _short_forms(subject: str) -> tuple[str, ...]:
    kind, *rest = subject.split("/")
    return subject, "/".join(rest), rest[-1], f"{kind}/{rest[-1]}", f"{kind.lower()}/{rest[-1]}"


def _observe(case: Case, facts: dict[str, Any]) -> _Seen:
    rule, notes, outputs = case.policy.decide(facts)
    expect = case.spec.expect
    meant = [
        each
        for each in case.policy.rules_and_notes
        if each.id in (expect.rule, *(expect.notes or ()))
        or (not expect.rule and each.reason and each.reason == expect.reason)
    ]
    values = _values_read([rule, *meant], facts)
    return _Seen(rule.verdict, rule.reason, rule.message.render(facts), rule, notes, outputs, values)


def _values_read(rules: Iterable[Rule], facts: Facts) -> dict[str, Any]:
    values = {}
    for fact in facts_read(rule.when for rule in rules):
        with suppress(UndecidedError):
            values[fact.name] = as_typed(fact.read(facts), fact.kind)
    return values


def _mismatches(case: Case, seen: _Seen) -> Iterator[str]:
    expect = case.spec.expect
    pairs: list[tuple[str, Any, Any]] = [
        ("verdict", expect.verdict, seen.verdict),
        ("reason", expect.reason, seen.reason),
        ("rule", expect.rule, seen.rule.id if seen.rule else "undecided"),
        ("notes", expect.notes and sorted(expect.notes), sorted(note.id for note in seen.notes)),
        *((output.name, value, seen.outputs.get(output.attribute)) for output, value in case.outputs.items()),
    ]
    for what, wanted, got in pairs:
        if wanted is not None and wanted != got:
            yield f"{what}: expected {_shown(wanted)}, got {_shown(got)}"
    if expect.message and expect.message not in seen.message:
        yield f'message: expected it to contain "{expect.message}", got "{seen.message}"'


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _coverage(
    libraries: Iterable[Library], files: set[str], tested: set[str], covered: set[tuple[str, str]]
) -> Iterator[Coverage]:
    every: dict[tuple[str, str], tuple[str, Rule]] = {}
    for name, policy in (each for library in libraries for each in library.policies.items()):
        for rule in policy.rules_and_notes:
            if name in tested or rule.place.file in files:
                every.setdefault((rule.id, rule.source), (name, rule))
    counted = {key: name for key, (name, rule) in every.items() if rule.place.file in files}
    counted = counted or {key: name for key, (name, _) in every.items()}
    for name in dict.fromkeys(counted.values()):
        rules = [key for key in counted if counted[key] == name]
        untested = [RuleRef(id=each, source=source) for each, source in rules if (each, source) not in covered]
        yield Coverage(policy=name, total=len(rules), untested=untested)
