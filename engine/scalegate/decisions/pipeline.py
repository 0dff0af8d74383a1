"""Runs the policies in order."""

from collections.abc import Callable, Collection
from datetime import datetime

from scalegate.decisions.capacity import judge_capacity
from scalegate.decisions.coverage import coverage_warnings
from scalegate.decisions.eviction import judge_eviction
from scalegate.decisions.exceptions import mark_exceptions
from scalegate.decisions.intake import cluster_of, input_errors, input_warnings
from scalegate.decisions.nomination import judge_nomination
from scalegate.decisions.pending import judge_pending
from scalegate.decisions.readiness import judge_readiness
from scalegate.decisions.run import Run, Watcher
from scalegate.decisions.scale_down import judge_scale_down
from scalegate.decisions.suggestions import profile_suggestions
from scalegate.errors import did_you_mean, problem
from scalegate.facts.autoscaler.flags import with_autoscaler_flags
from scalegate.rules.library import Library
from scalegate.sources.inventory import Inventory

# Each policy's driver, and the policies whose results it builds on.
DRIVERS: dict[str, tuple[Callable[[Run], None], tuple[str, ...]]] = {
    "readiness": (judge_readiness, ()),
    "nomination": (judge_nomination, ()),
    "pending": (judge_pending, ("readiness", "nomination")),
    "capacity": (judge_capacity, ("readiness", "nomination")),
    "eviction": (judge_eviction, ()),
    "scale-down": (judge_scale_down, ("readiness", "nomination", "capacity", "eviction")),
}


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
