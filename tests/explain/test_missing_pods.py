"""Explaining a workload whose pods were never made, or a pod that waits for more than room."""

import pytest

from scalegate import explain
from tests.builders import NOW, node, obj, pod, workload

FULL = obj("v1", "ResourceQuota", "team", "default", spec={"hard": {"pods": "1"}})
CLASSES = obj("scheduling.k8s.io/v1", "PriorityClass", "low", value=1)
JOB = workload("Job", "web")


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([workload("Deployment", "web"), FULL, pod("other", "a")], "the ResourceQuota team allows 1"),
        ([workload("Deployment", "web", 2), FULL, pod("p", "a", owner="Deployment/web")], "the ResourceQuota team"),
        ([workload("Deployment", "web", priorityClassName="hgih"), CLASSES], "PriorityClass hgih doesn't exist"),
        ([workload("StatefulSet", "web", 2), pod("p", "a", owner="StatefulSet/web")], "It has 1 of the 2 pods that it"),
        ([workload("Deployment", "web", 0)], "It asks for none."),
        ([{**JOB, "spec": JOB["spec"] | {"suspend": True}}], "It is suspended."),
    ],
)
def test_it_says_why_pods_are_missing(objects, cause):
    assert cause in explain(f"{objects[0]['kind']}/web", [node("a"), *objects], now=NOW).remark


def test_a_full_quota_is_not_named_if_no_pod_is_missing():
    objects = [node("a"), workload("Deployment", "web"), FULL, pod("p", "a", owner="Deployment/web")]
    assert explain("deployment/web", objects, now=NOW).remark == ""


def test_a_pod_that_waits_for_its_volume_is_said_to():
    late = {"provisioner": "disks.example.com", "volumeBindingMode": "WaitForFirstConsumer"}
    chosen = {"volume.kubernetes.io/selected-node": "a"}
    claim = obj("v1", "PersistentVolumeClaim", "data", "default", annotations=chosen, spec={"storageClassName": "c"})
    waiting = pod("p", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    objects = [node("a"), obj("storage.k8s.io/v1", "StorageClass", "c", **late), claim, waiting]
    answer = explain("pod/p", objects, now=NOW)
    assert any("until a volume is made for the claim data" in each.message for each in answer.warnings)
    assert "not the one that was chosen for the claim data" in answer.groups[0].why_not[0]


@pytest.mark.parametrize(("owner", "named"), [("Job/web", False), ("Job/other", True)])
def test_a_job_that_runs_may_need_no_more_pods(owner, named):
    objects = [node("a"), workload("Job", "web", 2), FULL, pod("p", "a", owner=owner)]
    assert ("ResourceQuota" in explain("job/web", objects, now=NOW).remark) == named
