"""Pods and pod templates."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache, cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Protocol

from pydantic import AliasPath, Field, SerializerFunctionWrapHandler, model_serializer

from scalegate_schemas.copying import copied
from scalegate_schemas.objects import karpenter_pods
from scalegate_schemas.objects.meta import (
    Amounts,
    Conditions,
    Int32,
    Labels,
    Metadata,
    Model,
    Object,
    ResourceList,
    Time,
    amounts,
)
from scalegate_schemas.objects.nodes import CORDON, Taint, Toleration
from scalegate_schemas.objects.selectors import LabelSelector, NodeSelector, NodeSelectorTerm

# Volumes that the kubelet makes from the API or an image, which tie a pod to no node.
PORTABLE_VOLUMES = frozenset({"configMap", "secret", "projected", "downwardAPI", "image"})
MIRROR = "kubernetes.io/config.mirror"
DAEMON_SET_POD = "cluster-autoscaler.kubernetes.io/daemonset-pod"
_EVERY_ADDRESS = "0.0.0.0"
_ONE_POD = {"pods": 1}


class Resources(Model):
    requests: ResourceList = Field(default_factory=dict)
    limits: ResourceList = Field(default_factory=dict)

    @property
    def wanted(self) -> Counter[str]:
        """A limit stands in for a missing request, as the API server defaults it."""
        return Counter({**self.limits, **self.requests})


class Port(Model):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = Field("", alias="hostIP")
    protocol: str = "TCP"


class HostPort(NamedTuple):
    """A port that a pod takes on its node."""

    protocol: str
    number: int
    address: str

    def clashes_with(self, other: tuple[str, int, str]) -> bool:
        return self[:2] == other[:2] and (self.address == other[2] or _EVERY_ADDRESS in (self.address, other[2]))


class Container(Model):
    name: str = ""
    image: str = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    resources: Resources = Field(default_factory=cache(Resources))
    ports: tuple[Port, ...] = ()
    restart_policy: str = ""


class Volume(Model):
    name: str = ""
    source: str = Field(description="The key that gives the volume's type, such as emptyDir.")
    medium: str = ""
    claim_name: str = ""

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        # The API server turns a volume with no source into an emptyDir.
        source = min(data.keys() - {"name"}, default="emptyDir")
        settings = data.get(source, {})
        if not isinstance(settings, dict):
            raise ValueError(f"{source} must be a mapping")
        read = {key: settings[key] for key in ("medium", "claimName") if settings.get(key) is not None}
        return {"name": data.get("name", ""), "source": source, **read}

    @property
    def local(self) -> bool:
        return self.source == "hostPath" or (self.source == "emptyDir" and self.medium != "Memory")


class AffinityTerm(Model):
    label_selector: LabelSelector | None = None
    topology_key: str
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class NodePreference(Model):
    weight: Int32 = 1
    preference: NodeSelectorTerm = Field(default_factory=NodeSelectorTerm)


class PodPreference(Model):
    weight: Int32 = 1
    pod_affinity_term: AffinityTerm


class Affinity(Model):
    """Preferences rule no node out for the scheduler, but Karpenter first tries them as requirements."""

    node: NodeSelector | None = Field(None, validation_alias=AliasPath("nodeAffinity", _REQUIRED))
    near: tuple[AffinityTerm, ...] | None = Field(None, validation_alias=AliasPath("podAffinity", _REQUIRED))
    apart: tuple[AffinityTerm, ...] | None = Field(None, validation_alias=AliasPath("podAntiAffinity", _REQUIRED))
    prefers_node: tuple[NodePreference, ...] | None = Field(None, validation_alias=AliasPath("nodeAffinity", PREFERRED))
    prefers_near: tuple[PodPreference, ...] | None = Field(None, validation_alias=AliasPath("podAffinity", PREFERRED))
    prefers_apart: tuple[PodPreference, ...] | None = Field(
        None, validation_alias=AliasPath("podAntiAffinity", PREFERRED)
    )


class Spread(Model):
    max_skew: Int32
    topology_key: str
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    label_selector: LabelSelector | None = None
    min_domains: Int32 = 1
    match_label_keys: tuple[str, ...] = ()
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"


class Named(Model):
    name: str


class PodClaim(Model):
    name: str
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class SchedulingGroup(Model):
    pod_group_name: str = ""


class ExtendedClaim(Model):
    resource_claim_name: str = ""


class SharedSpec(Model):
    """What can be asked of a spec whose containers may lack their resources."""

    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources | None = None
    overhead: ResourceList = Field(default_factory=dict)
    volumes: tuple[Volume, ...] = ()
    node_name: str = Field("", description="Set in a template alone. A bound pod's node is `Pod.node`.")
    node_selector: Labels = Field(default_factory=dict)
    affinity: Affinity = Field(default_factory=cache(Affinity))
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[Spread, ...] = ()
    scheduling_gates: tuple[Named, ...] = ()
    resource_claims: tuple[PodClaim, ...] = ()
    scheduler_name: str = "default-scheduler"
    runtime_class_name: str = ""
    host_network: bool = False
    priority: Int32 | None = None
    priority_class_name: str = ""
    preemption_policy: str = ""
    active_deadline_seconds: int | None = None
    scheduling_group: SchedulingGroup | None = None
    termination_grace_period_seconds: Annotated[int, Field(ge=-(2**63), lt=2**63)] = 30

    @cached_property
    def host_ports(self) -> tuple[HostPort, ...]:
        sidecars = [container for container in self.init_containers if container.restart_policy == "Always"]
        return tuple(
            HostPort(port.protocol or "TCP", number, port.host_ip or _EVERY_ADDRESS)
            for container in (*sidecars, *self.containers)
            for port in container.ports
            if (number := port.host_port or (port.container_port if self.host_network else 0)) > 0
        )

    @property
    def required_spreads(self) -> list[Spread]:
        return [each for each in self.topology_spread_constraints if each.when_unsatisfiable == "DoNotSchedule"]

    @cached_property
    def tolerates_cordon(self) -> bool:
        return self.tolerates(CORDON)

    def tolerates(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)


class PodSpec(SharedSpec):
    """Pods with equal specs share one instance, so what is derived from a spec is worked out once."""

    @cached_property
    def requests(self) -> Amounts:
        """What the scheduler reserves for the pod, its place in the node's pod count included."""
        return self.requests_with([each.resources.wanted for each in self.containers])

    def requests_with(self, wanted: Sequence[Mapping[str, int]]) -> Amounts:
        """`requests`, if its containers wanted these."""
        alone = len(wanted) == 1 and not (self.init_containers or self.resources or self.overhead)
        if alone and all(wanted[0].values()):  # most pods
            return amounts(wanted[0]) | _ONE_POD
        sidecars: Counter[str] = Counter()
        starting: Counter[str] = Counter()
        for container in self.init_containers:
            if container.restart_policy == "Always":
                sidecars += container.resources.wanted
            else:
                starting |= sidecars + container.resources.wanted
        total = sum(map(Counter, wanted), sidecars) | starting
        if self.resources:
            stated = set().union(*wanted, *(each.resources.wanted for each in self.init_containers))
            self._apply_pod_level(self.resources, stated, total)
        return amounts(total + Counter(self.overhead)) | _ONE_POD

    @staticmethod
    def _apply_pod_level(resources: Resources, stated: set[str], total: Counter[str]) -> None:
        for name, wanted in resources.wanted.items():
            huge_pages = name.startswith("hugepages-")
            # A pod-level limit gives way to the containers' own requests, except for huge pages.
            if huge_pages or (name in ("cpu", "memory") and (name in resources.requests or name not in stated)):
                total[name] = wanted


