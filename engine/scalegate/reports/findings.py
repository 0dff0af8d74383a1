"""The report of `check` as every format shows it."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from scalegate.reports.terminal import counted, some_of
from scalegate_schemas.report import Decision, Notice, Report

State = Literal["error", "warning", "excepted", "baseline", "pass"]
_STATES: tuple[State, ...] = ("error", "warning", "excepted", "baseline", "pass")


class Location(NamedTuple):
    file: str
    """Relative to the working folder if it lies there, since CI servers look for it in the repository."""
    line: int

    @property
    def is_a_file(self) -> bool:
        return bool(self.file) and not self.file.startswith("<")


def location(place: str | None) -> Location:
    if "://" in (place or ""):  # an API server, whose port is no line
        return Location("<cluster>", 0)
    found = re.fullmatch(r"(.*?)(?::(\d{1,9}))?(?::\d{1,9})?", place or "", re.DOTALL)
    file, line = (found[1], int(found[2] or 0)) if found else ("", 0)
    path = Path(file)
    inside = path.is_relative_to(Path.cwd())
    return Location(file and (path.relative_to(Path.cwd()) if inside else path).as_posix(), line)


class Finding(NamedTuple):
    gate: Decision
    eviction: Decision

    @property
    def severity(self) -> Literal["error", "warning"]:
        return "warning" if self.gate.verdict == "warning" else "error"

    @property
    def state(self) -> State:
        if self.gate.verdict != "pass":
            return "baseline" if "baseline" in self.gate.details else self.severity
        holds = self.eviction.verdict not in ("evict", "skip") or "drainWouldFail" in self.eviction.details
        return "excepted" if holds and "exception" in self.gate.details else "pass"

    @property
    def reason(self) -> str:
        return self.gate.reason or self.gate.rule

    @property
    def place(self) -> str:
        template = self.gate.details.get("template")
        return f"{self.gate.details['place']}{f' ({template})' if template else ''}"

    @property
    def location(self) -> Location:
        """Lines of Helm's output are not those of its template."""
        template = self.gate.details.get("template")
        return Location(template, 1) if template else location(self.gate.details["place"])

    @property
    def excuse(self) -> str:
        if exception := self.gate.details.get("exception"):
            until = f" until {exception['expires']}" if exception.get("expires") else ""
            return f"Excepted{until}: {exception['reason']}"
        return "It is in the baseline." if self.state == "baseline" else ""

    def sentences(self) -> Iterator[str]:
        details = self.gate.details
        yield self.gate.message
        if nodes := details.get("nodesPinned"):
            yield f"It would newly pin {counted(len(nodes), 'node')}: {some_of(nodes)}."
        if "unplaced" in details and details["whyNot"] not in self.gate.message:
            yield f"{counted(details['unplaced'], 'replica')} would fit no ready node: {details['whyNot']}."
        if self.state in ("excepted", "baseline"):
            yield self.excuse
        elif self.gate.fix:
            yield f"Fix: {self.gate.fix}"


def findings(report: Report) -> list[Finding]:
    """The worst first, then in the order of the files."""
    gates, evictions = ([each for each in report.decisions if each.policy == name] for name in ("gate", "eviction"))
    found = [Finding(*pair) for pair in zip(gates, evictions, strict=True)]
    return sorted(found, key=lambda each: (_STATES.index(each.state), location(each.gate.details["place"])))


def notes(report: Report) -> list[Notice]:
    """The warnings that no finding repeats, and what was left unchecked."""
    gates = [each for each in report.decisions if each.policy == "gate"]
    told = {each.subject for each in gates if each.reason == "DrainWouldFail" or "exception" in each.details}
    return [
        each for each in report.warnings if not (each.code.startswith("drain-refused") and each.subject in told)
    ] + [
        Notice(code="unchecked", subject=each.subject, place=each.details["place"], message=f"Not checked: {text}.")
        for each in gates
        for text in each.details.get("unchecked", ())
    ]


def notice_text(notice: Notice) -> str:
    about = f"{notice.subject}: " if notice.subject else ""
    return f"{about}{notice.message}{f' Fix: {notice.fix}' if notice.fix else ''}"


def conclusion(report: Report) -> str:
    found = findings(report)
    count = Counter(each.state for each in found)
    parts = [counted(count["error"], "error"), counted(count["warning"], "warning")]
    parts += [f"{count['excepted']:,} excepted"] if count["excepted"] else []
    parts += [f"{count['baseline']:,} in the baseline"] if count["baseline"] else []
    parts += [f"{counted(len(report.errors), 'object')} unreadable"] if report.errors else []
    outcome = "Incomplete" if report.errors else "Failed" if report.summary["gate"]["failing"] else "Passed"
    text = f"{outcome}: {', '.join(parts)}; {counted(len(found), 'workload')} checked."
    pinned = {node for each in found for node in each.gate.details.get("nodesPinned", ())}
    unplaced = sum(each.gate.details.get("unplaced", 0) for each in found)
    if pinned or unplaced:
        nodes, replicas = counted(len(pinned), "node"), counted(unplaced, "replica")
        text += f" In the cluster: {nodes} newly pinned, {replicas} with no room."
    return text


def other_kinds(report: Report, most: int = 8) -> str:
    kinds = [f"{count:,} {kind}" for kind, count in report.summary.get("otherKinds", {}).items()]
    return f"Other kinds, not judged: {some_of(kinds, most)}." if kinds else ""
