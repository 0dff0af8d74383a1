"""Asks the gate about the cluster after a change and, where it finds something, about the cluster before."""

from collections.abc import Iterator
from datetime import datetime

from scalegate.decisions.eviction import fails_the_drain
from scalegate.gate.affected import affected_by
from scalegate.gate.judge import Gate, subjects_among
from scalegate.gate.verdicts import Verdict
from scalegate.server.changes import Versions
from scalegate.server.index import split
from scalegate.simulation.workloads import Workloads
from scalegate_schemas.admission import AdmissionFinding
from scalegate_schemas.objects.workloads import Budget
from scalegate_schemas.report import Notice

_BATCH = 20
"""If the first of many workloads get a new error, the answer is known, and the others are not judged."""


def compare(
    versions: Versions, workloads: Workloads, gate: Gate, now: datetime, owned: bool = False
) -> tuple[list[AdmissionFinding], list[str]]:
    """All that the gate says of the changed object, and of other workloads what the change has a part in."""
    own = {item.subject for item, _ in (*versions.old, *versions.new)}
    new, raw = split(versions.new)
    # The request knows the old version better than the cache does.
    with workloads.changed(own, *split(versions.old)):
        governed, neighbours = affected_by(workloads, own, new, gate.library)
        with workloads.changed(own, new, raw):
            pod_sets = subjects_among(workloads, governed, owned)
            # Going to zero is like a delete, which is never refused for what it does to others.
            pod_sets += subjects_among(workloads, neighbours) if pod_sets else ()
            after, rest = gate.judge(workloads, pod_sets[:_BATCH], now), pod_sets[_BATCH:]
        findings = _compared(after.verdicts, own, workloads, gate, now, owned)
        notes = [
            *(note for each in after.verdicts if each.pods.subject in own for note in _notes(each)),
            *after.warnings,
        ]
        warnings = [f"{note.subject}: {note.message} {note.fix}".rstrip() for note in notes if note.subject in own]
        if rest and any(each.new and each.severity == "error" for each in findings):
            warnings.append(f"It affects {len(pod_sets):,} workloads, of which the first {_BATCH} were judged.")
        elif rest and not _same_budget(versions):
            with workloads.changed(own, new, raw):
                after = gate.judge(workloads, gate.possibly_failing(workloads, rest, now), now)
            findings += _compared(after.verdicts, own, workloads, gate, now, owned)
    return findings, warnings


def _same_budget(versions: Versions) -> bool:
    old, new = ([item.spec for item, _ in each if isinstance(item, Budget)] for each in versions)
    return bool(new) and old == new


def _compared(
    verdicts: list[Verdict], own: set[str], workloads: Workloads, gate: Gate, now: datetime, owned: bool
) -> list[AdmissionFinding]:
    with_findings = [each for each in verdicts if each.ids]
    earlier = subjects_among(workloads, (each.pods.subject for each in with_findings), owned)
    before = {each.pods.subject: each.ids for each in gate.judge(workloads, earlier, now).verdicts} if earlier else {}
    return [found for each in with_findings if (found := _finding(each, before.get(each.pods.subject, set()), own))]


def _finding(verdict: Verdict, before: set[tuple[str, str]], own: set[str]) -> AdmissionFinding | None:
    """An error that becomes a warning is not new. A warning that becomes an error is."""
    first, known = verdict.causes[0], before | {(name, "warning") for name, _ in before}
    added = [each for each in verdict.causes if any((name, each.severity) not in known for name in each.ids)]
    if not (added or verdict.pods.subject in own or any(own.intersection(each.budgets) for each in verdict.causes)):
        return None
    decision = first.gate.decision
    hidden = [each.gate.decision for each in added[:1] if each is not first]
    return AdmissionFinding(
        subject=verdict.pods.subject,
        severity=first.severity,
        reason=first.reason,
        rule=decision.rule,
        message=" This change adds another cause: ".join(each.message for each in (decision, *hidden)),
        fix=[decision, *hidden][-1].fix,
        new=bool(added),
    )


def _notes(verdict: Verdict) -> Iterator[Notice]:
    """A finding already says that a drain would be refused."""
    repeated = {note.id for note in verdict.eviction.notes if fails_the_drain(note)}
    return (each for each in verdict.warnings if each.code not in repeated)
