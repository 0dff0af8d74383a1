"""Whether the jobs of some manifests start in a cluster."""

import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from scalegate.api.settings import Names, ParamValues, Paths, given_time, library_for
from scalegate.collector import collecting_rarely
from scalegate.simulation.kinds import kinds_of
from scalegate.sources.manifests import read_dump, read_manifests
from scalegate.sources.prices import read_prices
from scalegate.sources.reader import Source
from scalegate.verbs.fit.fit import fit_into
from scalegate_schemas.answers.fit import Fit


@collecting_rarely()
def fit(
    manifests: Source | Iterable[Source],
    cluster: Source | Iterable[Source],
    *,
    namespace: str | None = None,
    prices: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    policies: Paths = (),
    profiles: Names = (),
    params: ParamValues | None = None,
    now: datetime | str | None = None,
) -> Fit:
    """Place every replica of the workloads, pods and ProvisioningRequests in `manifests`, one after another.

    `namespace` is for the manifests that name none, and `prices` is as for `plan`.
    Raises `InputError` if the input can't be used.
    """
    library, moment = library_for(policies, profiles, params), given_time(now)
    kinds, keep_raw = kinds_of(library), library.reads_raw_objects
    costs = {} if prices is None else read_prices(prices)
    inventory = read_dump(cluster, kinds, keep_raw)
    wanted = read_manifests(manifests, kinds, True, namespace or "", cluster=inventory)
    return fit_into(inventory, wanted, library, moment, costs)
