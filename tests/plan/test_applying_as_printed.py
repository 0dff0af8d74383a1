"""A fix must work on the real cluster as it is printed, whichever form of the cluster it was made from."""

import pytest

from scalegate import can_drain, plan
from tests.builders import HOST, NOW, ago, budget, node, obj, owned_by, pod, taint, uses, workload
from tests.export.test_snapshot import saved
from tests.plan.test_fixes import APP, NOT_READY, PINNED, SPARE, app, freed, patches, planned

MOUNTS = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]


def pinned(kind, volumes=(), **spec):
    owner, *pods = app("a", kind, annotations=PINNED, volumes=list(volumes))
    return [node("a"), {**owner, "spec": owner["spec"] | spec}, *pods]


def with_claim(mode, **spec):
    claim = obj("v1", "PersistentVolumeClaim", "data", "default", spec={"accessModes": [mode], "volumeName": "disk"})
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [*pinned("Deployment", MOUNTS, **spec), claim]


def scaled(version, kind, **limits):
    target = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "cart"}
    scaler = obj(version, kind, "cart", "default", spec={"scaleTargetRef": target, **limits})
    return [node("a"), *app("a"), budget("cart", APP, minAvailable=1), scaler]


HELD_BACK = {
    "paused": pinned("Deployment", paused=True),
    "on delete": pinned("StatefulSet", updateStrategy={"type": "OnDelete"}),
    "partition": pinned("StatefulSet", updateStrategy={"type": "RollingUpdate", "rollingUpdate": {"partition": 1}}),
}
FOR_A_WHILE = {"key": "node.kubernetes.io/not-ready", "effect": "NoExecute", "tolerationSeconds": 60}
OTHERS = {
    "at the scaler's maximum": scaled("autoscaling/v2", "HorizontalPodAutoscaler", minReplicas=1, maxReplicas=1),
    "at KEDA's maximum": scaled("keda.sh/v1alpha1", "ScaledObject", minReplicaCount=1, maxReplicaCount=1),
    "recreated": with_claim("ReadWriteOnce", strategy={"type": "Recreate"}),
    "a list that is replaced": [
        node("a", labels={"lane": "own"}),
        node("b", labels={"lane": "own"}, taints=[taint("lane")], group=None),
        *app("a", cpu="1", nodeSelector={"lane": "own"}, tolerations=[FOR_A_WHILE]),
    ],
}


@pytest.mark.parametrize("case", HELD_BACK)
def test_a_pod_that_no_rollout_replaces_is_patched_too(case):
    (fix,) = planned(HELD_BACK[case]).fixes
    assert [subject.rpartition("/")[2] for subject, _ in patches(fix)] == ["cart", "cart-a"]


@pytest.mark.parametrize("case", HELD_BACK | OTHERS)
def test_a_snapshot_gives_the_fixes_of_its_source(case, write):
    objects = [SPARE, *(HELD_BACK | OTHERS)[case]]
    assert plan(write("saved.json", saved(objects))).fixes == plan(objects, now=NOW).fixes != []


@pytest.mark.parametrize(
    ("mode", "strategy", "warned"),
    [
        ("ReadWriteOnce", None, True),
        ("ReadWriteOncePod", {"type": "RollingUpdate"}, True),
        ("ReadWriteMany", None, False),
        ("ReadWriteOnce", {"type": "Recreate"}, False),
        ("ReadWriteOnce", {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}, False),
    ],
)
def test_a_rollout_that_would_wait_for_its_own_volume_has_a_caution(mode, strategy, warned):
    (fix,) = planned(with_claim(mode, strategy=strategy)).fixes
    assert any("holds the claim data" in each for each in fix.cautions) == warned


@pytest.mark.parametrize(("asked", "advised"), [(1, True), (2, False)])
def test_replicas_that_are_asked_for_already_are_not_advised(asked, advised):
    owner, *pods = app("a")
    owner["spec"]["replicas"] = asked
    report = can_drain("a", [SPARE, node("a"), owner, *pods, budget("cart", APP, minAvailable=1)], now=NOW)
    assert (report.finishes, "Run 2 replicas" in report.model_dump_json()) == (False, advised)


