"""Resources, ports, node selection, taints, inter-pod affinity and topology spread."""

from tests.conformance.control_plane import Json
from tests.conformance.generators.draft import APPS, HOSTNAME, NAMESPACES, ZONE, Draft, manifest

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")
_TAINT_KEYS = ("dedicated", "example.com/spot")
_OVERHEAD = {"cpu": "250m", "memory": "1Gi"}
_TOPOLOGIES = (HOSTNAME, ZONE, ZONE, "rack")


def resources(draft: Draft) -> None:
    draft.before_pods.append(
        manifest(
            "node.k8s.io/v1",
            "RuntimeClass",
            "vm",
            handler="vm",
            overhead={"podFixed": _OVERHEAD},
        )
    )
    for node in draft.nodes:
        room = {
            "cpu": draft.choice(["2", "3500m", "4", "8"]),
            "memory": draft.choice(["4Gi", "8G", "8Gi", "16Gi"]),
            "pods": draft.choice(["2", "4", "110", "110"]),
            **({"ephemeral-storage": "10Gi"} if draft.chance(0.8) else {}),
            **({"example.com/fpga": draft.choice("124")} if draft.chance(0.6) else {}),
            **({"hugepages-2Mi": draft.choice(["4Mi", "8Mi"])} if draft.chance(0.6) else {}),
        }
        node["status"] |= {"capacity": room, "allocatable": room}
    for pod in draft.share(draft.bound, 0.7) + draft.share(draft.pending):
        spec = pod["spec"]
        spec["containers"][0]["resources"] = _container_resources(draft)
        spec["containers"] += [_container(draft, "second") for _ in range(draft.chance(0.3))]
        spec["initContainers"] = [
            {**_container(draft, f"init-{index}"), **draft.maybe(0.5, restartPolicy="Always")}
            for index in range(draft.choice([0, 0, 1, 2, 3]))
        ]
        spec |= draft.maybe(0.2, runtimeClassName="vm", overhead=_OVERHEAD)
        if draft.chance(0.25):
            _pod_level(draft, spec)


def _container(draft: Draft, name: str) -> Json:
    return {"name": name, "image": "example.com/app", "resources": _container_resources(draft)}


def _container_resources(draft: Draft) -> Json:
    amounts = {
        **draft.maybe(0.8, cpu=draft.choice(["0", "100m", "0.25", "500m", "1", "2", "500001u"])),
        **draft.maybe(0.7, memory=draft.choice(["0", "512Mi", "1Gi", "2e9", "2Gi", "1.5G"])),
        **({"ephemeral-storage": draft.choice(["4Gi", "6Gi"])} if draft.chance(0.1) else {}),
    }
    fixed = {"example.com/fpga": draft.choice("012")} if draft.chance(0.15) else {}
    if {"cpu", "memory"} & amounts.keys() and draft.chance(0.12):
        fixed["hugepages-2Mi"] = draft.choice(["2Mi", "4Mi"])
    if draft.chance(0.3):
        return {"limits": amounts | fixed}
    return {"requests": amounts, "limits": fixed | draft.maybe(0.2, cpu="2")}


def _pod_level(draft: Draft, spec: Json) -> None:
    """The containers must stay within what the pod states, so they get little or nothing."""
    for container in spec["containers"] + spec["initContainers"]:
        container["resources"] = draft.choice(
            [{}, {"requests": {"cpu": "100m"}}, {"limits": {"memory": "256Mi"}}, {"requests": {"cpu": "0"}}]
        )
    amounts = {"cpu": draft.choice(["1", "3", "4"]), "memory": draft.choice(["2Gi", "6Gi"])}
    stated = {name: amounts[name] for name in draft.some(list(amounts))}
    spec["resources"] = {side: dict(stated) for side in draft.some(["requests", "limits"])}
    if draft.chance(0.3):
        spec["resources"].setdefault("limits", dict(stated))["hugepages-2Mi"] = draft.choice(["4Mi", "6Mi"])


def ports(draft: Draft) -> None:
    for pod in draft.share(draft.bound) + draft.share(draft.pending):
        spec, number = pod["spec"], draft.choice([80, 80, 443])
        spec |= draft.maybe(0.2, hostNetwork=True)
        port = {
            "containerPort": number,
            **draft.maybe(0.8, hostPort=number),
            **draft.maybe(0.3, protocol=draft.choice(["TCP", "UDP", "SCTP"])),
            **draft.maybe(0.5, hostIP=draft.choice(["0.0.0.0", "192.0.2.1", "192.0.2.2", "::"])),
        }
        if draft.chance(0.3):
            init = {"name": "proxy", "image": "example.com/app", "ports": [port]}
            spec.setdefault("initContainers", []).append(init | draft.maybe(0.6, restartPolicy="Always"))
        else:
            spec["containers"][0]["ports"] = [port]


def taints(draft: Draft) -> None:
    for node in draft.share(draft.nodes, 0.7):
        node["spec"]["taints"] = [
            {"key": key, "effect": draft.choice(_EFFECTS), **draft.maybe(0.7, value=draft.choice("xy"))}
            for key in draft.some(_TAINT_KEYS)
        ]
    for node in draft.share(draft.nodes, 0.25):
        node["spec"]["unschedulable"] = True
    for pod in draft.pending:
        pod["spec"]["tolerations"] = [_toleration(draft) for _ in range(draft.randint(0, 3))]
    for pod in draft.share(draft.pending, 0.04):
        pod["spec"]["schedulingGates"] = [{"name": "example.com/quota"}]


