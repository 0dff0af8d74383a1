"""Extended resources that DRA serves, attributes that are lists, and tolerations that compare."""

import pytest

from scalegate import fit
from scalegate.snapshot.devices.search import DeviceSearch
from scalegate.snapshot.ledger import NewNode, Snapshot
from scalegate.snapshot.scheduler import Scheduler
from scalegate.sources.reader import read_cluster
from scalegate_schemas.objects.devices import ResourceSlice
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod
from tests.builders import (
    DRIVER,
    NOW,
    claim,
    claim_template,
    evaluate,
    gpu_class,
    gpu_slice,
    node,
    pod,
    taint,
    uses_template,
    workload,
)

GPU = "example.com/gpu"


def versioned(name, minor=36, **options):
    made = node(name, **options)
    made["status"]["nodeInfo"] = {"kubeletVersion": f"v1.{minor}.0"}
    return made


def serving():
    made = gpu_class()
    made["spec"]["extendedResourceName"] = GPU
    return made


def fitted(manifests, cluster):
    return fit(manifests, cluster, now=NOW).workloads[0]


@pytest.mark.parametrize("name", [GPU, "deviceclass.resource.kubernetes.io/gpu"])
def test_devices_serve_an_extended_resource(name):
    cluster = [versioned("a"), versioned("b"), serving(), gpu_slice("a", 5), claim("taken", on="a")]
    found = fitted([workload("Job", "w", 3, requests={name: "2"})], cluster)
    assert (found.nodes, found.unchecked) == ({"a": 2}, [])


def test_a_node_with_a_device_plugin_does_not_use_its_slices():
    cluster = [
        versioned("a", has={GPU: "1"}),
        versioned("b"),
        versioned("c", group="plugin", has={GPU: "2"}),
        serving(),
        gpu_slice("a", 4),
        gpu_slice("b", 3),
    ]
    assert fitted([workload("Job", "w", 9, requests={GPU: "1"})], cluster).nodes == {"a": 1, "b": 3, "c": 2}


def test_a_claim_and_an_extended_resource_never_share_a_device():
    job = workload("Job", "w", 3, requests={GPU: "1"}, resourceClaims=uses_template("one"))
    assert fitted([job, claim_template("one")], [versioned("a"), serving(), gpu_slice("a", 5)]).fit == 2


def test_before_it_is_on_by_default_it_is_named():
    found = fitted([workload("Job", "w", requests={GPU: "1"})], [versioned("a", 35), serving(), gpu_slice("a", 1)])
    assert found.fit == 0
    assert "may be served by a DeviceClass" in found.unchecked[0]


@pytest.mark.parametrize(("spare", "verdict"), [(1, "remove"), (0, "keep")])
def test_a_pod_that_moves_needs_a_device_on_its_new_node(spare, verdict):
    status = {"extendedResourceClaimStatus": {"resourceClaimName": "made"}}
    running = pod("p", "a", requests={GPU: "1"}, status=status)
    cluster = [
        versioned("a"),
        versioned("b"),
        serving(),
        gpu_slice("a", 4),
        gpu_slice("b", spare),
        claim("made", on="a"),
        running,
    ]
    (decision,) = (
        each for each in evaluate(cluster).decisions if (each.policy, each.subject) == ("scale-down", "Node/a")
    )
    assert decision.verdict == verdict


def with_numa(values, constraint=None, selector=None):
    devices, asked = gpu_slice("a", len(values)), claim_template("all", len(values))
    for device, value in zip(devices["spec"]["devices"], values, strict=True):
        device["attributes"] = {"numa": {"ints" if isinstance(value, list) else "int": value}}
    wanted = asked["spec"]["spec"]["devices"]
    wanted["constraints"] = [{constraint: f"{DRIVER}/numa"}] if constraint else []
    wanted["requests"][0]["exactly"]["selectors"] = [{"cel": {"expression": selector}}] if selector else []
    return fitted(
        [workload("Job", "w", resourceClaims=uses_template("all")), asked], [versioned("a"), gpu_class(), devices]
    )


@pytest.mark.parametrize(
    ("values", "match", "distinct"),
    [
        ([[0], [1]], 0, 1),
        ([[0, 1], [1, 2]], 1, 0),
        ([[0, 1], 1], 1, 0),
        ([[0, 1], [1, 2], [2, 0]], 0, 0),
        ([[0, 0], [1]], 0, 1),
    ],
)
def test_lists_match_if_all_share_an_item_and_are_distinct_if_no_two_do(values, match, distinct):
    assert (with_numa(values, "matchAttribute").fit, with_numa(values, "distinctAttribute").fit) == (match, distinct)


