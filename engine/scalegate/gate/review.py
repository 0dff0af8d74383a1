"""Runs the gate over manifests, and says where in them each finding is."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scalegate import files
from scalegate.decisions.run import Run
from scalegate.errors import Place
from scalegate.gate.judge import Finding, Gate
from scalegate.gate.manifests import Located, Manifests
from scalegate.gate.omissions import input_omissions, object_omissions
from scalegate.gate.subjects import Subjects
from scalegate.gate.variants import GATED, variants
from scalegate.snapshot.cluster import Cluster, Gap
from scalegate_schemas.report import Notice

if TYPE_CHECKING:
    from scalegate.gate.impact import Preview


class Review:
    """Records its results in `run`. `existing` and `preview` describe the cluster that the manifests are applied to."""

    def __init__(
        self, run: Run, manifests: Manifests, existing: Manifests | None = None, preview: "Preview | None" = None
    ) -> None:
        self._run, self._manifests, self._preview = run, manifests, preview
        self._gate = Gate(run.library)
        self._existing = [
            Located(item, existing.places[name], existing.raw.get(name, b""))
            for name, item in (existing.objects.items() if existing else ())
            if existing and isinstance(item, GATED)
        ]
        malformed = (*manifests.malformed, *(existing.malformed if existing else ()))
        self._gaps = [Gap(each.kind, each.namespace, each.name, each.node) for each in malformed]

    def record(self) -> None:
        run, manifests = self._run, self._manifests
        run.warnings += input_omissions(manifests)
        found = [each for variant in variants(manifests.copies, manifests.conflicts) for each in self._judge(variant)]
        ordered = _merged(found)
        run.decisions += [each.eviction for each in ordered] + [each.gate for each in ordered]
        for subject in sorted(manifests.conflicts):
            if isinstance(manifests.objects[subject], GATED):
                message = "It is in the input more than once, with different content. Each copy was judged."
                run.warnings.append(Notice(code="duplicate-object", subject=subject, message=message))
        # A budget that several variants share needs a workload in only one of them.
        used = {name for each in found for name in each.eviction.details.get("budgets", ())}
        warnings = (each for each in run.warnings if each.code != "budget-selects-nothing" or each.subject not in used)
        run.warnings, run.errors = _distinct(warnings), _distinct(run.errors)

    def _judge(self, variant: Sequence[Located]) -> list[Finding]:
        applied = {each.item.subject: each for each in variant}
        every = {each.item.subject: each for each in self._existing} | applied
        cluster = Cluster((each.item for each in every.values()), ["PodDisruptionBudget"], self._gaps)
        places = dict(self._touched(cluster, applied)) | {name: each.place for name, each in applied.items()}
        outcome = self._gate.judge(
            cluster,
            self._run.now,
            places,
            {name: each.json for name, each in every.items() if each.json},
            # The status of a budget in the cluster describes the time before the change.
            use_status=not self._preview,
            impact=partial(self._preview.changes, applied) if self._preview else None,
        )
        for finding in outcome.findings:
            eviction, where = finding.eviction, self._whereabouts(places[finding.subject])
            eviction.details |= where
            finding.gate.details |= where
            if eviction.reason == "NotEnoughPdb" or "drainWouldFail" in eviction.details:
                budgets = eviction.details.get("budgets", ())
                finding.gate.details["related"] = {name: str(every[name].place) for name in budgets}
        judged = {finding.subject for finding in outcome.findings}
        passed_over = (each.item for name, each in applied.items() if name not in judged)
        notices = [
            *(notice for finding in outcome.findings for notice in finding.warnings),
            *object_omissions(passed_over, cluster, outcome.budgets),
            *outcome.warnings,
        ]
        for notice in (*notices, *outcome.errors):
            if notice.subject in places and not notice.place:
                notice.place = str(places[notice.subject])
        self._run.warnings += notices
        self._run.errors += outcome.errors
        return outcome.findings

    def _touched(self, cluster: Cluster, applied: Mapping[str, Located]) -> Iterator[tuple[str, Place]]:
        """The cluster's workloads that get a new budget or scaler, each with the place of that."""
        if self._existing:
            for subject in Subjects(cluster, self._gate.kinds, self._gate.injectors).running():
                for cause in (subject.scaler, *cluster.budgets_of(subject.pod)):
                    if cause and cause.subject in applied:
                        yield subject.item.subject, applied[cause.subject].place

    def _whereabouts(self, place: Place) -> dict[str, Any]:
        sources = self._manifests.helm_sources if place.file == files.STDIN else []
        at = bisect(sources, (place.line, ""))
        return {"place": str(place), **({"template": _in_checkout(sources[at - 1][1])} if at else {})}


def _merged(findings: Iterable[Finding]) -> list[Finding]:
    """A workload that several variants share is listed once for each distinct complaint, or once if it passes."""
    by_copy: dict[tuple[str, str], dict[str, Finding]] = defaultdict(dict)
    for each in findings:
        by_copy[each.subject, each.gate.details["place"]][each.gate.rule + each.gate.message] = each
    groups = (list(by_copy[key].values()) for key in sorted(by_copy))
    return [each for group in groups for each in [one for one in group if one.severity != "pass"] or group[:1]]


def _in_checkout(template: str) -> str:
    """Helm begins the path with the chart's name, whether it was run in the chart, beside it or above charts/."""
    path = Path(template)
    choices = (path, Path(*path.parts[1:]), "charts" / path)
    return next((each.as_posix() for each in choices if each.is_file()), template)


def _distinct(notices: Iterable[Notice]) -> list[Notice]:
    return list({(each.code, each.subject, each.place, each.message): each for each in notices}.values())
