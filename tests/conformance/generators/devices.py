"""Devices and claims. Counts stay small, since the scheduler tries every order of equal devices."""

from collections.abc import Callable

from tests.conformance.control_plane import Json
from tests.conformance.generators.draft import TERMINATING, ZONE, Draft, manifest, name_of, one_term, owned_by

_API = "resource.k8s.io/v1"
GPU, NIC, LINK, MIG, SHARED = (f"{name}.example.com" for name in ("gpu", "nic", "link", "mig", "shared"))
_NUMA = "topology.example.com/numa"
_OF_GPU, _MEMORY = f'device.attributes["{GPU}"]', f'device.capacity["{GPU}"].memory'
_VERSIONS = ("1.2.3", "1.10.0", "2.0.0-rc.2", "2.0.0-rc.10", "2.0.0-rc", "2.0.0", "2.0.0+build.5")
_GPU_SELECTORS = (
    f'{_OF_GPU}.model == "a100"',
    f'{_OF_GPU}["model"] in ["h100", "l4"]',
    f'{_OF_GPU}.model.upperAscii().matches("^[AH]1")',
    f'{_OF_GPU}.model.find("[0-9]+") == "100"',
    f'sets.intersects([{_OF_GPU}.model], ["l4", "a100"])',
    f"cel.bind(g, {_OF_GPU}, g.index % 2 == 0 || g.model.startsWith('l'))",
    f"[int({_OF_GPU}.index), 1].max() == 1",
    f"{_OF_GPU}.index < 1.5",
    f"{_OF_GPU}.?ecc.orValue(false)",
    f"has({_OF_GPU}.ecc) && !{_OF_GPU}.ecc",
    f'{_OF_GPU}.exists(name, name == "ecc")',
    f"{_OF_GPU}.size() > 3",
    'device.attributes[device.driver].model != "l4"',
    '!("x" in device.attributes["absent.example.com"])',
    '!("absent.example.com" in device.attributes) && "topology.example.com" in device.attributes',
    'device.attributes["topology.example.com"].?numa == optional.of(1)',
    f'{_OF_GPU}.firmware.isGreaterThan(semver("2.0.0-rc.2"))',
    f'{_OF_GPU}.firmware.compareTo(semver("v1.10", true)) <= 0',
    f'{_OF_GPU}.firmware == semver("2.0.0")',
    f"{_OF_GPU}.firmware.major() == 1 && {_OF_GPU}.firmware.minor() > 2",
    f'{_MEMORY}.compareTo(quantity("40Gi")) >= 0',
    f'{_MEMORY}.isLessThan(quantity("42G"))',
    f'{_MEMORY} == quantity("40960Mi")',
    f'{_MEMORY}.sub(quantity("24Gi")).add(1).isGreaterThan(quantity("1"))',
    f"{_MEMORY}.asApproximateFloat() > 4.1e10",
)
# Profile, and the memory slices of a four-slice card that it covers.
_PARTITIONS = (("whole", "0123"), ("half", "01"), ("half", "23"), ("half", "12"), ("one", "0"), ("one", "3"))


def devices(draft: Draft) -> None:
    """Exclusive devices: local, networked and partitioned."""
    _classes(draft, GPU, NIC, LINK, MIG)
    for node in map(name_of, draft.nodes):
        if draft.chance(0.85):
            _pool(draft, GPU, node, [_gpu(draft, index) for index in range(draft.randint(1, 5))], nodeName=node)
        if draft.chance(0.7):
            _pool(
                draft,
                NIC,
                node,
                [_device(draft, f"nic-{index}") for index in range(draft.randint(1, 3))],
                nodeName=node,
            )
        if draft.chance(0.7):
            _partitioned(draft, node)
    _pool(draft, LINK, "everywhere", [_device(draft, "link-0")], allNodes=True)
    _pool(
        draft,
        LINK,
        "zonal",
        [_device(draft, "link-0"), _device(draft, "link-1")],
        nodeSelector=one_term(ZONE, "In", "a"),
    )
    reaches = [{"nodeName": draft.node_name()}, {"nodeSelector": one_term("rack", "Exists")}, {"allNodes": True}]
    links = [_device(draft, f"link-{index}") | draft.choice(reaches) for index in range(3)]
    _pool(draft, LINK, "scattered", links, perDeviceNodeSelection=True)
    for index in range(draft.randint(0, 2)):
        _taint_rule(draft, f"rule-{index}")
    _claims(draft, _exclusive_claim)


