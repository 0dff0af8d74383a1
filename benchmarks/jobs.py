"""GPU jobs at two sizes: pending Jobs on partitioned GPUs, and `fit` of many gangs."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.measure import SCRATCH, Cost, as_json
from scalegate_schemas.objects.meta import Json

_DRA, _DRIVER = "resource.k8s.io/v1", "gpu.example.com"
_SIZES = (1, 2, 4, 8)


def job_costs(nodes: int) -> Iterator[tuple[str, Cost, Cost]]:
    """Each kind of work, with its cost at `nodes` and at a tenth of that."""
    sizes = nodes, nodes // 10
    large, small = (as_json("evaluate", _written(f"mig-{n}", [*_cluster(n), *_pending(2 * n)])) for n in sizes)
    yield "Ten times the MIG nodes, with pending Jobs", large, small
    large, small = (
        as_json(
            "fit", _written(f"gangs-{n}", list(_gangs(n // 10))), "--cluster", _written(f"idle-{n}", list(_cluster(n)))
        )
        for n in sizes
    )
    yield "fit of ten times the gangs on ten times the nodes, with room for half", large, small


def _cluster(nodes: int) -> Iterator[Json]:
    yield _object(_DRA, "DeviceClass", "mig")
    for size in _SIZES:
        selectors = [{"cel": {"expression": f"device.attributes['{_DRIVER}'].size == {size}"}}]
        requests = [{"name": "gpu", "exactly": {"deviceClassName": "mig", "selectors": selectors}}]
        yield _object(_DRA, "ResourceClaimTemplate", f"size-{size}", spec={"spec": {"devices": {"requests": requests}}})
    status = {"allocatable": {"cpu": "64", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]}
    for name in (f"node-{number}" for number in range(nodes)):
        yield _object("v1", "Node", name, {"eks.amazonaws.com/nodegroup": "gpu"}, status=status)
        for gpu in (f"gpu-{number}" for number in range(4)):
            devices = [
                {
                    "name": f"{gpu}-{size}-{first}",
                    "attributes": {"size": {"int": size}},
                    "consumesCounters": [{"counterSet": gpu, "counters": _counters(first, size)}],
                }
                for size in _SIZES
                for first in range(0, 8, size)
            ]
            pool, shared = {"name": name, "resourceSliceCount": 4}, [{"name": gpu, "counters": _counters(0, 8)}]
            spec = {"driver": _DRIVER, "nodeName": name, "pool": pool, "sharedCounters": shared, "devices": devices}
            yield _object(_DRA, "ResourceSlice", f"{name}-{gpu}", spec=spec)


def _pending(count: int) -> Iterator[Json]:
    for number in range(count):
        yield _object("v1", "Pod", f"job-{number}", {"job-name": f"job-{number}"}, spec=_pod(_SIZES[number % 4]))


def _gangs(count: int) -> Iterator[Json]:
    roles = {"Worker": {"replicas": 80, "template": {"spec": _pod(8)}}}
    for number in range(count):
        yield _object("kubeflow.org/v1", "PyTorchJob", f"train-{number}", spec={"pytorchReplicaSpecs": roles})


def _pod(size: int) -> Json:
    claims = [{"name": "gpu", "resourceClaimTemplateName": f"size-{size}"}]
    return {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}], "resourceClaims": claims}


def _counters(first: int, size: int) -> Json:
    return {f"slice-{number}": {"value": "1"} for number in range(first, first + size)}


def _object(api_version: str, kind: str, name: str, labels: Json | None = None, **body: Any) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": labels}, **body}


def _written(name: str, items: list[Json]) -> Path:
    path = SCRATCH / f"{name}.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path
