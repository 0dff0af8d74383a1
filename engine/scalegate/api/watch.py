"""Evaluates one cluster again and again, and keeps the last good answer."""

import io
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TextIO

from scalegate.api.settings import given_time, library_for
from scalegate.decisions.pipeline import run_policies, start_run
from scalegate.decisions.report import report_of
from scalegate.errors import problem
from scalegate.fixes.teams import has_label
from scalegate.reports.html import write_html
from scalegate.reports.json import write_json
from scalegate.sources.inventory import Inventory
from scalegate.sources.live.feed import LiveCluster, connect
from scalegate.sources.prices import read_prices
from scalegate.sources.reader import Source, read_into, source_entries
from scalegate.verbs.page.page import page_for
from scalegate.verbs.plan.plan import PlanRequest
from scalegate.verbs.plan.what_if import WhatIf
from scalegate.verbs.watch.gauges import Gauges, Samples
from scalegate_schemas.copying import copied
from scalegate_schemas.report import Notice

Writer = Callable[[list[Notice], TextIO], None]
"""Writes a document, with these warnings ahead of its own."""


@dataclass
class Evaluation:
    samples: Samples
    started: float
    """On the monotonic clock."""
    seconds: float
    writers: Mapping[str, Writer]
    now: datetime
    _written: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def document(self, form: str, failure: str) -> bytes:
        """Written when it is first asked for, as most rounds are only scraped. `failure` says why none is newer."""
        with self._lock:
            if form not in self._written or self._written[form][0] != failure:
                message = f"This is the answer of {self.now:%F %T} UTC. There is no newer one, because of: {failure}"
                stale = [Notice(code="out-of-date", message=message, caveat=True)] if failure else []
                self.writers[form](stale, out := io.StringIO())
                self._written[form] = failure, out.getvalue().encode(errors="backslashreplace")
            return self._written[form][1]


class Watch:
    """Files, policies and prices are read again in each round."""

    def __init__(
        self,
        sources: Sequence[Source],
        settings: Callable[[], dict[str, Any]],
        prices: str | None = None,
        by: str | None = None,
        now: datetime | str | None = None,
        arguments: Sequence[str] = (),
    ) -> None:
        """`arguments` are those that the page gives for `explain`."""
        if "-" in sources:
            raise problem("standard input can be read only once, so it can't be watched")
        self._settings, self._prices, self._by, self._now = settings, prices, by, given_time(now)
        self._arguments = arguments
        self._files = [each for each in sources if not isinstance(each, LiveCluster)]
        self._gauges, self.mirror = Gauges(by), None
        self.last: Evaluation | None = None
        # So that a mistake in a file ends the command at once.
        library_for(**settings())
        if prices:
            read_prices(prices)
        for live in (each for each in sources if isinstance(each, LiveCluster)):
            Inventory().add(source_entries(self._files))
            server = connect(live)
            from scalegate.sources.live.mirror import Mirror  # only once the extra is known to be there

            self.mirror = Mirror(server)

    def evaluate(self) -> None:
        """Raises `InputError` if the cluster or a file can't be read now. The last answer then stays."""
        started, library = time.monotonic(), library_for(**self._settings())
        prices, inventory = read_prices(self._prices) if self._prices else None, Inventory(keep_raw=True)
        if self.mirror:
            self.mirror.fill(inventory)
        run = start_run(read_into(inventory, self._files), library, self._now)
        by, now = self._by, run.now
        if by and not has_label(run.cluster, by):
            message = f"No namespace, workload or pod has the label {by}, so no team is named."
            run.warnings.append(Notice(code="no-team-label", message=message, caveat=True))
            by = None
        run_policies(run)
        report = report_of(run)

        def as_json(warnings: list[Notice], out: TextIO) -> None:
            write_json(copied(report, warnings=warnings + report.warnings), out)

        def as_html(warnings: list[Notice], out: TextIO) -> None:
            again = start_run(inventory, library, now)
            again.warnings[:0] = warnings
            write_html(page_for(PlanRequest(again, WhatIf(), prices, by), alone=True), out, self._arguments)

        samples = self._gauges.of(run, prices)
        self.last = Evaluation(samples, started, time.monotonic() - started, {"json": as_json, "html": as_html}, now)
