"""The results of `policy test` and `policy fuzz`."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import TextIO

import yaml

from scalegate.reports.junit import JunitCase, Suite, write_junit
from scalegate.reports.listings import flow
from scalegate.reports.terminal import Terminal
from scalegate.wording import counted
from scalegate_schemas.policy_tests import CaseResult, FuzzReport, PolicyTestReport, Violation


def _lines(result: CaseResult) -> list[str]:
    lines = list(result.problems)
    if result.decided_by and result.outcome != "passed":
        lines.append(f"The rule {result.decided_by.id} ({result.decided_by.source}) decided.")
    return [*lines, f"Facts: {flow(result.facts)}"] if result.facts else lines


def write_tests(report: PolicyTestReport, out: TextIO) -> None:
    terminal = Terminal(out)
    for result in report.tests:
        if result.outcome != "passed":
            label = "FAIL" if result.outcome == "failure" else "ERROR"
            terminal.line((label, "bad"), " ", (result.name, "bold"), (f"  {result.file}:{result.line}", "dim"))
            for line in _lines(result):
                terminal.paragraph(line, indent=2)
            terminal.line()
    for each in report.coverage:
        terminal.line(f"Coverage of {each.policy}: {each.total - len(each.untested)} of {counted(each.total, 'rule')}")
        for rule in each.untested:
            terminal.line((f"untested: {rule.id}", "warn"), (f"  {rule.source}", "dim"), indent=2)
    count = Counter(result.outcome for result in report.tests)
    parts = [f"{count['passed']:,} passed", f"{count['failure']:,} failed", counted(count["error"], "error")]
    terminal.line((", ".join(parts), "good" if count["passed"] == len(report.tests) else "bad"))


def write_tests_as_junit(report: PolicyTestReport, out: TextIO, require_coverage: bool = False) -> None:
    suites: dict[str, list[JunitCase]] = defaultdict(list)
    for each in report.tests:
        message = "; ".join(each.problems)
        suites[each.file].append(
            JunitCase(each.name, each.outcome, message, "\n".join(_lines(each)), each.file, each.line)
        )
    for coverage in report.coverage if require_coverage else ():
        for rule in coverage.untested:
            suites["coverage"].append(
                JunitCase(f"{coverage.policy}/{rule.id}", "failure", "no test covers it", rule.source)
            )
    write_junit("scalegate policy test", [Suite(*each) for each in suites.items()], out)


def write_fuzz(report: FuzzReport, out: TextIO, counterexample: Path, command: str) -> None:
    terminal, tried = Terminal(out), f"{counted(report.clusters, 'cluster')} with --seed {report.seed}"
    if violation := report.violation:
        broken = next(each for each in report.invariants if each.id == violation.invariant)
        terminal.line(("BROKEN ", "bad"), (broken.id, "bold"), (f"  {broken.source}", "dim"))
        for text in filter(None, [broken.about, violation.message]):
            terminal.paragraph(text, indent=2)
        size = counted(len(violation.objects), "object")
        terminal.line(f"Found after {tried}, and shrunk to {size} in {counterexample}. To see it:")
        terminal.line(command, indent=2)
        return
    for each in report.invariants:
        if each.checked:
            terminal.line(("passed   ", "good"), each.id, (f"  {counted(each.checked, 'time')}", "dim"))
        elif each.source != "built-in":
            terminal.line(("untried  ", "warn"), each.id, ("  no generated subject met its `when`", "dim"))
    if idle := [each.id for each in report.invariants if each.source == "built-in" and not each.checked]:
        terminal.paragraph(f"Built-in invariants that had nothing to check: {', '.join(idle)}", "dim")
    terminal.line(f"No counterexample in {tried}.")


def write_counterexample(violation: Violation, now: str, out: TextIO) -> None:
    verb = violation.command[0]
    out.write(f"# This cluster breaks the invariant {violation.invariant}. See `scalegate {verb} --now {now}`.\n")
    yaml.safe_dump_all(violation.objects, out, sort_keys=False)
