"""What no policy can bring about. Each generated cluster is judged with a random part of the rules left out."""

import random
from collections import Counter
from functools import cache

import pytest

from scalegate.api.settings import library_for
from scalegate.decisions.karpenter.commands import settle
from scalegate.decisions.karpenter.consolidation import consolidating
from scalegate_schemas.objects.karpenter import NodePool
from scalegate_schemas.objects.meta import amounts
from scalegate_schemas.objects.nodes import Node
from tests.authoring.documents import overlay
from tests.karpenter import objects as o
from tests.karpenter.comparison import run_of
from tests.karpenter.generator import generated, settings_of

SEEDS = range(40)


@cache
def settled(seed):
    """The run, its commands, and the nodes that are left."""
    chance, policies = random.Random(seed % 8), []
    for name in ("karpenter/scale-down", "karpenter/scale-up"):
        rules = library_for().policies[name].rules[:-1]
        changes = [{"disable": rule.id} for rule in rules if chance.random() < seed % 8 / 7]
        policies.append(overlay(*changes, policy=name))
    run = run_of([*generated(seed), o.CATALOG], policies=policies, params=settings_of(seed))
    with consolidating(run) as consolidation:
        commands = settle(consolidation, run.cluster.all(Node))
        return run, commands, [run.snapshot.table.nodes[row] for row in consolidation.nodes.active.nonzero()[0]]


def price(node):
    labels = node.metadata.labels
    offerings = o.TYPES[labels[o.TYPE]]["offerings"]
    return next(e["price"] for e in offerings if (e["zone"], e["capacityType"]) == (labels[o.ZONE], labels[o.CAPACITY]))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_replacement_is_cheaper_unless_it_is_for_drift(seed):
    run, commands, _ = settled(seed)
    for each in commands:
        assert each.reason == "Drifted" or sum(price(node) for node, _ in each.made) < sum(map(price, each.nodes))
    for each in (each.decision.details for each in run.judged["scale-down"].values()):
        assert each.get("action") != "replace" or each["disruption"] == "Drifted" or each["hourlySaving"] > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_no_pool_that_launches_passes_its_limits(seed):
    run, _, nodes = settled(seed)
    for pool in run.cluster.all(NodePool):
        own = [node for node in nodes if node.metadata.labels.get(o.POOL) == pool.name]
        used = sum((Counter(amounts(node.status.capacity)) for node in own), Counter())
        if any("+" in node.name for node in own):
            assert all(used[name] <= limit for name, limit in amounts(pool.spec.limits).items())


@pytest.mark.parametrize("seed", SEEDS)
def test_no_pod_that_blocks_is_moved(seed):
    run, commands, _ = settled(seed)
    blocking = {subject for subject, each in run.evictions.items() if each.verdict == "block"}
    moved = {pod.subject for each in commands for pod, _ in each.moves}
    moved.update(*(each.decision.details.get("moves", ()) for each in run.judged["scale-down"].values()))
    assert not blocking & moved
    gone = {node.name for each in commands if each.reason != "Drifted" for node in each.nodes}
    assert not gone & {run.evictions[subject].decision.details["node"] for subject in blocking}


def test_the_generated_policies_try_to_break_them():
    runs = [settled(seed) for seed in SEEDS]
    refused = " ".join(e.decision.message for run, *_ in runs for e in run.judged["scale-down"].values())
    assert "blocks it" in refused
    assert "known to be cheaper" in refused
    assert any(
        each.launches and run.cluster.get(NodePool, each.launches[0].pool).spec.limits
        for run, commands, _ in runs
        for each in commands
    )
