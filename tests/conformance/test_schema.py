"""Every field that the API server knows of pods, claims and slices is read, named as unchecked, or harmless."""

import pytest

from scalegate import fit
from scalegate_schemas.objects.kinds import KINDS
from scalegate_schemas.objects.pods import PodSpec
from scalegate_schemas.objects.unread import HARMLESS, known_fields
from tests.builders import NOW, node, workload

ROOTS = {
    "api/v1": ("io.k8s.api.core.v1", ["Pod"]),
    "apis/resource.k8s.io/v1": (
        "io.k8s.api.resource.v1",
        ["ResourceClaim", "ResourceClaimTemplate", "ResourceSlice", "DeviceClass"],
    ),
}
READ_WHILE_PARSING = {"PodStatus.conditions"}
# The scheduler has filters for these sources of a volume, and not for the others.
FILTERED_VOLUMES = {
    "awsElasticBlockStore",
    "azureDisk",
    "cinder",
    "ephemeral",
    "gcePersistentDisk",
    "iscsi",
    "portworxVolume",
    "rbd",
}
UNFILTERED_VOLUMES = set(
    """azureFile cephfs configMap csi downwardAPI emptyDir fc flexVolume flocker gitRepo glusterfs hostPath image nfs
    photonPersistentDisk projected quobyte scaleIO secret storageos vsphereVolume""".split()  # noqa: SIM905
)
VOLUME = dict.fromkeys({"name", "persistentVolumeClaim", *FILTERED_VOLUMES, *UNFILTERED_VOLUMES})


@pytest.fixture(scope="module")
def schemas(plane):
    documents = [plane.request("GET", f"/openapi/v3/{path}") for path in ROOTS]
    return {name: schema for each in documents for name, schema in each["components"]["schemas"].items()}


def type_of(schema):
    if inner := schema.get("items") or schema.get("additionalProperties") or next(iter(schema.get("allOf", [])), None):
        return type_of(inner)
    return schema.get("$ref", "").rpartition("/")[2]


def unread(schemas, name, tree, harmless=HARMLESS):
    short = name.rpartition(".")[2]
    for key, schema in schemas[name].get("properties", {}).items():
        if key in tree:
            if (inner := VOLUME if key == "volumes" else tree[key]) and key != "metadata":
                yield from unread(schemas, type_of(schema), inner, harmless)
        elif key != "metadata" and key not in harmless.get(short, ()):
            yield f"{short}.{key}"


def all_unread(schemas):
    roots = [(f"{package}.{kind}", KINDS[kind].model) for package, kinds in ROOTS.values() for kind in kinds]
    return {field for name, model in roots for field in unread(schemas, name, known_fields(model))} - READ_WHILE_PARSING


def test_no_field_is_passed_over(schemas):
    assert all_unread(schemas) == set()


def test_fit_calls_no_real_field_unknown(schemas):
    assert list(unread(schemas, "io.k8s.api.core.v1.PodSpec", known_fields(PodSpec), harmless={})) == []


@pytest.mark.parametrize("name", ["core.v1.PodAffinityTerm", "core.v1.Volume", "resource.v1.DeviceAttribute"])
def test_a_new_field_would_be_noticed(schemas, name):
    old = schemas[f"io.k8s.api.{name}"]
    newer = {**schemas, f"io.k8s.api.{name}": {"properties": {**old["properties"], "novel": {"type": "string"}}}}
    assert all_unread(newer) == {f"{name.rpartition('.')[2]}.novel"}


@pytest.mark.parametrize("source", sorted(FILTERED_VOLUMES))
def test_a_volume_that_the_scheduler_filters_on_is_named_as_unchecked(source):
    (found,) = fit([workload("Job", "w", volumes=[{"name": "data", source: {}}])], [node("a")], now=NOW).workloads
    assert found.unchecked
