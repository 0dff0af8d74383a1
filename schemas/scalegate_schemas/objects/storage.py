"""Volumes, as far as they bear on scheduling."""

from typing import Any

from pydantic import AliasPath, Field

from scalegate_schemas.objects.meta import ClusterObject, Count, Model, Object
from scalegate_schemas.objects.selectors import LabelSelector, NodeSelector, Requirement, Requirements
from scalegate_schemas.units import Quantity


class VolumeTraits(Model):
    """What a claim asks for and a volume offers, in the same words."""

    access_modes: tuple[str, ...] = ()
    volume_mode: str = "Filesystem"
    volume_attributes_class_name: str = ""


class VolumeClaimSpec(VolumeTraits):
    size: Quantity | None = Field(None, validation_alias=AliasPath("resources", "requests", "storage"))
    selector: LabelSelector | None = None
    storage_class_name: str | None = None
    volume_name: str = ""


class VolumeClaim(Object):
    kind: str = "PersistentVolumeClaim"
    spec: VolumeClaimSpec = Field(default_factory=VolumeClaimSpec)
    phase: str | None = Field(None, validation_alias=AliasPath("status", "phase"))

    @property
    def bound(self) -> bool:
        completed = "pv.kubernetes.io/bind-completed" in self.metadata.annotations or self.phase == "Bound"
        return completed and bool(self.spec.volume_name)


class CsiVolume(Model):
    driver: str
    volume_handle: str


class ClaimReference(Model):
    namespace: str = "default"
    name: str = ""
    uid: str = ""


class PersistentVolumeSpec(VolumeTraits):
    size: Quantity | None = Field(None, validation_alias=AliasPath("capacity", "storage"))
    storage_class_name: str = ""
    claim_ref: ClaimReference | None = None
    csi: CsiVolume | None = None
    node_affinity: NodeSelector | None = Field(None, validation_alias=AliasPath("nodeAffinity", "required"))
    in_tree_disk: bool = False

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {**data, "inTreeDisk": not IN_TREE_DISKS.isdisjoint(data)}


IN_TREE_DISKS = frozenset(
    {
        "awsElasticBlockStore",
        "gcePersistentDisk",
        "azureDisk",
        "cinder",
        "portworxVolume",
        "vsphereVolume",
        "iscsi",
        "rbd",
    }
)


class PersistentVolume(ClusterObject):
    kind: str = "PersistentVolume"
    spec: PersistentVolumeSpec = Field(default_factory=PersistentVolumeSpec)
    phase: str | None = Field(None, validation_alias=AliasPath("status", "phase"))


class TopologyLabel(Model):
    key: str
    values: tuple[str, ...] = ()


class AllowedTopology(Model):
    match_label_expressions: tuple[TopologyLabel, ...] = ()

    @property
    def requirements(self) -> Requirements:
        return tuple(Requirement(each.key, "In", frozenset(each.values)) for each in self.match_label_expressions)


class StorageClass(ClusterObject):
    kind: str = "StorageClass"
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allowed_topologies: tuple[AllowedTopology, ...] = ()


class CsiNodeDriver(Model):
    name: str
    limit: Count | None = Field(None, validation_alias=AliasPath("allocatable", "count"))


class CsiNode(ClusterObject):
    kind: str = "CSINode"
    drivers: tuple[CsiNodeDriver, ...] | None = Field(None, validation_alias=AliasPath("spec", "drivers"))


class CsiDriver(ClusterObject):
    kind: str = "CSIDriver"
    tracks_capacity: bool | None = Field(None, validation_alias=AliasPath("spec", "storageCapacity"))


class VolumeAttachmentSpec(Model):
    attacher: str
    node_name: str
    volume_name: str | None = Field(None, validation_alias=AliasPath("source", "persistentVolumeName"))


class VolumeAttachment(ClusterObject):
    kind: str = "VolumeAttachment"
    spec: VolumeAttachmentSpec
