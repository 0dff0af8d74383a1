import pytest

from scalegate import InputError, plan
from scalegate.api.fit import fit
from tests.builders import (
    HOST,
    NOW,
    ZONE,
    apart,
    claim_template,
    gpu_class,
    gpu_slice,
    node,
    node_group,
    obj,
    pod,
    pod_template,
    provisioning_request,
    slice_spec,
    spread,
    uses_template,
    workload,
)

NODES = [node("a"), node("b")]


def fitted(manifests, cluster=NODES, **options):
    return fit(manifests, cluster, now=NOW, **options).workloads


def needs(found):
    return {each.group: (each.holds, each.new_nodes, each.helps) for each in found.groups}


@pytest.mark.parametrize("kind", ["Deployment", "Job", "StatefulSet"])
def test_how_many_fit_where_and_what_limits_the_rest(kind):
    (found,) = fitted([workload(kind, "w", 9, cpu="1500m")])
    assert (found.wanted, found.fit, found.nodes) == (9, 4, {"a": 2, "b": 2})
    assert [(each.text, each.nodes) for each in found.limits] == [("short of cpu", 2)]
    assert needs(found) == {"general": (5, 3, True)}


def test_the_exit_code_says_whether_all_fit(cli, write):
    cluster = write("cluster.yaml", NODES)
    assert cli("fit", write("one.yaml", [pod("p", owner=None)]), "--cluster", cluster).code == 0
    short = cli("fit", write("many.yaml", [workload("Job", "w", 3, cpu="3")]), "--cluster", cluster, "-n", "x")
    assert short.code == 1
    assert "2 of 3 fit now" in short.out
    assert "1 more node (like a) would take it." in short.out


def test_gpu_workers_with_their_claim_template_and_a_group_at_zero():
    template = {"allocatable": {"cpu": "8"}, "slices": [slice_spec("pool", 8)]}
    cluster = [*NODES, gpu_class(), gpu_slice("a", 4), node_group("big", template=template, maxSize=7)]
    (found,) = fitted([workload("Job", "w", 64, resourceClaims=uses_template("one")), claim_template("one")], cluster)
    assert found.fit == 4
    assert needs(found) == {"general": (60, 15, True), "big": (60, 8, False)}
    assert found.groups[1].why_not == ["the group can grow by only 7, to its maximum size of 7"]


def test_new_nodes_run_the_daemon_sets_first():
    cluster = [node_group("g", template={"allocatable": {"cpu": "4"}}), workload("DaemonSet", "agent", cpu="2")]
    assert needs(fitted([workload("Job", "w", 4, cpu="1")], cluster)[0]) == {"g": (4, 2, True)}


def test_workloads_share_the_room_whatever_their_order():
    manifests = [workload("Deployment", name, 2, cpu="3") for name in ("one", "two")]
    assert [(each.fit, each.alone) for each in fitted(manifests)] == [(2, 2), (0, 2)]
    assert fitted(manifests) == fitted(manifests[::-1])


def test_two_workloads_of_one_name_share_no_device():
    manifests = [workload(kind, "w", 2, resourceClaims=uses_template("one")) for kind in ("Deployment", "Job")]
    found = fitted([*manifests, claim_template("one")], [node("a"), gpu_class(), gpu_slice("a", 3)])
    assert [each.fit for each in found] == [2, 1]


def test_a_workload_that_runs_already_replaces_its_pods():
    (found,) = fitted(
        [workload("StatefulSet", "w", 2, cpu="3")], [*NODES, pod("w-0", "a", cpu="3", owner="StatefulSet/w")]
    )
    assert (found.fit, found.replaces) == (2, 1)


def test_a_booking_holds_room_against_a_request_and_not_against_a_job():
    cluster = [*NODES, pod_template("t", cpu="3"), provisioning_request("earlier", [("t", 1)])]
    assert fitted([workload("Job", "w", 2, cpu="3")], cluster)[0].fit == 2
    found = fitted([provisioning_request("r", [("t", 2), ("small", 3)]), pod_template("small")], cluster)
    assert [(each.pod_set, each.fit) for each in found] == [("t", 1), ("small", 3)]


def test_a_request_gets_only_the_devices_that_the_workloads_leave():
    claims = {"resourceClaims": uses_template("one")}
    manifests = [workload("Job", "w", 2, **claims), provisioning_request("r", [("t", 2)]), pod_template("t", **claims)]
    found = fitted(manifests, [node("a"), gpu_class(), gpu_slice("a", 3), claim_template("one")])
    assert [each.fit for each in found] == [2, 1]


@pytest.mark.parametrize(("key", "expected"), [(HOST, (3, 3, True)), (ZONE, (0, 0, False))])
def test_anti_affinity_limits_what_new_nodes_hold(key, expected):
    (found,) = fitted([workload("Job", "w", 4, affinity=apart("w", key))], [node("a", labels={ZONE: "x"})])
    assert needs(found) == {"general": expected}


