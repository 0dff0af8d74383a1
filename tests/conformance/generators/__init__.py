"""Seeded clusters in which the scheduler's filters have something to decide."""

from tests.conformance.control_plane import Json
from tests.conformance.generators.devices import devices, shared_devices
from tests.conformance.generators.draft import NAMESPACES, Draft, manifest
from tests.conformance.generators.placement import node_affinity, pod_affinity, ports, resources, spread, taints
from tests.conformance.generators.volumes import volumes

# Each family's features, and the share of pods that each of them touches.
FAMILIES = {
    "resources": ([resources], 1.0),
    "placement": ([taints, node_affinity, ports], 0.7),
    "affinity": ([pod_affinity], 1.0),
    "spread": ([taints, node_affinity, spread], 0.6),
    "volumes": ([volumes], 1.0),
    "devices": ([devices], 1.0),
    "mixed": ([resources, taints, node_affinity, ports, pod_affinity, spread, volumes, devices], 0.3),
    "capacity": ([shared_devices], 1.0),
}


def namespaces() -> list[Json]:
    admin = {"resource.kubernetes.io/admin-access": "true"}
    return [
        manifest("v1", "Namespace", name, metadata={"labels": labels | admin}) for name, labels in NAMESPACES.items()
    ]


def cluster(family: str, seed: int, pending: int) -> list[Json]:
    """Every object but the namespaces, in an order in which they can be created."""
    features, density = FAMILIES[family]
    draft = Draft(f"{family}-{seed}", pending, density)
    for feature in features:
        feature(draft)
    return draft.objects()