def shared_devices(draft: Draft) -> None:
    """Consumable capacity and distinctAttribute, which need their own feature gate."""
    _classes(draft, SHARED)
    for node in map(name_of, draft.nodes):
        # With the gate on, 1.34 checks the capacity of a request's nth device against the slice's nth device, or
        # panics if there is none. One device per slice and per request keeps clear of that.
        count = draft.randint(1, 3)
        for index in range(count):
            pool = {"name": node, "generation": 1, "resourceSliceCount": count}
            spec = {"driver": SHARED, "nodeName": node, "pool": pool, "devices": [_shareable(draft, f"port-{index}")]}
            draft.before_pods.append(manifest(_API, "ResourceSlice", f"{node}-{index}", spec=spec))
    _claims(draft, _sharing_claim)


def _selectors(*expressions: str) -> list[Json]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def _class_of(driver: str) -> str:
    return driver.partition(".")[0]


def _classes(draft: Draft, *drivers: str) -> None:
    for driver in drivers:
        spec = {"selectors": _selectors(f'device.driver == "{driver}"')}
        draft.before_pods.append(manifest(_API, "DeviceClass", _class_of(driver), spec=spec))


def _taint(draft: Draft) -> Json:
    return {
        "key": "example.com/health",
        "value": draft.choice("xy"),
        "effect": draft.choice(["NoSchedule", "NoExecute"]),
    }


def _device(draft: Draft, name: str) -> Json:
    numa = draft.choice([{"int": 0}, {"int": 1}] * 4 + [{"string": "1"}, {"bool": True}])
    return {
        "name": name,
        "attributes": {_NUMA: numa} if draft.chance(0.9) else {},
        **draft.maybe(0.1, taints=[_taint(draft)]),
    }


def _gpu(draft: Draft, index: int) -> Json:
    device = _device(draft, f"gpu-{index}")
    device["attributes"] |= {
        draft.choice(["model", f"{GPU}/model"]): {"string": draft.choice(["a100", "a100", "h100", "l4"])},
        "index": {"int": index},
        "firmware": {"version": draft.choice(_VERSIONS)},
        **draft.maybe(0.5, ecc={"bool": draft.chance(0.5)}),
    }
    return device | {"capacity": {"memory": {"value": draft.choice(["24Gi", "40G", "40Gi", "80Gi"])}}}


def _slice(draft: Draft, driver: str, pool: Json, **fields: object) -> None:
    name = f"slice-{len(draft.before_pods)}"
    draft.before_pods.append(manifest(_API, "ResourceSlice", name, spec={"driver": driver, "pool": pool, **fields}))


def _pool(draft: Draft, driver: str, name: str, members: list[Json], **reach: object) -> None:
    parts = [members[:1], members[1:]] if len(members) > 1 and draft.chance(0.3) else [members]
    count = len(parts) + (name == "zonal" and draft.chance(0.2))
    for part in parts:
        _slice(draft, driver, {"name": name, "generation": 2, "resourceSliceCount": count}, devices=part, **reach)
    if "nodeName" in reach and draft.chance(0.25):
        stale = [_gpu(draft, index) for index in range(4)]
        _slice(draft, driver, {"name": name, "generation": 1, "resourceSliceCount": 1}, devices=stale, **reach)


def _partitioned(draft: Draft, node: str) -> None:
    def counters(slices: str, cores: int) -> Json:
        return {"cores": {"value": str(cores)}, **{f"memory-{each}": {"value": "1"} for each in slices}}

    cards = [f"card-{index}" for index in range(draft.randint(1, 2))]
    partitions = [
        {
            "name": f"{card}-{profile}-{slices}",
            "attributes": {"profile": {"string": profile}, _NUMA: {"int": index}},
            "consumesCounters": [{"counterSet": card, "counters": counters(slices, len(slices) + (profile == "one"))}],
        }
        for index, card in enumerate(cards)
        for profile, slices in draft.some(_PARTITIONS, 3, 4)
    ]
    sets = [{"name": card, "counters": counters("0123", draft.choice([4, 5]))} for card in cards]
    _slice(
        draft,
        MIG,
        {"name": node, "generation": 2, "resourceSliceCount": 1},
        nodeName=node,
        devices=partitions,
        sharedCounters=sets,
    )


