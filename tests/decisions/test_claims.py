"""What resource claims do to a pod beyond the devices that they take: every verb gives the same answer."""

import pytest

from scalegate import can_drain, fit, plan
from tests.builders import (
    NOW,
    budget,
    claim,
    claim_template,
    decisions,
    evaluate,
    gpu_class,
    gpu_slice,
    node,
    obj,
    owned_by,
    pod,
    taint,
    uses,
    uses_template,
    workload,
)

APP = {"app": "llm"}
NODES = [gpu_class(), node("a"), gpu_slice("a", 2), node("b", group=None), gpu_slice("b", 2)]


def reserved(made, *pods):
    made["status"]["reservedFor"] = [{"resource": "pods", "name": name} for name in pods]
    return made


@pytest.mark.parametrize(("least", "goes"), [(1, False), (0, True)])
def test_pods_that_share_a_claim_cannot_leave_one_at_a_time(least, goes):
    pods = [pod(name, "a", labels=APP, resourceClaims=uses("gpu")) for name in "pq"]
    objects = [*NODES, reserved(claim("gpu", on="a"), *"pq"), *pods, budget("llm", APP, minAvailable=least)]
    params = {"scale-down-gpu-utilization-threshold": 0.9, "scale-down-utilization-threshold": 0.9}
    assert can_drain("a", objects, now=NOW).finishes == goes
    assert [each.node for each in plan(objects, now=NOW, params=params).removals] == ["a"] * goes
    assert decisions("scale-down", objects, params=params)["a"].reason == ("Unneeded" if goes else "DrainWouldFail")


@pytest.mark.parametrize(("template", "finishes"), [("one", True), ("another", False)])
def test_a_replacement_needs_the_template_of_its_claim(template, finishes):
    objects = [*NODES, claim_template(template), budget("llm", APP, minAvailable=1)]
    for first, name in enumerate("pq"):
        status = {"resourceClaimStatuses": [{"name": "gpus", "resourceClaimName": name}]}
        objects.append(pod(name, "a", labels=APP, resourceClaims=uses_template("one"), status=status))
        objects.append(owned_by(reserved(claim(name, on="a", first=first), name), f"Pod/{name}"))
    assert can_drain("a", objects, now=NOW).finishes == finishes
    answer = plan(objects, now=NOW, params={"scale-down-utilization-threshold": 1.1})
    assert [each.caveat for each in answer.warnings if each.code == "claim-template-gone"] == [True] * (not finishes)


@pytest.mark.parametrize(("used", "verdicts"), [("1", ("fits", "grow")), ("2", ("unschedulable", "stay"))])
def test_a_pod_whose_claim_a_quota_refuses_gets_no_node(used, verdicts, cli, write):
    key = "gpu.deviceclass.resource.k8s.io/devices"
    quota = obj("v1", "ResourceQuota", "team", "default", spec={"hard": {key: "2"}}, status={"used": {key: used}})
    pods = [pod(name, cpu="3", resourceClaims=uses_template("one")) for name in "pqr"]
    objects = [*NODES, claim_template("one"), quota, *pods]
    assert (decisions("pending", objects)["p"].verdict, decisions("scale-up", objects)["general"].verdict) == verdicts
    assert "counts on room" not in cli("explain", "pod/p", write("dump.yaml", objects), "--now", NOW).out


def test_a_pod_that_has_a_claim_is_preempted_for_its_cpu():
    high = obj("scheduling.k8s.io/v1", "PriorityClass", "high", value=10)
    cluster = [*NODES[:3], high, claim("gpu", on="a"), pod("busy", "a", cpu="3", resourceClaims=uses("gpu"))]
    (job,) = fit([workload("Job", "w", cpu="2", priorityClassName="high")], cluster, now=NOW).jobs
    assert (job.start, job.victims) == ("by-preemption", ["Pod/default/busy"])


@pytest.mark.parametrize(("gpus", "advised"), [(2, True), (3, False)])
def test_a_toleration_is_advised_only_if_the_node_has_the_devices(gpus, advised):
    tainted = [gpu_class(), node("a", taints=[taint("gpu")]), gpu_slice("a", 2), claim_template("some", gpus)]
    (found,) = evaluate([*tainted, pod("p", resourceClaims=uses_template("some"))]).unhelped
    hopeless = "Tolerating it would not help" in found.why_not["NodeGroup/general"]
    assert ("toleration" in str(found.fixes), hopeless) == (advised, not advised)


def test_a_larger_node_is_not_advised_to_a_pod_whose_claim_is_on_another():
    holder = pod("first", "a", cpu="3", resourceClaims=uses("gpu"))
    objects = [
        *NODES[:3],
        reserved(claim("gpu", on="a"), "first"),
        holder,
        pod("p", cpu="5", resourceClaims=uses("gpu")),
    ]
    assert evaluate(objects).unhelped[0].fixes == []
    assert "make room on the node that has its claim" in str(decisions("pending", objects)["p"].details["refusals"])


def full_quota():
    amounts = {"gpu.deviceclass.resource.k8s.io/devices": "1"}
    return obj("v1", "ResourceQuota", "team", "default", spec={"hard": amounts}, status={"used": amounts})


def test_a_pod_whose_own_claim_fills_the_quota_is_not_refused():
    status = {"resourceClaimStatuses": [{"name": "gpus", "resourceClaimName": "own"}]}
    waiting = pod("p", resourceClaims=uses_template("one"), status=status)
    objects = [*NODES, claim_template("one"), full_quota(), owned_by(claim("own"), "Pod/p"), waiting]
    assert decisions("pending", objects)["p"].verdict == "fits"


def test_a_job_that_replaces_the_pod_which_fills_the_quota_gets_its_node():
    old = pod("old", "a", owner="Job/w", resourceClaims=uses_template("one"))
    cluster = [*NODES[:3], claim_template("one"), full_quota(), old, pod("load", "a", cpu="3")]
    job = workload("Job", "w", cpu="2", resourceClaims=uses_template("one"))
    assert fit([job], [*cluster, workload("Job", "w")], now=NOW).start == "after-scale-up"


def test_a_shared_claim_that_every_node_reaches_holds_none():
    anywhere = reserved(claim("gpu", on="a"), *"pq")
    del anywhere["status"]["allocation"]["nodeSelector"]
    pods = [pod(name, "a", labels=APP, resourceClaims=uses("gpu")) for name in "pq"]
    objects = [*NODES, anywhere, *pods, budget("llm", APP, minAvailable=1)]
    assert decisions("scale-down", objects, params={"scale-down-utilization-threshold": 0.9})["a"].verdict == "remove"
