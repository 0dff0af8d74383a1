import pytest

from tests import builders
from tests.builders import ago, decisions, evaluate, node, obj, pod, pod_template, provisioning_request

CLUSTER = [node("a"), node("b"), pod_template("small", cpu="1"), pod_template("large", cpu="3")]
MIXED = [("large", 3), ("small", 4)]


def figures(decision):
    return decision.verdict, *(decision.details[key] for key in ("fit", "wanted", "booked", "condition"))


def room_left(*objects):
    """How many small pods a later request finds room for."""
    later = provisioning_request("later", [("small", 99)], created=ago(seconds=1))
    return decisions("capacity", [*CLUSTER, *objects, later])["later"].details["fit"]


@pytest.mark.parametrize(
    ("pod_sets", "parameters", "expected", "per_set", "left"),
    [
        ([("large", 2), ("small", 1)], {}, ("full", 3, 3, True, "Provisioned=True"), [2, 1], 1),
        ([("small", 8)], {"partialCapacityCheck": "checkOnly"}, ("full", 8, 8, True, "Provisioned=True"), [8], 0),
        (MIXED, {}, ("none", 4, 7, False, "Provisioned=False"), [2, 2], 8),
        (MIXED, {"noRetry": "true"}, ("none", 4, 7, False, "Failed=True"), [2, 2], 8),
        (MIXED, {"partialCapacityCheck": "true"}, ("partial", 4, 7, True, "Provisioned=True"), [2, 2], 0),
        (MIXED, {"partialCapacityCheck": "bookPartial"}, ("partial", 4, 7, True, "Provisioned=True"), [0, 4], 4),
        (MIXED, {"partialCapacityCheck": "checkOnly"}, ("partial", 4, 7, False, "Provisioned=False"), [0, 4], 8),
        ([("large", 3)], {"partialCapacityCheck": "bookPartial"}, ("none", 0, 3, False, "Provisioned=False"), [0], 8),
        ([("small", 1), ("gone", 1)], {}, ("none", 0, 2, False, "Failed=True"), [0, 0], 8),
    ],
)
def test_each_mode(pod_sets, parameters, expected, per_set, left):
    request = provisioning_request("r", pod_sets, **parameters)
    decision = decisions("capacity", [*CLUSTER, request])["r"]
    assert figures(decision) == expected
    assert [each["fit"] for each in decision.details["podSets"]] == per_set
    assert room_left(request) == left


def test_an_unknown_mode_is_all_or_nothing_with_a_warning():
    report = evaluate([*CLUSTER, provisioning_request("r", MIXED, partialCapacityCheck="True")], only="capacity")
    assert report.summary == {"capacity": {"none": 1}}
    assert "unknown-partial-mode" in [warning.code for warning in report.warnings]


def provisioned(minutes, *more):
    conditions = [
        {"type": kind, "status": "True", "lastTransitionTime": ago(minutes=minutes)} for kind in ("Provisioned", *more)
    ]
    return provisioning_request("r", [("small", 2)], conditions=conditions)


def test_a_recent_booking_holds_room_until_it_expires_or_is_consumed():
    consumers = [
        pod(name, "a", cpu="1", annotations={"autoscaling.x-k8s.io/consume-provisioning-request": "r"}) for name in "xy"
    ]
    assert decisions("capacity", [*CLUSTER, provisioned(9)]) == {}
    assert room_left(provisioned(9)) == 6
    assert room_left(provisioned(11)) == 8
    assert room_left(provisioned(9, "BookingExpired")) == 8
    assert room_left(provisioned(9), consumers[0]) == 5
    assert room_left(provisioned(9), *consumers) == 6


def test_a_booking_does_not_stop_a_pending_pod():
    objects = [*CLUSTER, provisioning_request("r", [("small", 8)]), pod("p", cpu="4")]
    assert decisions("pending", objects)["p"].details["nodes"] == ["a", "b"]


def test_each_pod_gets_its_own_devices():
    template = pod_template("gpu", resourceClaims=builders.uses_template("two"))
    devices = [builders.gpu_class(), builders.claim_template("two", 2), node("n"), builders.gpu_slice("n", 5)]
    request = provisioning_request("r", [("gpu", 3)], partialCapacityCheck="true")
    (pod_set,) = decisions("capacity", [*devices, template, request])["r"].details["podSets"]
    assert (pod_set["fit"], len(set(pod_set["devices"]))) == (2, 4)


def test_the_overhead_of_a_runtime_class_counts():
    runtime = obj("node.k8s.io/v1", "RuntimeClass", "vm", overhead={"podFixed": {"cpu": "1"}})
    objects = [node("n"), pod_template("vm", cpu="1", runtimeClassName="vm"), provisioning_request("r", [("vm", 4)])]
    assert decisions("capacity", [*objects, runtime])["r"].details["fit"] == 2
    assert "RuntimeClass vm" in decisions("capacity", objects)["r"].details["unchecked"][0]


def test_a_dump_without_pod_templates_is_not_a_failed_request():
    assert decisions("capacity", [node("n"), provisioning_request("r", MIXED)])["r"].verdict == "undecided"


def test_pending_pods_take_no_room_from_a_request_and_are_named():
    objects = [node("a"), pod("waiting", cpu="3"), pod_template("t", cpu="3"), provisioning_request("r", [("t", 1)])]
    found = decisions("capacity", objects)["r"]
    assert (found.verdict, found.details["unchecked"]) == ("full", ["pending pods that may take the same room: 1"])
    assert decisions("pending", objects)["waiting"].verdict == "fits"


@pytest.mark.parametrize(("cpu", "kept"), [("100m", "b"), ("3", "c")])
def test_a_booking_stays_on_its_node_unless_a_pending_pod_takes_the_room(cpu, kept):
    """The booking doesn't fit beside the pod on a, and keeps the node on which it ends up."""
    nodes = [node("a", group=None), node("b"), node("c"), pod("full", "a", cpu="3")]
    booking = [pod_template("t", cpu="3"), provisioning_request("r", [("t", 1)])]
    found = builders.outcomes("scale-down", [*nodes, *booking, pod("p", cpu=cpu)])
    assert found[kept] == ("keep", "NotUnderutilized")