def _taint_rule(draft: Draft, name: str) -> None:
    selector = draft.choice(
        [
            {"driver": NIC, "pool": draft.node_name()},
            {"device": "gpu-1"},
            {"deviceClassName": "link", "device": "link-0"},
            {"deviceClassName": "absent"},
            {"pool": "zonal"},
            {"driver": GPU, "selectors": _selectors(f'{_OF_GPU}.model == "l4"')},
        ]
    )
    spec = {**draft.maybe(0.95, deviceSelector=selector), "taint": _taint(draft)}
    draft.before_pods.append(manifest("resource.k8s.io/v1alpha3", "DeviceTaintRule", name, spec=spec))


def _shareable(draft: Draft, name: str) -> Json:
    policy = draft.choice(
        [
            None,
            {"default": "2G"},
            {"default": "2G", "validValues": ["1G", "2G", "6G"]},
            {"default": "3G", "validRange": {"min": "1G", "max": "7G", "step": "2G"}},
            {"default": "3G", "validRange": {"min": "3G"}},
        ]
    )
    shareable = draft.chance(0.8)
    bandwidth = {"value": draft.choice(["8G", "10G"]), **({"requestPolicy": policy} if policy and shareable else {})}
    queues = {"value": "4", **({"requestPolicy": {"default": "1"}} if shareable else {})}
    capacity = {"bandwidth": bandwidth, **draft.maybe(0.6, queues=queues)}
    attributes = {_NUMA: {"int": draft.randint(0, 1)}, "port": {"string": name}}
    return {"name": name, "allowMultipleAllocations": shareable, "attributes": attributes, "capacity": capacity}


def _exact(draft: Draft, constrained: bool, may_take_all: bool = True) -> Json:
    # 1.34 doesn't give back the counters of a device that a constraint turns down, and then misses allocations.
    driver = draft.choice([GPU, GPU, GPU, NIC, LINK, *([] if constrained else [MIG, MIG])])
    request: Json = {"deviceClassName": _class_of(driver) if draft.chance(0.99) else "absent"}
    if driver == GPU and draft.chance(0.7):
        request["selectors"] = _selectors(*draft.sample(_GPU_SELECTORS, draft.choice([1, 1, 1, 2])))
    if driver == MIG and draft.chance(0.7):
        request["selectors"] = _selectors(f'device.attributes["{MIG}"].profile == "{draft.choice(_PARTITIONS)[0]}"')
    if may_take_all and not constrained and draft.chance(0.2):
        request["allocationMode"] = "All"
    else:
        request |= draft.maybe(0.6, count=draft.choice([1, 1, 2, 2, 3]))
    toleration = draft.choice([{"operator": "Exists"}, {"key": "example.com/health", "value": "x"}])
    return request | draft.maybe(0.3, tolerations=[toleration | draft.maybe(0.3, effect="NoSchedule")])


def _exclusive_claim(draft: Draft) -> Json:
    if draft.chance(0.015):
        failing = {"deviceClassName": "gpu", "selectors": _selectors(f"{_OF_GPU}.absent == 1")}
        return {"requests": [{"name": "r0", "exactly": failing}]}
    constrained = draft.chance(0.35)
    requests, names = [], []
    for name in ["r0", "r1", "r2"][: draft.choice([1, 1, 1, 2, 2, 3])]:
        if draft.chance(0.25):
            # 1.34 forgets which alternative it is on after the first device of an "All", so only the first has one.
            options = [{"name": f"o{index}", **_exact(draft, constrained, not index)} for index in range(2)]
            requests.append({"name": name, "firstAvailable": options})
            names.append(draft.choice([name, f"{name}/o0", f"{name}/o1"]))
        else:
            requests.append({"name": name, "exactly": _exact(draft, constrained) | draft.maybe(0.12, adminAccess=True)})
            names.append(name)
    constraints = [
        {"matchAttribute": attribute, **draft.maybe(0.5, requests=draft.some(names))}
        for attribute in draft.choice([[_NUMA], [_NUMA], [f"{GPU}/model"], [_NUMA, f"{GPU}/firmware"]])
    ]
    return {"requests": requests, "constraints": constraints if constrained else []}


