"""The nodes that can go together, and the fixes that would free more."""

import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from inspect import signature
from typing import Any

from scalegate.api.settings import Names, ParamValues, Paths, given_time, library_for, names
from scalegate.collector import collecting_rarely
from scalegate.decisions.pipeline import start_run
from scalegate.simulation.kinds import kinds_of
from scalegate.sources.manifests import read_dump, read_manifests
from scalegate.sources.prices import read_prices
from scalegate.sources.reader import Source, each_source, read_cluster
from scalegate.verbs.page.page import page_for
from scalegate.verbs.plan.plan import PlanRequest, plan_for
from scalegate.verbs.plan.what_if import WhatIf
from scalegate_schemas.answers.page import Page
from scalegate_schemas.answers.plan import Plan


@collecting_rarely()
def plan(
    sources: Source | Iterable[Source],
    *,
    prices: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    remove: Names = (),
    cordon: Names = (),
    add: Mapping[str, int] | None = None,
    apply: Source | Iterable[Source] = (),
    namespace: str | None = None,
    by: str | None = None,
    policies: Paths = (),
    profiles: Names = (),
    params: ParamValues | None = None,
    now: datetime | str | None = None,
) -> Plan:
    """Plan the removal of nodes. Nothing is changed.

    `prices` gives the hourly cost of each instance type, as a mapping or a file. The what-ifs `remove` and `cordon`
    take nodes as NAME, zone/NAME or LABEL=VALUE; `add` maps a node to a number of copies; and `apply` takes patches
    and manifests, which are in `namespace` unless they name one. `by` is the label that names teams.
    Raises `InputError` if the input can't be used.
    """
    what_ifs = {"remove": remove, "cordon": cordon, "add": add, "apply": apply, "namespace": namespace}
    settings = {"policies": policies, "profiles": profiles, "params": params, "now": now}
    return plan_for(_request(sources, prices=prices, by=by, **settings, **what_ifs))


def plan_page(sources: Source | Iterable[Source], alone: bool = False, **arguments: Any) -> Page:
    """Takes the arguments of `plan`. With `alone`, the map has the verdicts of `evaluate`."""
    given = signature(plan).bind(sources, **arguments)
    given.apply_defaults()
    return page_for(_request(**given.arguments), alone)


def _request(sources: Source | Iterable[Source], **given: Any) -> PlanRequest:
    library, moment = library_for(given["policies"], given["profiles"], given["params"]), given_time(given["now"])
    prices, manifests = None if given["prices"] is None else read_prices(given["prices"]), each_source(given["apply"])
    kinds, namespace = kinds_of(library), given["namespace"] or ""
    inventory = read_dump(sources, kinds, keep_raw=True) if manifests else read_cluster(sources, keep_raw=True)
    applied = read_manifests(manifests, kinds, True, namespace, cluster=inventory) if manifests else None
    what_if = WhatIf(names(given["remove"]), names(given["cordon"]), given["add"] or {}, applied)
    run = start_run(inventory, library, moment)
    if not what_if:
        return PlanRequest(run, what_if, prices, given["by"])
    cluster, library = what_if.change_objects(run.cluster, library)
    return PlanRequest(start_run(inventory, library, moment, cluster=cluster), what_if, prices, given["by"], before=run)
