"""`fit` lets in as many pods as the real API server does, under generated ResourceQuotas and LimitRanges."""

import os
import random
from collections import Counter

import pytest

from scalegate import fit
from scalegate_schemas.objects.pods import Pod
from tests.builders import NOW, claim_spec, claim_template, node, obj, uses_template, workload
from tests.conformance.control_plane import ApiError

SCENES = int(os.environ.get("SCALEGATE_CONFORMANCE_PODS", 400)) // 2
REPLICAS = 5
GPU = "example.com/gpu"
AMOUNTS = {"cpu": ["100m", "250m", "500m", "1", "2"], "memory": ["64Mi", "100M", "256Mi", "1Gi", "2Gi"]}
HARD = {
    **dict.fromkeys(["cpu", "requests.cpu", "limits.cpu"], ("1", "3", "6", "20")),
    **dict.fromkeys(["memory", "requests.memory", "limits.memory"], ("1Gi", "3G", "20Gi")),
    **dict.fromkeys(["pods", "count/pods", f"requests.{GPU}"], ("0", "2", "4", "9")),
}
CLASSES = [
    obj("scheduling.k8s.io/v1", "PriorityClass", "high", value=10),
    obj("scheduling.k8s.io/v1", "PriorityClass", "usual", value=1, globalDefault=True),
    obj("node.k8s.io/v1", "RuntimeClass", "boxed", handler="boxed", overhead={"podFixed": {"cpu": "250m"}}),
]


def some(rng, items, chance=0.5):
    return [each for each in items if rng.random() < chance]


def resources(rng):
    made = {"requests": {}, "limits": {}}
    for name in some(rng, AMOUNTS, 0.75):
        request, limit = (AMOUNTS[name][index] for index in sorted(rng.choices(range(5), k=2)))
        for part in some(rng, made, 0.8):
            made[part][name] = request if part == "requests" else limit
    return made


def pod_fields(rng):
    def container(name, **more):
        return {"name": name, "image": "app", "resources": resources(rng), **more}

    spec = {"containers": [container(f"c{index}") for index in range(rng.choice([1, 1, 2]))]}
    if rng.random() < 0.3:
        spec["containers"][0]["resources"]["limits"][GPU] = "1"
    more = {
        "initContainers": [container("first", **rng.choice([{}, {"restartPolicy": "Always"}]))],
        "activeDeadlineSeconds": 600,
        "priorityClassName": "high",
        "runtimeClassName": "boxed",
    }
    whole = {"resources": {"requests": {"cpu": "6"}, "limits": {"cpu": "8"}}} if rng.random() < 0.1 else {}
    return spec | {key: more[key] for key in some(rng, more, 0.25)} | whole


def limit_range(rng, namespace):
    kind = rng.choice(["Container", "Container", "Pod"])
    limit = {"type": kind}
    for name in some(rng, AMOUNTS, 0.7):
        chosen = sorted(rng.choices(range(5), k=4))
        for key, index in zip(("min", "defaultRequest", "default", "max"), chosen, strict=True):
            if rng.random() < 0.4 and (kind == "Container" or key in ("min", "max")):
                limit.setdefault(key, {})[name] = AMOUNTS[name][index]
        if rng.random() < 0.2 and name not in limit.get("min", {}):
            limit.setdefault("maxLimitRequestRatio", {})[name] = "4"
    return obj("v1", "LimitRange", "range", namespace, spec={"limits": [limit]})


def quota(rng, name, namespace):
    by_class = {
        "scopeName": "PriorityClass",
        "operator": rng.choice(["In", "NotIn"]),
        "values": [rng.choice(["high", "usual"])],
    }
    scope = rng.choice(
        [
            {},
            {},
            {},
            {"scopeSelector": {"matchExpressions": [by_class]}},
            *({"scopes": [each]} for each in ("Terminating", "NotTerminating", "BestEffort", "NotBestEffort")),
        ]
    )
    keys = ["pods"] if scope == {"scopes": ["BestEffort"]} else rng.sample(sorted(HARD), rng.randint(1, 2))
    hard = {key: rng.choice(HARD[key]) for key in keys}
    return obj(
        "v1",
        "ResourceQuota",
        name,
        namespace,
        spec={"hard": hard, **scope},
        status={"hard": hard, "used": dict.fromkeys(hard, "0")},
    )


