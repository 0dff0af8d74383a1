"""Persistent volumes: who may use them, how many a node takes, and where they can be reached."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from scalegate.snapshot.attachments import Attachment, claimed_volumes
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.filters.check import Check, Checks
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.nodes import Column, Mask, NodeTable
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.selectors import Requirement
from scalegate_schemas.objects.storage import (
    IN_TREE_DISKS,
    CsiDriver,
    CsiNode,
    PersistentVolume,
    StorageClass,
    VolumeClaim,
)

_ZONE_LABELS = {
    "topology.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region": "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
}


def exclusive_claims(pod: Pod, snapshot: Snapshot) -> Checks:
    for _, name in claimed_volumes(pod):
        claim = snapshot.cluster.get(VolumeClaim, name, pod.namespace)
        if claim and "ReadWriteOncePod" in claim.spec.access_modes and snapshot.claim_users[pod.namespace, name]:
            text = f"of no use while another pod holds the ReadWriteOncePod claim {name}"
            yield Check(snapshot.table.nowhere, "VolumeInUse", text)


def attach_limits(pod: Pod, snapshot: Snapshot) -> Checks:
    by_driver: dict[str, list[Attachment]] = defaultdict(list)
    for attachment in snapshot.footprint(pod).attachments:
        by_driver[attachment.driver].append(attachment)
    if by_driver and "CSINode" not in snapshot.cluster.listed:
        yield "volume attach limits, as the input holds no CSINodes"
    for driver, wanted in sorted(by_driver.items()):
        new = np.full(len(snapshot.table), len(wanted))
        for attachment in wanted:
            new[list(snapshot.attachment_users[attachment])] -= 1
        total, attached = new.copy(), snapshot.attached[driver]
        total[list(attached)] += np.fromiter(attached.values(), dtype=np.int64)
        passing = (new == 0) | (total <= _limits(driver, snapshot.table, snapshot.cluster))
        yield Check(passing, "VolumeLimit", f"at the volume limit of {driver}")


@lru_cache(maxsize=8)
def _limits(driver: str, table: NodeTable, cluster: Cluster) -> Column:
    limits = np.full(len(table), np.iinfo(np.int64).max)
    for node in cluster.all(CsiNode):
        for installed in node.drivers or ():
            if installed.name == driver and installed.limit is not None and node.name in table.row:
                limits[table.row[node.name]] = installed.limit
    return limits


def binding(pod: Pod, snapshot: Snapshot) -> Checks:
    cluster, table = snapshot.cluster, snapshot.table
    yield from (f"the in-tree volume {each.name}" for each in pod.spec.volumes if each.source in IN_TREE_DISKS)
    for volume, name in claimed_volumes(pod):
        claim = cluster.get(VolumeClaim, name, pod.namespace)
        if claim is None:
            if volume.source == "ephemeral":
                yield f"the ephemeral volume {volume.name}, whose claim is not in the input"
            elif "PersistentVolumeClaim" not in cluster.listed or cluster.has_gap(
                "PersistentVolumeClaim", pod.namespace
            ):
                yield f"the volume claim {name}, which is not in the input"
            else:
                yield Check(table.nowhere, "VolumeClaimNotFound", f"of no use without the volume claim {name}")
        elif claim.metadata.deletion_timestamp or claim.phase == "Lost":
            yield Check(table.nowhere, "VolumeClaimNotFound", f"of no use as the claim {name} is deleted or lost")
        elif claim.spec.volume_name and (
            "pv.kubernetes.io/bind-completed" in claim.metadata.annotations or claim.phase == "Bound"
        ):
            yield from _bound(claim, cluster, table)
        else:
            yield from _unbound(claim, cluster, table)


def _bound(claim: VolumeClaim, cluster: Cluster, table: NodeTable) -> Checks:
    name = claim.spec.volume_name
    volume = cluster.get(PersistentVolume, name)
    if volume is None:
        if "PersistentVolume" in cluster.listed and not cluster.has_gap("PersistentVolume", ""):
            yield Check(table.nowhere, "VolumeNotFound", f"of no use without the volume {name}")
        else:
            yield f"the volume {name}, which is not in the input"
        return
    if volume.spec.in_tree_disk:
        yield f"the attach limit of the in-tree volume {name}"
    if volume.spec.node_affinity:
        yield Check(table.selected(volume.spec.node_affinity), "VolumeNodeAffinity", "out of reach of its volume")
    for key in _ZONE_LABELS.keys() & volume.metadata.labels.keys():
        yield Check(_in_zones(key, volume.metadata.labels[key], table), "VolumeZone", "outside its volume's zone")


def _in_zones(key: str, zones: str, table: NodeTable) -> Mask:
    wanted = frozenset(zone.strip() for zone in zones.split("__"))
    unlabelled = table.labelled(tuple(Requirement(label, "DoesNotExist", frozenset()) for label in _ZONE_LABELS))
    by_new_label = (Requirement(key, "DoesNotExist", frozenset()), Requirement(_ZONE_LABELS[key], "In", wanted))
    return unlabelled | table.labelled((Requirement(key, "In", wanted),)) | table.labelled(by_new_label)


def _unbound(claim: VolumeClaim, cluster: Cluster, table: NodeTable) -> Checks:
    storage_class = cluster.get(StorageClass, claim.spec.storage_class_name or "")
    if claim.spec.storage_class_name and "StorageClass" not in cluster.listed:
        yield f"the unbound claim {claim.name}, as the input holds no StorageClasses"
        return
    if claim.spec.volume_name or not storage_class or storage_class.volume_binding_mode != "WaitForFirstConsumer":
        yield Check(table.nowhere, "UnboundVolumeClaim", f"of no use until the claim {claim.name} is bound")
        return
    if storage_class.provisioner == "kubernetes.io/no-provisioner":
        yield f"which existing volume the claim {claim.name} could bind to"
        return
    if (driver := cluster.get(CsiDriver, storage_class.provisioner)) and driver.tracks_capacity:
        yield f"the storage capacity of {driver.name}"
    reachable = table.nowhere if storage_class.allowed_topologies else table.everywhere
    for term in storage_class.allowed_topologies:
        labels = tuple(Requirement(each.key, "In", frozenset(each.values)) for each in term.match_label_expressions)
        reachable = reachable | table.labelled(labels)
    if chosen := claim.metadata.annotations.get("volume.kubernetes.io/selected-node"):
        reachable = reachable & table.named([chosen])
    yield Check(reachable, "VolumeProvisioning", "where its volume can't be provisioned")
