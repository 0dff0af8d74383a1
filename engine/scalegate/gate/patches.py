"""The patch of a finding: the first remedy of its rules that, once applied to the manifests, removes the cause."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from scalegate.decisions.eviction import fails_the_drain
from scalegate.decisions.run import UNKNOWABLE, Run
from scalegate.fixes.budget_remedies import can_add_replica, replicas_spec
from scalegate.fixes.further_pod import volume_cautions
from scalegate.fixes.patches import Site
from scalegate.fixes.remedies import changes_for
from scalegate.gate.causes import Cause, reads_the_eviction
from scalegate.gate.facts import budgets_and_namespaces
from scalegate.gate.judge import Gate, subjects_among
from scalegate.gate.verdicts import Verdict
from scalegate.rules.remedies import Offer, offers
from scalegate.simulation.budgets import PlannedBudgets
from scalegate.simulation.edits import Patcher, merged
from scalegate.simulation.kinds import metadata_path, template_path
from scalegate.simulation.kinds.trees import Path
from scalegate.simulation.workloads import PodSet, Workloads, objects_in
from scalegate.sources.manifests import loosely
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.storage import VolumeClaim
from scalegate_schemas.objects.workloads import Workload


class ManifestPatch(NamedTuple):
    """A JSON merge patch for the part of an object at `path`. With no body, the object is deleted."""

    subject: str
    path: Path
    body: dict[str, Any] | None


class Proposal(NamedTuple):
    patches: list[ManifestPatch]
    risk: str
    has_cautions: bool


def propose(
    gate: Gate, workloads: Workloads, claims: Mapping[str, VolumeClaim], verdict: Verdict, cause: Cause, now: datetime
) -> Proposal | None:
    """One with no caution comes first, and then one for the budget that is at fault."""
    rules = [cause.gate.rule]
    if reads_the_eviction(cause.gate.rule) and not (cause.gate.rule and cause.gate.rule.remedies):
        rules = [cause.eviction.rule, *filter(fails_the_drain, cause.eviction.notes)]
    found = list[Proposal]()
    with suppress(*UNKNOWABLE):
        for offer in offers([remedy for rule in rules if rule for remedy in rule.remedies], cause.facts):
            for patches in _patches(offer, gate, workloads, verdict.pods, now):
                cautions = [*offer.cautions, *_template_cautions(patches, verdict.pods, workloads, claims)]
                found.append(Proposal(patches, " ".join(filter(None, [offer.risk, *cautions])), bool(cautions)))
    found.sort(key=lambda each: (each.has_cautions, each.patches[0].subject not in cause.budgets))
    return next((each for each in found if _removes(each.patches, gate, workloads, verdict, cause, now)), None)


def _patches(
    offer: Offer, gate: Gate, workloads: Workloads, pods: PodSet, now: datetime
) -> Iterator[list[ManifestPatch]]:
    """A remedy is asked about a bare pod, and what it does to that is done to the template."""
    if offer.target == "workload":
        yield [ManifestPatch(pods.subject, (), offer.operand)]
        return
    if offer.action == "add-replica":
        # The budget is relaxed too, so that it stays right whatever the number of replicas.
        more = _one_more_replica(workloads, pods)
        relaxed = _patches(offer._replace(action="relax-budget"), gate, workloads, pods, now) if more else ()
        yield from ([*patches, *more] for patches in relaxed)
        return
    if not pods.template_from or offer.action in ("flag", "param"):
        return
    pod = copied(pods.pod, metadata=copied(pods.pod.metadata, owner_references=()))
    budgets = workloads.budgets_of(pod)
    raw = {each.subject: workloads.raw.get(each.subject, b"{}") for each in budgets}
    run = Run(budgets_and_namespaces(workloads, [pods], budgets, ()).changed(raw=raw), gate.library, now)
    run.budgets = PlannedBudgets(run.cluster, workloads.selected_by, during_jobs=True)
    alternatives: list[list[ManifestPatch | None]]
    if offer.action == "patch" and offer.target == "subject":
        alternatives = [[_for_pods(pods, offer.operand)]]
    else:
        alternatives = [
            [
                _for_pods(pods, each.patch)
                if each.target.kind == "Pod"
                else ManifestPatch(each.target.subject, (), None if each.delete else each.patch)
                for change in changes
                for each in change.patches
            ]
            for changes in changes_for(offer, Site(Patcher(run.budgets), run, pod, pod))
        ]
    yield from (list(filter(None, each)) for each in alternatives if each and None not in each)


def _template_cautions(
    patches: Sequence[ManifestPatch], pods: PodSet, workloads: Workloads, claims: Mapping[str, VolumeClaim]
) -> list[str]:
    item = pods.workload
    if not any(each.subject == item.subject and each.path for each in patches):
        return []
    if item.kind == "Job" and item.metadata.uid:
        return ["The template of a Job that exists can't be changed, so the patch is for its next run."]
    if item.kind == "Deployment":
        names = (f"PersistentVolumeClaim/{item.namespace}/{each.claim_name}" for each in pods.pod.spec.volumes)
        return volume_cautions(loosely(workloads.raw.get(item.subject, b"{}")), filter(None, map(claims.get, names)))
    return []


def _one_more_replica(workloads: Workloads, pods: PodSet) -> list[ManifestPatch]:
    subject = pods.scaler.subject if pods.scaler else pods.subject
    if pods.custom or subject not in workloads.raw or not can_add_replica(pods.workload.kind, pods.pod, pods.scaler):
        return []
    spec = replicas_spec(pods.replicas + 1, pods.scaler, loosely(workloads.raw[subject]))
    return [ManifestPatch(subject, (), {"spec": spec})]


def _for_pods(pods: PodSet, body: dict[str, Any]) -> ManifestPatch | None:
    """An operator's kind may have a place for its pods' metadata, and no template."""
    source, item = pods.template_from, pods.workload
    metadata = body["metadata"] if body.keys() == {"metadata"} else None
    if metadata and isinstance(item, Workload) and (overriding := item.overriding_path(metadata)):
        return ManifestPatch(item.subject, overriding, metadata)
    if not isinstance(source, Workload):
        return ManifestPatch(source.subject, () if isinstance(source, Pod) else ("template",), body) if source else None
    path, body = (template_path(source), body) if metadata is None else (metadata_path(source), metadata)
    return None if path is None else ManifestPatch(source.subject, path, body)


def _removes(
    patches: Sequence[ManifestPatch], gate: Gate, workloads: Workloads, verdict: Verdict, cause: Cause, now: datetime
) -> bool:
    """Whether the patches remove the cause and add no error."""
    if any(each.subject not in workloads.raw for each in patches):
        return False
    data: dict[str, Any] = {}
    for subject, path, body in patches:
        item = workloads.objects[subject]
        old = data.get(subject) or {
            **loosely(workloads.raw[subject]),
            "apiVersion": item.api_version,
            "kind": item.kind,
        }
        data[subject] = body and _merged_at(old, path, body)
    custom = verdict.pods.custom
    if custom and custom.missing:  # A patch might hide what the missing object sets.
        return False
    used = custom.used if custom else None
    try:
        read = [
            (it, each) for each in data.values() if each for it in objects_in(each, workloads.kinds, lambda *_: used)
        ]
    except ValueError:
        return False
    put = [item for item, _ in read]
    with workloads.changed(data, put, {item.subject: msgspec.json.encode(each) for item, each in read}):
        after = gate.judge(workloads, subjects_among(workloads, [verdict.pods.subject]), now).verdicts
    left = {pair for each in after for pair in each.ids}
    fixed = {(name, cause.severity) for name in cause.ids}
    return bool(after) and left.isdisjoint(fixed) and all(severity != "error" for _, severity in left - verdict.ids)


def _merged_at(data: Any, path: Path, body: dict[str, Any]) -> Any:
    if not path:
        return merged(data, body)
    copy, step = data.copy() if data else {}, path[0]
    copy[step] = _merged_at(copy[step] if isinstance(step, int) else copy.get(step), path[1:], body)
    return copy
