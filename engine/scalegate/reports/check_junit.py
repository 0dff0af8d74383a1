"""The report of `check` as JUnit XML: a suite for each file, and a case for each workload."""

from collections import defaultdict
from typing import TextIO

from scalegate.reports.findings import Finding, findings, location, notes, notice_text
from scalegate.reports.junit import Case, Suite, write_junit
from scalegate_schemas.report import Report


def write_check_junit(report: Report, out: TextIO) -> None:
    cases = list(map(_case, findings(report)))
    for each in report.errors:
        cases.append(Case(each.subject or each.code, "error", each.message, notice_text(each), *location(each.place)))
    for each in notes(report):
        name = f"{each.subject or each.place or 'input'}: {each.code}"
        cases.append(Case(name, "skipped", each.message, notice_text(each), *location(each.place)))
    by_file = defaultdict(list)
    for case in cases:
        by_file[case.file or "scalegate"].append(case)
    write_junit("scalegate check", [Suite(*each) for each in sorted(by_file.items())], out)


def _case(finding: Finding) -> Case:
    case = Case(finding.gate.subject, file=finding.location.file, line=finding.location.line)
    if finding.state == "pass":
        return case
    text = "\n".join([f"{finding.place}: {finding.state}: {finding.reason}", *finding.sentences()])
    if "failing" in finding.gate.details:
        return case._replace(outcome="failure", message=f"{finding.reason}: {finding.gate.message}", text=text)
    if finding.state in ("excepted", "baseline"):
        return case._replace(outcome="skipped", message=finding.excuse, text=text)
    return case._replace(text=text)
