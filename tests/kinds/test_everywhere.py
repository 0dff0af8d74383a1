"""Operators' kinds in a live read, in the webhook, and beside their own running pods."""

import json

import pytest

from scalegate import LiveCluster, check, fit, plan
from scalegate.server.cache import Cache
from scalegate.server.dumps import fill_from_dumps
from scalegate.server.index import Index, key_of
from scalegate.server.metrics import Metrics
from scalegate.simulation.kinds import WorkloadKinds
from scalegate.sources.live.feed import connect
from tests.authoring.documents import document
from tests.builders import CA, NOW, node, owned_by, pod, workload
from tests.kinds.objects import custom, job_set, prometheus, ray_cluster, ray_spec, train_job, training_runtime
from tests.server.test_admission import Hook
from tests.sources.fake_api import FakeApi, eventually

RUNTIME = "trainer.kubeflow.org", "ClusterTrainingRuntime", "ml", "torch"
SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}


@pytest.fixture
def api():
    with FakeApi([node("a")]) as started:
        for item, plural in (
            (ray_cluster(replicas=1), "rayclusters"),
            (training_runtime(**SCRATCH), "clustertrainingruntimes"),
        ):
            started.serve(item["apiVersion"], item["kind"], plural)
            started.put(item)
        yield started


@pytest.fixture
def live(api, tmp_path):
    return LiveCluster(kubeconfig=api.kubeconfig(tmp_path / "config"))


def test_a_live_read_lists_them(live):
    assert "RayCluster/ml/a[gpu]" in {each.subject for each in check(live, now=NOW).decisions}
    assert fit([train_job()], live, now=NOW).start == "now"


def test_the_webhook_is_ready_though_its_role_lacks_one_and_judges_with_what_is_used(api, live):
    api.forbid("rayclusters")
    hook = Hook()
    assert hook(train_job()).allowed
    cache = Cache(connect(live), hook.index, Metrics())
    try:
        cache.follow(WorkloadKinds([]))
        eventually(lambda: not cache.awaited() and hook.index.find_used(*RUNTIME))
        assert not hook(train_job()).allowed
    finally:
        cache.stop()


def test_the_webhook_judges_every_template():
    item = ray_cluster(replicas=1)
    for group in (item["spec"]["headGroupSpec"], item["spec"]["workerGroupSpecs"][0]):
        assert not Hook()(item).allowed
        group["template"]["metadata"] = {"annotations": {CA + "safe-to-evict": "true"}}
    assert Hook()(item).allowed


def owned(child, owner):
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "controller": True,
    }
    return {**child, "metadata": {**child["metadata"], "ownerReferences": [reference]}}


def test_a_job_set_replaces_the_pods_of_its_jobs():
    item = job_set(1, parallelism=4)
    running = [owned_by(pod(f"p{n}", "a", "ml", cpu="1"), "Job/a-work-0") for n in range(4)]
    cluster = [node("a"), item, owned(workload("Job", "a-work-0", 4, "ml"), item), *running]
    (found,) = fit([item], cluster, now=NOW).workloads
    assert (found.fit, found.replaces) == (4, 4)


def test_a_ray_service_replaces_the_pods_of_its_cluster():
    item = custom("ray.io/v1", "RayService", rayClusterConfig=ray_spec(replicas=1))
    made = owned(custom("ray.io/v1", "RayCluster", "a-x7k2p", **ray_spec(replicas=1)), item)
    roles = {"head": ("1", "headgroup"), "worker": ("2", "gpu")}
    running = [
        owned(pod(role, "a", "ml", labels={"ray.io/node-type": role, "ray.io/group": group}, cpu=cpu), made)
        for role, (cpu, group) in roles.items()
    ]
    found = fit([item], [node("a"), item, made, *running], now=NOW).workloads
    assert [(each.fit, each.replaces) for each in found] == [(1, 1), (1, 1)]


def test_check_finds_what_is_used_in_the_cluster():
    report = check([train_job()], cluster=[node("a"), training_runtime(**SCRATCH)], now=NOW)
    assert [each.reason for each in report.decisions if each.policy == "gate"] == ["LocalStorageRequested"]


