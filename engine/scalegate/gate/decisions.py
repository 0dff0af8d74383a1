"""A verdict as the two decisions of the report."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scalegate import files, limits
from scalegate.decisions.eviction import fails_the_drain
from scalegate.errors import Place
from scalegate.gate.baseline import Baseline
from scalegate.gate.causes import Cause, facts_tested, reads_the_eviction
from scalegate.gate.judge import Gate
from scalegate.gate.lines import Lines
from scalegate.gate.verdicts import Verdict
from scalegate.simulation.workloads import PodSet, Workloads, template_in
from scalegate.sources.manifests import Located, Manifests
from scalegate_schemas.copying import copied
from scalegate_schemas.facts.gate import ChangeFacts
from scalegate_schemas.objects.meta import whole_subject
from scalegate_schemas.objects.storage import VolumeClaim
from scalegate_schemas.report import Decision, Notice

if TYPE_CHECKING:
    from scalegate.gate.patches import ManifestPatch, Proposal


class Decided(NamedTuple):
    eviction: Decision
    gate: Decision
    warnings: list[Notice]


class Decisions:
    def __init__(self, gate: Gate, baseline: Baseline, read: Manifests, now: datetime) -> None:
        self._gate, self._baseline, self._helm, self._now = gate, baseline, read.helm_sources, now
        self._claims = {name: each for name, each in read.objects.items() if isinstance(each, VolumeClaim)}
        self._lines = Lines()
        self._shared_proposals: dict[object, Proposal | None] = {}
        self._tried = 0

    def of(self, verdict: Verdict, place: Place, workloads: Workloads, manifests: Mapping[str, Located]) -> Decided:
        """The gate's decision is about the first cause that the baseline doesn't know."""
        pods, known = verdict.pods, self._baseline.known(verdict)
        cause = verdict.causes[0 if all(known) else known.index(False)]
        budgets = sorted(workloads.budgets_of(pods.pod), key=lambda each: each.subject)
        where = {"place": str(place), "template": self._template(place)}
        eviction = _with_details(
            verdict.eviction.decision,
            workload=pods.subject,
            replicas=pods.replicas,
            budgets=[each.subject for each in budgets],
            injectors=list(pods.injection.applied),
            drainWouldFail=verdict.eviction.outputs.drain_would_fail,
            **where,
        )
        change: ChangeFacts = cause.facts["change"]
        repeated = cause.ids or "exception" in cause.gate.decision.details
        proposal = self._proposal(verdict, cause, workloads, manifests) if cause.ids and not all(known) else None
        # An operator's budget is changed in the object from which it is created.
        at_fault = [(workloads.declaring(each) or each).subject for each in budgets if each.subject in cause.budgets]
        gate = _with_details(
            cause.gate.decision,
            **where,
            related={name: str(manifests[name].place) for name in cause.budgets if name in manifests},
            **self._what_to_change(proposal, at_fault, manifests),
            injectedBy=_injectors_at_fault(pods, cause),
            causes=[
                {"id": name, "reason": each.reason, "message": each.gate.decision.message, "baseline": is_known}
                for each, is_known in zip(verdict.causes, known, strict=True)
                for name in each.ids
            ],
            baseline=all(known),
            repeatsNotes=[note.id for note in verdict.eviction.notes if repeated and fails_the_drain(note)],
            nodesPinned=list(change.pinned),
            unplaced=change.unplaced,
            whyNot=change.why_not,
            unchecked=list(change.unchecked),
        )
        return Decided(eviction, gate, [copied(each, place=str(place)) for each in verdict.warnings])

    def _proposal(
        self, verdict: Verdict, cause: Cause, workloads: Workloads, manifests: Mapping[str, Located]
    ) -> "Proposal | None":
        from scalegate.gate.patches import propose  # A check that passes need not load the remedies.

        # The workloads under one budget share its patch.
        budgets = [manifests[name].place if name in manifests else name for name in cause.budgets]
        key = *budgets, cause.gate.decision.message
        if key in self._shared_proposals or self._tried >= limits.PATCHES:
            return self._shared_proposals.get(key)
        found = propose(self._gate, workloads, self._claims, verdict, cause, self._now)
        self._tried += 1
        if budgets and (not found or all(each.subject in cause.budgets for each in found.patches)):
            self._shared_proposals[key] = found
        return found

    def _what_to_change(
        self, proposal: "Proposal | None", at_fault: Sequence[str], manifests: Mapping[str, Located]
    ) -> dict[str, Any]:
        patches = proposal.patches if proposal else []
        found = {"patches": list(map(_patch_details, patches)), "risk": proposal and proposal.risk}
        # With no patch, a budget at fault is still the place to look.
        limits_of = ((name, (), {"spec": {"minAvailable": 0, "maxUnavailable": 0}}) for name in at_fault)
        for subject, path, body in (*patches[:1], *limits_of):
            if subject in manifests:
                place = self._lines.of(manifests[subject].place, path, body)
                return {**found, "changeIn": subject, "changeAt": str(place), "changeTemplate": self._template(place)}
        return found

    def _template(self, place: Place) -> str:
        """Helm begins the path with the chart's name, whether it was run in the chart, beside it or above charts/."""
        if place.file != files.STDIN or not (at := bisect(self._helm, (place.line, ""))):
            return ""
        path = Path(self._helm[at - 1][1])
        choices = (path, Path(*path.parts[1:]), "charts" / path)
        return next((each for each in choices if each.is_file()), path).as_posix()


def _patch_details(patch: "ManifestPatch") -> dict[str, Any]:
    """A merge patch can't reach into a list, so the path to an item stays apart from it."""
    path, body, subject = list(patch.path), patch.body, whole_subject(patch.subject)
    if body is None:
        return {"subject": subject, "delete": True}
    while path and isinstance(path[-1], str):
        body = {str(path.pop()): body}
    return {"subject": subject, **({"at": ".".join(map(str, path))} if path else {}), "patch": body}


def _injectors_at_fault(pods: PodSet, cause: Cause) -> str:
    """Their names, if the cause is local volumes and the template has none of those."""
    about_volumes = "pod.localVolumes" in facts_tested(cause.eviction.rule) and reads_the_eviction(cause.gate.rule)
    if not (about_volumes and cause.ids and pods.injection.applied and (template := template_in(pods.template_from))):
        return ""
    volumes = set(cause.facts["pod"].local_volumes)
    injected = volumes and volumes.isdisjoint(each.name for each in template.spec.volumes)
    return ", ".join(pods.injection.applied) if injected else ""


def _with_details(decision: Decision, **details: Any) -> Decision:
    decision.details |= {key: value for key, value in details.items() if value}
    return decision
