"""The pods that get no node are reported under their own workload, with advice that can help."""

import pytest

from scalegate.decisions.scale_up.results import MOST_EXPLAINED
from tests.builders import HOST, ZONE, evaluate, obj, pod, taint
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
