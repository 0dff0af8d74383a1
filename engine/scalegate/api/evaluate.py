"""Every decision for a cluster."""

from collections.abc import Iterable
from datetime import datetime

from scalegate.api.settings import Names, ParamValues, Paths, given_time, library_for, names
from scalegate.collector import collecting_rarely
from scalegate.decisions.pipeline import DRIVERS, run_policies, start_run
from scalegate.decisions.report import report_of
from scalegate.decisions.run import Run
from scalegate.sources.reader import Source, read_cluster
from scalegate_schemas.report import Report


@collecting_rarely()
def evaluate(
    sources: Source | Iterable[Source],
    *,
    policies: Paths = (),
    profiles: Names = (),
    params: ParamValues | None = None,
    now: datetime | str | None = None,
    only: Names = (),
    node_lists: bool = True,
) -> Report:
    """Judge a cluster, given as files, folders or objects.

    `policies` are files or folders with policies and overlays, and `only` limits the report to the named policies.
    Without `node_lists`, a pending pod has the count of the nodes that it fits, and not their names.
    Raises `InputError` if a source or a policy can't be used. Malformed objects are listed in the report's `errors`.
    """
    return evaluate_run(read_run(sources, policies, profiles, params, now), only, node_lists)


def evaluate_run(run: Run, only: Names, node_lists: bool) -> Report:
    run.node_lists = node_lists
    run_policies(run, names(only) or DRIVERS)
    return report_of(run, names(only))


def read_run(
    sources: Source | Iterable[Source],
    policies: Paths = (),
    profiles: Names = (),
    params: ParamValues | None = None,
    now: datetime | str | None = None,
    keep_raw: bool = False,
) -> Run:
    """`keep_raw` is for verbs that try patches."""
    library, moment = library_for(policies, profiles, params), given_time(now)
    return start_run(read_cluster(sources, keep_raw or library.reads_raw_objects), library, moment)
