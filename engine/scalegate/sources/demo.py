"""A small cluster in which each policy has something to say. Its times are relative, so it never goes stale."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from scalegate.wording import timestamp
from scalegate_schemas.objects.meta import Json

_CA = "cluster-autoscaler.kubernetes.io/"
_DRA, _DRIVER, _POOL = "resource.k8s.io/v1", "gpu.example.com", "example.com/pool"
_GPU_TAINT = {"key": "gpu", "effect": "NoSchedule"}
_SIZES = {
    "general": {"cpu": "8", "memory": "32Gi", "pods": "110"},
    "gpu": {"cpu": "96", "memory": "768Gi", "pods": "110"},
}


def demo_cluster(now: datetime) -> Json:
    items = [*_nodes(), *_shop(), *_machine_learning(), *_capacity_request()]
    for item in items:
        age = timedelta(minutes=3) if item["metadata"]["name"] == "gpu-4" else timedelta(days=9)
        item["metadata"]["creationTimestamp"] = timestamp(now - age)
    return {"apiVersion": "v1", "items": items, "kind": "List"}


def _nodes() -> Iterator[Json]:
    for group, minimum in (("general", 2), ("gpu", 0)):
        labels = {_POOL: group, "node.kubernetes.io/instance-type": f"{group}.large"}
        taints = [_GPU_TAINT] if group == "gpu" else []
        slices = [_slice_spec("template")] if group == "gpu" else []
        template = {"labels": labels, "taints": taints, "allocatable": _SIZES[group], "slices": slices}
        spec = {"selector": {"matchLabels": {_POOL: group}}, "minSize": minimum, "maxSize": 20, "template": template}
        yield _object("scalegate/v1", "NodeGroup", group, spec=spec)
        for number in range(1, 5):
            name = f"{group}-{number}"
            own = {**labels, "kubernetes.io/hostname": name, "topology.kubernetes.io/zone": "ab"[number % 2]}
            status = {"allocatable": _SIZES[group], "conditions": [{"type": "Ready", "status": "True"}]}
            yield _object("v1", "Node", name, {"labels": own}, spec={"taints": taints}, status=status)
    # The driver on gpu-4 has not published its devices yet.
    for name in ("gpu-1", "gpu-2", "gpu-3"):
        yield _object(_DRA, "ResourceSlice", name, spec={**_slice_spec(name), "nodeName": name})
    yield _object(
        _DRA, "DeviceClass", "gpu", spec={"selectors": [{"cel": {"expression": f'device.driver == "{_DRIVER}"'}}]}
    )


def _shop() -> Iterator[Json]:
    yield _object("v1", "Namespace", "shop", {"labels": {"team": "storefront"}})
    yield from _deployment("shop/web", ["general-1", "general-1", "general-1", "general-4"], _pod_spec("2"))
    yield from _deployment("shop/cart", ["general-2"], _pod_spec("1"))
    yield _budget("shop/cart", replicas=1)
    scratch = [{"name": "scratch", "emptyDir": {}}]
    yield from _deployment("shop/thumbnails", ["general-3"], _pod_spec("1", volumes=scratch))


def _machine_learning() -> Iterator[Json]:
    yield _object("v1", "Namespace", "ml", {"labels": {"team": "research"}})
    yield from _deployment("ml/inference", ["gpu-3"], _gpu_pod_spec("inference"))
    yield _budget("ml/inference", replicas=1)
    yield _claim("inference", 1, on="gpu-3")
    yield _pod("ml/train", _gpu_pod_spec("train"), "gpu-1", {"annotations": {f"{_CA}safe-to-evict": "on-completion"}})
    yield _claim("train", 6, on="gpu-1")
    yield _pod("ml/notebook", _gpu_pod_spec("notebook"), "gpu-2", {"annotations": {f"{_CA}safe-to-evict": "false"}})
    yield _claim("notebook", 1, on="gpu-2")
    yield {**_pod("ml/urgent", _gpu_pod_spec("urgent")), "status": {"phase": "Pending", "nominatedNodeName": "gpu-1"}}
    yield _claim("urgent", 2)
    yield _pod("ml/finetune", _gpu_pod_spec("finetune"))
    yield _claim("finetune", 8)
    yield _object(_DRA, "ResourceClaimTemplate", "ml/one-gpu", spec={"spec": _claim_spec(1)})


def _capacity_request() -> Iterator[Json]:
    spec = _pod_spec("60", tolerations=[{"key": "gpu", "operator": "Exists"}])
    yield _object("v1", "PodTemplate", "ml/renderer", template={"spec": spec})
    request = {
        "provisioningClassName": "check-capacity.autoscaling.x-k8s.io",
        "parameters": {"partialCapacityCheck": "checkOnly"},
        "podSets": [{"podTemplateRef": {"name": "renderer"}, "count": 2} for _ in range(2)],
    }
    yield _object("autoscaling.x-k8s.io/v1", "ProvisioningRequest", "ml/render", spec=request)


def _object(api_version: str, kind: str, path: str, metadata: Json | None = None, **body: Any) -> Json:
    namespace, _, name = path.rpartition("/")
    named = {"name": name, **({"namespace": namespace} if namespace else {}), **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": named, **body}


def _pod_spec(cpu: str, **more: Any) -> Json:
    resources = {"requests": {"cpu": cpu, "memory": "2Gi"}}
    return {"containers": [{"name": "main", "image": "example.com/app:1", "resources": resources}], **more}


def _gpu_pod_spec(claim: str) -> Json:
    claims = [{"name": "gpus", "resourceClaimName": claim}]
    return _pod_spec("8", tolerations=[{"key": "gpu", "operator": "Exists"}], resourceClaims=claims)


def _pod(path: str, spec: Json, on: str = "", metadata: Json | None = None) -> Json:
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]} if on else {"phase": "Pending"}
    return _object("v1", "Pod", path, metadata, spec={**spec, "nodeName": on} if on else spec, status=status)


def _deployment(path: str, nodes: list[str], pod_spec: Json) -> Iterator[Json]:
    name = path.rpartition("/")[2]
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod_spec}
    spec = {"replicas": len(nodes), "selector": {"matchLabels": labels}, "template": template}

    def owned_by(kind: str, owner: str) -> Json:
        reference = {"apiVersion": "apps/v1", "kind": kind, "name": owner, "controller": True}
        return {"labels": labels, "ownerReferences": [reference]}

    yield _object("apps/v1", "Deployment", path, spec=spec)
    yield _object("apps/v1", "ReplicaSet", f"{path}-7d9f", owned_by("Deployment", name), spec=spec)
    for number, node in enumerate(nodes):
        yield _pod(f"{path}-7d9f-{number}", pod_spec, node, owned_by("ReplicaSet", f"{name}-7d9f"))


def _budget(path: str, replicas: int) -> Json:
    spec = {"minAvailable": replicas, "selector": {"matchLabels": {"app": path.rpartition("/")[2]}}}
    status = {"disruptionsAllowed": 0, **dict.fromkeys(("currentHealthy", "desiredHealthy", "expectedPods"), replicas)}
    return _object("policy/v1", "PodDisruptionBudget", path, spec=spec, status=status)


def _slice_spec(pool: str) -> Json:
    devices = [{"name": f"gpu-{number}"} for number in range(8)]
    return {"driver": _DRIVER, "pool": {"name": pool, "generation": 1, "resourceSliceCount": 1}, "devices": devices}


def _claim_spec(gpus: int) -> Json:
    return {"devices": {"requests": [{"name": "gpus", "exactly": {"deviceClassName": "gpu", "count": gpus}}]}}


def _claim(name: str, gpus: int, on: str = "") -> Json:
    results = [{"request": "gpus", "driver": _DRIVER, "pool": on, "device": f"gpu-{n}"} for n in range(gpus)]
    here = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [on]}]}]}
    status = {"allocation": {"devices": {"results": results}, "nodeSelector": here}} if on else {}
    return _object(_DRA, "ResourceClaim", f"ml/{name}", spec=_claim_spec(gpus), status=status)