@pytest.mark.parametrize(
    ("second_group", "replicas", "expected"),
    [("general", 40, (32, 8, True)), ("general", 400, (392, 98, True)), ("other", 40, (1, 1, False))],
)
def test_a_spread_over_zones_needs_new_nodes_in_each(second_group, replicas, expected):
    cluster = [node("a", labels={ZONE: "x"}), node("b", group=second_group, labels={ZONE: "y"})]
    (found,) = fitted([workload("Job", "w", replicas, cpu="1", topologySpreadConstraints=spread("w", ZONE))], cluster)
    assert (found.fit, needs(found)["general"]) == (8, expected)


@pytest.mark.parametrize(("mode", "nodes"), [("WaitForFirstConsumer", {"b": 2}), ("Immediate", {"a": 2})])
def test_a_stateful_sets_new_volumes(mode, nodes):
    only_y = [{"matchLabelExpressions": [{"key": ZONE, "values": ["y"]}]}]
    disks = obj("storage.k8s.io/v1", "StorageClass", "disks", provisioner="csi", volumeBindingMode=mode)
    cluster = [node("a", labels={ZONE: "x"}), node("b", labels={ZONE: "y"}), {**disks, "allowedTopologies": only_y}]
    cluster.append({"apiVersion": "v1", "kind": "PersistentVolumeClaimList", "items": []})
    stateful = workload("StatefulSet", "w", 2)
    stateful["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": {"storageClassName": "disks"}}]
    (found,) = fitted([stateful], cluster)
    assert found.nodes == nodes
    assert ("where the new volume data will be" in found.unchecked) == (mode == "Immediate")


def test_claims_on_a_cluster_without_device_objects_are_undecided():
    (found,) = fitted([workload("Job", "w", resourceClaims=uses_template("one"))])
    assert found.fit == 0
    assert "no device objects" in found.undecided


@pytest.mark.parametrize(
    ("manifests", "cluster", "said"),
    [
        ([node("x")], NODES, "have no workload"),
        ([workload("Job", "w")], [pod("p")], "has no nodes"),
        ([workload("Job", "w", 150_001)], NODES, "limit of 150,000"),
        ([workload("Job", "w", cpu="lots")], NODES, "'lots' is not a quantity"),
        ([provisioning_request("r", [("t", 1)])], NODES, "needs the PodTemplate t"),
    ],
)
def test_bad_input_is_named(manifests, cluster, said):
    with pytest.raises(InputError, match=said):
        fitted(manifests, cluster)


def test_a_daemon_set_takes_its_room_first():
    agent = workload("DaemonSet", "z-agent", cpu="2")
    answer = fit([agent, workload("Job", "w", 2, cpu="2")], NODES, now=NOW)
    assert (answer.start, [each.nodes for each in answer.workloads]) == ("now", [{"a": 1, "b": 1}] * 2)
    assert [each.fit for each in fitted([agent, workload("Job", "w", 2, cpu="3")])] == [2, 0]


@pytest.mark.parametrize(("owner", "start", "count"), [("DaemonSet/agent", "now", 2), ("ReplicaSet/web", "unknown", 1)])
def test_a_daemon_set_needs_room_on_each_node_and_replaces_its_own_pods(owner, start, count):
    cluster = [*NODES, pod("old", "a", cpu="3", owner=owner)]
    answer = fit([workload("DaemonSet", "agent", cpu="2")], cluster, now=NOW)
    assert (answer.start, answer.workloads[0].fit, answer.workloads[0].wanted) == (start, count, 2)


@pytest.mark.parametrize(
    ("text", "start"), [("image: app\n", "now"), ("{{- if .Values.on }}\nkind: Job\n{{- end }}\n", "unknown")]
)
def test_a_skipped_file_is_named_and_a_template_leaves_the_answer_open(write, text, start):
    write("app/job.yaml", [workload("Job", "w")])
    other = write("app/other.yaml", text)
    answer = fit(other.parent, NODES, now=NOW)
    assert answer.start == start
    assert any(each.code == "skipped" and each.place.startswith(str(other)) for each in answer.warnings)


def test_a_custom_kind_with_no_template_and_a_second_copy_are_named():
    others = [obj("example.com/v1", "Stream", "s"), obj("networking.k8s.io/v1", "Ingress", "i")]
    answer = fit([workload("Job", "w"), workload("Job", "w", 2), *others], NODES, now=NOW)
    messages = {each.code: each.message for each in answer.warnings}
    assert messages["other-kinds"].endswith("custom kinds: Stream.")
    assert "duplicate-object" in messages


def test_a_workload_that_shrinks_keeps_its_pods_that_run():
    pods = [pod("w-waits", owner="StatefulSet/w", cpu="3"), pod("w-runs", "a", owner="StatefulSet/w", cpu="3")]
    cluster = [node("a"), workload("StatefulSet", "w", 2, cpu="3"), *pods]
    found = plan(cluster, apply=[workload("StatefulSet", "w", 1, cpu="3")], now=NOW)
    assert (found.landings, found.removals) == ([], [])
