"""Small Kubernetes objects as dicts. Keyword arguments that a builder doesn't name go into the spec."""

from datetime import UTC, datetime, timedelta

import scalegate

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
CA = "cluster-autoscaler.kubernetes.io/"
GROUP = "cloud.google.com/gke-nodepool"
HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
DRIVER = "gpu.example.com"
DRA = "resource.k8s.io/v1"


def ago(now=NOW, **time):
    return (now - timedelta(**time)).strftime("%Y-%m-%dT%H:%M:%SZ")


def obj(api_version, kind, name, namespace=None, labels=None, annotations=None, created=None, **body):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    metadata = {key: value for key, value in metadata.items() if value}
    metadata["creationTimestamp"] = created or ago(days=30)
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def node(name, cpu="4", group="general", labels=None, annotations=None, ready="True", created=None, has=None, **spec):
    labels = {HOST: name, **({GROUP: group} if group else {}), **(labels or {})}
    status = {
        "allocatable": {"cpu": cpu, "memory": "16Gi", "pods": "110", **(has or {})},
        "conditions": [{"type": "Ready", "status": ready}] if ready else [],
    }
    return obj("v1", "Node", name, None, labels, annotations, created, spec=spec, status=status)


def taint(key, value="", effect="NoSchedule"):
    return {"key": key, "value": value, "effect": effect}


def apart(app, key=HOST):
    """The affinity that keeps a pod out of the domains where the app has pods."""
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def spread(app, key, **more):
    """The constraints that spread the app's pods evenly."""
    selector = {"labelSelector": {"matchLabels": {"app": app}}}
    return [{"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", **selector, **more}]


def pod_spec(cpu="100m", requests=None, **spec):
    resources = {"requests": {"cpu": cpu, **(requests or {})}}
    return {"containers": [{"name": "main", "image": "app", "resources": resources}], **spec}


def pod(
    name,
    on=None,
    namespace="default",
    owner="ReplicaSet/app",
    labels=None,
    annotations=None,
    created=None,
    status=None,
    **spec,
):
    running = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    made = obj("v1", "Pod", name, namespace, labels, annotations, created)
    made["spec"] = pod_spec(**spec, **({"nodeName": on} if on else {}))
    made["status"] = {**(running if on else {"phase": "Pending"}), **(status or {})}
    return owned_by(made, owner) if owner else made


def owned_by(child, owner):
    kind, name = owner.split("/")
    version = {"Job": "batch/v1", "CronJob": "batch/v1", "ReplicationController": "v1", "Pod": "v1"}.get(
        kind, "apps/v1"
    )
    reference = {"apiVersion": version, "kind": kind, "name": name, "controller": True}
    return {**child, "metadata": {**child["metadata"], "ownerReferences": [reference]}}


def workload(kind, name, replicas=1, namespace="default", labels=None, annotations=None, **spec):
    """`labels` and `annotations` are those of the pod template."""
    labels = labels or {"app": name}
    template = {"metadata": {"labels": labels, "annotations": annotations or {}}, "spec": pod_spec(**spec)}
    body = {"template": template, "selector": {"matchLabels": labels}}
    if kind != "DaemonSet":
        body["parallelism" if kind == "Job" else "replicas"] = replicas
    return obj("batch/v1" if kind == "Job" else "apps/v1", kind, name, namespace, spec=body)


def budget(name, labels, allowed=None, namespace="default", status=None, **spec):
    """It has a status only if `allowed` is given."""
    made = obj("policy/v1", "PodDisruptionBudget", name, namespace, spec={"selector": {"matchLabels": labels}, **spec})
    return made if allowed is None else {**made, "status": {"disruptionsAllowed": allowed, **(status or {})}}


def node_group(name, labels=None, **spec):
    return obj("scalegate/v1", "NodeGroup", name, spec={"selector": {"matchLabels": labels or {GROUP: name}}, **spec})


def slice_spec(pool, gpus, slices=1, driver=DRIVER):
    devices = [{"name": f"gpu-{index}"} for index in range(gpus)]
    return {"driver": driver, "pool": {"name": pool, "generation": 1, "resourceSliceCount": slices}, "devices": devices}


def gpu_slice(on, gpus, slices=1, driver=DRIVER):
    return obj(DRA, "ResourceSlice", f"{on}-{driver}", spec={**slice_spec(on, gpus, slices, driver), "nodeName": on})


def gpu_class():
    return obj(DRA, "DeviceClass", "gpu", spec={"selectors": [{"cel": {"expression": f'device.driver == "{DRIVER}"'}}]})


def claim_spec(gpus):
    return {"devices": {"requests": [{"name": "gpus", "exactly": {"deviceClassName": "gpu", "count": gpus}}]}}


def claim(name, gpus=1, on=None, first=0, namespace="default"):
    """With `on`, it holds that node's GPUs from number `first`."""
    made = obj(DRA, "ResourceClaim", name, namespace, spec=claim_spec(gpus))
    if on:
        results = [{"request": "gpus", "driver": DRIVER, "pool": on, "device": f"gpu-{first + n}"} for n in range(gpus)]
        here = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [on]}]}]}
        made["status"] = {"allocation": {"devices": {"results": results}, "nodeSelector": here}}
    return made


def claim_template(name, gpus=1, namespace="default"):
    return obj(DRA, "ResourceClaimTemplate", name, namespace, spec={"spec": claim_spec(gpus)})


def uses(claim_name):
    return [{"name": "gpus", "resourceClaimName": claim_name}]


def uses_template(template_name):
    return [{"name": "gpus", "resourceClaimTemplateName": template_name}]


def pod_template(name, namespace="default", **spec):
    return obj("v1", "PodTemplate", name, namespace, template={"spec": pod_spec(**spec)})


def provisioning_request(name, pod_sets, created=None, conditions=(), **parameters):
    """`pod_sets` is a list of template names and counts."""
    spec = {
        "provisioningClassName": "check-capacity.autoscaling.x-k8s.io",
        "parameters": parameters,
        "podSets": [{"podTemplateRef": {"name": template}, "count": count} for template, count in pod_sets],
    }
    made = obj("autoscaling.x-k8s.io/v1", "ProvisioningRequest", name, "default", created=created, spec=spec)
    return {**made, "status": {"conditions": list(conditions)}}


def evaluate(objects, **options):
    return scalegate.evaluate(objects, **{"now": NOW, **options})


def decisions(policy, objects, **options):
    """One policy's decisions, by the subject's name."""
    report = evaluate(objects, **options)
    assert report.errors == []
    return {each.subject.rpartition("/")[2]: each for each in report.decisions if each.policy == policy}


def outcomes(policy, objects, **options):
    """Verdict and reason, by the subject's name."""
    return {name: (each.verdict, each.reason) for name, each in decisions(policy, objects, **options).items()}
