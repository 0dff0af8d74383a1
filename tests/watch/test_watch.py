import gc
import json
from datetime import timedelta

import pytest

import scalegate
from scalegate import InputError, LiveCluster, limits
from scalegate.api.watch import Watch
from tests.builders import CA, NOW, ago, budget, node, node_group, obj, pod
from tests.sources.fake_api import FakeApi, eventually
from tests.watch.process import Watching

PINNED = {CA + "safe-to-evict": "false"}
GPU_NODE = node("gpu", group="gpus", labels={"node.kubernetes.io/instance-type": "big"}, has={"nvidia.com/gpu": "8"})
CLUSTER = [GPU_NODE, node("busy"), pod("web", on="busy", cpu="3"), pod("notebook", on="gpu", annotations=PINNED)]


def evaluated(watch):
    try:
        watch.evaluate()
    except InputError:
        return None
    return watch.last.samples


@pytest.fixture
def live(tmp_path):
    with FakeApi(CLUSTER) as api:
        watch = Watch([LiveCluster(kubeconfig=api.kubeconfig(tmp_path / "config"))], dict, now=NOW)
        eventually(lambda: evaluated(watch))
        yield api, watch
        watch.mirror.stop()


def test_a_node_that_two_teams_block_is_shared_between_them(write):
    db = pod("db", on="gpu", namespace="pay", labels={"app": "db"})
    more = [db, budget("db", {"app": "db"}, 0, "pay"), obj("v1", "Namespace", "pay", labels={"team": "money"})]
    samples = evaluated(Watch([*CLUSTER, *more], dict, str(write("prices.yaml", "big: 3")), "team", NOW))
    causes = ("NotEnoughPdb", "gpus", "pay", "money"), ("NotSafeToEvictAnnotation", "gpus", "default", "")
    for name, share in (("blocked_nodes", 0.5), ("blocked_gpus", 4), ("blocked_hourly_cost", 1.5)):
        assert samples[name] == dict.fromkeys(causes, share)
    assert samples["nodes"] == {("keep", "BlockedByPod", "gpus"): 1, ("keep", "NotUnderutilized", "general"): 1}


def test_broken_nodes_and_hopeless_pods_are_counted_and_starting_ones_are_not():
    broken, starting = (
        node("broken", ready="False", created=ago(days=1)),
        node("new", ready="False", created=ago(minutes=1)),
    )
    huge = pod("huge", cpu="900", created=ago(hours=1))
    samples = evaluated(Watch([node("a"), node_group("general", maxSize=9), broken, starting, huge], dict, now=NOW))
    assert (samples["unready_nodes"], samples["unhelped_pods"]) == (
        {("NodeNotReady", "general"): 1},
        {("default", ""): 1},
    )


def test_a_node_is_overdue_once_it_could_have_gone_for_half_an_hour(write):
    def overdue_at(minutes, *objects):
        write("dump.yaml", [node("a"), node("busy"), pod("web", on="busy", cpu="3"), *objects])
        watch._now = NOW + timedelta(minutes=minutes)
        return sum(evaluated(watch)["overdue_nodes"].values())

    watch = Watch([write("dump.yaml", [])], dict)
    needed = pod("job", on="a", cpu="3")
    assert [overdue_at(0), overdue_at(29), overdue_at(30), overdue_at(31, needed), overdue_at(32)] == [0, 0, 1, 0, 0]


def test_the_series_are_bounded_and_the_total_stays_right(monkeypatch):
    monkeypatch.setattr(limits, "SERIES", 3)
    pods = [pod("p", on=f"n{n}", namespace=f"team-{n}", annotations=PINNED) for n in range(6)]
    blocked = evaluated(Watch([*(node(f"n{n}") for n in range(6)), *pods], dict, now=NOW))["blocked_nodes"]
    assert (len(blocked), sum(blocked.values()), blocked[("(other)",) * 4]) == (3, 6, 4)


def test_it_follows_the_cluster_and_agrees_with_evaluate(live, tmp_path):
    api, watch = live
    assert sum(watch.last.samples["blocked_gpus"].values()) == 8
    api.delete(CLUSTER[-1])
    api.put(pod("late", on="gpu", owner=None, annotations={CA + "safe-to-evict": "true"}))
    eventually(lambda: evaluated(watch) and b"Pod/default/late" in watch.last.document("json", ""))
    report = scalegate.evaluate(LiveCluster(kubeconfig=tmp_path / "config"), now=NOW)
    assert json.loads(watch.last.document("json", ""))["decisions"] == json.loads(report.model_dump_json())["decisions"]
    assert watch.last.samples["blocked_gpus"] == {}


def test_churn_leaves_nothing_behind(live):
    api, watch = live

    def objects_after(rounds):
        for number in rounds:
            churning = pod(f"job-{number}", on="gpu", cpu=f"{number + 1}m", labels={"run": str(number)})
            api.put(churning)
            eventually(
                lambda name=f"job-{number}": evaluated(watch) and name.encode() in watch.last.document("json", "")
            )
            api.delete(churning)
        gc.collect()
        return sum(str(type(each).__module__).startswith("scalegate") for each in gc.get_objects())

    early = objects_after(range(10))
    assert objects_after(range(10, 60)) < early + 50


def test_a_kind_that_may_not_be_listed_is_named_and_pods_must_be(tmp_path):
    for plural in ("storageclasses", "pods"):
        with FakeApi(CLUSTER) as api:
            api.forbid(plural)
            watch = Watch([LiveCluster(kubeconfig=api.kubeconfig(tmp_path / "config"))], dict)
            if plural == "pods":
                eventually(
                    lambda watch=watch: all(each.connected is not None for each in watch.mirror._stores.values())
                )
                with pytest.raises(InputError, match="can't list or watch pods"):
                    watch.evaluate()
            else:
                eventually(lambda watch=watch: evaluated(watch))
                assert b"storageclasses could not be listed" in watch.last.document("json", "")
            watch.mirror.stop()


def test_the_last_answer_is_served_with_its_age_and_the_second_port_has_no_page(tmp_path):
    with FakeApi(CLUSTER) as api:
        flags = "--kubeconfig", api.kubeconfig(tmp_path / "config"), "--interval=100ms", "--metrics-port=0"
        with Watching(tmp_path / "watch", *flags) as watching:
            watching.wait_until_ready()
            api.forbid("nodes")
            api.drop_watches()
            watching.wait_for(lambda: watching.total("scalegate_evaluation_failures_total"), "a failure")
            watching.wait_for(lambda: watching.total("scalegate_evaluation_age_seconds") > 1, "the age")
            assert watching.total("scalegate_blocked_gpus") == 8
            assert json.loads(watching.request("GET", "/report.json")[1])["warnings"][0]["code"] == "out-of-date"
            assert "There is no newer one" in watching.request("GET", "/")[1]
            watching.port = watching.ports[1]
            assert [watching.request("GET", path)[0] for path in ("/", "/report.json", "/metrics")] == [404, 404, 200]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["-"], "only once"), (["x", "--interval=0"], "not a duration"), (["x", "--set=a=b"], "param")],
)
def test_a_mistake_ends_it_at_once(cli, arguments, cause):
    result = cli("watch", *arguments)
    assert (result.code, cause in result.err) == (2, True)
