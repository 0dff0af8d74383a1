"""The pods that get no node are reported under their own workload, with advice that can help."""

import pytest

from scalegate import explain
from scalegate.decisions.scale_up.results import MOST_EXPLAINED
from tests.builders import HOST, NOW, ZONE, decisions, evaluate, node, obj, pod, taint
from tests.scale_up.scenes import empty_group, replicas


def test_workloads_with_equal_pods_are_reported_apart():
    found = evaluate([empty_group("g"), *replicas("api", 2, cpu="64"), *replicas("web", 1, cpu="64")]).unhelped
    assert [(each.workload, each.pods) for each in found] == [
        ("ReplicaSet/default/api", ["Pod/default/api-0", "Pod/default/api-1"]),
        ("ReplicaSet/default/web", ["Pod/default/web-0"]),
    ]
    assert all(each.why_not["NodeGroup/g"].startswith(f"{each.workload} would not fit") for each in found)


def test_past_the_limit_they_are_listed_without_causes_and_stay_undecided():
    pods = [pod for n in range(MOST_EXPLAINED + 2) for pod in replicas(f"app-{n}", 1)]
    found = evaluate([empty_group("f"), empty_group("g"), *pods], params={"expander": "grpc"}).unhelped
    assert [bool(each.why_not) for each in found] == [True] * MOST_EXPLAINED + [False] * 2
    assert all(each.undecided for each in found)


@pytest.mark.parametrize(("zone", "advised"), [("a", True), ("b", False)])
def test_a_toleration_is_advised_only_where_the_volume_can_be_reached(zone, advised):
    claim = obj("v1", "PersistentVolumeClaim", "data", "default", spec={"volumeName": "v"}, status={"phase": "Bound"})
    waiting = pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    groups = empty_group("gpu", labels={ZONE: zone}, taints=[taint("gpu")]), empty_group("other", labels={ZONE: "b"})
    (found,) = evaluate([*groups, claim, obj("v1", "PersistentVolume", "v", labels={ZONE: "a"}), waiting]).unhelped
    assert any("toleration" in each for each in found.fixes) == advised
    assert f"It takes a group whose nodes have {ZONE}=a." in found.fixes


def test_no_group_is_to_be_labelled_with_one_nodes_name():
    (found,) = evaluate([empty_group("g"), pod("p", nodeSelector={HOST: "gone"})]).unhelped
    assert (found.fixes, "a name of its own" in found.why_not["NodeGroup/g"]) == ([], True)


@pytest.mark.parametrize(("selector", "warned"), [({ZONE: "b"}, True), ({}, False)])
def test_a_pod_that_fits_one_zone_of_a_group_is_promised_no_node(selector, warned):
    full = [each for zone in "ab" for each in (node(zone, labels={ZONE: zone}), pod(f"load-{zone}", zone, cpu="4"))]
    answer = explain("pod/p", [*full, pod("p", nodeSelector=selector)], now=NOW)
    assert ("group-spans-zones" in [each.code for each in answer.warnings]) == warned
    assert answer.groups[0].basis == f"like {selector.get(ZONE, 'a')}"


def test_labels_that_no_one_node_has_together_are_all_named():
    nodes = node("a", labels={ZONE: "a", "spot": "yes"}), node("c", labels={ZONE: "c", "spot": "no"})
    found = decisions("pending", [*nodes, pod("p", nodeSelector={ZONE: "c", "spot": "yes"})])["p"]
    assert all(part in found.message for part in (f"{ZONE}=c", "spot=yes", "none of those nodes has all of that"))


def test_a_volume_on_one_node_is_out_of_any_new_nodes_reach():
    here = {"nodeSelectorTerms": [{"matchExpressions": [{"key": HOST, "operator": "In", "values": ["gone"]}]}]}
    claim = obj("v1", "PersistentVolumeClaim", "data", "default", spec={"volumeName": "v"}, status={"phase": "Bound"})
    waiting = pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    objects = [node("a"), claim, obj("v1", "PersistentVolume", "v", spec={"nodeAffinity": {"required": here}}), waiting]
    assert f"but the node has {HOST}=a" in decisions("pending", objects)["db"].message
    assert "a new node has a name of its own" in evaluate(objects).unhelped[0].why_not["NodeGroup/general"]


def test_labels_of_a_selector_and_an_affinity_are_named_together():
    nodes = node("a", labels={ZONE: "a", "spot": "yes"}), node("c", labels={ZONE: "c", "spot": "no"})
    term = {"matchExpressions": [{"key": "spot", "operator": "In", "values": ["yes"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    found = decisions("pending", [*nodes, pod("p", nodeSelector={ZONE: "c"}, affinity=affinity)])["p"]
    assert f"{ZONE}=c and spot=yes, and none" in found.message
