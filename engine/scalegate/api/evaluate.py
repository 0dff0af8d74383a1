"""Every decision for a cluster."""

from collections.abc import Iterable
from datetime import datetime

from scalegate.api.settings import Names, ParamValues, Paths, clock, library_for, names
from scalegate.decisions.pipeline import report_of, run_policies, start_run
from scalegate.sources.reader import Source, read_cluster
from scalegate_schemas.report import Report


def evaluate(
    sources: Source | Iterable[Source],
    *,
    policies: Paths = (),
    profiles: Names = (),
    params: ParamValues | None = None,
    now: datetime | str | None = None,
    only: Names = (),
) -> Report:
    """Judge a cluster, given as files, folders or objects.

    `policies` are files or folders with policies and overlays, and `only` limits the report to the named policies.
    Raises `InputError` if a source or a policy can't be used. Malformed objects are listed in the report's `errors`.
    """
    library, moment = library_for(policies, profiles, params), clock(now)
    run = start_run(read_cluster(sources, library.reads_raw_objects), library, moment)
    run_policies(run, names(only))
    return report_of(run)