def test_a_selector_reads_a_list():
    assert [with_numa([[0, n]], selector=f"2 in device.attributes['{DRIVER}'].numa").fit for n in (1, 2)] == [0, 1]


def test_a_field_of_a_device_that_is_not_known_is_named():
    devices = gpu_slice("a", 1)
    devices["spec"]["devices"][0]["onlyOnTuesdays"] = True
    job = workload("Job", "w", resourceClaims=uses_template("one"))
    (note,) = fitted([job, claim_template("one")], [node("a"), gpu_class(), devices]).unchecked
    assert "onlyOnTuesdays" in note


@pytest.mark.parametrize(
    ("operator", "value", "count"), [("Gt", "950", 1), ("Gt", "900", 0), ("Lt", "-5", 1), ("Gt", "0950", 0)]
)
def test_a_toleration_compares_numbers(operator, value, count):
    job = workload("Job", "w", tolerations=[{"key": "sla", "operator": operator, "value": "900"}])
    found = fitted([job], [node("a", taints=[taint("sla", value)])])
    assert found.fit == count
    assert "TaintTolerationComparisonOperators" in found.unchecked[0]


@pytest.fixture
def searches(monkeypatch):
    """It gains an entry with each search for devices."""
    made, run = [], DeviceSearch.run
    monkeypatch.setattr(DeviceSearch, "run", lambda *arguments: made.append(1) or run(*arguments))
    return made


def test_equal_pending_claims_are_not_searched_for_again_for_each_pod(searches):
    nodes = [each for name in "abcdefgh" for each in (node(name), gpu_slice(name, 1))]
    waiting = [pod(f"p{n}", labels={"job": str(n)}, resourceClaims=uses_template("one")) for n in range(8)]
    report = evaluate([*nodes, gpu_class(), claim_template("one"), *waiting], only=["pending"])
    assert [len(each.details["nodes"]) for each in report.decisions] == [8] * 8
    assert 0 < len(searches) <= 3 * 8


def test_adding_a_node_repeats_no_search_on_the_others(searches):
    nodes = [each for name in "abcd" for each in (node(name), gpu_slice(name, 1))]
    snapshot = Snapshot(read_cluster([*nodes, gpu_class(), claim_template("two", 2)]).cluster())
    waiting, scheduler = Pod.model_validate(pod("p", resourceClaims=uses_template("two"))), Scheduler(snapshot)
    larger = NewNode(Node.model_validate(node("new")), [ResourceSlice.model_validate(gpu_slice("new", 2)).spec])
    for _ in range(3):
        with snapshot.fork():
            snapshot.put_nodes([larger])
            assert scheduler.feasibility(waiting, snapshot.table.everywhere).nodes == ["new"]
    assert len(searches) == 4 + 3


def test_the_use_of_a_nodes_devices_follows_the_snapshot():
    snapshot = Snapshot(read_cluster([node("a"), gpu_slice("a", 2), gpu_class(), claim_template("one")]).cluster())
    waiting = Pod.model_validate(pod("p", resourceClaims=uses_template("one")))

    def used():
        return [(each.used, each.devices) for each in snapshot.devices.usage("a")]

    assert used() == [(0, 2)]
    with snapshot.fork():
        Scheduler(snapshot).place(waiting, snapshot.table.everywhere)
        assert used() == [(1, 2)]
        snapshot.devices.set_slices("a", [ResourceSlice.model_validate(gpu_slice("a", 4)).spec])
        assert used() == [(0, 4)]
    assert used() == [(0, 2)]


def test_a_node_that_fitted_is_tried_again_once_its_devices_are_taken():
    jobs = [workload("Job", name, resourceClaims=uses_template("one")) for name in "xy"]
    second = fit([*jobs, claim_template("one")], [node("a"), gpu_class(), gpu_slice("a", 1)], now=NOW).workloads[1]
    assert [(each.cause, each.nodes) for each in second.limits] == [("InsufficientDevices", 1)]


def test_a_device_that_serves_an_extended_resource_is_free_once_its_pod_has_left():
    snapshot = Snapshot(read_cluster([versioned("a"), serving(), gpu_slice("a", 1)]).cluster())
    first, second = (Pod.model_validate(pod(name, requests={GPU: "1"})) for name in ("first", "second"))
    scheduler, everywhere = Scheduler(snapshot), snapshot.table.everywhere
    assert scheduler.place(first, everywhere)
    assert not scheduler.first_fit(second, everywhere)
    snapshot.remove(first)
    assert scheduler.first_fit(second, everywhere)
