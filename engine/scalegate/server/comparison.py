"""Asks the gate about the cluster after a change and, where it objects, about the cluster before."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from scalegate.gate.judge import Finding, Gate
from scalegate.rules.catalog import Facts
from scalegate.rules.cel import ExpressionError
from scalegate.rules.policy import Policy
from scalegate.server.changes import Change
from scalegate.server.held import CACHED_KINDS, Held
from scalegate.server.index import Found, Index
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.admission import AdmissionFinding
from scalegate_schemas.report import Decision, Notice

_LISTED = frozenset(kind.name for kind in CACHED_KINDS)
_HOLDING = ("block", "wait")

Causes = dict[str, str]
"""Every cause for which a workload holds its nodes, not only the first: a key for each, and its message."""


class Verdicts(NamedTuple):
    findings: list[AdmissionFinding]
    notes: list[Notice]


def compare(change: Change, index: Index, gate: Gate, now: datetime) -> Verdicts:
    """All that the gate says of the changed object, and of other workloads what the change has a part in."""
    own = {item.subject for item, _ in (*change.old, *change.new)}
    affected, objects = index.around([*change.new, *change.old], change.recounts, gate.added_labels)
    rest = {name: held for name, held in objects.items() if name not in own}
    after = _Judged(gate, rest, change.new, affected, now)
    # A finding already says that a drain would be refused.
    notes = [note for note in after.notes if note.subject in own and not note.code.startswith("drain-refused")]
    objected = [each for each in after.findings.values() if each.severity != "pass"]
    existing = {each.subject for each in objected} - (set() if change.old else own)
    before = _Judged(gate, rest, change.old, existing, now)
    findings = []
    for finding in objected:
        name, causes = finding.subject, after.causes(finding.subject)
        added = [message for key, message in causes.items() if key not in before.causes(name)]
        if added or name in own or not own.isdisjoint(causes):
            # A finding names only the first cause, which may be an old one.
            hidden = added if next(iter(causes)) in before.causes(name) else []
            findings.append(_reported(finding, bool(added), hidden[:1]))
    return Verdicts(findings, notes)


def _reported(finding: Finding, new: bool, hidden: list[str]) -> AdmissionFinding:
    return AdmissionFinding(
        subject=finding.subject,
        severity=finding.severity,
        reason=finding.reason,
        rule=finding.gate.rule,
        message=" This change adds another cause: ".join([finding.gate.message, *hidden]),
        fix=finding.gate.fix,
        new=new,
    )


class _Judged:
    def __init__(self, gate: Gate, rest: Found, changed: list[Held], subjects: Collection[str], now: datetime) -> None:
        self.findings: dict[str, Finding] = {}
        self.notes: list[Notice] = []
        self._causes: dict[str, Causes] = {}
        if subjects:
            held = [*rest.values(), *changed]
            raw = {item.subject: json for item, json in held} if gate.reads_raw_objects else None
            outcome = gate.judge(Cluster((item for item, _ in held), _LISTED), now, subjects, raw, watcher=self._watch)
            self.findings = {each.subject: each for each in outcome.findings}
            self.notes = [*(note for each in outcome.findings for note in each.warnings), *outcome.warnings]

    def causes(self, name: str) -> Causes:
        """None for what the gate passes. A team's own gate rule may object to pods that hold no node."""
        finding = self.findings.get(name)
        if finding is None or finding.severity == "pass":
            return {}
        return self._causes.get(name) or {finding.gate.rule: finding.gate.message}

    def _watch(self, policy: Policy, decision: Decision, facts: Facts) -> None:
        """Mending one cause uncovers the next, which must not count as new. So all are noted."""
        if policy.name != "eviction" or decision.verdict == "undecided":
            return
        causes = self._causes[decision.subject] = {}
        if decision.verdict in _HOLDING:
            with suppress(ExpressionError):
                for rule in takewhile(lambda rule: rule.verdict in _HOLDING, policy.matching(facts)):
                    causes[rule.id] = rule.message.render(facts)
        # The eviction API applies budgets whatever the policy says.
        budget, namespace = facts["budget"], facts["pod"].namespace
        for name in budget.exhausted:
            causes[f"PodDisruptionBudget/{namespace}/{name}"] = f"The budget {name} allows no disruption."
        if budget.count > 1:
            causes["several budgets"] = f"Several budgets select its pods ({', '.join(budget.names)})."
