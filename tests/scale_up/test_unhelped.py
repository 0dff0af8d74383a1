"""The pods that get no node are reported under their own workload."""

from scalegate.decisions.scale_up.results import MOST_EXPLAINED
from tests.builders import evaluate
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
