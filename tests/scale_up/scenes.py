"""Small clusters with pending pods."""

from tests.builders import decisions, node_group, pod

GPU = "nvidia.com/gpu"


def empty_group(name, cpu="4", memory="16Gi", most=10, labels=None, taints=(), slices=(), has=None, **spec):
    allocatable = {"cpu": cpu, "memory": memory, **(has or {})}
    template = {"labels": labels or {}, "taints": list(taints), "allocatable": allocatable, "slices": list(slices)}
    return node_group(name, maxSize=most, template=template, **spec)


def replicas(name, count, **spec):
    return [pod(f"{name}-{n}", owner=f"ReplicaSet/{name}", labels={"app": name}, **spec) for n in range(count)]


def added(objects, **options):
    """The groups that grow."""
    found = decisions("scale-up", objects, only=["scale-up"], **options)
    return {name: each.details["add"] for name, each in found.items() if each.details["add"]}
