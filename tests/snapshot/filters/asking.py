"""Asks the scheduler about the pod named p."""

from collections import Counter

from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.scheduler import Feasibility, Scheduler
from scalegate_schemas.objects.kinds import KINDS
from scalegate_schemas.objects.pods import Pod
from tests.builders import ZONE, node

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NODES = [node("a1", labels={ZONE: "a"}), node("a2", labels={ZONE: "a"}), node("b1", labels={ZONE: "b"}), node("bare")]
ALL = ["a1", "a2", "b1", "bare"]


def scheduler_of(*objects, listed=()) -> Scheduler:
    """A node among the objects replaces the one of its name in NODES."""
    models = [KINDS[each["kind"]].model.model_validate(each) for each in (*NODES, *objects)]
    return Scheduler(Snapshot(Cluster(models, listed)))


def feasibility(*objects, listed=()) -> Feasibility:
    scheduler = scheduler_of(*objects, listed=listed)
    pod, everywhere = scheduler.snapshot.cluster.get(Pod, "p", "default"), scheduler.snapshot.table.everywhere
    found, first = scheduler.feasibility(pod, everywhere), scheduler.first_fit(pod, everywhere)
    assert ([first.node] if first else []) == found.nodes[:1]
    return found


def fits(*objects) -> list[str]:
    found = feasibility(*objects)
    assert found.unchecked == []
    return found.nodes


def causes(*objects, listed=()) -> Counter[str]:
    refusals = feasibility(*objects, listed=listed).refusals
    return sum((Counter({refusal.cause: count}) for refusal, count in refusals.items()), Counter())


def terminating(made):
    return {**made, "metadata": {**made["metadata"], "deletionTimestamp": "2026-06-01T12:00:00Z"}}


def requirement(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}
