"""An operator's kind that is called like a built-in one, such as Volcano's Job."""

import pytest

from scalegate import can_drain, check, plan
from tests.builders import CA, NOW, node, obj, outcomes, pod
from tests.kinds.objects import custom, template, volcano_job

OTHER_JOB = obj("batch/v1", "Job", "other", "default", spec={"template": template()})
TRUSTING = {"skip-nodes-with-custom-controller-pods": False}


def owned_by_a(api_version, kind, **more):
    made = pod("p", "n", **more)
    made["metadata"]["ownerReferences"] = [{"apiVersion": api_version, "kind": kind, "name": "a", "controller": True}]
    return made


def gated(item, **options):
    return [(it.verdict, it.reason) for it in check([item], now=NOW, **options).decisions if it.policy == "gate"]


@pytest.mark.parametrize("jobs", [[], [OTHER_JOB]], ids=["no Jobs in the input", "Jobs in the input"])
@pytest.mark.parametrize(
    ("annotations", "params", "in_ci", "in_cluster"),
    [
        ({}, {}, "error", "ControllerNotFound"),
        ({CA + "safe-to-evict": "true"}, {}, "error", "ControllerNotFound"),
        ({CA + "safe-to-evict": "false"}, {}, "warning", "NotSafeToEvictAnnotation"),
        ({}, TRUSTING, "pass", "Evictable"),
    ],
)
def test_check_says_of_a_volcano_job_what_evaluate_says_of_its_pod(jobs, annotations, params, in_ci, in_cluster):
    job, running = volcano_job(1), owned_by_a("batch.volcano.sh/v1alpha1", "Job", annotations=annotations)
    job["spec"]["tasks"][0]["template"]["metadata"] = {"annotations": annotations}
    assert gated(job, params=params) == [(in_ci, in_cluster)]
    assert outcomes("eviction", [node("n"), running, *jobs], params=params)["p"][1] == in_cluster


def test_a_built_in_job_that_an_operator_creates_is_found():
    launcher = custom("kubeflow.org/v2beta1", "MPIJob", mpiReplicaSpecs={"Launcher": {"template": template()}})
    assert gated(launcher) == [("pass", "Evictable")]


def test_the_flag_is_the_fix_and_not_for_an_orphan():
    def fixes(api_version):
        objects = [node("n"), node("spare", group=None), owned_by_a(api_version, "Job"), OTHER_JOB]
        return [change.key for fix in plan(objects, now=NOW).fixes for change in fix.changes]

    assert (fixes("batch.volcano.sh/v1alpha1"), fixes("batch/v1")) == (list(TRUSTING), [])


@pytest.mark.parametrize(("api_version", "lost"), [("batch.volcano.sh/v1alpha1", False), ("batch/v1", True)])
def test_a_drain_does_not_take_its_pod_for_an_orphan(api_version, lost):
    report = can_drain("n", [node("n"), node("spare"), owned_by_a(api_version, "Job"), OTHER_JOB], now=NOW)
    assert ("bare-pod-lost" in [each.code for each in report.warnings]) == lost
