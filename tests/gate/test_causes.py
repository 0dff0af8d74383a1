"""Every cause counts, and each finding says what to change."""

import json

import pytest
import yaml

from scalegate.simulation.edits import merged
from tests.authoring.documents import document, overlay
from tests.builders import CA, budget, obj, pod, workload
from tests.gate.scenes import (
    EXAMPLES,
    PINNED,
    SAFE,
    SCRATCH,
    WEB,
    checked,
    codes,
    decided,
    scaler,
    severities,
    web,
)

TIGHT = budget("web", WEB, minAvailable=1)
KEDA_PAUSE = "autoscaling.keda.sh/paused-replicas"
JOB = workload("Job", "web", volumes=SCRATCH, annotations={"a": "b"})


def failing(objects, **options):
    return [each.reason for each in checked(objects, **options).decisions if each.details.get("failing")]


def patches_by_kind(details):
    return {each["subject"].partition("/")[0]: each["patch"] for each in details["patches"]}


def old_baseline(write, reason):
    return write("old.yaml", [document("Baseline", findings=[{"subject": "Deployment/default/web", "reason": reason}])])


def test_a_known_cause_hides_no_new_one(write, cli, tmp_path):
    baseline, params = tmp_path / "baseline.yaml", {"min-replica-count": 2}
    cli("check", write("m.yaml", [web()]), "--set", "min-replica-count=2", "--write-baseline", baseline)
    assert failing([web()], baseline=baseline, params=params) == []
    assert failing([web(volumes=SCRATCH)], baseline=baseline, params=params) == ["LocalStorageRequested"]
    assert failing([web(), TIGHT], baseline=baseline, params=params) == ["NotEnoughPdb"]


def test_fixing_one_known_cause_uncovers_another_known_one(write, cli, tmp_path):
    baseline = tmp_path / "baseline.yaml"
    cli("check", write("m.yaml", [web(volumes=SCRATCH), TIGHT]), "--write-baseline", baseline)
    assert (
        failing([web(), TIGHT], baseline=baseline) == failing([web(annotations=SAFE), TIGHT], baseline=baseline) == []
    )
    assert codes(checked([web(), TIGHT], baseline=baseline)) == ["baseline-outdated"]
    assert failing([web(), budget("other", WEB, minAvailable=1)], baseline=baseline) == ["NotEnoughPdb"]


def test_an_entry_without_a_cause_excuses_what_it_hides_except_a_budget(write):
    few = {"baseline": old_baseline(write, "MinReplicasReached"), "params": {"min-replica-count": 2}}
    assert failing([web(volumes=SCRATCH)], **few) == []
    assert failing([web(volumes=SCRATCH), TIGHT], **few) == ["NotEnoughPdb"]
    assert (
        failing([web(), TIGHT, budget("two", WEB, maxUnavailable=1)], baseline=old_baseline(write, "NotEnoughPdb"))
        == []
    )


@pytest.mark.parametrize(
    ("only", "objects", "expected"),
    [
        ("LocalStorageRequested", [web(volumes=SCRATCH), TIGHT], ("error", "NotEnoughPdb")),
        ("NotEnoughPdb", [web(volumes=SCRATCH), TIGHT], ("error", "LocalStorageRequested")),
        ("NotEnoughPdb", [web(), TIGHT], ("pass", "NotEnoughPdb")),
        ("NotSafeToEvictAnnotation", [web(volumes=SCRATCH, annotations=PINNED)], ("pass", "NotSafeToEvictAnnotation")),
    ],
)
def test_an_exception_covers_only_the_cause_that_it_names(only, objects, expected):
    exceptions = document("Exceptions", exceptions=[{"namespace": "default", "only": [only], "reason": "Agreed."}])
    assert severities(objects, policies=exceptions) == {"web": expected}


