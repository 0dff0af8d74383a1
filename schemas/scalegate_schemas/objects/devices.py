"""Dynamic resource allocation: device classes, slices and claims, in v1, v1beta2 and v1beta1."""

from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
from pydantic import AliasPath, BeforeValidator, Field

from scalegate_schemas.objects.meta import ClusterObject, Model, Object
from scalegate_schemas.objects.nodes import Taint, Toleration
from scalegate_schemas.objects.selectors import NodeSelector
from scalegate_schemas.objects.unread import unknown_fields
from scalegate_schemas.units import Quantity

Int64 = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Size = Annotated[Quantity, Field(ge=0)]


def _shared(model: type[Model]) -> BeforeValidator:
    """Equal hardware repeats these parts on every node, so each is read and kept once."""
    read = lru_cache(4096)(lambda json: model.model_validate(msgspec.json.decode(json)))
    return BeforeValidator(lambda data: read(msgspec.json.encode(data)) if isinstance(data, dict) else data)


class DeviceSelector(Model):
    expression: str = Field(validation_alias=AliasPath("cel", "expression"))


class Attribute(Model):
    """One field is set. Values of different types are never equal."""

    number: Int64 | None = Field(None, alias="int")
    flag: bool | None = Field(None, alias="bool")
    string: str | None = None
    version: str | None = None
    ints: tuple[Int64, ...] = ()
    bools: tuple[bool, ...] = ()
    strings: tuple[str, ...] = ()
    versions: tuple[str, ...] = ()

    @property
    def values(self) -> tuple[tuple[int, object], ...]:
        """Each with a number for its type. Constraints take a single value for a list of one."""
        singles = self.number, self.flag, self.string, self.version
        found = [(kind, value) for kind, value in enumerate(singles) if value is not None]
        lists = self.ints, self.bools, self.strings, self.versions
        return tuple(found or dict.fromkeys((kind, value) for kind, each in enumerate(lists) for value in each))


class CapacityRange(Model):
    min: Size = 0
    max: Size | None = None
    step: Size | None = None


class CapacityPolicy(Model):
    default: Size | None = None
    valid_values: tuple[Size, ...] = ()
    valid_range: CapacityRange | None = None


class Capacity(Model):
    value: Size
    request_policy: CapacityPolicy | None = None


class SharedCounter(Model):
    value: Size


class CounterSet(Model):
    name: str
    counters: dict[str, SharedCounter] = Field(default_factory=dict)


class CounterUse(Model):
    counter_set: str
    counters: dict[str, SharedCounter] = Field(default_factory=dict)


class Reach(Model):
    """The nodes from which a slice, or a single device, can be used."""

    node_name: str = ""
    node_selector: NodeSelector | None = None
    all_nodes: bool = False


class DeviceSpec(Reach):
    name: str
    attributes: dict[str, Annotated[Attribute, _shared(Attribute)]] = Field(default_factory=dict)
    capacity: dict[str, Annotated[Capacity, _shared(Capacity)]] = Field(default_factory=dict)
    consumes_counters: tuple[Annotated[CounterUse, _shared(CounterUse)], ...] = ()
    taints: tuple[Taint, ...] = ()
    allow_multiple_allocations: bool = False
    binds_to_node: bool = False
    binding_conditions: tuple[str, ...] = ()
    node_allocatable_resource_mappings: dict[str, Any] | None = None
    unknown: tuple[str, ...] = Field((), description="Its fields that this release doesn't know.")

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        basic = data.get("basic", {})  # v1beta1
        if not isinstance(basic, dict):
            raise ValueError("basic must be a mapping")
        data = {key: value for key, value in basic.items() if value is not None} | data
        data.pop("basic", None)
        return data | {"unknown": unknown} if (unknown := unknown_fields(data, cls, "Device")) else data


class SlicePool(Model):
    name: str = ""
    generation: Int64 = 0
    resource_slice_count: Int64 = 1


