"""Karpenter's objects, as small as the real API server accepts them, and an invented catalog."""

from tests.builders import HOST, NOW, ZONE, ago

POOL, CAPACITY, SHIELD = "karpenter.sh/nodepool", "karpenter.sh/capacity-type", "karpenter.sh/do-not-disrupt"
TYPE = "node.kubernetes.io/instance-type"
FAMILY, CORES, ARCH = "karpenter.k8s.aws/instance-family", "karpenter.k8s.aws/instance-cpu", "kubernetes.io/arch"
# The kwok provider counts minValues only for labels of its own.
KWOK_FAMILY = "karpenter.kwok.sh/instance-family"
ZONES = ("a", "b", "c")
NODE_CLASS = {"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"}
GPU = "nvidia.com/gpu"
# GiB for each core, price for each core, architecture.
FAMILIES = {
    "c": (2, 0.040, "amd64"),
    "m": (4, 0.047, "amd64"),
    "n": (4, 0.053, "amd64"),
    "r": (8, 0.061, "amd64"),
    "a": (4, 0.037, "arm64"),
    "g": (4, 0.131, "amd64"),
}


def _instance_type(family, cores):
    memory, price, arch = FAMILIES[family]
    rest = {"pods": str(10 + 5 * cores), **({GPU: "1"} if family == "g" else {})}
    return {
        "name": f"{family}.{cores}",
        "capacity": {"cpu": str(cores), "memory": f"{memory * cores * 1024}Mi", **rest},
        "allocatable": {"cpu": f"{cores * 1000 - 100}m", "memory": f"{memory * cores * 1024 - 10}Mi", **rest},
        "labels": {ARCH: arch, "kubernetes.io/os": "linux", FAMILY: family, KWOK_FAMILY: family, CORES: str(cores)},
        "offerings": [
            {"zone": zone, "capacityType": kind, "price": round(price * cores * share * (1 + index / 100), 6)}
            for kind, share in (("on-demand", 1), ("spot", 0.35))
            for index, zone in enumerate(ZONES)
        ],
    }


TYPES = {each["name"]: each for each in (_instance_type(f, n) for f in FAMILIES for n in (2, 4, 8, 16, 32))}
CATALOG = {"apiVersion": "scalegate/v1", "kind": "InstanceTypes", "instanceTypes": list(TYPES.values())}


def requirement(key, *values, operator="In", **more):
    return {"key": key, "operator": operator, "values": list(values), **more}


def condition(kind, since, status="True"):
    return {"type": kind, "status": status, "reason": kind, "message": "", "lastTransitionTime": since}


def node_pool(name="work", requirements=None, template=None, labels=None, disruption=None, **spec):
    if requirements is None:
        requirements = [requirement(CAPACITY, "on-demand"), requirement(ARCH, "amd64")]
    claim = {"nodeClassRef": NODE_CLASS, "requirements": requirements, "expireAfter": "Never", **(template or {})}
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {
            "template": {"metadata": {"labels": labels or {}}, "spec": claim},
            "disruption": {"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}], **(disruption or {})},
            **spec,
        },
    }


def node(name, kind="m.4", pool="work", zone="a", capacity="on-demand", labels=None, taints=(), initialized=True):
    own = {POOL: pool, CAPACITY: capacity, "karpenter.sh/registered": "true"} if pool else {}
    if pool:
        own["karpenter.kwok.sh/kwoknodeclass"] = "default"
    if pool and initialized:
        own["karpenter.sh/initialized"] = "true"
    labels = {**TYPES[kind]["labels"], TYPE: kind, ZONE: zone, HOST: name, **own, **(labels or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels, "annotations": {}},
        "spec": {"providerID": f"kwok://{name}", "taints": list(taints)},
        "status": {
            "capacity": TYPES[kind]["capacity"],
            "allocatable": TYPES[kind]["allocatable"],
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def node_claim(of, now=NOW, quiet_minutes=300, **spec):
    """The NodeClaim of a node, whose pods last changed so many minutes ago."""
    name, labels, since = of["metadata"]["name"], of["metadata"]["labels"], ago(now, hours=6)
    done = ["Launched", "Registered", *(["Initialized"] if "karpenter.sh/initialized" in labels else [])]
    left_out = (HOST, "karpenter.sh/registered", "karpenter.sh/initialized")
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": {"name": f"{name}-claim", "labels": {k: v for k, v in labels.items() if k not in left_out}},
        "spec": {"nodeClassRef": NODE_CLASS, "requirements": [], "expireAfter": "Never", **spec},
        "status": {
            "nodeName": name,
            "providerID": of["spec"]["providerID"],
            "capacity": of["status"]["capacity"],
            "allocatable": of["status"]["allocatable"],
            "lastPodEventTime": ago(now, minutes=quiet_minutes),
            "conditions": [condition(kind, since) for kind in done],
        },
    }


def pod(name, on=None, cpu="500m", app=None, owner="ReplicaSet", annotations=None, requests=None, **spec):
    app = app or name
    resources = {"cpu": cpu, **(requests or {})}
    limits = {GPU: resources[GPU]} if GPU in resources else {}
    owners = [{"apiVersion": "apps/v1", "kind": owner, "name": app, "uid": f"uid-{app}", "controller": True}]
    waiting = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "namespace": "default",
            "labels": {"app": app},
            "annotations": annotations or {},
            "ownerReferences": owners if owner else [],
        },
        "spec": {
            "containers": [{"name": "main", "image": "app", "resources": {"requests": resources, "limits": limits}}],
            **({"nodeName": on} if on else {}),
            **spec,
        },
        "status": {
            "phase": "Running" if on else "Pending",
            "conditions": [{"type": "Ready", "status": "True"} if on else waiting],
        },
    }


def daemon_set(name, cpu="100m", **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name, cpu=cpu, **spec)["spec"]}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    }


def pod_budget(name, app, allowed, **spec):
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"selector": {"matchLabels": {"app": app}}, "maxUnavailable": 1, **spec},
        "status": {"disruptionsAllowed": allowed, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1},
    }


def pod_term(app, key=HOST):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}


def required(terms):
    return {"requiredDuringSchedulingIgnoredDuringExecution": terms}


def preferred(weight=100, **term):
    return {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": weight, **term}]}


def spread(app, key=ZONE, when="DoNotSchedule", skew=1, **more):
    return {**pod_term(app, key), "maxSkew": skew, "whenUnsatisfiable": when, **more}
