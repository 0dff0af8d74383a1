"""Facts about the cluster as a whole."""

from datetime import datetime

from scalegate.discovery.history import last_scale_up
from scalegate.discovery.karpenter import is_alone_in_input, runs_alone
from scalegate.simulation.state import Simulation
from scalegate_schemas.facts.nodes import ClusterFacts
from scalegate_schemas.objects.devices import ResourceSlice
from scalegate_schemas.objects.meta import seconds_since
from scalegate_schemas.objects.nodes import Node


def cluster_facts(sim: Simulation) -> ClusterFacts:
    def since(moment: datetime | None) -> float | None:
        return seconds_since(moment, sim.now) if moment else None

    def is_suspended(node: Node) -> bool:
        return any(map(node.status.holds, sim.params["suspended-conditions"]))

    status, table = sim.status.status, sim.snapshot.table
    names = table.names_in(sim.snapshot.present)
    not_ready = (table.node(name) for name in names if name not in sim.ready and name not in sim.starting)
    nodes, unready = len(names), sum(not is_suspended(node) for node in not_ready)
    scale_ups = [each.scale_up for each in (status.cluster_wide, *status.node_groups)]
    under_way = [each.last_transition_time for each in scale_ups if each.status == "InProgress"]
    return ClusterFacts(
        nodes=nodes,
        karpenter_alone=runs_alone(sim.cluster, sim.params),
        only_karpenter_seen=is_alone_in_input(sim.cluster, sim.params),
        missing_pods=sim.missing_pods,
        unready=unready,
        unready_percentage=100 * unready / max(nodes, 1),
        resource_slices=len(sim.cluster.all(ResourceSlice)),
        status_age=since(status.time),
        unhealthy=status.cluster_wide.health.status == "Unhealthy",
        scaling_up=bool(under_way),
        since_scale_up=since(max(filter(None, [*under_way, last_scale_up(sim.cluster)]), default=None)),
    )
