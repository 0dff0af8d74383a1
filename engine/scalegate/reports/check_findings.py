"""The report of `check` as findings."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from scalegate.reports.autoscalers import autoscaler_line
from scalegate.reports.findings import Finding, Findings, State, location
from scalegate.wording import counted, some_of
from scalegate_schemas.objects.meta import whole_subject
from scalegate_schemas.report import Decision, Notice, Report


def check_findings(report: Report, most_kinds: int = 8) -> Findings:
    """The worst first, then in the order of the files. Workloads that one change would fix share a finding."""
    gates, evictions = ([each for each in report.decisions if each.policy == name] for name in ("gate", "eviction"))
    noted: dict[str | None, str] = defaultdict(str)
    for notice in report.warnings:
        noted[notice.subject] += notice.message
    by_fix: dict[object, list[tuple[Decision, Decision]]] = defaultdict(list)
    for index, (gate, eviction) in enumerate(zip(gates, evictions, strict=True)):
        shared = gate.verdict != "pass" and (gate.details.get("injectedBy") or _change(gate))
        # A workload with more causes needs more changes, unless they are all to the one object.
        in_itself = whole_subject(gate.details.get("changeIn", "")) == whole_subject(gate.subject)
        causes = "" if in_itself else str(gate.details.get("causes"))
        key = shared, _state(gate), gate.reason, gate.message, gate.fix, causes
        by_fix[key if shared else index].append((gate, eviction))
    found = [_finding(*group[0], [gate for gate, _ in group], noted[group[0][0].subject]) for group in by_fix.values()]
    found.sort(key=lambda each: (get_args(State).index(each.state), location(each.place)))
    kinds = [f"{count:,} {kind}" for kind, count in report.summary.get("otherKinds", {}).items()]
    footer = f"Other kinds, not judged: {some_of(kinds, most_kinds)}." if kinds else ""
    return Findings(
        "check",
        found,
        _notes(report, gates),
        report.errors,
        _conclusion(report, found, gates),
        footer,
        autoscaler_line(report.autoscalers),
    )


def _change(gate: Decision) -> object:
    details = gate.details
    return "changeAt" in details and (
        whole_subject(details["changeIn"]),
        details["changeAt"],
        str(details.get("patches")),
    )


def _state(gate: Decision) -> State:
    if gate.verdict == "pass":
        return "excepted" if "exception" in gate.details else "pass"
    return "baseline" if "baseline" in gate.details else "warning" if gate.verdict == "warning" else "error"


def _finding(gate: Decision, eviction: Decision, group: Sequence[Decision], noted: str) -> Finding:
    details = gate.details
    place = details.get("changeAt", details["place"])
    related = details.get("related", {})
    changed = whole_subject(details.get("changeIn", gate.subject))
    if changed != whole_subject(gate.subject) or len(group) > 1:
        related = {each.subject: each.details["place"] for each in group[:5]} | related
        related = {
            name: at for name, at in related.items() if whole_subject(name) != changed or "changeIn" not in details
        }
    # The eviction decision is about the first cause, and the finding about the first that is not in the baseline.
    about_a_later_cause = details.get("causes", [{}])[0].get("baseline") and "baseline" not in details
    decisions = [gate] if about_a_later_cause else [eviction, gate]
    return Finding(
        gate.subject,
        _state(gate),
        gate.reason or gate.rule,
        list(_sentences(gate, group, noted)),
        place,
        "failing" in details,
        related,
        [f"{each.policy} rule {each.rule} ({each.source})" for each in decisions if each.source],
        [*map(_patch, details.get("patches", ())), *([f"Risk: {details['risk']}"] if "risk" in details else [])],
        details.get("changeTemplate" if "changeAt" in details else "template", ""),
    )


def _sentences(gate: Decision, group: Sequence[Decision], noted: str) -> Iterator[str]:
    details = gate.details
    yield gate.message
    for other in (cause for each in group for cause in each.details.get("causes", ())):
        if other["message"] not in noted + gate.message and other["baseline"] == ("baseline" in details):
            noted += other["message"]
            yield f"Also {other['reason']}: {other['message']}"
    if paths := list(dict.fromkeys(path for each in group for path in each.details.get("paths", ()))):
        yield f"Judged with the settings for {some_of(paths)}."
    if "injectedBy" in details:
        yield f"The injector {details['injectedBy']} adds these volumes, so the change is best made there."
    if others := [name for name in dict.fromkeys(each.subject for each in group) if name != gate.subject]:
        yield f"The same change fixes {counted(len(others), 'more workload')}: {some_of(others)}."
    if nodes := sorted({node for each in group for node in each.details.get("nodesPinned", ())}):
        yield f"It would newly pin {counted(len(nodes), 'node')}: {some_of(nodes)}."
    for each in group:
        if "unplaced" in each.details and (why_not := each.details["whyNot"]) not in gate.message:
            whose = f" of {each.subject}" if others else ""
            yield f"{counted(each.details['unplaced'], 'replica')}{whose} would fit no ready node: {why_not}."
    if _state(gate) == "excepted":
        until = f" until {expires}" if (expires := details["exception"].get("expires")) else ""
        yield f"Excepted{until}: {details['exception']['reason']}"
    elif _state(gate) == "baseline":
        yield "It is in the baseline."
    elif gate.fix:
        yield f"Fix: {gate.fix}"


def _patch(patch: dict[str, Any]) -> str:
    if "delete" in patch:
        return f"Patch: delete {patch['subject']}"
    return f"Patch for {patch['subject']}{f' at {at}' if (at := patch.get('at')) else ''}: {json.dumps(patch['patch'])}"


def _notes(report: Report, gates: Sequence[Decision]) -> list[Notice]:
    """The warnings that no finding repeats, and what was left unchecked."""
    told = {(each.subject, code) for each in gates for code in each.details.get("repeatsNotes", ())}
    messages = {each.subject: each.message for each in gates if each.verdict != "pass"}
    fresh = (
        each for each in report.warnings if each.subject not in messages or messages[each.subject] not in each.message
    )
    return [each for each in fresh if (each.subject, each.code) not in told] + [
        Notice(code="unchecked", subject=each.subject, place=each.details["place"], message=f"Not checked: {text}.")
        for each in gates
        for text in each.details.get("unchecked", ())
    ]


def _conclusion(report: Report, found: Sequence[Finding], gates: Sequence[Decision]) -> str:
    count = Counter(each.state for each in found)
    parts = [counted(count["error"], "error"), counted(count["warning"], "warning")]
    parts += [f"{count['excepted']:,} excepted"] if count["excepted"] else []
    parts += [f"{count['baseline']:,} in the baseline"] if count["baseline"] else []
    parts += [f"{counted(len(report.errors), 'object')} unreadable"] if report.errors else []
    outcome = "Failed" if report.summary["gate"]["failing"] else "Reported only" if count["error"] else "Passed"
    text = (
        f"{'Incomplete' if report.errors else outcome}: {', '.join(parts)}; {counted(len(gates), 'workload')} checked."
    )
    pinned = {node for each in gates for node in each.details.get("nodesPinned", ())}
    unplaced = sum(each.details.get("unplaced", 0) for each in gates)
    if pinned or unplaced:
        nodes, replicas = counted(len(pinned), "node"), counted(unplaced, "replica")
        text += f" In the cluster: {nodes} newly pinned, {replicas} with no room."
    return text
