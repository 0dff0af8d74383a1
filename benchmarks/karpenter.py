"""The benchmark's cluster with every node made by Karpenter, and an invented catalog of 800 types."""

import json
from pathlib import Path
from typing import Any

from benchmarks.cluster import Shape
from benchmarks.measure import SCRATCH, Cost, as_json, dump, output
from scalegate_schemas.objects.meta import Json

_POOL, _TYPE, _FAMILY = "karpenter.sh/nodepool", "node.kubernetes.io/instance-type", "karpenter.k8s.aws/instance-family"
_CORES = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96)


def consolidating(shape: Shape) -> Cost:
    cost = as_json("evaluate", karpenter_dump(shape))
    judged = [each for each in json.loads(output())["decisions"] if each["policy"] == "scale-down"]
    if sum(each["details"].get("autoscaler") == "karpenter" for each in judged) != shape.nodes:
        raise SystemExit("Karpenter's rules did not judge every node")
    return cost


def karpenter_dump(shape: Shape) -> Path:
    path = SCRATCH / f"karpenter-{shape.name}.json"
    if not path.exists():
        items = json.loads(dump(shape).read_text())["items"]
        claims = [_claim(number, node) for number, node in enumerate(each for each in items if each["kind"] == "Node")]
        types = [_instance_type(family, cores) for family in range(80) for cores in _CORES]
        catalog = {"apiVersion": "scalegate/v1", "kind": "InstanceTypes", "instanceTypes": types}
        items += [*claims, *map(_pool, range(10)), catalog]
        with path.open("w") as file:
            json.dump({"apiVersion": "v1", "items": items, "kind": "List"}, file, indent=4)
    return path


def _instance_type(family: int, cores: int) -> Json:
    price = cores * (0.03 + family / 2000)
    return {
        "name": f"f{family}.{cores}",
        "allocatable": {"cpu": f"{cores * 1000 - 250}m", "memory": f"{cores * 2 ** (1 + family % 3)}Gi", "pods": "110"},
        "labels": {_FAMILY: f"f{family}", "kubernetes.io/arch": "arm64" if family % 5 == 4 else "amd64"},
        "offerings": [
            {"zone": f"zone-{zone}", "capacityType": bought, "price": round(price * share, 5)}
            for zone in range(3)
            for bought, share in (("on-demand", 1), ("spot", 0.3 + zone / 50))
        ],
    }


def _pool(number: int) -> Json:
    requirements = [{"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}]
    spec = {"template": {"spec": {"requirements": requirements}}, "limits": {"cpu": "1000000"}, "weight": number + 1}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": f"pool-{number}"}, "spec": spec}


def _claim(number: int, node: dict[str, Any]) -> Json:
    """It also makes the node Karpenter's."""
    name, labels = node["metadata"]["name"], node["metadata"]["labels"]
    del labels["eks.amazonaws.com/nodegroup"]
    labels |= {_POOL: f"pool-{number % 10}", _TYPE: f"f{number % 4 * 15 + 1}.32", "kubernetes.io/arch": "amd64"}
    labels |= {"karpenter.sh/capacity-type": "on-demand", "karpenter.sh/initialized": "true"}
    conditions = [{"type": kind, "status": "True"} for kind in ("Launched", "Initialized", "Consolidatable")]
    status = {"nodeName": name, "allocatable": node["status"]["allocatable"], "conditions": conditions}
    metadata = {"name": f"claim-{name}", "labels": labels}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "metadata": metadata, "status": status}