@pytest.mark.parametrize(
    ("objects", "key"),
    [
        ([web(), TIGHT], "minAvailable"),
        ([web(3), budget("web", WEB, maxUnavailable=0)], "maxUnavailable"),
        ([web(annotations=SAFE), TIGHT], "minAvailable"),
        ([web(annotations=PINNED)], CA + "safe-to-evict"),
        ([web(volumes=SCRATCH, annotations={"a": "b"})], "annotations"),
        ([JOB], "annotations"),
        ([obj("batch/v1", "CronJob", "web", spec={"jobTemplate": {"spec": JOB["spec"]}})], "annotations"),
        ([pod("web", owner=None, annotations={"a": "b"})], "annotations"),
    ],
)
@pytest.mark.parametrize("name", ["m.yaml", "m.json"])
def test_a_finding_points_at_the_line_to_change_and_its_patch_fixes_it(tmp_path, objects, key, name):
    path = tmp_path / name
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}, indent=1)
    path.write_text(listed if name == "m.json" else yaml.safe_dump_all(objects))
    details = decided(checked(path))["web"].details
    line = path.read_text().splitlines()[int(details["changeAt"].rpartition(":")[2]) - 1]
    assert line.strip().lstrip('"').startswith(key)
    patches = patches_by_kind(details)
    assert severities([merged(each, patches.get(each["kind"], {})) for each in objects])["web"][0] == "pass"


PAUSED = {**scaler("ScaledObject"), "metadata": {"name": "web", "annotations": {KEDA_PAUSE: "1"}}}
ON_A_DISK = web(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])


@pytest.mark.parametrize(
    ("objects", "more"),
    [
        ([web()], {"Deployment": {"spec": {"replicas": 2}}}),
        ([web(), scaler(maxReplicas=1)], {"HorizontalPodAutoscaler": {"spec": {"minReplicas": 2, "maxReplicas": 2}}}),
        ([web(), PAUSED], {}),
        ([ON_A_DISK], {}),
    ],
)
def test_a_patch_takes_a_service_down_only_if_it_cannot_have_a_second_replica(objects, more):
    details = decided(checked([*objects, TIGHT]))["web"].details
    relaxed = {"PodDisruptionBudget": {"spec": {"minAvailable": None, "maxUnavailable": 1}}}
    assert patches_by_kind(details) == relaxed | more
    assert ("the service is down" in details["risk"]) == (not more)


def test_the_patch_for_an_operators_kind_goes_where_that_has_its_pods_metadata():
    prometheus = obj("monitoring.coreos.com/v1", "Prometheus", "web", spec={})
    (patch,) = decided(checked([prometheus]))["web"].details["patches"]
    assert list(patch["patch"]["spec"]["podMetadata"]["annotations"]) == [CA + "safe-to-evict-local-volumes"]
    groups = [{"groupName": "gpu", "replicas": 2, "template": JOB["spec"]["template"]}]
    ray = obj("ray.io/v1", "RayCluster", "web", spec={"workerGroupSpecs": groups})
    (patch,) = decided(checked([ray]))["web[gpu]"].details["patches"]
    assert (patch["subject"], patch["at"]) == ("RayCluster/default/web", "spec.workerGroupSpecs.0")


@pytest.mark.parametrize(
    ("item", "caution"),
    [
        (obj("postgresql.cnpg.io/v1", "Cluster", "web", spec={"instances": 3}), "as a database does"),
        (obj("ray.io/v1", "RayCluster", "web", spec={"headGroupSpec": JOB["spec"]}), "a running job"),
    ],
)
def test_marking_an_operators_database_or_job_safe_to_evict_has_a_caution(item, caution):
    risks = [each.details["risk"] for each in decided(checked([item])).values()]
    assert risks
    assert all(caution in each for each in risks)


