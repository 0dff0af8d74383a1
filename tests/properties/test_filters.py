"""Promises about the filters as a whole, on the clusters that are compared with the real scheduler."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.refusals import UndecidedError
from scalegate.snapshot.scheduler import Scheduler
from scalegate_schemas.objects.kinds import KINDS
from scalegate_schemas.objects.pods import Pod
from tests.builders import ZONE, node
from tests.conformance import generators


def snapshot_of(objects):
    models = [KINDS[each["kind"]].model.model_validate(each) for each in generators.namespaces() + objects]
    return Snapshot(Cluster(models))


def feasible_nodes(objects, spreading=False):
    """Of the pending pods with topology spread, or of those without."""
    snapshot = snapshot_of(objects)
    scheduler, found = Scheduler(snapshot), {}
    for pod in snapshot.cluster.all(Pod):
        if not pod.node and bool(pod.spec.topology_spread_constraints) == spreading:
            try:
                found[pod.name] = set(scheduler.feasibility(pod, snapshot.table.everywhere).nodes)
            except UndecidedError:
                continue
    return found


def shrunk(objects, added, spreading=False):
    before, after = feasible_nodes(objects, spreading), feasible_nodes([*objects, added], spreading)
    return [name for name in before.keys() & after.keys() if not before[name] <= after[name]]


@settings(max_examples=40)
@given(
    st.sampled_from(list(generators.FAMILIES)),
    st.integers(0, 10_000),
    st.sampled_from(["first", "node-3a", "zlast"]),
    st.fixed_dictionaries({}, optional={ZONE: st.sampled_from("abd"), "rack": st.sampled_from(["r1", "r9"])}),
)
def test_an_empty_node_never_shrinks_the_feasible_nodes_of_a_pod_without_spread(family, seed, name, labels):
    assert shrunk(generators.cluster(family, seed, pending=15), node(name, labels=labels)) == []


def test_it_does_shrink_them_for_some_generated_pod_with_spread():
    added = node("new", labels={ZONE: "d", "rack": "r9"})
    assert any(shrunk(generators.cluster("spread", seed, pending=30), added, spreading=True) for seed in range(10))


@pytest.mark.parametrize("family", generators.FAMILIES)
def test_pods_that_the_scheduler_takes_as_alike_get_the_same_answer(family):
    """Each spec is tried under the name, namespace and labels of every pending pod."""
    for seed in range(3):
        snapshot = snapshot_of(generators.cluster(family, seed, pending=15))
        scheduler, answers = Scheduler(snapshot), {}
        pending = [pod for pod in snapshot.cluster.all(Pod) if not pod.node]
        for pod in (Pod(metadata=other.metadata, spec=each.spec) for each in pending for other in pending):
            with suppress(UndecidedError):
                found = scheduler.feasibility(pod, snapshot.table.everywhere)
                answer = found.nodes, found.refusals, found.unchecked
                assert answers.setdefault(scheduler.likeness(pod), answer) == answer
        assert 0 < len(answers) < len(pending) ** 2
