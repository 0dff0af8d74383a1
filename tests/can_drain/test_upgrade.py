"""Surge, waves, and what a drain disrupts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.builders import HOST, ZONE, apart, budget, node, obj, pod, workload
from tests.can_drain.scenes import TOLERATES_ALL, decision, drain, noted, one_at_a_time, replicas, stuck, unready

POOL = "pool=old"


def pool(count, **more):
    return [node(f"n{index}", labels={"pool": "old"}, **more) for index in range(count)]


def test_waves_follow_the_parallelism():
    report = drain(POOL, [*pool(5), pod("p", "n0")], parallel="40%", surge="1%")
    assert report.drain.waves == [["n0", "n1"], ["n2", "n3"], ["n4"]]
    assert (decision(report, "n4").details["wave"], report.drain.procedure.surge) == (3, 1)


def test_the_least_surge_is_found_from_above_and_from_below():
    objects = [*pool(3), *replicas("web", "n0", "n0", "n1", "n2", cpu="2"), one_at_a_time("web")]
    reports = [drain(POOL, objects, surge=surge) for surge in (None, 0, 1, 3)]
    assert [each.finishes for each in reports] == [False, False, True, True]
    assert {each.drain.least_surge for each in reports} == {1}


def test_a_surge_node_is_in_the_zone_of_the_node_that_it_replaces():
    nodes = [node(f"n{index}", labels={"pool": "old", ZONE: zone}) for index, zone in enumerate("ab")]
    objects = [*nodes, *replicas("db", "n1", "n1", nodeSelector={ZONE: "b"}), one_at_a_time("db")]
    assert drain(POOL, objects, surge=1).finishes
    together = drain(POOL, objects, surge=1, parallel=2)
    assert (together.finishes, together.drain.least_surge) == (False, 2)


def test_a_surge_that_frees_only_some_nodes_is_not_said_to_work():
    web, db = replicas("web", "n0", "n0"), replicas("db", "n1")
    report = drain(POOL, [*pool(2), *web, *db, one_at_a_time("web"), budget("db", {"app": "db"}, minAvailable=1)])
    assert (report.drain.least_surge, report.drain.partial_surge, report.drain.stuck_at_any_surge) == (None, 1, ["n1"])


def test_with_no_surge_a_pod_waits_for_the_node_that_replaces_its_own():
    objects = [*pool(3), *replicas("web", "n0", "n1", "n2", affinity=apart("web")), one_at_a_time("web")]
    for options in ({"surge": 0}, {"uncordon": True}):
        report = drain(POOL, objects, **options)
        assert report.finishes
        assert (len(noted(report, "pending-for-a-while")), noted(report, "nowhere-to-go")) == (3, [])


def test_a_rolling_cordon_lets_pods_use_the_nodes_that_come_later():
    objects = [*pool(2), *replicas("web", "n0", "n0"), one_at_a_time("web")]
    assert not drain(POOL, objects, surge=0).finishes
    report = drain(POOL, objects, surge=0, rolling=True)
    assert report.finishes
    assert decision(report, "web-0").details["to"].startswith("n0+")


def test_a_node_that_is_cordoned_already_is_uncordoned_too():
    nodes = [node("n0", labels={"pool": "old"}, unschedulable=True), node("n1", labels={"pool": "old"})]
    assert drain(POOL, [*nodes, *replicas("web", "n1", "n1"), one_at_a_time("web")], uncordon=True).finishes


def test_a_verdict_that_depends_on_a_race_is_marked():
    objects = [*pool(2), *replicas("web", "n0", "n1"), one_at_a_time("web")]
    raced = drain(POOL, objects, parallel=2)
    assert raced.drain.depends_on_order == ["n0", "n1"]
    assert decision(raced, "n0").details["unchecked"]
    assert drain(POOL, objects).drain.depends_on_order == []


def test_a_drain_that_sticks_in_one_order_of_evictions_is_not_said_to_finish():
    pods = [*replicas("big", "n0", "n0", cpu="1500m"), *replicas("small", "n0", cpu="1")]
    report = drain("n0", [*pool(1), node("other", "2"), *pods, one_at_a_time("big")])
    assert (report.finishes, report.drain.depends_on_order, report.drain.least_surge) == (False, ["n0"], 1)


def test_what_is_lost_is_listed():
    there = {"nodeSelectorTerms": [{"matchExpressions": [{"key": HOST, "operator": "In", "values": ["n0"]}]}]}
    objects = [
        *pool(2),
        obj("v1", "PersistentVolume", "disk", spec={"nodeAffinity": {"required": there}}),
        obj("v1", "PersistentVolumeClaim", "data", "default", spec={"volumeName": "disk"}, status={"phase": "Bound"}),
        pod("bare", "n0", owner=None),
        pod("done", "n0", owner=None, status={"phase": "Succeeded"}),
        pod("cache", "n0", volumes=[{"name": "v", "emptyDir": {}}]),
        pod("logs", "n0", volumes=[{"name": "v", "hostPath": {"path": "/x"}}]),
        pod("db", "n0", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]),
    ]
    report = drain("n0", objects, surge=1)
    codes = ("bare-pod-lost", "local-data-lost", "host-path-left-behind", "local-volume-left-behind", "nowhere-to-go")
    assert [noted(report, code) for code in codes] == [["bare"], ["cache"], ["logs"], ["db"], ["db"]]
    assert report.finishes


@pytest.mark.parametrize(("limit", "failing"), [(0, ["run-0", "run-1"]), (1, ["run-1"]), (2, [])])
def test_evictions_count_toward_the_backoff_limit_of_a_job(limit, failing):
    job = workload("Job", "run", 2)
    job["spec"]["backoffLimit"] = limit
    assert noted(drain("n0", [*pool(2), job, *replicas("run", "n0", "n0", kind="Job")]), "job-fails") == failing


def test_a_job_that_ignores_disruptions_does_not_fail():
    job = workload("Job", "run")
    ignore = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
    job["spec"] |= {"backoffLimit": 0, "podFailurePolicy": {"rules": [ignore]}}
    assert noted(drain("n0", [*pool(2), job, *replicas("run", "n0", kind="Job")]), "job-fails") == []


def test_a_workload_is_down_when_its_last_ready_pods_go_together():
    nodes, spread = [*pool(2), node("other")], replicas("web", "n0", "n1")
    assert noted(drain(POOL, [*nodes, *spread]), "workload-down") == []
    assert noted(drain(POOL, [*nodes, *spread], parallel=2), "workload-down") == ["web-1"]
    assert noted(drain(POOL, [*nodes, *spread, one_at_a_time("web")], parallel=2), "workload-down") == []


def test_a_pod_that_tolerates_the_cordon_comes_back_until_its_node_is_deleted():
    objects = [*pool(1), *replicas("disk", "n0", "n0", tolerations=TOLERATES_ALL), one_at_a_time("disk")]
    report = drain(POOL, objects)
    assert report.finishes
    assert (noted(report, "returns-to-node"), decision(report, "disk-0").details["to"]) == (["disk-0", "disk-1"], "n0")
    assert decision(drain(POOL, objects, surge=0), "disk-0").details["to"].startswith("n0+")


def test_a_template_that_names_its_node_comes_back_there():
    objects = [*pool(2), workload("ReplicaSet", "web", nodeName="n0"), *replicas("web", "n0")]
    assert decision(drain("n0", objects), "web-0").details["to"] == "n0"
    assert noted(drain("n0", objects), "returns-to-node") == ["web-0"]
    assert noted(drain("n0", objects, surge=1), "nowhere-to-go") == ["web-0"]


@st.composite
def pools(draw):
    objects = [*pool(3), node("other", draw(st.sampled_from(["1", "4"])))]
    for app in ("x", "y"):
        on = draw(st.lists(st.sampled_from(["n0", "n1", "n2"]), min_size=2, max_size=3))
        constraint = draw(st.sampled_from([{}, {"affinity": apart(app)}, {"nodeSelector": {"pool": "old"}}]))
        objects += [*replicas(app, *on, cpu=draw(st.sampled_from(["100m", "600m"])), **constraint), one_at_a_time(app)]
    return objects


@settings(max_examples=6)
@given(pools(), st.integers(1, 3), st.randoms())
def test_the_least_surge_works_and_one_less_does_not_in_any_order_of_the_input(objects, parallel, chance):
    report = drain(POOL, objects, surge=0, parallel=parallel)
    assert drain(POOL, chance.sample(objects, len(objects)), surge=0, parallel=parallel).drain == report.drain
    least = report.drain.least_surge
    assert stuck(drain(POOL, objects, surge=least, parallel=parallel)) == {}
    assert least == 0 or stuck(drain(POOL, objects, surge=least - 1, parallel=parallel))


def test_evicted_pods_go_to_the_least_allocated_node_in_turn():
    report = drain(POOL, [*pool(1), node("x"), node("y"), *replicas("web", "n0", "n0", cpu="1")])
    assert {decision(report, name).details["to"] for name in ("web-0", "web-1")} == {"x", "y"}


def test_a_workload_is_down_only_when_its_last_ready_pod_goes():
    nodes = [*pool(1), node("x")]
    assert noted(drain(POOL, [*nodes, *replicas("web", "n0")]), "workload-down") == ["web-0"]
    assert noted(drain(POOL, [*nodes, *replicas("web", "n0", "x")]), "workload-down") == []
    waiting = unready(replicas("web", "n0")[0])
    assert noted(drain(POOL, [*nodes, waiting]), "workload-down") == []


def test_pods_that_start_on_a_surge_node_first_make_up_what_a_budget_lacks():
    def finishes(least):
        waiting = [{**each, "status": {"phase": "Pending"}} for each in replicas("web", None, None, cpu="3")]
        running = pod("web-9", "n0", owner="ReplicaSet/web", labels={"app": "web"}, cpu="3")
        return drain(
            POOL, [*pool(1), running, *waiting, budget("web", {"app": "web"}, minAvailable=least)], surge=1
        ).finishes

    assert (finishes(1), finishes(2)) == (True, False)


def test_the_new_ephemeral_volumes_of_a_replacement_are_named_as_unchecked():
    own = {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": {}}}}
    unchecked = {}
    for name, volumes in {
        "mixed": [own, {"name": "tmp", "emptyDir": {}}],
        "plain": [{"name": "tmp", "emptyDir": {}}],
    }.items():
        report = drain(POOL, [*pool(1), node("x"), pod("p", "n0", volumes=volumes)])
        unchecked[name] = any("ephemeral" in each for each in decision(report, "p").details.get("unchecked", ()))
    assert unchecked == {"mixed": True, "plain": False}


def test_a_bare_pod_that_is_preempted_takes_no_room_elsewhere():
    low = pod("low", "x", owner=None, cpu="1", priority=0)
    report = drain(
        POOL,
        [
            *pool(1),
            node("x"),
            node("y", "1"),
            low,
            pod("high", "n0", cpu="4", priority=9),
            pod("last", "n0", cpu="1", priority=-1),
        ],
    )
    assert (decision(report, "high").details["to"], decision(report, "last").details.get("to")) == ("x", "y")


def test_a_pending_pod_starts_on_a_new_node_that_it_just_fits():
    waiting = pod("web-1", owner="ReplicaSet/web", labels={"app": "web"}, cpu="4")
    objects = [*pool(1), *replicas("web", "n0"), waiting, budget("web", {"app": "web"}, minAvailable=1)]
    assert (drain(POOL, objects).finishes, drain(POOL, objects, surge=1).finishes) == (False, True)


def test_a_pending_pod_whose_room_is_on_a_drained_node_needs_other_room():
    waiting = pod("web-1", owner="ReplicaSet/web", labels={"app": "web"}, cpu="3")
    objects = [*pool(1), node("x", "1"), *replicas("web", "n0"), waiting, budget("web", {"app": "web"}, minAvailable=1)]
    assert stuck(drain(POOL, objects)).keys() == {"web-0"}


@pytest.mark.parametrize(("first", "second", "left"), [(1, 2, "a-0"), (2, 1, "b-0")])
def test_a_new_node_goes_to_the_waiting_pod_of_higher_priority(first, second, left):
    pods = [
        *replicas("a", "n0", cpu="3", priority=first, preemptionPolicy="Never"),
        *replicas("b", "n0", cpu="3", priority=second, preemptionPolicy="Never"),
    ]
    assert noted(drain("n0", [*pool(1), *pods], surge=0), "nowhere-to-go") == [left]


def test_a_preempted_pod_is_replaced_unless_nothing_owns_it():
    def budget_allows(owner):
        victim = pod("victim", "n1", owner=owner, labels={"app": "web"}, cpu="2", priority=0)
        important = pod("important", "n0", owner="ReplicaSet/vip", cpu="3", priority=9)
        web = pod("web", "n2", owner="ReplicaSet/web", labels={"app": "web"})
        nodes = [*pool(3)[:2], node("n2", cpu="1"), node("small", cpu="2500m")]
        objects = [*nodes, victim, important, web, budget("web", {"app": "web"}, minAvailable=1)]
        report = drain("n0,n2", objects, parallel=1)
        assert noted(report, "preempts-other-pods") == ["important"]
        return report.finishes

    assert [budget_allows("ReplicaSet/web"), budget_allows(None)] == [True, False]


def test_a_node_that_is_cordoned_already_takes_no_pod_before_its_own_drain():
    objects = [node("a"), node("b", unschedulable=True), *replicas("web", "a", "a"), one_at_a_time("web")]
    assert set(stuck(drain("a,b", objects, uncordon=True)).values()) == {"ReplacementUnschedulable"}


def test_a_replacement_needs_its_claim_but_not_its_old_ephemeral_volume():
    def finishes(*volumes):
        claim = obj("v1", "PersistentVolumeClaim", "other", "default", spec={})
        pods = replicas("web", "a", "a", volumes=[{"name": "scratch", "ephemeral": {}}, *volumes])
        return drain("a", [node("a"), node("b"), claim, *pods, one_at_a_time("web")]).finishes

    assert (finishes(), finishes({"name": "data", "persistentVolumeClaim": {"claimName": "gone"}})) == (True, False)


def test_a_drain_that_sticks_only_if_a_pod_goes_to_a_fuller_node_finishes_and_is_marked():
    others = [node("x", "3100m"), pod("load", "x"), node("y")]
    pinned = replicas("db", "n1", "n1", "n1", cpu="1", nodeSelector={HOST: "x"})
    report = drain(POOL, [*pool(2), *others, *replicas("web", "n0", cpu="2"), *pinned, one_at_a_time("db")])
    assert (report.finishes, report.drain.depends_on_order) == (True, ["n1"])


def test_a_pending_pod_does_not_start_on_a_node_that_is_drained_later():
    waiting = pod("web-1", owner="ReplicaSet/web", labels={"app": "web"}, cpu="3")
    objects = [*pool(2), *replicas("web", "n0", cpu="3"), waiting, budget("web", {"app": "web"}, minAvailable=1)]
    assert stuck(drain(POOL, objects)).keys() == {"web-0"}


def test_all_pods_of_an_ordered_stateful_set_take_the_new_node_before_the_next_wave():
    pods = [*replicas("db", "n0", "n0", "n0", kind="StatefulSet", cpu="1"), *replicas("web", "n1", "n1", cpu="2")]
    report = drain(POOL, [*pool(2), *pods, one_at_a_time("web")], surge=0)
    assert (stuck(report), report.drain.depends_on_order) == ({"web-1": "ReplacementUnschedulable"}, [])


def test_a_pod_that_is_refused_keeps_no_other_off_the_new_node():
    choosy = replicas("choosy", "n0", "n0", nodeSelector={"role": "gone"}, priority=10)
    report = drain("n0", [*pool(1), *choosy, *replicas("web", "n0")], surge=0)
    assert (decision(report, "web-0").details.get("pending"), noted(report, "pending-for-a-while")) == (None, ["web-0"])
