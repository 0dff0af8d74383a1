import pytest

from scalegate_schemas.objects.pods import Pod
from tests.builders import HOST, ZONE, obj, owned_by, pod
from tests.snapshot.filters.asking import ALL, causes, feasibility, fits, requirement, scheduler_of, terminating

DRIVER = "disk.example.com"
OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
STORAGE = "storage.k8s.io/v1"


def storage_class(name, provisioner=DRIVER, mode="WaitForFirstConsumer", **fields):
    return obj(STORAGE, "StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, **fields)


def limited(name, count):
    return obj(STORAGE, "CSINode", name, spec={"drivers": [{"name": DRIVER, "allocatable": {"count": count}}]})


def volume(name, term=None, labels=None, phase="Available", **spec):
    spec = {"csi": {"driver": DRIVER, "volumeHandle": name}, "accessModes": ["ReadWriteOnce"], **spec}
    spec["nodeAffinity"] = term and {"required": {"nodeSelectorTerms": [term]}}
    return obj("v1", "PersistentVolume", name, labels=labels, spec=spec, status={"phase": phase})


def on(host):
    return {"matchExpressions": [requirement(HOST, "In", host)]}


def spare(name, host, size="2Gi", **fields):
    return volume(name, on(host), **{"storageClassName": "local", "capacity": {"storage": size}, **fields})


def bound(name, mode="ReadWriteOnce"):
    spec = {"volumeName": name, "accessModes": [mode]}
    return obj("v1", "PersistentVolumeClaim", name, "default", spec=spec, status={"phase": "Bound"})


def unbound(name, of="local", size="2Gi", annotations=None, **spec):
    spec = {
        "storageClassName": of,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": size}},
        **spec,
    }
    return obj("v1", "PersistentVolumeClaim", name, "default", annotations=annotations, spec=spec)


def mounting(*claims, name="p", on=None):
    return pod(name, on, volumes=[{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in claims])


CSI = limited("a1", 99)
LOCAL = storage_class("local", "kubernetes.io/no-provisioner")
ZONAL = storage_class("zonal", allowedTopologies=[{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}])


def test_a_bound_volume_holds_the_pod_to_its_nodes():
    assert fits(CSI, volume("v", on("b1")), bound("v"), mounting("v")) == ["b1"]


def test_a_volumes_match_fields_are_ignored():
    term = {"matchFields": [requirement("metadata.name", "In", "a1")]}
    assert fits(CSI, volume("v", term), bound("v"), mounting("v")) == ALL
    assert fits(CSI, volume("v", term | on("b1")), bound("v"), mounting("v")) == ["b1"]


@pytest.mark.parametrize(
    ("labels", "nodes"),
    [({ZONE: "b"}, ["b1", "bare"]), ({OLD_ZONE: "b__c"}, ["b1", "bare"]), ({ZONE: "b____c"}, ALL)],
)
def test_a_zone_label_binds_nodes_that_have_a_zone(labels, nodes):
    assert fits(CSI, volume("v", labels=labels), bound("v"), mounting("v")) == nodes


def test_zones_are_counted_after_every_volumes_affinity():
    objects = volume("x", labels={ZONE: "b"}), volume("y", on("b1")), bound("x"), bound("y")
    assert causes(*objects, mounting("x", "y")) == {"VolumeNodeAffinity": 3}


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([bound("other")], "VolumeClaimNotFound"),
        ([volume("v"), terminating(bound("v"))], "VolumeClaimNotFound"),
        ([volume("other"), bound("v")], "VolumeNotFound"),
        ([storage_class("now", mode="Immediate"), unbound("v", "now")], "UnboundVolumeClaim"),
        ([LOCAL, unbound("v", "absent")], "UnboundVolumeClaim"),
        ([volume("v"), bound("v", "ReadWriteOncePod"), mounting("v", name="user", on="a1")], "VolumeInUse"),
    ],
)
def test_a_claim_that_cannot_be_used_rules_out_every_node(objects, cause):
    assert causes(*objects, mounting("v")) == {cause: 4}


