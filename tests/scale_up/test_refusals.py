import pytest

from tests import builders
from tests.builders import HOST, ZONE, decisions, node, obj, pod, spread, taint
from tests.scale_up.scenes import GPU

GPUS = [node(name, has={GPU: "2"}) for name in "abcd"]
DEVICES = [node("a"), node("b"), builders.gpu_class(), builders.gpu_slice("a", 2), builders.gpu_slice("b", 2)]
CLAIMING = pod("p", resourceClaims=builders.uses("c"))
MOUNTING = pod("p", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
IN_ZONE_B = {
    "nodeSelectorTerms": [{"matchExpressions": [{"key": "csi.example.com/zone", "operator": "In", "values": ["b"]}]}]
}
BOUND = {"pv.kubernetes.io/bind-completed": "yes"}
VOLUME = [
    obj("v1", "PersistentVolumeClaim", "data", "default", annotations=BOUND, spec={"volumeName": "disk"}),
    obj("v1", "PersistentVolume", "disk", spec={"nodeAffinity": {"required": IN_ZONE_B}}),
]
WEB = {"labels": {"app": "web"}}

CASES = {
    "the total would do": (
        [*GPUS, pod("p", requests={GPU: "8"})],
        "requests 8 nvidia.com/gpu. The nodes have 8 free in total, but none has more than 2",
        "Request at most 2 nvidia.com/gpu, or add a larger node",
    ),
    "memory": (
        [node("a"), pod("p", requests={"memory": "20Gi"})],
        "20Gi memory, and the most that a node has free is 16Gi",
        "add a larger node",
    ),
    "room in pieces": (
        [node("a"), node("b"), pod("q", "a", cpu="2"), pod("r", "b", cpu="2"), pod("p", cpu="3")],
        "The nodes have 4 free in total",
        "move pods",
    ),
    "a resource that no node has": (
        [*GPUS, pod("p", requests={"nvidia.com/gpus": "1"})],
        "have none",
        "Check the name",
    ),
    "another value": (
        [node("a", labels={"team": "batch"}), pod("p", nodeSelector={"team": "bacth"})],
        "selects team=bacth, but the node has team=batch",
        "team=bacth",
    ),
    "a misspelt key": (
        [node("a", labels={"workload": "web"}), pod("p", nodeSelector={"worklod": "web", HOST: "a"})],
        "selects worklod=web, but the node has no label worklod (the nearest is workload=web)",
        "label a node",
    ),
    "another key with that value": (
        [node("a", labels={"nodepool": "web"}), pod("p", nodeSelector={"pool": "web"})],
        "has no label pool (the nearest is nodepool=web)",
        "label a node",
    ),
    "a toleration of another value": (
        [node("a", taints=[taint("team", "ml")]), pod("p", tolerations=[{"key": "team", "value": "ai"}])],
        "taint team=ml:NoSchedule, only team=ai",
        '{key: team, value: "ml", effect: NoSchedule}',
    ),
    "a volume": (
        [node("a", labels={ZONE: "b"}), *VOLUME, MOUNTING],
        f"disk needs csi.example.com/zone=b, but the node has no label csi.example.com/zone (the nearest is {ZONE}=b)",
        "Add a node with csi.example.com/zone=b",
    ),
    "a claim that doesn't exist": (
        [node("a"), obj("v1", "PersistentVolumeClaim", "other", "default", spec={}), MOUNTING],
        "The namespace default has no PersistentVolumeClaim data",
        "Create the claim data",
    ),
    "a claim that is being deleted": (
        [node("a"), {**VOLUME[0], "metadata": {"name": "data", "deletionTimestamp": builders.ago(hours=1)}}, MOUNTING],
        "the claim data is deleted",
        "Make the claim data anew",
    ),
    "a claim that is not bound": (
        [node("a"), obj("v1", "PersistentVolumeClaim", "data", "default", spec={}), MOUNTING],
        "until the claim data is bound",
        "kubectl describe pvc data -n default",
    ),
    "devices": ([*DEVICES, builders.claim("c", 3), CLAIMING], "claims 3 devices", "Claim at most 2"),
    "devices in use": (
        [*DEVICES, builders.claim("held", 1, on="a"), builders.claim("c", 3), CLAIMING],
        "has 3 free, and at most 2 on one node",
        "Claim at most 2",
    ),
    "a device class": (
        [
            node("a"),
            builders.gpu_slice("a", 1),
            obj(builders.DRA, "DeviceClass", "nic", spec={}),
            builders.claim("c"),
            CLAIMING,
        ],
        "The classes are: nic. The drivers that publish devices are: gpu.example.com",
        "deviceClassName",
    ),
    "a tainted domain": (
        [
            node("a"),
            node("b", taints=[taint("x")]),
            pod("q", "a", **WEB),
            pod("p", topologySpreadConstraints=spread("web", HOST), **WEB),
        ],
        "the count of matching pods is 0 in b",
        "nodeTaintsPolicy: Honor",
    ),
    "minDomains": (
        [node("a"), pod("q", "a", **WEB), pod("p", topologySpreadConstraints=spread("web", HOST, minDomains=3), **WEB)],
        "minDomains 3 and finds only 1",
        "Lower minDomains",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_refusal_gives_the_detail_and_the_cure(case):
    objects, detail, fix = CASES[case]
    decision = decisions("pending", objects, only=["pending"])["p"]
    assert detail in decision.message
    assert any(fix in each.get("fix", "") for each in decision.details["refusals"])


TAINTED = node("b", taints=[taint("x")], labels={"team": "ml"}, has={GPU: "1"})


@pytest.mark.parametrize(
    ("spec", "causes"),
    [
        ({"requests": {GPU: "1"}}, ["UntoleratedTaint"]),
        ({"nodeSelector": {"team": "ml"}}, ["UntoleratedTaint"]),
        ({"nodeSelector": {"team": "web"}}, ["NodeAffinity"]),
        ({"cpu": "5"}, ["InsufficientResource"]),
        ({"requests": {GPU: "2"}}, []),
        ({"volumes": MOUNTING["spec"]["volumes"]}, ["VolumeClaimNotFound"]),
    ],
)
def test_only_a_fix_that_can_help_is_given(spec, causes):
    objects = [node("a"), TAINTED, obj("v1", "PersistentVolumeClaim", "other", "default", spec={}), pod("p", **spec)]
    refusals = decisions("pending", objects, only=["pending"])["p"].details["refusals"]
    assert len(refusals) == 2
    assert [each["cause"] for each in refusals if each.get("fix")] == causes


def test_a_shared_prefix_does_not_make_a_label_the_nearest():
    objects = [node("a", labels={"kubernetes.io/os": "linux"}), pod("p", nodeSelector={"kubernetes.io/arch": "arm64"})]
    assert "nearest" not in decisions("pending", objects, only=["pending"])["p"].message


def test_the_most_free_is_of_nodes_that_the_pod_may_use():
    objects = [node("a", cpu="2"), node("b", cpu="64", taints=[taint("x")]), pod("p", cpu="3")]
    assert "the most that a node has free is 2" in decisions("pending", objects)["p"].message


def test_no_node_is_said_to_have_less_free_than_one_that_lacks_something_else():
    objects = [node("a", cpu="1"), node("b", has={"memory": "1Gi"}), pod("p", cpu="2", requests={"memory": "2Gi"})]
    assert "the most that one of the nodes that lack it has free is 1." in decisions("pending", objects)["p"].message


def test_less_cpu_is_no_advice_for_a_node_without_the_devices():
    objects = [*DEVICES, node("small", cpu="50m", group=None), builders.claim("c", 3), CLAIMING]
    refusals = decisions("pending", objects)["p"].details["refusals"]
    assert {each["cause"]: "fix" in each for each in refusals} == {
        "InsufficientDevices": True,
        "InsufficientResource": False,
    }
