"""Which volumes a pod attaches to its node."""

from collections.abc import Iterator
from typing import NamedTuple

from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.objects.pods import Pod, Volume
from scalegate_schemas.objects.storage import PersistentVolume, StorageClass, VolumeClaim


class Attachment(NamedTuple):
    driver: str
    handle: str


def claimed_volumes(pod: Pod) -> Iterator[tuple[Volume, str]]:
    """Each volume that comes from a PersistentVolumeClaim, with the claim's name."""
    for volume in pod.shared_spec.volumes:
        if volume.source == "persistentVolumeClaim":
            yield volume, volume.claim_name
        elif volume.source == "ephemeral":
            yield volume, f"{pod.name}-{volume.name}"


def volume_claims(pod: Pod, cluster: Cluster) -> Iterator[VolumeClaim]:
    """Those that the input has."""
    return filter(None, (cluster.get(VolumeClaim, name, pod.namespace) for _, name in claimed_volumes(pod)))


def attachments(pod: Pod, cluster: Cluster) -> frozenset[Attachment]:
    claims = volume_claims(pod, cluster)
    return frozenset(found for claim in claims if (found := _attachment(claim, cluster)))


def _attachment(claim: VolumeClaim, cluster: Cluster) -> Attachment | None:
    if volume := cluster.get(PersistentVolume, claim.spec.volume_name):
        return Attachment(volume.spec.csi.driver, volume.spec.csi.volume_handle) if volume.spec.csi else None
    # A claim with no volume yet will get one from its class's provisioner.
    storage_class = cluster.get(StorageClass, claim.spec.storage_class_name or "")
    return Attachment(storage_class.provisioner, claim.subject) if storage_class else None
