"""What facts are derived from."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from scalegate.facts.autoscaler.status import StatusReading, known_groups, read_status
from scalegate.facts.groups import NodeGroups
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.scheduler import Scheduler


@dataclass
class World:
    """The ledger is built on first use, so that judging evictions alone doesn't pay for it."""

    cluster: Cluster
    params: Mapping[str, Any]
    now: datetime

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.cluster)

    @cached_property
    def scheduler(self) -> Scheduler:
        return Scheduler(self.snapshot)

    @cached_property
    def status(self) -> StatusReading:
        return read_status(self.cluster, self.params["status-config-map-name"])

    @cached_property
    def groups(self) -> NodeGroups:
        return NodeGroups(self.cluster, self.params["node-group-labels"], known_groups(self.status.status, self.params))