def test_a_patch_that_would_not_help_is_left_out():
    useless = {"id": "no", "when": {"pod.name": "web"}, "verdict": "block", "remedies": [{"annotate": {"a": "b"}}]}
    useful = {**useless, "when": {"pod.annotations.a": {"exists": False}}}
    for rule, patched in ((useless, False), (useful, True)):
        policy = overlay({"add": rule, "before": "mirror-pod"})
        assert ("patches" in decided(checked([web()], policies=policy))["web"].details) == patched


def test_findings_with_one_fix_are_shown_once(write, cli):
    crowd = [workload("Deployment", f"app-{number}", labels=WEB) for number in range(3)]
    out = cli("check", write("m.yaml", [*crowd, budget("all", WEB, maxUnavailable=0)])).out
    assert (out.count(": error: "), "fixes 2 more workloads" in out, "1 error, " in out) == (1, True, True)
    mesh = obj("v1", "Namespace", "default", labels={"istio-injection": "enabled"})
    out = cli("check", write("m.yaml", [*crowd, mesh]), "--policy", EXAMPLES / "gate" / "istio.yaml").out
    assert (out.count(": error: "), "The injector istio adds these volumes" in out) == (1, True)
    twins = [workload("Job", name, volumes=SCRATCH) for name in "ab"]
    assert cli("check", write("m.yaml", twins)).out.count(": error: ") == 2


def test_nothing_about_a_known_finding_is_a_result_in_sarif(write, cli, tmp_path):
    path, baseline = write("m.yaml", [web(volumes=SCRATCH), TIGHT]), tmp_path / "baseline.yaml"
    cli("check", path, "--write-baseline", baseline)
    assert cli("check", path, "--baseline", baseline, "-o", "sarif").json["runs"][0]["results"] == []


def test_errors_that_do_not_fail_are_not_called_passed(write, cli):
    assert "Reported only: 1 error" in cli("check", write("m.yaml", [web(), TIGHT]), "--fail-on", "never").out


def test_of_overlapping_budgets_the_one_with_the_fewest_replicas_is_kept():
    def app(name, replicas, **labels):
        return workload("Deployment", name, replicas, labels=labels)

    apps = [app("web", 2, tier="front", team="a"), app("big", 9, tier="front")]
    apps += [app(name, 2, team="a") for name in "xy"]
    budgets = [budget("tier", {"tier": "front"}, maxUnavailable=1), budget("team", {"team": "a"}, maxUnavailable=1)]
    (patch,) = decided(checked([*apps, *budgets]))["web"].details["patches"]
    assert patch["subject"] == "PodDisruptionBudget/default/tier"


def test_a_budget_is_not_deleted_for_a_workload_that_only_has_the_same_name():
    apps = [workload("Deployment", "web", 3, labels={**WEB, "kind": "stateless"}), workload("StatefulSet", "web", 3)]
    budgets = [budget("all", WEB, maxUnavailable=1), budget("own", {"kind": "stateless"}, maxUnavailable=1)]
    patches = [patch for each in checked([*apps, *budgets]).decisions for patch in each.details.get("patches", ())]
    assert [(each["subject"], "delete" in each) for each in patches] == [("PodDisruptionBudget/default/all", False)]


@pytest.mark.parametrize(("mode", "warned"), [("ReadWriteOnce", True), ("ReadWriteMany", False)])
def test_a_patch_whose_rollout_would_wait_for_its_own_volume_says_so(mode, warned):
    claim = obj("v1", "PersistentVolumeClaim", "data", "default", spec={"accessModes": [mode]})
    volumes = [*SCRATCH, {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    risk = decided(checked([workload("Deployment", "web", volumes=volumes), claim]))["web"].details["risk"]
    assert ("holds the claim data" in risk) == warned


@pytest.mark.parametrize("uid", ["", "8c1f"])
def test_a_patch_for_a_job_that_exists_is_for_its_next_run(uid):
    job = merged(JOB, {"metadata": {"uid": uid}})
    assert ("its next run" in decided(checked([job]))["web"].details["risk"]) == bool(uid)