@pytest.mark.parametrize("with_scratch", ["dev", "prod"])
def test_of_several_copies_the_one_in_the_nearest_folder_is_used(tmp_path, with_scratch):
    for name in ("dev", "prod"):
        (tmp_path / name / "jobs").mkdir(parents=True)
        runtime = training_runtime(**SCRATCH) if name == with_scratch else training_runtime()
        (tmp_path / name / "runtime.json").write_text(json.dumps(runtime))
        (tmp_path / name / "jobs" / "job.json").write_text(json.dumps(train_job()))
    failing = [each.details["place"] for each in check(tmp_path, now=NOW).decisions if each.details.get("failing")]
    assert failing == [f"{tmp_path}/{with_scratch}/jobs/job.json:1"]


def test_the_index_reads_an_object_again_when_what_it_uses_comes_or_goes():
    index, kinds, runtime = Index(), WorkloadKinds([]), training_runtime(**SCRATCH)

    def volumes():
        return [each.name for each in index.get("TrainJob/ml/a[node]").item.spec.template.spec.volumes]

    index.put(train_job(), kinds)
    index.put(runtime, kinds)
    assert volumes() == ["scratch"]
    index.drop(key_of(runtime), kinds)
    assert volumes() == []


def test_a_webhook_that_serves_from_a_dump_knows_what_is_used():
    hook = Hook()
    fill_from_dumps(hook.index, [node("a"), ray_cluster(replicas=1), training_runtime(**SCRATCH)], WorkloadKinds([]))
    assert hook.index.get("RayCluster/ml/a[gpu]")
    assert not hook(train_job()).allowed


def test_a_default_namespace_hides_no_cluster_wide_runtime():
    report = check([train_job(), training_runtime(**SCRATCH)], namespace="other", now=NOW)
    assert report.summary["gate"]["failing"] == 1


def test_a_patch_for_an_operators_object_is_said_not_to_be_simulated():
    target = {"group": "monitoring.coreos.com", "kind": "Prometheus", "namespace": "ml", "name": "a"}
    patch = document("Patch", target=target, patch={"spec": {"replicas": 2}})
    answer = plan([node("a"), prometheus()], apply=[patch], now=NOW)
    assert [each.subject for each in answer.warnings if each.code == "patch-not-simulated"] == ["Prometheus/ml/a"]


@pytest.mark.parametrize(("borrows", "removed"), [(False, ["a"]), (True, [])])
def test_a_patch_of_its_template_replaces_no_pod_of_a_rollout_that_borrows_one(borrows, removed):
    rollout = {**workload("Rollout", "web"), "apiVersion": "argoproj.io/v1alpha1"}
    if borrows:
        del rollout["spec"]["template"]
        rollout["spec"]["workloadRef"] = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    pods = owned_by(workload("ReplicaSet", "web-1"), "Rollout/web"), pod("p", "a", owner="ReplicaSet/web-1", **SCRATCH)
    pods[0]["metadata"]["ownerReferences"][0]["apiVersion"] = rollout["apiVersion"]
    target = {"group": "argoproj.io", "kind": "Rollout", "namespace": "default", "name": "web"}
    safe = {"spec": {"template": {"metadata": {"annotations": {CA + "safe-to-evict": "true"}}}}}
    objects = [node("a"), node("spare", group=None), rollout, workload("Deployment", "web", 0), *pods]
    answer = plan(objects, apply=[document("Patch", target=target, patch=safe)], now=NOW)
    assert [each.node for each in answer.removals] == removed


def test_a_patch_finds_an_object_that_has_several_templates():
    target = {"group": "ray.io", "kind": "RayCluster", "namespace": "ml", "name": "a"}
    patch = document("Patch", target=target, patch={"spec": {"suspend": True}})
    answer = plan([node("a"), ray_cluster(replicas=1)], apply=[patch], now=NOW)
    assert "patch-not-simulated" in [each.code for each in answer.warnings]
