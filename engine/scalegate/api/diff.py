"""Which nodes became blocked or free between two dumps or snapshots."""

import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from scalegate.api.evaluate import read_run
from scalegate.api.settings import Names, ParamValues, Paths
from scalegate.collector import collecting_rarely
from scalegate.sources.prices import read_prices
from scalegate.sources.reader import Source
from scalegate.verbs.diff.diff import diff_of
from scalegate_schemas.answers.diff import Diff


@collecting_rarely()
def diff(
    old: Source | Iterable[Source],
    new: Source | Iterable[Source],
    *,
    prices: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    by: str | None = None,
    policies: Paths = (),
    profiles: Names = (),
    params: ParamValues | None = None,
    now: datetime | str | None = None,
) -> Diff:
    """Compare two moments of one cluster. Without `now`, a snapshot is judged at the time that it records.

    `prices` and `by` are as for `plan`. Raises `InputError` if the input can't be used.
    """
    priced = None if prices is None else read_prices(prices)
    before, after = (read_run(sources, policies, profiles, params, now) for sources in (old, new))
    return diff_of(before, after, priced, by)
