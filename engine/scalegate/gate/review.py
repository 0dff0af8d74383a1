"""Runs the gate over manifests, in each of their variants."""

from collections import ChainMap, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from scalegate.decisions.input_notices import input_errors, input_warnings
from scalegate.gate.affected import affected_by
from scalegate.gate.baseline import Baseline
from scalegate.gate.decisions import Decided, Decisions
from scalegate.gate.judge import Gate, subjects_among
from scalegate.gate.omissions import omissions, selects_nothing
from scalegate.gate.variants import Variant, variants
from scalegate.simulation.unknown_kinds import skipped_kinds
from scalegate.simulation.workloads import MODELS, PodSet, Workloads, owner_of
from scalegate.snapshot.cluster import Gap
from scalegate.sources.manifests import Located, Manifests
from scalegate_schemas.objects.meta import Object
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget, Workload
from scalegate_schemas.report import Notice

if TYPE_CHECKING:
    from scalegate.gate.impact import Preview

_Copies = Mapping[str, Located]
"""By subject."""


class Review:
    """`existing` and `preview` describe the cluster that the manifests are applied to."""

    def __init__(
        self,
        gate: Gate,
        manifests: Manifests,
        baseline: Baseline,
        now: datetime,
        existing: Manifests | None = None,
        preview: "Preview | None" = None,
    ) -> None:
        self.gate, self.manifests, self._now, self._preview = gate, manifests, now, preview
        self._decisions = Decisions(gate, baseline, manifests, now)
        self._existing, self._existing_raw = (existing.objects, existing.raw) if existing else ({}, {})
        malformed = (*manifests.malformed, *(existing.malformed if existing else ()))
        self._gaps = {Gap(each.kind, each.namespace, each.name, each.node) for each in malformed}
        unowned = (each for each in self._existing.values() if not (isinstance(each, Pod) and owner_of(each)))
        self._workloads = Workloads(gate.library, unowned, self._existing_raw)
        self._selects: dict[tuple[str, str], bool] = defaultdict(bool)
        """Whether each budget, by subject and place, selects a workload in any variant."""
        self.has_a_template = False
        self.errors = list(input_errors(manifests))
        self.warnings = [each for each in input_warnings(manifests) if each.subject not in manifests.conflicts]
        self.warnings += skipped_kinds(manifests, self._workloads.kinds)
        self.decided = _merged(self._judge_variants())
        self.warnings += (notice for each in self.decided for notice in each.warnings)
        self.warnings += (selects_nothing(*key) for key, selects in self._selects.items() if not selects)
        for subject in sorted(manifests.conflicts):
            if isinstance(manifests.objects[subject], MODELS):
                message = "It is in the input more than once, with different content. Each copy was judged."
                self.warnings.append(Notice(code="duplicate-object", subject=subject, message=message))

    def _judge_variants(self) -> Iterator[Decided]:
        """Of a later variant only what differs from the first is judged, so the work grows as the input does."""
        copies = [each for each in self.manifests.copies if isinstance(each.item, MODELS)]
        first, others = variants(copies, self.manifests.conflicts)
        applied = {each.item.subject: each for each in first}
        touched = self._touched(first) if self._existing else {}
        self._workloads.replace((), [each.item for each in first], {name: each.json for name, each in applied.items()})
        yield from self._judge(applied.keys() | touched.keys(), first, applied, touched)
        for variant in others:
            yield from self._judge_variant(variant, applied)

    def _judge_variant(self, variant: Variant, first: dict[str, Located]) -> list[Decided]:
        """`first` is changed and then restored, as copying it would cost more than the variant does."""
        own = {each.item.subject: each for each in variant.put}
        drop = {each.item.subject for each in variant.drop} - own.keys()
        put = [*(each.item for each in variant.put), *(self._existing[name] for name in drop if name in self._existing)]
        raw: Any = ChainMap({name: each.json for name, each in own.items()}, self._existing_raw)
        affected = set.union(*affected_by(self._workloads, drop, put, self.gate.library))
        left_out = {name: first.pop(name) for name in drop}
        with self._workloads.changed(drop, put, raw):
            decided = self._judge(affected, variant.put, ChainMap(own, first), dict.fromkeys(affected, variant.put[0]))
        first |= left_out
        return decided

    def _touched(self, copies: Sequence[Located]) -> _Copies:
        """The cluster's workloads that the manifests affect, each with a manifest that does."""
        workloads = self._workloads
        _, neighbours = affected_by(workloads, (), [each.item for each in copies], self.gate.library)
        in_namespace = {each.item.namespace or each.item.name: each for each in copies}
        touched = {name: in_namespace[workloads.objects[name].namespace] for name in neighbours}
        return touched | {name: each for each in copies for name in workloads.governed_by(each.item)}

    def _judge(
        self, names: Collection[str], own: Sequence[Located], applied: _Copies, touched: _Copies
    ) -> list[Decided]:
        workloads, impact = self._workloads, None
        pod_sets = subjects_among(workloads, names)
        if self._preview:
            impact = partial(self._preview.changes, self._to_apply({*names, *_template_sources(pod_sets)}, applied))
        # The status of a budget in the cluster describes the time before the change.
        outcome = self.gate.judge(workloads, pod_sets, self._now, gaps=self._gaps, use_status=not impact, impact=impact)
        places = {name: at.place for name in names if (at := applied.get(name) or touched.get(name))}
        judged = {each.subject for each in pod_sets}
        passed_over = [each.item for each in own if each.item.subject not in judged]
        idle = (workloads.pod_set(each) for each in passed_over if isinstance(each, Workload) and not owner_of(each))
        self.has_a_template = self.has_a_template or any(each.template_from for each in (*pod_sets, *idle))
        for item in (*passed_over, *(budget for each in pod_sets for budget in workloads.budgets_of(each.pod))):
            if isinstance(item, Budget) and item.subject in applied:
                selects = workloads.selected_by(item) or (item.status and item.status.expected_pods)
                self._selects[item.subject, str(applied[item.subject].place)] |= bool(selects)
        notices = [*omissions(passed_over, workloads), *outcome.warnings]
        for notice in (*notices, *outcome.errors):
            at = applied.get(notice.subject or "") or touched.get(notice.subject or "")
            notice.place = notice.place or (str(at.place) if at else None)
        self.warnings += notices
        self.errors += outcome.errors
        return [self._decisions.of(each, places[each.pods.subject], workloads, applied) for each in outcome.verdicts]

    def _to_apply(self, names: Collection[str], applied: _Copies) -> list[Object]:
        """Of the workloads only `names`. The others are not placed again, so their pods must keep their room."""
        supporting = (each for each in self.manifests.objects.values() if not isinstance(each, MODELS))
        chosen = (item for name, (item, *_) in applied.items() if name in names or not isinstance(item, Workload | Pod))
        return [*supporting, *chosen]


def _template_sources(pod_sets: Iterable[PodSet]) -> Iterator[str]:
    return (each.template_from.subject for each in pod_sets if each.template_from)


def _merged(found: Iterable[Decided]) -> list[Decided]:
    """A workload that several variants share is listed once for each distinct finding, or once if it passes."""
    by_copy: dict[tuple[str, str], dict[str, Decided]] = defaultdict(dict)
    for each in found:
        details = each.gate.details
        by_copy[each.gate.subject, details["place"]].setdefault(
            f"{details.get('causes')}{details.get('related')}", each
        )
    groups = (list(by_copy[key].values()) for key in sorted(by_copy))
    return [each for group in groups for each in [one for one in group if one.gate.verdict != "pass"] or group[:1]]
