import pytest

from tests.builders import ago, budget, node, obj, outcomes, pod, taint

POOL = {"karpenter.sh/nodepool": "default"}
GOES, HELD = ("remove", "Unneeded"), ("keep", "NodePoolBudgetExhausted")


def nodes_under(disruption, *more):
    """Of an empty node and one with a pod. The time is noon on a Monday."""
    cluster = [
        obj("karpenter.sh/v1", "NodePool", "default", spec={"disruption": disruption}),
        *(node(name, group=None, labels=POOL) for name in ("empty", "used")),
        pod("agent", on="empty", owner="DaemonSet/agent"),
        pod("web", on="used"),
        *more,
    ]
    found = outcomes("scale-down", cluster, profiles="karpenter")
    return found["empty"], found["used"]


@pytest.mark.parametrize(
    ("budgets", "expected"),
    [
        ([{"nodes": "1%"}], (GOES, GOES)),
        ([{"nodes": "50%"}, {"nodes": 0}], (HELD, HELD)),
        ([{"nodes": "0", "reasons": ["Underutilized"]}], (GOES, HELD)),
        ([{"nodes": "0", "reasons": ["Drifted"]}], (GOES, GOES)),
        ([{"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}], (HELD, HELD)),
        ([{"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "3h"}], (GOES, GOES)),
        ([{"nodes": "0", "schedule": "0 12 * * *", "duration": "1m"}], (HELD, HELD)),
        ([{"nodes": "0", "schedule": "@weekly", "duration": "24h"}], (GOES, GOES)),
        ([{"nodes": "5", "schedule": "at noon", "duration": "1h"}], (HELD, HELD)),
    ],
)
def test_a_node_pools_budgets_hold_its_nodes(budgets, expected):
    assert nodes_under({"budgets": budgets}) == expected


@pytest.mark.parametrize("state", [{"ready": "False"}, {"taints": [taint("karpenter.sh/disrupted")]}])
def test_a_node_that_is_unready_or_leaving_uses_up_the_default_budget(state):
    assert nodes_under({}, node("other", group=None, labels=POOL, **state)) == (HELD, HELD)


def test_daemon_set_pods_leave_a_node_empty():
    assert nodes_under({"consolidationPolicy": "WhenEmpty"}) == (GOES, ("keep", "NotEmpty"))


def test_what_protects_a_pod():
    def marked(name, value, **more):
        return pod(name, on="n", annotations={"karpenter.sh/do-not-disrupt": value}, created=ago(hours=1), **more)

    unready = {"conditions": [{"type": "Ready", "status": "False"}]}
    cluster = [
        *(marked(value, value) for value in ("true", "2h", "30m", "0s", "yes")),
        pod("tolerant", on="n", labels={"app": "a"}, tolerations=[{"operator": "Exists"}]),
        pod("guarded", on="n", labels={"app": "a"}),
        pod("unready", on="n", labels={"app": "a"}, status=unready),
        budget("a", {"app": "a"}, allowed=0, unhealthyPodEvictionPolicy="AlwaysAllow"),
    ]
    found = outcomes("eviction", cluster, profiles="karpenter")
    assert {name for name, (verdict, _) in found.items() if verdict == "block"} == {"true", "2h", "guarded"}