def in_rollout(ready, **spec):
    """Two old pods, and a third of the next ReplicaSet."""
    sets = [owned_by(workload("ReplicaSet", name, **spec), "Deployment/cart") for name in ("old", "new")]
    old = [pod(f"old-{on}", on, owner="ReplicaSet/old", labels=APP, **spec) for on in "ab"]
    new = pod("new", "spare", owner="ReplicaSet/new", labels=APP, status=None if ready else NOT_READY, **spec)
    return [node("a"), node("b"), workload("Deployment", "cart", 2, **spec), *sets, *old, new]


@pytest.mark.parametrize(("ready", "kinds"), [(True, {"Deployment"}), (False, {"Deployment", "Pod"})])
def test_the_pods_of_a_stalled_rollout_are_patched_too(ready, kinds):
    (fix,) = planned(in_rollout(ready, annotations=PINNED)).fixes
    assert {subject.partition("/")[0] for subject, _ in patches(fix)} == kinds


@pytest.mark.parametrize(
    ("limit", "reason"),
    [({"minAvailable": 2}, "BudgetNeverAllows"), ({"maxUnavailable": 1}, "BudgetSpentByUnreadyPods")],
)
def test_a_surge_pod_does_not_hide_that_a_budget_is_too_strict(limit, reason):
    report = can_drain("a", [SPARE, *in_rollout(False), budget("cart", APP, **limit)], now=NOW)
    assert [each.reason for each in report.decisions if each.subject == "Pod/default/old-a"] == [reason]


def test_no_replica_is_added_that_would_share_the_first_ones_device():
    objects = [SPARE, node("a"), *app("a", resourceClaims=uses("gpu")), budget("cart", APP, minAvailable=1)]
    text = can_drain("a", objects, now=NOW).model_dump_json()
    assert ("Run 2 replicas" in text, "Relax the budget" in text) == (False, True)


@pytest.mark.parametrize(("priority", "preempts"), [(-1, True), (0, False)])
def test_a_displaced_pod_with_no_room_is_said_to_preempt_where_it_can(priority, preempts):
    objects = [node("a"), node("b"), pod("web", "a", cpu="3"), pod("pause", "b", cpu="3", priority=priority)]
    (landing,) = plan(objects, remove="a", now=NOW).landings
    assert (landing.to, "can preempt" in landing.why_not) == (None, preempts)


def test_a_blocked_node_keeps_its_fix_when_the_plan_moves_a_pod_to_it():
    stays = pod("stays", "c", nodeSelector={HOST: "c"}, annotations=PINNED)
    found = plan([*pinned("Deployment"), node("b"), node("c"), pod("web", "b"), stays], now=NOW)
    assert [(each.node, each.moves[0].to) for each in found.removals] == [("b", "a")]
    assert [freed(each) for each in found.fixes] == [["a"]]


def test_a_blocked_node_that_a_pending_pod_goes_to_has_no_fix():
    found = planned([*pinned("Deployment"), pod("waiting")])
    assert (found.landings[0].to, found.fixes) == ("a", [])


def test_a_node_in_use_that_takes_pods_is_not_emptied_by_a_fix():
    objects = [node("a"), node("b"), node("c"), pod("web", "b"), pod("busy", "a", cpu="2100m")]
    found = plan([*objects, pod("stays", "c", nodeSelector={HOST: "c"})], now=NOW)
    assert ([(each.node, each.moves[0].to) for each in found.removals], found.fixes) == ([("b", "a")], [])


def test_an_unready_pod_alone_stalls_no_rollout():
    (fix,) = planned([node("a"), *app("a", "Deployment", annotations=PINNED, on_pods={"status": NOT_READY})]).fixes
    assert [subject for subject, _ in patches(fix)] == ["Deployment/default/cart"]


def test_a_plan_has_the_warnings_about_the_pods_that_keep_a_node():
    system = pod("autoscaler", "a", "kube-system", annotations=PINNED, created=ago(hours=2))
    harmless = pod("web", "a", labels=PINNED)
    codes = [each.code for each in planned([node("a"), system, harmless]).warnings]
    assert ("not-safe-ignored" in codes, "annotation-is-a-label" in codes) == (True, False)
