"""What every simulation works on."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from scalegate.discovery.groups import FoundGroups
from scalegate.discovery.status import StatusReading, read_status
from scalegate.discovery.unreadable import require_params
from scalegate.simulation.quotas import Quotas
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.groups import NodeGroups

if TYPE_CHECKING:  # These bring in numpy, which takes longer to load than a chart takes to check.
    from scalegate.snapshot.ledger import Snapshot
    from scalegate.snapshot.nodes import Mask
    from scalegate.snapshot.scheduler import Scheduler


class Simulation:
    """A cluster at one time, with the autoscaler's settings. The snapshot is built on first use."""

    def __init__(self, cluster: Cluster, params: Mapping[str, Any], now: datetime) -> None:
        self.cluster, self.params, self.now = cluster, params, now
        self.ready: set[str] = set()
        self.starting: set[str] = set()
        """With `ready`, the names of nodes, as the readiness policy judged them."""

    @cached_property
    def snapshot(self) -> "Snapshot":
        from scalegate.snapshot.ledger import Snapshot

        return Snapshot(self.cluster, self.groups, bool(self.missing_pods))

    @cached_property
    def scheduler(self) -> "Scheduler":
        from scalegate.snapshot.scheduler import Scheduler

        return Scheduler(self.snapshot)

    @cached_property
    def quotas(self) -> Quotas:
        """For questions alone: nothing is charged to them."""
        return Quotas(self.cluster)

    @cached_property
    def status(self) -> StatusReading:
        return read_status(self.cluster, self.params["status-config-map-name"])

    @cached_property
    def found_groups(self) -> FoundGroups:
        return FoundGroups(self.cluster, self.params, self.status.status)

    @property
    def missing_pods(self) -> tuple[str, ...]:
        return () if self.params["assume-whole-cluster"] else self.cluster.missing_pods

    @property
    def groups(self) -> NodeGroups:
        """The snapshot's."""
        return self.found_groups.groups

    def require_params(self, *names: str) -> None:
        """Raises `UndecidedError` if the autoscaler has one of these flags, and its value can't be read."""
        require_params(self.params, *names)

    def ready_nodes(self) -> "Mask":
        return self.snapshot.table.named(self.ready) & self.snapshot.present

    def destinations(self) -> "Mask":
        """Where the pods of a drained node may go: not to a cordoned node, even if they tolerate the cordon."""
        return self.ready_nodes() & ~self.snapshot.table.cordoned & ~self.snapshot.leaving
