"""Findings as SARIF 2.1.0."""

import hashlib
import json
import re
from pathlib import Path
from typing import TextIO
from urllib.parse import quote

from scalegate import __version__
from scalegate.reports.findings import Finding, Findings, Location, location, notice_text
from scalegate.wording import printable
from scalegate_schemas.objects.meta import Json
from scalegate_schemas.report import Notice

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def write(report: Findings, out: TextIO) -> None:
    """Notes on a workload are results. What was skipped or unreadable is a notification of the run.

    So is what a baseline knows: GitHub opens an alert for every result, even a suppressed one.
    """
    known = [each for each in report.findings if each.state == "baseline"]
    quiet = {name for each in known for name in (each.subject, *each.related)}
    remarks = [*report.caveats, *report.other_notes, *(_as_notice(each) for each in known)]
    on_objects = [each for each in remarks if each.subject and each.place and each.code != "skipped"]
    on_objects = [each for each in on_objects if each.subject not in quiet and not each.caveat]
    results = [_result(each) for each in report.findings if each.state not in ("pass", "baseline")]
    results += map(_note, on_objects)
    rules = sorted({result["ruleId"] for result in results})
    for result in results:
        result["ruleIndex"] = rules.index(result["ruleId"])
    told = set(map(id, on_objects))
    notifications = [_notification(each, "error") for each in report.errors]
    notifications += [
        _notification(each, "note" if each.subject in quiet else "warning") for each in remarks if id(each) not in told
    ]
    run = {
        "tool": {"driver": {"name": "scalegate", "version": __version__, "rules": list(map(_rule, rules))}},
        "invocations": [{"executionSuccessful": not report.errors, "toolExecutionNotifications": notifications}],
        "results": results,
    }
    json.dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, out, indent=2)
    out.write("\n")


def _as_notice(finding: Finding) -> Notice:
    return Notice(
        code=finding.reason, subject=finding.subject, message=" ".join(finding.sentences), place=finding.place
    )


def _rule(name: str) -> Json:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", " ", name).capitalize()
    about = f"{words}: a cause that may keep a node from being drained or removed."
    return {
        "id": name,
        "shortDescription": {"text": words},
        "fullDescription": {"text": about},
        "help": {"text": "Each result says what to change. `scalegate policy show` prints the rules."},
    }


def _result(finding: Finding) -> Json:
    subject, excused = finding.subject, finding.state == "excepted"
    related = [
        {"id": index, **_location(location(place), name)} for index, (name, place) in enumerate(finding.related.items())
    ]
    return {
        **_identified(finding.reason, subject, finding.location),
        "level": "note" if excused else finding.state,
        "message": _message(f"{subject}: {' '.join(finding.lines)}"),
        "relatedLocations": related,
        "suppressions": [{"kind": "external", "justification": finding.sentences[-1]}] if excused else [],
    }


def _note(notice: Notice) -> Json:
    identity = _identified(notice.code, notice.subject or "", location(notice.place))
    return {**identity, "level": "note", "message": _message(notice_text(notice)), "suppressions": []}


def _identified(rule: str, subject: str, at: Location) -> Json:
    fingerprint = hashlib.sha256(json.dumps([subject, rule]).encode()).hexdigest()
    return {"ruleId": rule, "locations": [_location(at, subject)], "partialFingerprints": {"subject/v1": fingerprint}}


def _notification(notice: Notice, level: str) -> Json:
    locations = [_location(location(notice.place), notice.subject)] if notice.place else []
    return {"level": level, "message": _message(notice_text(notice)), "locations": locations}


def _location(at: Location, subject: str | None) -> Json:
    path = Path(at.file if at.is_a_file else at.file.strip("<>"))
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    return {
        "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": at.line or 1}},
        "logicalLocations": [{"fullyQualifiedName": subject, "kind": "resource"}] if subject else [],
    }


def _message(text: str) -> Json:
    """In a SARIF message, braces mark placeholders and [text](target) is a link."""
    return {"text": printable(text).replace("](", "] (").replace("{", "{{").replace("}", "}}")}