class PodStatus(Model):
    phase: str = "Pending"
    ready: bool = False
    unschedulable: bool = Field(False, description="The scheduler has tried it, and found no node.")
    nominated_node_name: str = ""
    resource_claim_statuses: tuple[PodClaim, ...] = ()
    resizing: bool = Field(False, description="The kubelet may reserve other amounts than the spec asks for.")
    extended_resource_claim_status: ExtendedClaim | None = None

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        if "conditions" not in data:
            return data
        status = Conditions.model_validate(data)
        resizing = status.holds("PodResizePending") or status.holds("PodResizeInProgress")
        tried = any((each.type, each.reason) == ("PodScheduled", "Unschedulable") for each in status.conditions)
        return {**data, "ready": status.holds("Ready"), "resizing": resizing, "unschedulable": tried}


class SpecSource(Protocol):
    """Has a pod's spec, or the means to build it."""

    def spec(self) -> PodSpec: ...

    def requests(self) -> Amounts: ...


class Pod(Object):
    """One that was read from a dump builds its `spec` on first use, as replicas may each have resources of their own.

    So code that visits every pod asks for `shared_spec` and `requests`, which don't need it.
    """

    kind: str = "Pod"
    node: str = Field("", description="spec.nodeName, kept out of the spec so that replicas can share theirs.")
    spec: PodSpec
    status: PodStatus = Field(default_factory=PodStatus)
    start_time: Time | None = Field(None, description="Read only if its do-not-disrupt annotation counts from it.")
    karpenter_env: dict[str, str | None] | None = Field(None, description="Its settings, if it is Karpenter.")

    @classmethod
    def _normalized(cls, data: dict[str, Any]) -> dict[str, Any]:
        spec, data = data.get("spec"), data | karpenter_pods.fields_of(data)
        if isinstance(spec, dict) and spec.get("nodeName"):
            return {**data, "node": spec["nodeName"], "spec": {**spec, "nodeName": None}}
        return data

    if not TYPE_CHECKING:  # It would let every misspelt attribute pass.

        def __getattr__(self, name: str) -> Any:
            if name != "spec" or self.spec_source is None:
                return super().__getattr__(name)
            return vars(self).setdefault(name, self.spec_source.spec())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Pod):
            return NotImplemented
        return self.spec == other.spec and super().__eq__(other)

    @model_serializer(mode="wrap")
    def _with_its_spec(self, dump: SerializerFunctionWrapHandler) -> Any:
        return dump(copied(self))

    @cached_property
    def spec_source(self) -> SpecSource | None:
        """Given by the reader of dumps."""
        return None

    @cached_property
    def shared_spec(self) -> SharedSpec:
        return self.spec

    @property
    def requests(self) -> Amounts:
        return source.requests() if (source := self.spec_source) else self.spec.requests

    # Cached, as they are asked of every pod many times.

    @cached_property
    def name(self) -> str:
        return super().name

    @cached_property
    def namespace(self) -> str:
        return super().namespace

    @cached_property
    def subject(self) -> str:
        return super().subject

    @property
    def finished(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def mirror(self) -> bool:
        return MIRROR in self.metadata.annotations

    @property
    def daemon_set(self) -> bool:
        controller, annotations = self.metadata.controller, self.metadata.annotations
        return bool(controller and controller.kind == "DaemonSet") or annotations.get(DAEMON_SET_POD) == "true"

    @property
    def priority(self) -> int:
        return self.shared_spec.priority or 0

    @property
    def queue_order(self) -> tuple[int, tuple[datetime, str, str]]:
        """Sorts pods as the scheduler's queue does."""
        return -self.priority, self.age_order

    @property
    def booked_by(self) -> str | None:
        """The ProvisioningRequest, if this is room that one has booked and no real pod."""
        owner = self.metadata.controller
        return f"{owner.kind}/{self.namespace}/{owner.name}" if owner and owner.kind == "ProvisioningRequest" else None

    def controls(self, child: Object) -> bool:
        """UIDs are compared only where both are known."""
        owner = child.metadata.controller
        if owner is None or (owner.kind, owner.name) != ("Pod", self.name):
            return False
        return not owner.uid or self.metadata.uid in ("", owner.uid)


class Template(Model):
    metadata: Metadata = Field(default_factory=Metadata)
    spec: PodSpec = Field(default_factory=PodSpec)

    def pod(self, namespace: str, name: str, **metadata: Any) -> Pod:
        """An unbound pod made from this template."""
        made = copied(self.metadata, name=name, namespace=namespace, uid="", **metadata)
        return Pod(metadata=made, spec=self.spec)


class PodTemplate(Object):
    kind: str = "PodTemplate"
    template: Template
