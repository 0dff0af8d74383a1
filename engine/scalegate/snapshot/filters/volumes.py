"""Persistent volumes: who may use them, how many a node takes, and where they can be reached."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from scalegate.snapshot.attachments import Attachment, claimed_volumes
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.filters.check import Check, Checks
from scalegate.snapshot.filters.late_binding import late_binding, within_reach
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.nodes import Column, Mask, NodeTable
from scalegate_schemas.objects.pods import Pod, Volume
from scalegate_schemas.objects.selectors import Requirement
from scalegate_schemas.objects.storage import (
    IN_TREE_DISKS,
    CsiNode,
    PersistentVolume,
    StorageClass,
    VolumeAttachment,
    VolumeClaim,
)

_ZONE_LABELS = {
    "topology.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region": "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
}


def usable_claims(pod: Pod, snapshot: Snapshot) -> Checks:
    """What is wrong here is wrong on every node."""
    cluster, nowhere = snapshot.cluster, snapshot.table.nowhere
    for volume, name in claimed_volumes(pod):
        claim = cluster.get(VolumeClaim, name, pod.namespace)
        if claim is None:
            if volume.source == "ephemeral":
                yield f"the ephemeral volume {volume.name}, whose claim is not in the input"
            elif cluster.has_all("PersistentVolumeClaim", pod.namespace):
                yield Check(nowhere, "VolumeClaimNotFound", f"of no use without the volume claim {name}", name)
            else:
                yield f"the volume claim {name}, which is not in the input"
        elif claim.metadata.deletion_timestamp or claim.phase == "Lost":
            yield Check(nowhere, "VolumeClaimNotFound", f"of no use as the claim {name} is deleted or lost", name)
        elif volume.source == "ephemeral" and not pod.controls(claim):
            yield Check(nowhere, "VolumeClaimNotOwned", f"of no use as the claim {name} was made for another pod")
        else:
            yield from _has_a_volume(claim, cluster, nowhere)


def _has_a_volume(claim: VolumeClaim, cluster: Cluster, nowhere: Mask) -> Checks:
    name, class_name = claim.spec.volume_name, claim.spec.storage_class_name or ""
    if claim.bound:
        if cluster.get(PersistentVolume, name):
            return
        if cluster.has_all("PersistentVolume"):
            yield Check(nowhere, "VolumeNotFound", f"of no use without the volume {name}")
        else:
            yield f"the volume {name}, which is not in the input"
    elif class_name and not cluster.get(StorageClass, class_name) and not cluster.has_all("StorageClass"):
        yield f"the unbound claim {claim.name}, whose StorageClass is not in the input"
    elif not _late_class(claim, cluster):
        yield Check(nowhere, "UnboundVolumeClaim", f"of no use until the claim {claim.name} is bound", claim.name)


def exclusive_claims(pod: Pod, snapshot: Snapshot) -> Checks:
    for _, claim in _claims(pod, snapshot.cluster):
        if "ReadWriteOncePod" in claim.spec.access_modes and snapshot.claim_users[pod.namespace, claim.name]:
            text = f"of no use while another pod uses the ReadWriteOncePod claim {claim.name}"
            yield Check(snapshot.table.nowhere, "VolumeInUse", text)


def attach_limits(pod: Pod, snapshot: Snapshot) -> Checks:
    by_driver: dict[str, list[Attachment]] = defaultdict(list)
    for attachment in snapshot.footprint(pod).attachments:
        by_driver[attachment.driver].append(attachment)
    if by_driver and not snapshot.cluster.has_all("CSINode"):
        yield "volume attach limits, as the input lacks CSINodes"
    for driver, wanted in sorted(by_driver.items()):
        new = np.full(len(snapshot.table), len(wanted))
        for attachment in wanted:
            # A volume that is attached and that no pod there uses counts twice: as attached, and as new.
            recorded, names = _recorded(snapshot.cluster), snapshot.table.names
            users = snapshot.attachment_users[attachment].items()
            new[[row for row, count in users if count > recorded[attachment, names[row]]]] -= 1
        total = new + snapshot.attached(driver)
        passing = (new == 0) | (total <= _limits(driver, snapshot.table, snapshot.cluster))
        yield Check(passing, "VolumeLimit", f"at the volume limit of {driver}")


@lru_cache(maxsize=2)
def _recorded(cluster: Cluster) -> Counter[tuple[Attachment, str]]:
    """The VolumeAttachments of each volume and node."""
    return Counter(
        (Attachment(each.spec.attacher, volume.spec.csi.volume_handle), each.spec.node_name)
        for each in cluster.all(VolumeAttachment)
        if (volume := cluster.get(PersistentVolume, each.spec.volume_name or "")) and volume.spec.csi
    )


@lru_cache(maxsize=8)
def _limits(driver: str, table: NodeTable, cluster: Cluster) -> Column:
    limits = np.full(len(table), np.iinfo(np.int64).max)
    for node in cluster.all(CsiNode):
        for installed in node.drivers or ():
            if installed.name == driver and installed.limit is not None and node.name in table.row:
                limits[table.row[node.name]] = installed.limit
    return limits


def binding(pod: Pod, snapshot: Snapshot) -> Checks:
    """Bound volumes' node affinity, then the claims that wait for a node, then bound volumes' zones."""
    cluster, table = snapshot.cluster, snapshot.table
    yield from (f"the in-tree volume {each.name}" for each in pod.shared_spec.volumes if each.source in IN_TREE_DISKS)
    waiting, zoned = [], []
    for mounted, claim in _claims(pod, cluster):
        if storage_class := _late_class(claim, cluster):
            waiting.append((claim, storage_class))
        elif claim.bound and (volume := cluster.get(PersistentVolume, claim.spec.volume_name)):
            if volume.spec.in_tree_disk:
                yield f"the attach limit of the in-tree volume {volume.name}"
            if volume.spec.node_affinity:
                yield Check(
                    within_reach(volume, table), "VolumeNodeAffinity", "out of reach of its volume", volume.name
                )
            if mounted.source != "ephemeral":  # the scheduler's zone filter passes over these
                zoned += [(key, zones) for key, zones in volume.metadata.labels.items() if key in _ZONE_LABELS]
    if waiting:
        yield from late_binding(waiting, snapshot)
    for key, zones in zoned:
        yield Check(_in_zones(key, zones, table), "VolumeZone", "outside its volume's zone", f"{key}={zones}")


def _in_zones(key: str, zones: str, table: NodeTable) -> Mask:
    wanted = frozenset(zone.strip() for zone in zones.split("__"))
    if "" in wanted:  # the scheduler ignores a label that it can't parse
        return table.everywhere
    unlabelled = table.labelled(tuple(Requirement(label, "DoesNotExist", frozenset()) for label in _ZONE_LABELS))
    by_new_label = (Requirement(key, "DoesNotExist", frozenset()), Requirement(_ZONE_LABELS[key], "In", wanted))
    return unlabelled | table.labelled((Requirement(key, "In", wanted),)) | table.labelled(by_new_label)


def _claims(pod: Pod, cluster: Cluster) -> Iterator[tuple[Volume, VolumeClaim]]:
    for volume, name in claimed_volumes(pod):
        if claim := cluster.get(VolumeClaim, name, pod.namespace):
            yield volume, claim


def _late_class(claim: VolumeClaim, cluster: Cluster) -> StorageClass | None:
    """The class of a claim that gets its volume only once its pod has a node."""
    found = None if claim.spec.volume_name else cluster.get(StorageClass, claim.spec.storage_class_name or "")
    return found if found and found.volume_binding_mode == "WaitForFirstConsumer" else None
