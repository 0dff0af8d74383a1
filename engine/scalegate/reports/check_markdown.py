"""The report of `check` as Markdown, for a pull request's comment or a job's summary."""

import re
from typing import TextIO

from scalegate.reports.findings import conclusion, findings, notes, notice_text, other_kinds
from scalegate.reports.terminal import harmless
from scalegate_schemas.report import Report

# Markup, and what forges turn into a link: a URL, or #1, !1 and :name:.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|~&$#!]|:(?=//|[\w+-]+:)|(?<=www)\.", re.IGNORECASE)


def write_check_markdown(report: Report, out: TextIO) -> None:
    lines = ["### scalegate check", "", f"**{conclusion(report)}**"]
    if shown := [each for each in findings(report) if each.state not in ("baseline", "pass")]:
        lines += ["", "| Severity | Workload | Reason | Place | Details |", "|---|---|---|---|---|"]
    for each in shown:
        cells = [_text(cell) for cell in (each.state, each.gate.subject, each.reason, each.place)]
        lines.append(f"| {' | '.join(cells)} | {'<br>'.join(map(_text, each.sentences()))} |")
    for title, notices in (("Errors: the report is incomplete", report.errors), ("Notes", notes(report))):
        lines += ["", f"#### {title}", ""] if notices else []
        for notice in notices:
            lines.append(f"- {_text(notice_text(notice))}{_text(f' ({notice.place})') if notice.place else ''}")
    lines += ["", _text(kinds)] if (kinds := other_kinds(report)) else []
    out.write("\n".join(lines) + "\n")


def _text(text: str) -> str:
    # Mentions are found after escapes are undone, so a zero-width space has to break them.
    return re.sub(r"([@#])(?=\w)", r"\1&#8203;", _ACTIVE.sub(r"\\\g<0>", harmless(text)))
