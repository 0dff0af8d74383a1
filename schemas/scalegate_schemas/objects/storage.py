"""Volumes, as far as they bear on scheduling."""

from typing import Any

from pydantic import AliasPath, Field

from scalegate_schemas.objects.meta import ClusterObject, Count, Model, Object
from scalegate_schemas.objects.selectors import NodeSelector


class VolumeClaimSpec(Model):
    access_modes: tuple[str, ...] = ()
    storage_class_name: str | None = None
    volume_name: str = ""


class VolumeClaim(Object):
    kind: str = "PersistentVolumeClaim"
    spec: VolumeClaimSpec = Field(default_factory=VolumeClaimSpec)
    phase: str | None = Field(None, validation_alias=AliasPath("status", "phase"))


class CsiVolume(Model):
    driver: str
    volume_handle: str


class PersistentVolumeSpec(Model):
    csi: CsiVolume | None = None
    node_affinity: NodeSelector | None = Field(None, validation_alias=AliasPath("nodeAffinity", "required"))
    in_tree_disk: bool = False

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {**data, "inTreeDisk": not IN_TREE_DISKS.isdisjoint(data)}


IN_TREE_DISKS = frozenset(
    {"awsElasticBlockStore", "gcePersistentDisk", "azureDisk", "cinder", "portworxVolume", "iscsi", "rbd"}
)


class PersistentVolume(ClusterObject):
    kind: str = "PersistentVolume"
    spec: PersistentVolumeSpec = Field(default_factory=PersistentVolumeSpec)


class TopologyLabel(Model):
    key: str
    values: tuple[str, ...] = ()


class Topology(Model):
    match_label_expressions: tuple[TopologyLabel, ...] = ()


class StorageClass(ClusterObject):
    kind: str = "StorageClass"
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allowed_topologies: tuple[Topology, ...] = ()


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