def created(plane, items):
    """Up to the first that is refused."""
    stored = []
    for item in items:
        try:
            stored.append(plane.create(item))
        except ApiError as error:
            if error.status not in (403, 422):
                raise
            return stored, str(error)
    return stored, ""


def pods(name, namespace, spec, count):
    return (obj("v1", "Pod", f"{name}-{index}", namespace, spec=spec) for index in range(count))


def admitted(manifests, cluster):
    return fit(manifests, [node("a", "99"), *cluster], now=NOW).workloads[0].admitted


def test_as_many_pods_are_let_in(plane):
    plane.create_all(CLASSES)
    scenes, outcomes, wrong = [], Counter(), []
    for seed in range(SCENES):
        rng, namespace = random.Random(seed), f"scene-{seed}"
        rules = some(rng, [limit_range(rng, namespace), *(quota(rng, name, namespace) for name in "ab")], 0.65)
        plane.create_all([obj("v1", "Namespace", namespace), *rules])
        scenes.append((rng, namespace, rules))
    for rng, namespace, rules in scenes:
        earlier, _ = created(plane, pods("earlier", namespace, pod_fields(rng), 1))
        stored, spec = [plane.get(each) for each in rules], pod_fields(rng)
        real, why = created(plane, pods("new", namespace, spec, REPLICAS))
        job = workload("Job", "new", REPLICAS, namespace, **spec)
        as_written = [{key: value for key, value in each.items() if key != "status"} for each in rules]
        ours = admitted([job], [*CLASSES, *stored]), admitted([job, *as_written], [*CLASSES, *earlier])
        outcomes["all" if not why else "some" if real else "quota" if "quota" in why else "range"] += 1
        if ours != (len(real), len(real)):
            wrong.append((namespace, ours, len(real), why, spec, [each["spec"] for each in stored]))
        elif real:
            cpu = Pod.model_validate(real[0]).spec.requests.get("cpu", 0)
            room = [node("a", f"{size}m", has={GPU: "9", "memory": "1Ti"}) for size in (cpu, max(cpu - 1, 0))]
            assert [bool(fit([job], [each, *CLASSES, *stored], now=NOW).workloads[0].fit) for each in room] == [
                True,
                not cpu,
            ]
    assert wrong == []
    assert min(outcomes[each] for each in ("all", "some", "quota", "range")) > SCENES // 20


@pytest.mark.parametrize("name", ["cpu", GPU, "hugepages-2Mi"])
@pytest.mark.parametrize("limit", [None, "2Mi", "4Mi", "8Mi"])
def test_a_request_is_held_to_its_limit(plane, name, limit):
    amounts = {"requests": {"memory": "1Gi", name: "4Mi"}, "limits": {name: limit} if limit else {}}
    spec = {"containers": [{"name": "main", "image": "app", "resources": amounts}]}
    real, _ = created(plane, pods(f"{name[:3]}-{limit}".lower(), "default", spec, 1))
    found = fit([workload("Job", "new", **spec)], [node("a")], now=NOW)
    warned = "limit-missing" in {each.code for each in found.warnings}
    assert bool(real) == (found.workloads[0].admitted == 1 and not warned)


@pytest.mark.parametrize(
    ("key", "limit"), [("gpu.deviceclass.resource.k8s.io/devices", "7"), ("count/resourceclaims.resource.k8s.io", "2")]
)
def test_as_many_claims_are_let_in(plane, key, limit):
    namespace, hard = f"claims-{limit}", {key: limit}
    allowed = obj(
        "v1", "ResourceQuota", "devices", namespace, spec={"hard": hard}, status={"hard": hard, "used": {key: "0"}}
    )
    plane.create_all([obj("v1", "Namespace", namespace), allowed])
    claims = (
        obj("resource.k8s.io/v1", "ResourceClaim", f"c{n}", namespace, spec=claim_spec(2)) for n in range(REPLICAS)
    )
    real, _ = created(plane, claims)
    job = workload("Job", "new", REPLICAS, namespace, resourceClaims=uses_template("two"))
    slices = {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceSliceList", "items": []}
    assert REPLICAS > len(real) == admitted([job, claim_template("two", 2, namespace)], [allowed, slices])
