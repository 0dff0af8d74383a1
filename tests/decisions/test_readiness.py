import pytest

from tests.builders import ago, decisions, evaluate, gpu_slice, node, node_group, outcomes, slice_spec, taint

GPU_LABEL = {"cloud.google.com/gke-accelerator": "t4"}
READY, NO_RESOURCE = ("ready", "Ready"), ("not-ready", "ResourceUnready")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({}, "Ready"),
        ({"unschedulable": True}, "Ready"),
        ({"ready": "Unknown"}, "NodeNotReady"),
        ({"ready": None}, "NodeNotReady"),
        ({"taints": [taint("node.kubernetes.io/network-unavailable")]}, "NodeNotReady"),
        ({"taints": [taint("startup-taint.cluster-autoscaler.kubernetes.io/cni")]}, "StartupTaint"),
        ({"taints": [taint("dedicated")]}, "Ready"),
        ({"labels": GPU_LABEL}, "ResourceUnready"),
        ({"labels": GPU_LABEL, "has": {"nvidia.com/gpu": "0"}}, "ResourceUnready"),
        ({"labels": GPU_LABEL, "has": {"amd.com/gpu": "1"}}, "Ready"),
    ],
)
def test_one_node(fields, reason):
    assert decisions("readiness", [node("n", **fields)])["n"].reason == reason


@pytest.mark.parametrize(("condition", "verdict"), [("DiskPressure", "not-ready"), ("MemoryPressure", "ready")])
def test_other_conditions(condition, verdict):
    subject = node("n")
    subject["status"]["conditions"].append({"type": condition, "status": "True"})
    assert decisions("readiness", [subject])["n"].verdict == verdict


@pytest.mark.parametrize("params", [{"startup-taint": "a,cni/agent"}, {"startup-taint-prefix": ["cni/"]}])
def test_startup_taints_are_params(params):
    subject = node("n", taints=[taint("cni/agent")])
    assert outcomes("readiness", [subject], params=params) == {"n": ("not-ready", "StartupTaint")}


def test_a_node_should_have_the_pools_of_its_peers():
    other_type = {"node.kubernetes.io/instance-type": "small"}
    nodes = [node("whole"), node("bare"), node("small", labels=other_type), node("alone", group=None)]
    found = decisions("readiness", [*nodes, gpu_slice("whole", 2)])
    assert [name for name, each in found.items() if each.verdict == "not-ready"] == ["bare"]
    assert found["bare"].details["expectedFrom"] == "peers"
    assert "inferred" in found["bare"].message


def test_a_template_outranks_peers():
    group = node_group("general", template={"slices": [slice_spec("t", 2, driver="nic.example.com")]})
    objects = [group, node("a"), node("b"), gpu_slice("a", 2), gpu_slice("b", 1, driver="nic.example.com")]
    assert outcomes("readiness", objects) == {"a": NO_RESOURCE, "b": READY}


def test_an_incomplete_pool_needs_no_peer():
    assert outcomes("readiness", [node("n", group=None), gpu_slice("n", 2, slices=2)]) == {"n": NO_RESOURCE}


def test_a_gpu_label_is_met_by_a_pool():
    assert outcomes("readiness", [node("n", labels=GPU_LABEL), gpu_slice("n", 2)]) == {"n": READY}


@pytest.mark.parametrize(
    ("fields", "codes"),
    [
        ({"has": {"nvidia.com/gpu": "1"}}, ["gpus-without-label"]),
        ({"has": {"nvidia.com/gpu": "1"}, "labels": GPU_LABEL}, []),
        ({"unschedulable": True, "created": ago(minutes=2)}, ["young-and-cordoned"]),
        ({"unschedulable": True}, []),
    ],
)
def test_the_causes_of_a_double_scale_up_are_warned_of(fields, codes):
    report = evaluate([node("n", **fields)], only="readiness")
    assert [warning.code for warning in report.warnings if warning.subject == "Node/n"] == codes