def _sharing_claim(draft: Draft) -> Json:
    requests = []
    for index in range(draft.randint(1, 3)):
        amounts = draft.maybe(0.8, bandwidth=draft.choice(["500M", "2G", "4G", "5G", "6500M", "9G"]))
        amounts |= draft.maybe(0.25, queues=draft.choice("123"))
        exactly = {
            "deviceClassName": "shared",
            **({"capacity": {"requests": amounts}} if amounts else {}),
            **draft.maybe(0.15, selectors=_selectors("device.allowMultipleAllocations")),
            **draft.maybe(0.08, adminAccess=True),
        }
        requests.append({"name": f"r{index}", "exactly": exactly})
    distinct = [{"distinctAttribute": attribute} for attribute in (_NUMA, f"{SHARED}/port")]
    constraint = draft.choice([{"matchAttribute": _NUMA}, *distinct])
    return {"requests": requests, **draft.maybe(0.4, constraints=[constraint])}


def _claims(draft: Draft, make_claim: Callable[[Draft], Json]) -> None:
    allocated = _allocated_claims(draft)
    for pod in draft.share(draft.pending):
        entries = pod["spec"]["resourceClaims"] = []
        pod["metadata"]["namespace"] = namespace = "red"
        for entry in ["first", "second"][: draft.choice([1, 1, 2])]:
            name, spec = f"{name_of(pod)}-{entry}", {"devices": make_claim(draft)}
            if allocated and draft.chance(0.12):
                entries.append({"name": entry, "resourceClaimName": draft.choice(allocated)})
            elif draft.chance(0.15):
                entries.append({"name": entry, "resourceClaimTemplateName": name})
                statuses = pod.setdefault("status", {}).setdefault("resourceClaimStatuses", [])
                statuses.append({"name": entry, **draft.maybe(0.9, resourceClaimName=name)})
                metadata = owned_by(pod) if draft.chance(0.9) else {}
                draft.after_pods.append(manifest(_API, "ResourceClaim", name, namespace, metadata=metadata, spec=spec))
            else:
                entries.append({"name": entry, "resourceClaimName": name if draft.chance(0.99) else "absent"})
                metadata = TERMINATING if draft.chance(0.01) else {}
                draft.before_pods.append(manifest(_API, "ResourceClaim", name, namespace, metadata=metadata, spec=spec))


def _allocated_claims(draft: Draft) -> list[str]:
    """At most one device of a slice is held, so that no counter starts overdrawn."""
    slices = [item["spec"] for item in draft.before_pods if item["kind"] == "ResourceSlice"]
    names = []
    for index, spec in enumerate(each for each in slices if draft.chance(0.4)):
        device = draft.choice(spec["devices"])
        admin = draft.maybe(0.15, adminAccess=True)
        result = {
            "request": "r",
            "driver": spec["driver"],
            "pool": spec["pool"]["name"],
            "device": device["name"],
            **admin,
        }
        if device.get("allowMultipleAllocations"):
            result["shareID"] = f"00000000-0000-4000-8000-{index:012}"
            result["consumedCapacity"] = {"bandwidth": draft.choice(["2G", "3G", "6G"])}
        allocation: Json = {"devices": {"results": [result]}}
        reach = device if spec.get("perDeviceNodeSelection") else spec
        if "nodeName" in reach:
            allocation["nodeSelector"] = one_term("metadata.name", "In", reach["nodeName"], part="matchFields")
        elif "nodeSelector" in reach:
            allocation["nodeSelector"] = reach["nodeSelector"]
        consumers = [
            {"resource": "pods", "name": f"gone-{n}", "uid": str(n)} for n in range(draft.choice([0, 1, 1, 1, 255]))
        ]
        asked = {"requests": [{"name": "r", "exactly": {"deviceClassName": _class_of(spec["driver"]), **admin}}]}
        names.append(f"held-{index}")
        status = {"allocation": allocation, "reservedFor": consumers}
        draft.before_pods.append(
            manifest(_API, "ResourceClaim", names[-1], "red", spec={"devices": asked}, status=status)
        )
    return names