class SliceSpec(Reach):
    driver: str
    pool: SlicePool = Field(default_factory=SlicePool)
    per_device_node_selection: bool = False
    devices: tuple[DeviceSpec, ...] = ()
    shared_counters: tuple[Annotated[CounterSet, _shared(CounterSet)], ...] = ()


class ResourceSlice(ClusterObject):
    kind: str = "ResourceSlice"
    spec: SliceSpec


class DeviceClassSpec(Model):
    selectors: tuple[DeviceSelector, ...] = ()
    extended_resource_name: str = ""


class DeviceClass(ClusterObject):
    kind: str = "DeviceClass"
    spec: DeviceClassSpec = Field(default_factory=DeviceClassSpec)


class TaintSelector(Model):
    device_class_name: str = ""
    driver: str = ""
    pool: str = ""
    device: str = ""
    selectors: tuple[DeviceSelector, ...] = ()


class TaintRuleSpec(Model):
    device_selector: TaintSelector | None = None
    taint: Taint


class DeviceTaintRule(ClusterObject):
    kind: str = "DeviceTaintRule"
    spec: TaintRuleSpec


class ExactRequest(Model):
    """The `exactly` of a request, or one entry of its `firstAvailable`."""

    name: str = ""
    device_class_name: str
    selectors: tuple[DeviceSelector, ...] = ()
    allocation_mode: Literal["ExactCount", "All"] = "ExactCount"
    count: Annotated[Int64, Field(ge=1)] = 1
    admin_access: bool = False
    tolerations: tuple[Toleration, ...] = ()
    capacity: dict[str, Size] | None = Field(None, validation_alias=AliasPath("capacity", "requests"))
    unknown: tuple[str, ...] = Field((), description="Its fields that this release doesn't know.")

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        data = {key: value for key, value in data.items() if value or key not in ("count", "allocationMode")}
        unknown = unknown_fields(data.keys() - {"firstAvailable"}, cls, "ExactDeviceRequest")
        return data | {"unknown": unknown} if unknown else data


class DeviceRequest(Model):
    name: str
    exactly: ExactRequest | None = None
    first_available: tuple[ExactRequest, ...] = ()

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        if "exactly" in data or data.get("firstAvailable") or data.get("first_available"):
            return data
        return {**data, "exactly": {**data, "name": ""}}  # v1beta1


class DeviceConstraint(Model):
    requests: tuple[str, ...] = ()
    match_attribute: str = ""
    distinct_attribute: str = ""

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        if bool(data.get("matchAttribute")) == bool(data.get("distinctAttribute")):
            raise ValueError("a constraint needs one of matchAttribute and distinctAttribute")
        return data


class DeviceClaim(Model):
    requests: tuple[DeviceRequest, ...] = ()
    constraints: tuple[DeviceConstraint, ...] = ()


class ClaimSpec(Model):
    devices: DeviceClaim = Field(default_factory=DeviceClaim)


class AllocatedDevice(Model):
    driver: str
    pool: str
    device: str
    admin_access: bool = False
    share_id: str = Field("", alias="shareID")
    consumed_capacity: dict[str, Size] = Field(default_factory=dict)
    binding_conditions: tuple[str, ...] = ()


class ClaimAllocation(Model):
    results: tuple[AllocatedDevice, ...] | None = Field(None, validation_alias=AliasPath("devices", "results"))
    node_selector: NodeSelector | None = None


class Consumer(Model):
    resource: str = "pods"
    name: str


class ClaimStatus(Model):
    allocation: ClaimAllocation | None = None
    reserved_for: tuple[Consumer, ...] = ()


class ResourceClaim(Object):
    kind: str = "ResourceClaim"
    spec: ClaimSpec = Field(default_factory=ClaimSpec)
    status: ClaimStatus = Field(default_factory=ClaimStatus)


class ClaimTemplateSpec(Model):
    spec: ClaimSpec = Field(default_factory=ClaimSpec)


class ResourceClaimTemplate(Object):
    kind: str = "ResourceClaimTemplate"
    spec: ClaimTemplateSpec = Field(default_factory=ClaimTemplateSpec)
