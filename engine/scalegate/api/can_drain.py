"""Whether a drain or a pool upgrade will finish."""

import re
from collections.abc import Iterable
from datetime import datetime

from scalegate.api.settings import Names, ParamValues, Paths, given_time, library_for, names
from scalegate.collector import collecting_rarely
from scalegate.decisions.coverage import coverage_warnings
from scalegate.decisions.input_notices import input_warnings, time_of
from scalegate.decisions.pipeline import start_run
from scalegate.errors import problem
from scalegate.snapshot.names import find_nodes
from scalegate.sources.reader import Source, read_cluster
from scalegate.verbs.can_drain.can_drain import drain_report
from scalegate_schemas.answers.drain import DrainReport, Procedure
from scalegate_schemas.objects.nodes import Node


@collecting_rarely()
def can_drain(
    nodes: Names,
    sources: Source | Iterable[Source],
    *,
    surge: int | str | None = None,
    parallel: int | str = 1,
    rolling: bool = False,
    uncordon: bool = False,
    policies: Paths = (),
    profiles: Names = (),
    params: ParamValues | None = None,
    now: datetime | str | None = None,
) -> DrainReport:
    """Simulate the drain of `nodes`, each given as NAME, zone/NAME or LABEL=VALUE. Nothing is changed.

    `parallel` nodes are drained at once. With `surge`, each is replaced by a new node, and that many new nodes are
    added ahead. Both take a percentage too, such as "25%". With `rolling`, a node is cordoned only when its turn
    comes. With `uncordon` it is also uncordoned after its drain. The report's `finishes` says whether all are drained.
    Raises `InputError` if the input can't be used.
    """
    if uncordon and surge is not None:
        raise problem("surge replaces the nodes, and uncordon keeps them", hint="Give one of the two.")
    if not names(nodes):
        raise problem("no node to drain was given")
    surge_of, parallel_of = _Amount("surge", surge or 0, least=0), _Amount("parallel", parallel, least=1)
    library, moment = library_for(policies, profiles, params), given_time(now)
    inventory = read_cluster(sources, keep_raw=True)
    run = start_run(inventory, library, moment)
    # Without what there is to say about the autoscaler, which has no part in a drain.
    run.warnings = [*time_of(inventory, moment)[1], *input_warnings(inventory), *coverage_warnings(run)]
    chosen = find_nodes(names(nodes), run.cluster.all(Node))
    procedure = Procedure(
        surge=None if surge is None else surge_of.among(len(chosen)),
        parallel=parallel_of.among(len(chosen)),
        rolling=rolling or uncordon,
        uncordon=uncordon,
    )
    return drain_report(run, chosen, procedure, inventory.places)


class _Amount:
    """A count of nodes or a percentage, checked before the cluster is read."""

    def __init__(self, name: str, typed: int | str, least: int) -> None:
        found = re.fullmatch(r"([0-9]{1,9})(%?)", str(typed).strip())
        if not found or int(found[1]) < least:
            raise problem(f"{name} must be a whole number of {least} or more, or a percentage such as 25%, not {typed}")
        self._number, self._percent = int(found[1]), bool(found[2])

    def among(self, nodes: int) -> int:
        """A percentage is rounded up."""
        return min(-(-self._number * nodes // 100) if self._percent else self._number, nodes)
