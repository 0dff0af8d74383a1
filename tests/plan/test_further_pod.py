"""A fix is no use if the further pod that it needs can't start."""

import pytest

from scalegate import can_drain, explain
from tests import builders
from tests.builders import HOST, NOW, ZONE, apart, budget, gpu_class, gpu_slice, node, obj, pod, uses
from tests.plan.test_fixes import APP, PINNED, SPARE, app, patches, planned

TIGHT = budget("cart", APP, minAvailable=1)


def quota(pods):
    return obj("v1", "ResourceQuota", "team", "default", spec={"hard": {"pods": str(pods)}})


def kinds(objects):
    """Of the first changes that plan and can-drain advise, which must agree."""
    (of_drain,) = can_drain("a", [SPARE, *objects], now=NOW).drain.changes.values()
    fix = planned(objects).fixes[0]
    assert [each.kind for each in of_drain] == [each.kind for each in fix.changes]
    return [each.kind for each in fix.changes]


@pytest.mark.parametrize(("pods", "kind"), [(1, "relax-budget"), (2, "add-replica")])
def test_a_second_replica_needs_quota(pods, kind):
    assert kinds([node("a"), *app("a"), TIGHT, quota(pods)]) == [kind]


def volume(name, class_name, **spec):
    spec = {"storageClassName": class_name, "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, **spec}
    return obj("v1", "PersistentVolume", name, spec=spec)


def claim(name, class_name, bound_to):
    spec = {"storageClassName": class_name, "accessModes": ["ReadWriteOnce"], "volumeName": bound_to}
    return obj("v1", "PersistentVolumeClaim", name, "default", spec=spec, status={"phase": "Bound"})


@pytest.mark.parametrize(
    ("class_name", "more", "kind"),
    [
        ("disks", [], "add-replica"),
        ("local", [], "relax-budget"),
        ("local", [volume("spare", "local")], "add-replica"),
        ("local", [claim("data-cart-1", "local", "kept")], "add-replica"),
        ("", [], "relax-budget"),
        ("", [volume("spare", "")], "add-replica"),
    ],
)
def test_a_second_replica_needs_a_volume(class_name, more, kind):
    provisioners = {"disks": "disks.example.com", "local": "kubernetes.io/no-provisioner"}
    classes = [obj("storage.k8s.io/v1", "StorageClass", name, provisioner=it) for name, it in provisioners.items()]
    mounts = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data-cart-a"}}]}
    own = claim("data-cart-a", class_name, "own"), volume("own", class_name, claimRef={"name": "data-cart-a"})
    assert kinds([node("a"), *app("a", on_pods=mounts), TIGHT, *classes, *own, *more]) == [kind]


def cautions(objects, **spec):
    owner, *pods = objects
    (fix,) = planned([{**owner, "spec": owner["spec"] | spec}, *pods]).fixes
    return " ".join(fix.cautions)


@pytest.mark.parametrize(
    ("nodes", "rolling", "warned"),
    [
        ("a", {}, True),
        ("aaa", {}, True),
        ("aaaa", {}, False),
        ("aaaa", {"maxUnavailable": 0}, True),
        ("aaaa", {"maxUnavailable": "24%"}, True),
        ("a", {"maxUnavailable": 1}, False),
        ("a", {"maxSurge": 0}, False),
    ],
)
def test_a_rollout_that_keeps_all_pods_needs_quota_for_one_more(nodes, rolling, warned):
    owner, *_ = app(nodes, "Deployment", annotations=PINNED)
    pods = [pod(f"cart-{n}", "a", owner="Deployment/cart", labels=APP, annotations=PINNED) for n in range(len(nodes))]
    objects, strategy = [owner, *pods, node("a")], {"rollingUpdate": rolling}
    assert ("ResourceQuota team" in cautions([*objects, quota(len(pods))], strategy=strategy)) == warned
    assert cautions([*objects, quota(len(pods) + 1)], strategy=strategy) == ""


@pytest.mark.parametrize(("key", "zones", "warned"), [(ZONE, "x", True), (ZONE, "xy", False), (HOST, "x", False)])
def test_a_rollout_needs_a_zone_that_its_anti_affinity_leaves_free(key, zones, warned):
    nodes = [node("a", labels={ZONE: "x"}), *(node(zone, group=None, labels={ZONE: zone, "t": "1"}) for zone in zones)]
    nodes[0]["metadata"]["labels"]["t"] = "1"
    own = app("a", "Deployment", annotations=PINNED, affinity=apart("cart", key), nodeSelector={"t": "1"})
    assert (f"leaves no {key} free" in cautions([*own, *nodes])) == warned


def test_a_template_that_has_the_change_already_is_not_patched_again():
    safe = {"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": "tmp"}
    scratch = [{"name": "tmp", "emptyDir": {}}]
    own = app("a", annotations=safe, volumes=scratch, on_pods={"annotations": {}})
    (fix,) = (each for each in planned([node("a"), *own]).fixes if each.changes[0].kind == "annotate")
    assert [subject for subject, _ in patches(fix)] == ["Pod/default/cart-a"]


@pytest.mark.parametrize(
    ("hard", "kind"),
    [
        ({"persistentvolumeclaims": "1"}, "relax-budget"),
        ({"disks.storageclass.storage.k8s.io/requests.storage": "3Gi"}, "relax-budget"),
        ({"persistentvolumeclaims": "2", "requests.storage": "4Gi"}, "add-replica"),
    ],
)
def test_the_volume_of_a_second_replica_needs_quota(hard, kind):
    own = claim("data-cart-a", "disks", "own")
    own["spec"]["resources"] = {"requests": {"storage": "2Gi"}}
    mounts = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data-cart-a"}}]}
    limit = obj("v1", "ResourceQuota", "team", "default", spec={"hard": hard})
    assert kinds([node("a"), *app("a", on_pods=mounts), TIGHT, own, limit]) == [kind]


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
@pytest.mark.parametrize(
    ("hard", "refused"), [({"limits.cpu": "9"}, True), ({"pods": "0"}, True), ({"pods": "1"}, False)]
)
def test_no_pod_is_freed_lightly_if_its_replacement_is_refused(kind, hard, refused):
    limit = obj("v1", "ResourceQuota", "team", "default", spec={"hard": hard})
    said = cautions([*app("a", kind, annotations=PINNED), node("a"), limit])
    assert ("would lose the pod" in said, "Set maxUnavailable" in said) == (
        refused,
        not refused and kind == "Deployment",
    )


@pytest.mark.parametrize(("cpu", "warned"), [("1900m", True), ("1", False)])
def test_a_surge_pod_needs_room_beside_its_shared_claim(cpu, warned):
    devices = [gpu_class(), gpu_slice("a", 1), gpu_slice("spare", 1), builders.claim("gpu", on="a")]
    own = app("a", "Deployment", annotations=PINNED, cpu=cpu, resourceClaims=uses("gpu"))
    objects = [*own, node("a", cpu="3"), *devices]
    (change,) = explain("pod/cart-a", [SPARE, *objects], now=NOW).changes[0]
    assert ("where its claim gpu is" in " ".join(change.cautions)) == warned


def test_a_second_replica_of_a_database_has_a_caution():
    mounts = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data-cart-a"}}]}
    fixes = planned([node("a"), *app("a", on_pods=mounts), TIGHT]).fixes
    assert [(fix.changes[0].kind, "empty volume" in str(fix.cautions)) for fix in fixes] == [
        ("add-replica", True),
        ("relax-budget", False),
    ]


@pytest.mark.parametrize(("name", "refused"), [("gone", True), ("high", False), ("system-node-critical", False)])
def test_a_replacement_needs_its_priority_class(name, refused):
    high = obj("scheduling.k8s.io/v1", "PriorityClass", "high", value=10)
    own = app("a", annotations=PINNED, priorityClassName=name, on_pods={"priority": 10})
    assert ("would lose the pod" in cautions([*own, node("a"), high])) == refused


def test_a_surge_pod_that_only_lacks_room_gets_a_node_and_no_caution():
    own = app("a", "Deployment", annotations=PINNED, cpu="3")
    (change,) = explain("pod/cart-a", [*own, node("a")], now=NOW).changes[0]
    assert change.cautions == []


def test_a_replacement_needs_the_template_of_its_claim():
    own = app("a", annotations=PINNED, resourceClaims=builders.uses_template("gone"))
    (change,) = explain("pod/cart-a", [*own, node("a"), builders.claim_template("other")], now=NOW).changes[0]
    assert "the ResourceClaimTemplate gone is gone" in str(change.cautions)
