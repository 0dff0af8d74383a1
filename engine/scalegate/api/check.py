"""The gate, on manifests or on a cluster."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from scalegate.api.config import PathPatterns
from scalegate.api.settings import Names, ParamValues, Paths, clock, given_time, library_for, names
from scalegate.collector import collecting_rarely, free_later
from scalegate.decisions.input_notices import time_of
from scalegate.decisions.report import report_of
from scalegate.decisions.run import Run
from scalegate.discovery.karpenter import discover_autoscalers
from scalegate.errors import InputError, did_you_mean, problem
from scalegate.gate.baseline import Baseline
from scalegate.gate.judge import Gate
from scalegate.gate.review import Review
from scalegate.rules.library import Library
from scalegate.simulation.kinds import kinds_of
from scalegate.snapshot.cluster import Cluster
from scalegate.sources.manifests import Manifests, read_dump, read_manifests
from scalegate.sources.reader import Feed, Source, each_source, excluding
from scalegate_schemas.report import Autoscaler, Decision, Notice, Report

FAILING = {"error": ("error", "undecided"), "warning": ("error", "undecided", "warning"), "never": ()}
"""For each value of `fail_on`, the gate's verdicts that fail."""
_MOST_SKIPS_SHOWN = 10


@collecting_rarely()
def check(
    sources: Source | Iterable[Source],
    *,
    cluster: Source | Iterable[Source] = (),
    policies: Paths = (),
    profiles: Names = (),
    params: ParamValues | None = None,
    now: datetime | str | None = None,
    fail_on: str = "error",
    baseline: str | os.PathLike[str] | None = None,
    namespace: str = "",
    exclude: Names = (),
) -> Report:
    """Judge the pods that workloads would create. It fails if the report's `summary["gate"]["failing"]` is not 0.

    With `cluster`, the sources are judged as a change to that cluster. `namespace` is for objects that name none, and
    `exclude` has patterns of paths to leave out. Raises `InputError` if there is nothing to check, or if a source or
    a policy can't be used. Malformed objects are listed in the report's `errors`.
    """
    section = Section(None, library_for(policies, profiles, params))
    options: dict[str, Any] = {"now": now, "fail_on": fail_on, "baseline": baseline, "namespace": namespace}
    return check_sections(excluding(sources, names(exclude)), each_source(cluster), [section], **options)


class Section(NamedTuple):
    """Manifests that are judged together, under policies of their own."""

    paths: PathPatterns | None
    """None for all that no other section takes."""
    library: Library


def check_sections(
    sources: list[Source],
    cluster: list[Source],
    sections: Sequence[Section],
    *,
    now: datetime | str | None,
    fail_on: str,
    baseline: str | os.PathLike[str] | None,
    namespace: str,
) -> Report:
    """The report's profiles and params are those of the first section, which has no paths."""
    if fail_on not in FAILING:
        raise problem(f"unknown severity {fail_on}", hint=did_you_mean(fail_on, FAILING))
    known = Baseline(Path(baseline) if baseline else None)
    run = Run(Cluster(()), sections[0].library, clock(now))
    reviews, gates = list[Review](), list[Decision]()
    for section in sections:
        library = section.library
        existing = read_dump(cluster, kinds_of(library), library.reads_raw_objects) if cluster else None
        manifests = _read(sources, section, sections, namespace, existing)
        if section.paths and not (manifests.objects or manifests.skipped or manifests.malformed or manifests.unknown):
            continue
        reviews.append(review := _review(run, library, manifests, known, existing, given_time(now)))
        run.library = run.library if section.paths else review.gate.library
        for eviction, gate, _ in review.decided:
            if section.paths:
                gate.details |= {"paths": section.paths.patterns, "profiles": list(library.profiles)}
            run.decisions.append(eviction)
            gates.append(gate)
        run.warnings += review.warnings
        run.errors += review.errors
    run.warnings, run.errors = _distinct([*run.warnings, *known.outdated(gates)]), _distinct(run.errors)
    other_kinds = Counter(raw.kind for review in reviews for raw in review.manifests.unknown)
    if not run.errors and not any(review.has_a_template for review in reviews):
        raise _nothing_to_check(
            run, {*other_kinds, *(it.kind for each in reviews for it in each.manifests.objects.values())}
        )
    failing = [each for each in gates if each.verdict in FAILING[fail_on] and "baseline" not in each.details]
    for decision in failing:
        decision.details["failing"] = True
    run.decisions += gates
    report = report_of(run)
    judged_for = dict.fromkeys(name for review in reviews if review.decided for name in review.gate.autoscalers)
    found = {each.name: each for each in report.autoscalers}
    report.autoscalers = [found.get(name) or Autoscaler(name=name) for name in judged_for or found]
    report.summary.setdefault("gate", {})["failing"] = len(failing)
    report.summary["otherKinds"] = dict(sorted(other_kinds.items()))
    free_later(reviews)
    return report


def _read(
    sources: list[Source], section: Section, sections: Sequence[Section], namespace: str, existing: Manifests | None
) -> Manifests:
    def takes(file: Path) -> bool:
        return section.paths.match(file) if section.paths else not any(it and it.match(file) for it, _ in sections)

    if section.paths:
        sources = [each for each in sources if not isinstance(each, Feed | Mapping) and each != "-"]
    return read_manifests(sources, kinds_of(section.library), True, namespace, takes, existing)


def _review(
    run: Run, library: Library, manifests: Manifests, known: Baseline, existing: Manifests | None, now: datetime | None
) -> Review:
    """Adds what there is to say about the cluster to `run`."""
    if not existing:
        if "Node" in manifests.listed:  # a dump, which may have the autoscaler's own flags
            library, _ = discover_autoscalers(library, manifests.cluster(), manifests.places)
        run.now, about_time = time_of(manifests, now)
        run.warnings += about_time
        return Review(Gate(library), manifests, known, run.now)

    # Imported here, as the ledger takes longer to load than a chart takes to check.
    from scalegate.decisions.pipeline import start_run
    from scalegate.gate.impact import Preview

    before = start_run(existing, library, now)
    run.now = before.now
    run.warnings += before.warnings
    run.errors += before.errors
    # The manifests are applied now, so an old snapshot must not keep an exception from expiring.
    return Review(Gate(before.library), manifests, known, clock(now), existing, Preview(before))


def _nothing_to_check(run: Run, kinds: set[str]) -> InputError:
    """A wrong path or a failed render must not pass."""
    skips = [f"{each.place}: {each.message}" for each in run.warnings if each.place]
    skips += [f"{each.details['place']}: {each.message}" for each in run.decisions if each.policy == "eviction"]
    lines = skips[:_MOST_SKIPS_SHOWN] + (["..."] if len(skips) > _MOST_SKIPS_SHOWN else [])
    if kinds:
        lines.append(f"Its kinds are {', '.join(sorted(kinds))}.")
    return problem("nothing to check: the input has no workload or bare pod to judge", hint="\n  ".join(lines))


def _distinct(notices: Iterable[Notice]) -> list[Notice]:
    return list({(each.code, each.subject, each.place, each.message): each for each in notices}.values())
