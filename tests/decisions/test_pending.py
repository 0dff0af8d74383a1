import pytest

from tests import builders
from tests.builders import ago, claim, decisions, evaluate, gpu_class, gpu_slice, node, node_group, pod, taint, uses

NEW = {"created": ago(minutes=3)}
TRAINER = [gpu_class(), pod("p", resourceClaims=uses("c")), claim("c", 2)]


def test_each_pod_is_judged_alone_and_the_summary_counts_them_together():
    objects = [node("a"), node("b", cpu="2"), node("c", ready="False", **NEW), *(pod(n, cpu="3") for n in "xyz")]
    assert [each.details["nodes"] for each in decisions("pending", objects).values()] == [["a"]] * 3
    assert evaluate(objects).summary["pending"] == {"fits": 3, "fitTogether": 1, "upcomingTogether": 1}


def test_a_refusal_counts_the_nodes_per_cause():
    objects = [node("a"), node("b"), node("c", cpu="16", taints=[taint("gpu")]), pod("p", cpu="8")]
    refusals = decisions("pending", objects)["p"].details["refusals"]
    assert [(each["cause"], each["nodes"]) for each in refusals] == [
        ("InsufficientResource", 2),
        ("UntoleratedTaint", 1),
    ]


@pytest.mark.parametrize(("minutes", "verdict"), [(14, "upcoming"), (15, "unschedulable")])
def test_a_starting_node_gets_the_devices_of_a_ready_peer_all_free(minutes, verdict):
    busy = [node("old"), gpu_slice("old", 2), claim("held", 2, on="old")]
    decision = decisions("pending", [*busy, node("new", created=ago(minutes=minutes)), *TRAINER])["p"]
    assert (decision.verdict, decision.details["nodes"]) == (verdict, [])


@pytest.mark.parametrize(("gpus", "verdict"), [(2, "upcoming"), (1, "unschedulable")])
def test_the_first_node_of_a_group_gets_the_devices_of_its_template(gpus, verdict):
    group = node_group("general", template={"slices": [builders.slice_spec("t", gpus)]})
    assert decisions("pending", [group, node("new", **NEW), *TRAINER])["p"].verdict == verdict


def test_a_starting_node_gets_the_device_plugin_gpus_of_its_peer():
    gpu = {"labels": {"k8s.amazonaws.com/accelerator": "t4"}}
    one = {"nvidia.com/gpu": "1"}
    objects = [node("old", has=one, **gpu), pod("held", "old", requests=one), node("new", **gpu, **NEW)]
    decision = decisions("pending", [*objects, pod("p", requests=one)])["p"]
    assert (decision.verdict, decision.details["startingNodes"]) == ("upcoming", ["new"])


@pytest.mark.parametrize(("kept", "verdict"), [([], "upcoming"), ([taint("dedicated")], "unschedulable")])
def test_a_starting_node_loses_only_its_startup_taints(kept, verdict):
    passing = [taint("node.kubernetes.io/not-ready"), taint("ignore-taint.cluster-autoscaler.kubernetes.io/x")]
    assert decisions("pending", [node("n", taints=passing + kept, **NEW), pod("p")])["p"].verdict == verdict


def test_finished_and_deleted_pods_are_not_pending():
    gone = pod("gone")
    gone["metadata"]["deletionTimestamp"] = ago(seconds=1)
    assert decisions("pending", [node("n"), gone, pod("done", status={"phase": "Failed"})]) == {}


def test_a_constraint_that_is_not_evaluated_is_named():
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    unchecked = decisions("pending", [node("n"), pod("p", volumes=volumes, schedulerName="volcano")])["p"].details[
        "unchecked"
    ]
    assert ["volcano" in text for text in unchecked].count(True) == 1
    assert ["claim data" in text for text in unchecked].count(True) == 1


def test_a_selector_that_fails_leaves_the_pod_undecided():
    failing = {**gpu_class(), "spec": {"selectors": [{"cel": {"expression": "device.attributes['x'].y == 1"}}]}}
    assert decisions("pending", [node("n"), gpu_slice("n", 2), failing, *TRAINER[1:]])["p"].verdict == "undecided"


def test_a_missing_claim_rules_out_every_node_whatever_else_would():
    objects = [node("a"), node("b", taints=[taint("gpu")]), gpu_class(), pod("p", resourceClaims=uses("gone"))]
    (refusal,) = decisions("pending", objects)["p"].details["refusals"]
    assert (refusal["cause"], refusal["nodes"]) == ("ResourceClaimNotFound", 2)


def test_the_lists_of_nodes_can_be_left_out():
    def details(**options):
        found = decisions("pending", [node("a"), node("b"), pod("p")], **options)["p"].details
        return found["nodeCount"], found.get("nodes")

    assert (details(), details(node_lists=False)) == ((2, ["a", "b"]), (2, None))


def test_pods_that_fit_as_many_nodes_each_get_their_own_list():
    objects = [node("a"), node("b"), *(pod(name, nodeSelector={builders.HOST: name}) for name in "ab")]
    assert [each.details["nodes"] for each in decisions("pending", objects).values()] == [["a"], ["b"]]


@pytest.mark.parametrize(("key", "warned"), [("example.com/agent", True), ("ToBeDeletedByClusterAutoscaler", False)])
def test_a_young_node_is_not_expected_to_lose_a_taint_of_the_autoscaler(key, warned):
    young = node("a", created=builders.ago(minutes=1), taints=[builders.taint(key)])
    assert ("young-node-tainted" in [each.code for each in builders.evaluate([young, pod("p")]).warnings]) == warned


@pytest.mark.parametrize(
    ("on", "of_class", "named"), [("a", "local", True), ("a", "other", False), (None, "local", False)]
)
def test_a_placed_pod_whose_claim_has_no_volume_may_take_the_spare_one(on, of_class, named):
    def with_claim(name, on, of_class):
        spec = {"storageClassName": of_class, "accessModes": ["ReadWriteOnce"]}
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
        return builders.obj("v1", "PersistentVolumeClaim", name, "default", spec=spec), pod(name, on, volumes=volumes)

    late = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    local = builders.obj("storage.k8s.io/v1", "StorageClass", "local", **late)
    spare = builders.obj(
        "v1", "PersistentVolume", "v", spec={"storageClassName": "local", "accessModes": ["ReadWriteOnce"]}
    )
    objects = [node("a"), local, spare, *with_claim("p", None, "local"), *with_claim("q", on, of_class)]
    assert ("take the spare volumes" in str(decisions("pending", objects)["p"].details.get("unchecked"))) == named


def test_a_taint_that_is_only_a_preference_is_not_blamed_on_a_young_node():
    young = node("a", taints=[taint("agent"), taint("spare", effect="PreferNoSchedule")], **NEW)
    (warning,) = (each for each in evaluate([young, pod("p")]).warnings if each.code == "young-node-tainted")
    assert "but for the taint agent." in warning.message
