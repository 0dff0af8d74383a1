"""What all objects have in common."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from scalegate_schemas.units import MILLI, NANO, Quantity


def in_utc(moment: datetime) -> datetime:
    if not 1 < moment.year < 9999:  # Go's zero time, or a time that arithmetic would overflow
        return EPOCH if moment.year == 1 else datetime(9998, 1, 1, tzinfo=UTC)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _null_is_empty(entries: Any) -> Any:
    if isinstance(entries, dict) and None in entries.values():
        return {key: "" if value is None else value for key, value in entries.items()}
    return entries


EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
Time = Annotated[datetime, AfterValidator(in_utc)]
Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]
Labels = Annotated[dict[str, str], BeforeValidator(_null_is_empty)]
ResourceList = dict[str, Annotated[Quantity, Field(ge=0), BeforeValidator(lambda value: value or 0)]]
Int32 = Annotated[int, Field(ge=-(2**31), lt=2**31)]
Count = Annotated[int, Field(ge=0, lt=2**31)]

Json = dict[str, Any]

Amounts = Mapping[str, int]
"""Resources as the scheduler counts them: millicores of CPU, and whole units of the rest."""

# Leaves room to sum a node's pods in 64 bits. It is 4 PiB, far above any node.
_LARGEST_AMOUNT = 2**52


def amounts(resources: Mapping[str, int]) -> dict[str, int]:
    counted = {}
    for name, nanos in resources.items():
        amount = -(-nanos // (MILLI if name == "cpu" else NANO))
        counted[name] = amount if amount < _LARGEST_AMOUNT else _LARGEST_AMOUNT
    return counted


def in_nanos(counted: Amounts) -> dict[str, int]:
    """The reverse of `amounts`."""
    return {name: amount * (MILLI if name == "cpu" else NANO) for name, amount in counted.items()}


def seconds_since(moment: datetime, now: datetime) -> float:
    """Never negative: the clocks that wrote a cluster's times may be ahead of ours."""
    return (now - moment).total_seconds() if now > moment else 0.0


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel, validate_by_name=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if None in data.values():
            data = {key: value for key, value in data.items() if value is not None}
        return cls._normalized(data)

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        """A hook for the API server's defaults and for older API versions. `data` has no nulls, and is not changed."""
        return data


class Owner(Model):
    api_version: str = ""
    kind: str
    name: str
    uid: str = ""
    controller: bool = False

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


class Metadata(Model):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: Labels = Field(default_factory=dict)
    annotations: Labels = Field(default_factory=dict)
    owner_references: tuple[Owner, ...] = ()
    finalizers: tuple[str, ...] = ()
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None

    @property
    def controller(self) -> Owner | None:
        for owner in self.owner_references:
            if owner.controller:
                return owner
        return None

    def age(self, now: datetime) -> float:
        """In seconds. An object that has not been created yet is new."""
        return seconds_since(self.creation_timestamp, now) if self.creation_timestamp else 0.0


class Condition(Model):
    type: str
    status: str = "Unknown"
    reason: str = ""
    last_transition_time: Time | None = None


class Conditions(Model):
    conditions: tuple[Condition, ...] = ()

    def condition(self, kind: str) -> Condition | None:
        return next((condition for condition in self.conditions if condition.type == kind), None)

    def holds(self, kind: str) -> bool:
        return any(condition.type == kind and condition.status == "True" for condition in self.conditions)


class Object(Model):
    namespaced: ClassVar[bool] = True

    api_version: str = ""
    kind: str
    metadata: Metadata

    @property
    def name(self) -> str:
        return self.metadata.name or self.metadata.generate_name

    @property
    def namespace(self) -> str:
        return (self.metadata.namespace or "default") if self.namespaced else ""

    @property
    def subject(self) -> str:
        return subject(self.kind, self.namespace, self.name)

    @property
    def namespaced_name(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def age_order(self) -> tuple[datetime, str, str]:
        """Sorts the oldest first."""
        return self.metadata.creation_timestamp or EPOCH, self.namespace, self.name


class ClusterObject(Object):
    namespaced: ClassVar[bool] = False


class Namespace(ClusterObject):
    kind: str = "Namespace"


def subject(kind: str, namespace: str, name: str) -> str:
    return f"{kind}/{namespace}/{name}" if namespace else f"{kind}/{name}"


def whole_subject(part: str) -> str:
    """That of the object that a workload is one template of: RayCluster/ml/a for RayCluster/ml/a[head]."""
    return part.partition("[")[0]