def _toleration(draft: Draft) -> Json:
    effect = draft.maybe(0.5, effect=draft.choice(_EFFECTS))
    if draft.chance(0.12):
        return {"operator": "Exists", **effect}
    key = draft.choice([*_TAINT_KEYS, *_TAINT_KEYS, "node.kubernetes.io/unschedulable"])
    test = draft.choice([{"operator": "Exists"}, {"operator": "Equal", "value": "x"}, {"value": "y"}, {}])
    return {"key": key, **test, **effect}


def node_affinity(draft: Draft) -> None:
    for pod in draft.share(draft.pending, 0.3):
        pod["spec"]["nodeSelector"] = draft.choice(
            [{ZONE: "a"}, {"rack": "r1"}, {"rack": ""}, {ZONE: "b", "cores": "8"}]
        )
    for pod in draft.share(draft.pending, 0.8):
        terms = [_node_term(draft) for _ in range(draft.randint(1, 2))]
        pod["spec"].setdefault("affinity", {})["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}


def _node_term(draft: Draft) -> Json:
    expressions = [
        {"key": ZONE, "operator": draft.choice(["In", "NotIn"]), "values": draft.some("abc")},
        {"key": "rack", "operator": draft.choice(["In", "NotIn"]), "values": draft.some(["r1", "r2", ""])},
        {"key": draft.choice([ZONE, "rack"]), "operator": draft.choice(["Exists", "DoesNotExist"])},
        {"key": "cores", "operator": draft.choice(["Gt", "Lt"]), "values": [draft.choice(["4", "8", "16", "few"])]},
    ]
    fields = [
        {"key": "metadata.name", "operator": draft.choice(["In", "NotIn"]), "values": [draft.node_name()]}
        for _ in range(draft.choice([1, 1, 2]))
    ]
    return draft.maybe(0.85, matchExpressions=draft.some(expressions)) | draft.maybe(0.3, matchFields=fields)


def pod_affinity(draft: Draft) -> None:
    for pods, kind, fraction in (
        (draft.bound, "podAntiAffinity", 0.25),
        (draft.bound, "podAffinity", 0.2),
        (draft.pending, "podAntiAffinity", 0.5),
        (draft.pending, "podAffinity", 0.5),
    ):
        for pod in draft.share(pods, fraction):
            terms = [_pod_term(draft) for _ in range(draft.choice([1, 1, 2]))]
            pod["spec"].setdefault("affinity", {})[kind] = {REQUIRED: terms}


def _pod_term(draft: Draft) -> Json:
    namespace_selector = draft.choice(
        [
            {},
            {"matchLabels": {"team": "a"}},
            {"matchLabels": {"kubernetes.io/metadata.name": "blue"}},
            {"matchExpressions": [{"key": "stage", "operator": "DoesNotExist"}]},
        ]
    )
    return {
        "topologyKey": draft.choice(_TOPOLOGIES),
        **_selection(draft, draft.choice(["matchLabelKeys", "mismatchLabelKeys"])),
        **draft.maybe(0.3, namespaces=draft.some(list(NAMESPACES))),
        **draft.maybe(0.3, namespaceSelector=namespace_selector),
    }


def _selection(draft: Draft, own_labels: str) -> Json:
    if draft.chance(0.05):
        return {}
    selector = draft.choice(
        [
            {},
            *[{"matchLabels": {"app": draft.choice(APPS)}}] * 4,
            {
                "matchExpressions": [
                    {"key": "app", "operator": draft.choice(["In", "NotIn"]), "values": draft.some(APPS)}
                ]
            },
            {"matchExpressions": [{"key": "app", "operator": draft.choice(["Exists", "DoesNotExist"])}]},
        ]
    )
    return {"labelSelector": selector, **({own_labels: ["version"]} if draft.chance(0.3) else {})}


def spread(draft: Draft) -> None:
    for pod in draft.bound + draft.pending:
        if draft.chance(0.7 * draft.density):  # a crowd, so that skews arise
            pod["metadata"]["namespace"] = "red"
    for pod in draft.share(draft.pending):
        pod["spec"]["topologySpreadConstraints"] = [
            _constraint(draft, key) for key in draft.some([HOSTNAME, ZONE, "rack"])
        ]


def _constraint(draft: Draft, key: str) -> Json:
    required = draft.chance(0.9)
    return {
        "topologyKey": key,
        "maxSkew": draft.choice([1, 1, 1, 2]),
        "whenUnsatisfiable": "DoNotSchedule" if required else "ScheduleAnyway",
        **_selection(draft, "matchLabelKeys"),
        **draft.maybe(0.3 * required, minDomains=draft.randint(2, 5)),
        **draft.maybe(0.4, nodeAffinityPolicy=draft.choice(["Honor", "Ignore"])),
        **draft.maybe(0.5, nodeTaintsPolicy=draft.choice(["Honor", "Honor", "Ignore"])),
    }