@pytest.mark.parametrize(
    ("objects", "note"),
    [
        ([], "the volume claim v"),
        ([bound("v")], "the volume v"),
        ([unbound("v")], "StorageClass"),
        ([CSI, LOCAL, unbound("v")], "PersistentVolumes"),
        ([volume("v"), bound("v")], "CSINodes"),
        ([volume("v", csi=None, awsElasticBlockStore={"volumeID": "x"}), bound("v")], "in-tree"),
        ([CSI, storage_class("gp2", "kubernetes.io/aws-ebs"), unbound("v", "gp2")], "in-tree"),
        (
            [
                CSI,
                storage_class("x"),
                obj(STORAGE, "CSIDriver", DRIVER, spec={"storageCapacity": True}),
                unbound("v", "x"),
            ],
            "capacity",
        ),
        ([CSI, storage_class("x"), unbound("v", "x"), mounting("v", name="user", on="a1")], "another pod"),
    ],
)
def test_what_cannot_be_known_is_named_and_refuses_nothing(objects, note):
    found = feasibility(*objects, mounting("v"))
    assert found.nodes == ALL
    assert [note in each for each in found.unchecked] == [True]


def test_an_ephemeral_volumes_claim_must_be_the_pods_own():
    asking, made = pod("p", volumes=[{"name": "tmp", "ephemeral": {}}]), unbound("p-tmp", "zonal")
    assert fits(CSI, ZONAL, owned_by(made, "Pod/p"), asking) == ["b1"]
    assert causes(CSI, ZONAL, made, asking) == {"VolumeClaimNotOwned": 4}


def test_a_volume_counts_once_towards_the_attach_limit():
    objects = limited("a1", 1), volume("x"), volume("y"), bound("x"), bound("y"), mounting("x", name="user", on="a1")
    assert fits(*objects, mounting("x")) == ALL
    assert causes(*objects, mounting("y")) == {"VolumeLimit": 1}


def test_a_volume_that_is_attached_and_unused_counts_twice():
    spec = {"attacher": DRIVER, "nodeName": "a1", "source": {"persistentVolumeName": "v"}}
    objects = limited("a1", 1), volume("v"), bound("v"), obj(STORAGE, "VolumeAttachment", "v", spec=spec)
    assert causes(*objects, mounting("v")) == {"VolumeLimit": 1}
    assert fits(*objects, mounting("v", name="user", on="a1"), mounting("v")) == ALL


def test_a_claim_is_provisioned_in_its_topology_or_takes_a_spare_volume_outside_it():
    assert fits(CSI, ZONAL, spare("s", "a1", storageClassName="zonal"), unbound("v", "zonal"), mounting("v")) == [
        "a1",
        "b1",
    ]


def test_a_claim_that_is_being_provisioned_stays_with_its_node():
    chosen = unbound("v", "x", annotations={"volume.kubernetes.io/selected-node": "a2"})
    assert fits(CSI, storage_class("x"), chosen, mounting("v")) == ["a2"]


@pytest.mark.parametrize(
    "flaw",
    [
        {"size": "1Gi"},
        {"storageClassName": "other"},
        {"volumeMode": "Block"},
        {"accessModes": ["ReadOnlyMany"]},
        {"phase": "Released"},
        {"claimRef": {"name": "other"}},
        {"labels": {"speed": "slow"}},
    ],
)
def test_a_spare_volume_must_suit_the_claim(flaw):
    fast = {"labels": {"speed": "fast"}}
    asked = unbound("v", selector={"matchLabels": fast["labels"]})
    assert fits(CSI, LOCAL, spare("good", "a1", **fast), spare("bad", "a2", **fast | flaw), asked, mounting("v")) == [
        "a1"
    ]


def test_a_volume_that_names_the_claim_is_the_only_one_for_it():
    reserved = spare("mine", "b1", claimRef={"namespace": "default", "name": "v"})
    assert fits(CSI, LOCAL, spare("s", "a1"), reserved, unbound("v"), mounting("v")) == ["b1"]


def test_each_claim_needs_a_volume_of_its_own_and_takes_the_smallest():
    volumes = spare("big", "a1", "9Gi"), spare("small", "a1"), spare("only", "a2", "9Gi")
    assert fits(CSI, LOCAL, *volumes, unbound("x", size="9Gi"), unbound("y"), mounting("x", "y")) == ["a1"]


def test_pods_that_may_count_on_the_same_spare_volume_are_told_so():
    objects = spare("s", "a1"), unbound("x"), unbound("y"), mounting("x", name="x"), mounting("y", name="y")
    scheduler = scheduler_of(CSI, LOCAL, *objects)
    first, second = (
        scheduler.place(each, scheduler.snapshot.table.everywhere) for each in scheduler.snapshot.cluster.all(Pod)
    )
    assert first.unchecked == ()
    assert "spare volumes" in second.unchecked[0]
