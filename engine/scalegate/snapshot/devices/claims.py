"""From a pod to its claims, and what they still need."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.devices.extended import classes_by_resource, serves_extended_resources
from scalegate.snapshot.devices.holdings import Holdings
from scalegate.snapshot.devices.requests import (
    MOST_DEVICES_PER_CLAIM,
    MissingClassError,
    Shape,
    fewest_devices,
    request_for,
    shape_of,
)
from scalegate.snapshot.refusals import Refusal, UndecidedError
from scalegate_schemas.objects.devices import DeviceClaim, ResourceClaim, ResourceClaimTemplate
from scalegate_schemas.objects.meta import subject
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.selectors import NodeSelector

MOST_CONSUMERS = 256
_KINDS = frozenset({"DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate"})
_ENTRY_ANNOTATION = "resource.kubernetes.io/pod-claim-name"


@dataclass(frozen=True, slots=True)
class DeviceDemand:
    refusal: Refusal | None = None
    """Rules out every node."""
    unchecked: tuple[str, ...] = ()
    key: Hashable = None
    """Demands with equal keys get the same answer on every node, in the same state of the ledger."""
    allocated: tuple[str, ...] = ()
    pins: tuple[NodeSelector, ...] = ()
    """Where the allocated claims can be used."""
    unallocated: tuple[str, ...] = ()
    shapes: tuple[Shape, ...] = ()
    """What each unallocated claim asks for."""
    extended: tuple[str, ...] = ()
    """The extended resources for which the last shape asks, one for each of its requests."""


class ClaimRef(NamedTuple):
    subject: str
    source: str
    """The name of the claim or, if there is none yet, of its template."""
    from_template: bool
    exists: bool


class _RefusedError(Exception):
    def __init__(self, cause: str, text: str) -> None:
        self.refusal = Refusal(cause, f"of no use {text}")


class Claims:
    def __init__(self, cluster: Cluster, holdings: Holdings) -> None:
        self._cluster = cluster
        self._holdings = holdings
        self._gaps = {(gap.kind, gap.namespace if "Claim" in gap.kind else "", gap.name) for gap in cluster.gaps}
        self._shapes: dict[int, tuple[int, Shape]] = {}
        self._numbered: dict[Shape, tuple[int, Shape]] = {}
        self.classes = classes_by_resource(cluster)
        self.served = self.classes if self.classes and serves_extended_resources(cluster) else {}
        """The class that serves each extended resource."""
        self._generated = {
            (claim.namespace, owner.name, entry): claim
            for claim in cluster.all(ResourceClaim)
            if (entry := claim.metadata.annotations.get(_ENTRY_ANNOTATION)) and (owner := claim.metadata.controller)
        }

    def of(self, pod: Pod) -> list[ClaimRef]:
        """A claim that the pod names twice counts once."""
        return list({ref.subject: ref for ref in self._references(pod)}.values())

    def extended_by(self, pod: Pod) -> list[str]:
        """The extended resources of the pod that devices can serve."""
        return sorted(name for name, n in pod.requests.items() if n and name in self.served) if self.served else []

    def extended_claims(self, pod: Pod) -> list[str]:
        """The subjects of the claim that the scheduler would make for those, and of the one that it has made."""
        status = pod.status.extended_resource_claim_status
        names = [f"{pod.name}::extended", *([status.resource_claim_name] if status else [])]
        return [subject("ResourceClaim", pod.namespace, name) for name in names]

    def is_owner(self, pod: Pod, ref: ClaimRef) -> bool:
        claim = self._cluster.get(ResourceClaim, ref.source, pod.namespace)
        return not ref.exists or (claim is not None and pod.controls(claim))

    def demand(self, pod: Pod) -> DeviceDemand:
        if _KINDS.isdisjoint(self._cluster.listed):
            raise UndecidedError(
                "DevicesNotListed",
                "the pod has resource claims, and the input has no device objects: "
                "add deviceclasses, resourceslices, resourceclaims and resourceclaimtemplates to kubectl get",
            )
        try:
            return self._demand(pod)
        except _RefusedError as error:
            return DeviceDemand(error.refusal, key=error.refusal)

    def _references(self, pod: Pod) -> Iterator[ClaimRef]:
        named = {status.name: status.resource_claim_name for status in pod.status.resource_claim_statuses}
        for entry in pod.spec.resource_claims:
            name = entry.resource_claim_name or named.get(entry.name)
            if name is None:
                # The controller creates the claim first, and records it in the pod's status afterwards.
                claim = self._generated.get((pod.namespace, pod.name, entry.name))
                name = claim.name if claim and pod.controls(claim) else None
            if name is None:
                # No real name has a colon, so this can't collide with one.
                made_up = subject("ResourceClaim", pod.namespace, f"{pod.name}:{entry.name}")
                yield ClaimRef(made_up, entry.resource_claim_template_name, from_template=True, exists=False)
            elif name:  # a status without a name says that no claim is needed
                claim_subject = subject("ResourceClaim", pod.namespace, name)
                yield ClaimRef(claim_subject, name, from_template=not entry.resource_claim_name, exists=True)

    def _demand(self, pod: Pod) -> DeviceDemand:
        allocated: list[str] = []
        pins: list[NodeSelector] = []
        numbered: dict[str, tuple[int, Shape]] = {}
        for ref in self.of(pod):
            asked = self._claim(pod, ref) if ref.exists else self._template(pod, ref)
            holding = self._holdings.by_claim.get(ref.subject)
            if holding is None:
                numbered[ref.subject] = self._shape(asked)
                continue
            if len(holding.consumers) >= MOST_CONSUMERS and pod.name not in holding.consumers:
                raise _RefusedError("ClaimInUse", f"while the claim {ref.source} has {MOST_CONSUMERS} consumers")
            allocated.append(ref.subject)
            pins += holding.pins
        if extended := tuple(self.extended_by(pod)):
            shape = tuple(request_for(self.served[name], pod.requests[name]) for name in extended)
            numbered[self.extended_claims(pod)[0]] = self._numbered.setdefault(shape, (len(self._numbered), shape))
        return DeviceDemand(
            key=(tuple(number for number, _ in numbered.values()), tuple(pins), extended),
            extended=extended,
            allocated=tuple(allocated),
            pins=tuple(pins),
            unallocated=tuple(numbered),
            shapes=tuple(shape for _, shape in numbered.values()),
        )

    def _claim(self, pod: Pod, ref: ClaimRef) -> DeviceClaim:
        claim = self._cluster.get(ResourceClaim, ref.source, pod.namespace)
        if claim is None:
            raise self._missing("ResourceClaim", pod.namespace, ref.source)
        if claim.metadata.deletion_timestamp:
            raise _RefusedError("ResourceClaimDeleted", f"while the claim {claim.name} is being deleted")
        if ref.from_template and not pod.controls(claim):
            raise _RefusedError("ResourceClaimNotOwned", f"as the claim {claim.name} was made for another pod")
        return claim.spec.devices

    def _template(self, pod: Pod, ref: ClaimRef) -> DeviceClaim:
        template = self._cluster.get(ResourceClaimTemplate, ref.source, pod.namespace)
        if template is None:
            raise self._missing("ResourceClaimTemplate", pod.namespace, ref.source)
        return template.spec.spec.devices

    def _shape(self, asked: DeviceClaim) -> tuple[int, Shape]:
        """The shape, and a number for it that is cheap to hash."""
        if id(asked) not in self._shapes:
            try:
                shape = shape_of(asked, self._cluster)
            except MissingClassError as error:
                raise self._missing("DeviceClass", "", error.args[0]) from None
            if fewest_devices(shape) > MOST_DEVICES_PER_CLAIM:
                raise _RefusedError("ClaimTooLarge", f"as a claim asks for more than {MOST_DEVICES_PER_CLAIM} devices")
            self._shapes[id(asked)] = self._numbered.setdefault(shape, (len(self._numbered), shape))
        return self._shapes[id(asked)]

    def _missing(self, kind: str, namespace: str, name: str) -> Exception:
        if (kind, namespace, name) in self._gaps:
            return UndecidedError("MalformedObject", f"{subject(kind, namespace, name)} could not be read")
        return _RefusedError(f"{kind}NotFound", f"without the {kind} {name}")
