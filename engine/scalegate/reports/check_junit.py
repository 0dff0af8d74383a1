"""Findings as JUnit XML: a suite for each file, and a case for each finding."""

from collections import defaultdict
from typing import Literal, TextIO

from scalegate.reports.findings import Finding, Findings, location, notice_text
from scalegate.reports.junit import JunitCase, Suite, write_junit
from scalegate.wording import printable
from scalegate_schemas.report import Notice


def write(report: Findings, out: TextIO) -> None:
    cases = list(map(_case, report.findings))
    cases += (_notice(each.subject or each.code, "error", each) for each in report.errors)
    cases += map(_note, report.other_notes)
    by_file = defaultdict(list)
    for case in cases:
        by_file[case.file or "scalegate"].append(case)
    first = [Suite("Read this first", list(map(_note, report.caveats)))] if report.caveats else []
    write_junit(f"scalegate {report.verb}", [*first, *(Suite(*each) for each in sorted(by_file.items()))], out)


def _note(note: Notice) -> JunitCase:
    return _notice(f"{note.subject or note.place or 'input'}: {note.code}", "skipped", note)


def _notice(name: str, outcome: Literal["error", "skipped"], notice: Notice) -> JunitCase:
    return JunitCase(name, outcome, notice.message, printable(notice_text(notice)), *location(notice.place))


def _case(finding: Finding) -> JunitCase:
    case = JunitCase(finding.subject, file=finding.location.file, line=finding.location.line)
    if finding.state == "pass":
        return case
    text = "\n".join(map(printable, [f"{finding.shown_place}: {finding.state}: {finding.reason}", *finding.lines]))
    if finding.failing:
        return case._replace(outcome="failure", message=f"{finding.reason}: {finding.sentences[0]}", text=text)
    if finding.state in ("excepted", "baseline"):
        return case._replace(outcome="skipped", message=finding.sentences[-1], text=text)
    return case._replace(text=text)
