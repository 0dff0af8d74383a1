import pytest

from tests import builders
from tests.builders import ago, decisions, evaluate, node, pod, pod_template, provisioning_request
from tests.scale_up.scenes import added, empty_group

TEMPLATE = pod_template("worker", cpu="3")


def atomic(name, count, **options):
    made = provisioning_request(name, [("worker", count)], **options)
    made["spec"]["provisioningClassName"] = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
    return made


def answers(*objects, **options):
    found = decisions("capacity", [TEMPLATE, *objects], **options)
    return {name: (each.verdict, each.reason, each.details.get("add")) for name, each in found.items()}


def test_a_request_takes_the_room_there_is_and_nodes_for_the_rest():
    cluster = [node("a", group=None), empty_group("g")]
    assert answers(*cluster, atomic("r", 1)) == {"r": ("full", "CapacityIsFound", None)}
    assert answers(*cluster, atomic("r", 3)) == {"r": ("full", "CapacityIsProvisioned", {"NodeGroup/g": 2})}


def test_it_gets_all_of_its_nodes_from_one_option_or_none():
    objects = [empty_group("g", most=2), empty_group("h", cpu="5", most=2), atomic("r", 3)]
    assert answers(*objects) == {"r": ("none", "CapacityIsNotFound", None)}
    assert added([TEMPLATE, *objects]) == {}


def test_its_nodes_count_against_later_requests_and_take_pending_pods():
    objects = [empty_group("g", most=3), atomic("first", 2, created=ago(hours=1)), atomic("second", 2, created=ago())]
    assert [verdict for verdict, *_ in answers(*objects).values()] == ["full", "none"]
    assert added([TEMPLATE, *objects, pod("small", cpu="1")]) == {"g": 2}
    assert added([TEMPLATE, *objects, pod("large", cpu="2")]) == {"g": 3}


def test_a_booking_takes_room_from_it_even_once_its_pods_run():
    provisioned = [{"type": "Provisioned", "status": "True", "lastTransitionTime": ago(minutes=3)}]
    running = pod("first-0", "a", cpu="3", annotations={"autoscaling.x-k8s.io/consume-provisioning-request": "first"})
    objects = [node("a", group=None), node("b", group=None), running, atomic("first", 1, conditions=provisioned)]
    assert answers(*objects, atomic("second", 1))["second"][0] == "none"
    assert answers(*objects, atomic("second", 1), params={"booking-outlasts-bound-pods": False})["second"][0] == "full"


def test_the_autoscalers_pod_says_which_requests_it_answers():
    autoscaler = pod("ca", "a", "kube-system")
    autoscaler["spec"]["containers"][0]["image"] = "registry.k8s.io/autoscaling/cluster-autoscaler:v1.36.0"
    other = provisioning_request("other", [("worker", 1)], processorInstance="batch")
    objects = [node("a"), other, provisioning_request("own", [("worker", 1)])]
    assert [each[0] for each in answers(*objects).values()] == ["full", "none"]
    assert [each[0] for each in answers(*objects, autoscaler).values()] == ["undecided", "full"]
    assert "requests-off" in {each.code for each in evaluate([TEMPLATE, *objects, autoscaler]).warnings}


def test_an_autoscaler_that_answers_no_request_adds_and_keeps_no_node_for_one():
    objects, off = [TEMPLATE, node("a"), empty_group("g"), atomic("r", 2)], {"enable-provisioning-requests": False}
    assert (added(objects), decisions("scale-down", objects)["a"].verdict) == ({"g": 1}, "keep")
    assert (added(objects, params=off), decisions("scale-down", objects, params=off)["a"].verdict) == ({}, "remove")


@pytest.mark.parametrize(("pending", "first"), [("7", []), ("1", ["gpu-0"])])
def test_room_that_a_pending_pod_takes_from_a_booking_is_not_shown_twice(pending, first):
    objects = [node("a", "8"), builders.gpu_class(), builders.gpu_slice("a", 2), builders.claim_template("gpu")]
    for name, cpu in (("check", "2"), ("atomic", "100m")):
        objects += [
            pod_template(name, cpu=cpu, resourceClaims=builders.uses_template("gpu")),
            provisioning_request(name, [(name, 1)]),
        ]
    objects[-1]["spec"]["provisioningClassName"] = atomic("any", 1)["spec"]["provisioningClassName"]
    found = decisions("capacity", [*objects, pod("p", cpu=pending)])
    check, later = (found[name].details["podSets"][0]["devices"] for name in ("check", "atomic"))
    assert ([each.rpartition("/")[2] for each in check], len(later), later == check) == (first, 1, False)
