"""Device objects, and a ledger over them to ask questions of."""

from collections.abc import Iterable
from typing import Any

from scalegate.snapshot.cluster import Cluster, Gap
from scalegate.snapshot.devices import Allocation, DeviceLedger
from scalegate.snapshot.journal import Journal
from scalegate.snapshot.nodes import NodeTable
from scalegate.snapshot.refusals import Refusal
from scalegate_schemas.objects.kinds import KINDS
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod

Json = dict[str, Any]
DRIVER = "gpu.example.com"


def item(kind: str, name: str, metadata: Json | None = None, **fields: Any) -> Json:
    return {"kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def device(name: str, spec: Json | None = None, **attributes: int | str | bool) -> Json:
    typed = {key: {{int: "int", str: "string", bool: "bool"}[type(value)]: value} for key, value in attributes.items()}
    return {"name": name, "attributes": typed, **(spec or {})}


def gpus(count: int) -> list[Json]:
    return [device(f"gpu-{index}", index=index) for index in range(count)]


def values(**amounts: object) -> Json:
    return {name: {"value": str(amount)} for name, amount in amounts.items()}


def drawing(counter_set: str, **amounts: object) -> Json:
    return {"consumesCounters": [{"counterSet": counter_set, "counters": values(**amounts)}]}


def shareable(size: object, **policy: object) -> Json:
    capacity = {"value": size, "requestPolicy": policy or None}
    return {"allowMultipleAllocations": True, "capacity": {"memory": capacity}}


def pool(
    devices: list[Json], node: str | None = "a", name: str = "", generation: int = 1, slices: int = 1, **spec: Any
) -> Json:
    identity = {"name": name or node or "network", "generation": generation, "resourceSliceCount": slices}
    slice_name = f"{identity['name']}-{generation}-{devices[0]['name'] if devices else ''}"
    spec = {"driver": DRIVER, "nodeName": node, "pool": identity, "devices": devices, **spec}
    return item("ResourceSlice", slice_name, spec=spec)


def ask(count: int | str = 1, where: str = "", memory: object = None, **fields: Any) -> Json:
    """`where` is CEL in which `$` stands for the driver's attributes."""
    expression = where.replace("$", f'device.attributes["{DRIVER}"]')
    return {
        "deviceClassName": "gpu",
        "selectors": [{"cel": {"expression": expression}}] if where else [],
        **({"allocationMode": count} if count == "All" else {"count": count}),
        **({} if memory is None else {"capacity": {"requests": {"memory": memory}}}),
        **fields,
    }


def matching(attribute: str, *requests: str) -> Json:
    return {"matchAttribute": f"{DRIVER}/{attribute}", "requests": list(requests)}


def distinct(attribute: str, *requests: str) -> Json:
    return {"distinctAttribute": f"{DRIVER}/{attribute}", "requests": list(requests)}


def claim(name: str, *asks: Json | list[Json], constraints: Iterable[Json] = (), **fields: Any) -> Json:
    """The requests are r0, r1... A list is a firstAvailable, whose entries are o0, o1..."""
    requests = [
        {"name": f"r{index}", "exactly": asked}
        if isinstance(asked, dict)
        else {"name": f"r{index}", "firstAvailable": [{"name": f"o{n}", **each} for n, each in enumerate(asked)]}
        for index, asked in enumerate(asks)
    ]
    return item(
        "ResourceClaim", name, spec={"devices": {"requests": requests, "constraints": list(constraints)}}, **fields
    )


def template(name: str, *asks: Json) -> Json:
    return item("ResourceClaimTemplate", name, spec={"spec": claim(name, *asks)["spec"]})


def holding(*names: str, node: str = "a", consumers: Iterable[str] = (), **result: Any) -> Json:
    """The status of an allocated claim."""
    results = [{"driver": DRIVER, "pool": node, "device": name, **result} for name in names]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    return {
        "allocation": {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [term]}},
        "reservedFor": [{"resource": "pods", "name": name} for name in consumers],
    }


def pod(*claims: str, name: str = "pod", templates: Iterable[str] = (), node: str = "", **fields: Any) -> Pod:
    entries = [{"name": each, "resourceClaimName": each} for each in claims]
    entries += [{"name": each, "resourceClaimTemplateName": each} for each in templates]
    return Pod.model_validate(item("Pod", name, spec={"resourceClaims": entries, "nodeName": node}, **fields))


class Bench:
    """Nodes a and b are in the rack `left`, and c in `right`. The class `gpu` selects every device of DRIVER."""

    def __init__(self, *objects: Json | Pod, gaps: Iterable[Gap] = (), version: str = "v1.35.0") -> None:
        racks = {"a": "left", "b": "left", "c": "right"}
        status = {"nodeInfo": {"kubeletVersion": version}}
        nodes = [item("Node", name, {"labels": {"rack": rack}}, status=status) for name, rack in racks.items()]
        selectors = [{"cel": {"expression": f'device.driver == "{DRIVER}"'}}]
        every = [*nodes, item("DeviceClass", "gpu", spec={"selectors": selectors}), *objects]
        models = [each if isinstance(each, Pod) else KINDS[each["kind"]].model.model_validate(each) for each in every]
        self.cluster = Cluster(models, gaps=gaps)
        self.journal = Journal()
        self.ledger = DeviceLedger(self.cluster, self.journal)
        self.table = NodeTable(self.cluster.all(Node))

    def allocate(self, asking: Pod, node: str = "a") -> Allocation | Refusal:
        return self.ledger.allocate(self.ledger.demand(asking), self.table, self.table.row[node])

    def gets(self, asking: Pod, node: str = "a") -> list[str] | None:
        """The names of the devices that a pod would get."""
        outcome = self.allocate(asking, node)
        return None if isinstance(outcome, Refusal) else sorted(name for *_, name in outcome.devices)

    def nodes(self, asking: Pod) -> list[str]:
        candidates = self.table.names_in(self.ledger.candidates(self.ledger.demand(asking), self.table))
        return [node for node in candidates if self.gets(asking, node) is not None]

    def place(self, asking: Pod, node: str = "a") -> Allocation:
        allocation = self.allocate(asking, node)
        assert isinstance(allocation, Allocation), allocation
        self.ledger.take(asking, allocation)
        return allocation


def gets(
    devices: list[Json], *asks: Json | list[Json], constraints: Iterable[Json] = (), **spec: Any
) -> list[str] | None:
    """What one claim would get from one node's devices."""
    return Bench(pool(devices, **spec), claim("c", *asks, constraints=constraints)).gets(pod("c"))
