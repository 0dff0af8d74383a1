"""What pending pods add to `evaluate`: two for each node, of 50 shapes, with 50 groups to grow."""

import json
import random
from collections.abc import Iterator

from benchmarks.cluster import Generator, Shape
from benchmarks.measure import SCRATCH, Cost, as_json, dump, output
from scalegate_schemas.objects.meta import Json

_SHAPES = _GROUPS = 50
_HOST, _ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
_TAINT = {"key": "batch", "effect": "NoSchedule"}


def with_pending_pods(shape: Shape) -> tuple[Cost, Cost]:
    """The cost with them and without. Both inputs have the groups."""
    groups, pods = SCRATCH / "groups.json", SCRATCH / "pending.json"
    groups.write_text(json.dumps(list(_groups(shape))))
    pods.write_text(json.dumps(list(_pods(shape))))
    without, cost = as_json("evaluate", dump(shape), groups), as_json("evaluate", dump(shape), groups, pods)
    report = json.loads(output())
    grown = [each["details"]["add"] for each in report["decisions"] if each["verdict"] == "grow"]
    if not grown:
        raise SystemExit("no group grew")
    left = sum(len(each["pods"]) for each in report["unhelped"])
    print(f"{sum(grown):,} new nodes in {len(grown)} groups; {left:,} pods get none")
    return cost, without


def _groups(shape: Shape) -> Iterator[Json]:
    """Ten are the cluster's own. The others are at zero, and small enough for many of them to be needed."""
    for number in range(_GROUPS):
        name, cores = f"group-{number}", 16 * (1 + number % 5)
        spec: Json = {"selector": {"matchLabels": {"eks.amazonaws.com/nodegroup": name}}}
        if number >= 10:
            allocatable = {"cpu": cores, "memory": f"{cores * (2, 4, 8, 6)[number % 4]}Gi"}
            labels = {_ZONE: f"zone-{number % 3}", "pool": "batch"}
            spec |= {
                "maxSize": shape.nodes // 100,
                "template": {"labels": labels, "taints": [_TAINT], "allocatable": allocatable},
            }
        yield {"apiVersion": "scalegate/v1", "kind": "NodeGroup", "metadata": {"name": name}, "spec": spec}


def _pods(shape: Shape) -> Iterator[Json]:
    """No node that exists takes them. A tenth of the shapes avoid their own pods, and two spread over zones."""
    generator, chance = Generator(shape), random.Random(0)
    for number in range(_SHAPES):
        owner = generator.workload("ReplicaSet", "batch", f"batch-{number}")
        spec, selector = owner["spec"]["template"]["spec"], owner["spec"]["selector"]
        requests = {"cpu": f"{chance.randrange(500, 8000, 250)}m", "memory": f"{chance.randint(1, 32)}Gi"}
        spec["containers"][0]["resources"] = {"requests": requests}
        spec |= {"nodeSelector": {"pool": "batch"}, "tolerations": [{"key": "batch", "operator": "Exists"}]}
        spec |= {"affinity": {}, "topologySpreadConstraints": []}
        if number % 10 == 1:
            terms = [{"labelSelector": selector, "topologyKey": _HOST}]
            spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
        elif number % 25 == 2:
            rule = {"maxSkew": 5, "topologyKey": _ZONE, "whenUnsatisfiable": "DoNotSchedule"}
            spec["topologySpreadConstraints"] = [{**rule, "labelSelector": selector}]
        yield owner
        yield from (generator._pod(owner, replica, None) for replica in range(2 * shape.nodes // _SHAPES))
