"""Runs the policies in order, and gathers the report."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from datetime import datetime

from scalegate.decisions.capacity import judge_capacity
from scalegate.decisions.cluster_notes import halt_of
from scalegate.decisions.coverage import coverage_warnings
from scalegate.decisions.eviction import judge_eviction
from scalegate.decisions.exceptions import mark_exceptions
from scalegate.decisions.nomination import judge_nomination
from scalegate.decisions.pending import judge_pending
from scalegate.decisions.readiness import judge_readiness
from scalegate.decisions.run import Run, Watcher
from scalegate.decisions.scale_down import judge_scale_down
from scalegate.decisions.suggestions import profile_suggestions
from scalegate.errors import did_you_mean, problem
from scalegate.facts.autoscaler.flags import with_autoscaler_flags
from scalegate.rules.library import Library
from scalegate.snapshot.cluster import Cluster, Gap
from scalegate.sources.inventory import Inventory
from scalegate_schemas.report import Notice, ParamValue, Report
from scalegate_schemas.units import format_duration

# Each policy's driver, and the policies whose results it builds on.
DRIVERS: dict[str, tuple[Callable[[Run], None], tuple[str, ...]]] = {
    "readiness": (judge_readiness, ()),
    "nomination": (judge_nomination, ()),
    "pending": (judge_pending, ("readiness", "nomination")),
    "capacity": (judge_capacity, ("readiness", "nomination")),
    "eviction": (judge_eviction, ()),
    "scale-down": (judge_scale_down, ("readiness", "nomination", "capacity", "eviction")),
}


def cluster_of(inventory: Inventory) -> Cluster:
    gaps = (Gap(each.kind, each.namespace, each.name, each.node) for each in inventory.malformed)
    return Cluster(inventory.objects.values(), inventory.listed, gaps)


def start_run(inventory: Inventory, library: Library, now: datetime, watcher: Watcher | None = None) -> Run:
    """A run that has judged nothing yet, with what there is to say about the input."""
    cluster = cluster_of(inventory)
    library, about_flags = with_autoscaler_flags(library, cluster)
    run = Run(cluster, library, now, inventory.raw, watcher)
    run.warnings += (*input_warnings(inventory), *about_flags, *coverage_warnings(run), *profile_suggestions(run))
    run.errors += input_errors(inventory)
    return run


def run_policies(run: Run, only: Collection[str] = ()) -> None:
    """With `only`, other policies run just if these build on them, and their decisions are dropped."""
    for name in set(only) - DRIVERS.keys():
        raise problem(f"unknown policy {name}", hint=did_you_mean(name, DRIVERS))
    needed = {earlier for name in only for earlier in (name, *DRIVERS[name][1])} or DRIVERS.keys()
    for name, (driver, _) in DRIVERS.items():
        if name in needed:
            driver(run)
    if only:
        run.decisions = [decision for decision in run.decisions if decision.policy in only]
    mark_exceptions(run)


def input_warnings(inventory: Inventory) -> Iterator[Notice]:
    for place, why in inventory.skipped:
        yield Notice(code="skipped", message=f"Skipped: {why}.", place=str(place))
    for subject in sorted(inventory.conflicts):
        message = "It is in the input twice, with different content. The later resourceVersion counts."
        yield Notice(code="duplicate-object", subject=subject, message=message, place=str(inventory.places[subject]))


def input_errors(inventory: Inventory) -> Iterator[Notice]:
    for each in inventory.malformed:
        yield Notice(code="malformed-object", subject=each.subject, message=each.cause, place=str(each.place))


def params_of(run: Run) -> dict[str, ParamValue]:
    return {
        param.name: ParamValue(
            value=format_duration(param.value) if param.kind == "duration" else param.value, source=param.source
        )
        for param in run.library.params
    }


def report_of(run: Run) -> Report:
    summary: dict[str, dict[str, int]] = {}
    for (policy, verdict), count in Counter((each.policy, each.verdict) for each in run.decisions).items():
        summary.setdefault(policy, {})[verdict] = count
    return Report(
        now=run.now,
        profiles=list(run.library.profiles),
        params=params_of(run),
        halt=halt_of(run),
        summary={policy: {**dict(sorted(counts.items())), **run.totals[policy]} for policy, counts in summary.items()},
        decisions=run.decisions,
        warnings=run.warnings,
        errors=run.errors,
    )
