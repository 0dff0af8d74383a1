"""Fields of pods, claims and slices that no model reads, as they rule out no node and no device.

A conformance test walks the API server's schema, and fails on a field that is neither read nor listed here.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, get_args

from pydantic import AliasPath, BaseModel

_BY_TYPE = {
    # How the containers run, once the pod has a node. The kubelet checks `os`, and the scheduler doesn't.
    "PodSpec": """automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks ephemeralContainers hostAliases
        hostIPC hostPID hostUsers hostname hostnameOverride imagePullSecrets os readinessGates restartPolicy
        securityContext serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain""",
    "Container": """env envFrom imagePullPolicy lifecycle livenessProbe readinessProbe resizePolicy restartPolicyRules
        securityContext startupProbe stdin stdinOnce terminationMessagePath terminationMessagePolicy tty volumeDevices
        volumeMounts workingDir""",
    "ContainerPort": "name",
    "ResourceRequirements": "claims",  # which container sees a claim of the pod
    # Preferences only change a node's score.
    "NodeAffinity": "preferredDuringSchedulingIgnoredDuringExecution",
    "PodAffinity": "preferredDuringSchedulingIgnoredDuringExecution",
    "PodAntiAffinity": "preferredDuringSchedulingIgnoredDuringExecution",
    # When a running pod is evicted.
    "Toleration": "tolerationSeconds",
    "DeviceToleration": "tolerationSeconds",
    # Reports. The containers' allocated resources matter only during a resize, which is named as unchecked.
    "PodStatus": """containerStatuses ephemeralContainerStatuses hostIP hostIPs initContainerStatuses message
        observedGeneration podIP podIPs qosClass reason resize startTime""",
    "PodExtendedResourceClaimStatus": "requestMappings",
    "ResourceClaimStatus": "devices",
    "ResourceClaimConsumerReference": "apiGroup uid",
    "AllocationResult": "allocationTimestamp",
    "DeviceRequestAllocationResult": "bindingFailureConditions request tolerations",
    # For the driver alone.
    "DeviceClaim": "config",
    "DeviceClassSpec": "config",
    "DeviceAllocationResult": "config",
    "Device": "bindingFailureConditions",
}
HARMLESS = {name: frozenset(fields.split()) for name, fields in _BY_TYPE.items()}
"""By the name of their type in the Kubernetes API."""
_API_TYPES = {"Port": "ContainerPort", "Resources": "ResourceRequirements"}

Fields = dict[str, Any]
"""The keys of a mapping, each with the `Fields` inside it, or with None."""


def unknown_fields(keys: Iterable[str], model: type[BaseModel], api_type: str) -> tuple[str, ...]:
    """Those that are new to this release, or misspelt."""
    known = _known(model, api_type)
    return () if known.issuperset(keys) else tuple(sorted(set(keys) - known))


def unknown_paths(data: Any, known: Fields) -> Iterator[str]:
    """As `unknown_fields`, at any depth."""
    for item in data if isinstance(data, list) else [data]:
        for key, value in item.items() if isinstance(item, dict) else ():
            if key not in known:
                yield key
            elif known[key]:
                yield from (f"{key}.{path}" for path in unknown_paths(value, known[key]))


@cache
def known_fields(model: type[BaseModel]) -> Fields:
    """Those that a model reads, and the harmless ones. Any key of a volume is taken for its source."""
    known: Fields = dict.fromkeys(HARMLESS.get(_API_TYPES.get(model.__name__, model.__name__), ()))
    for field in model.model_fields.values():
        alias, inner = field.validation_alias, known
        *above, last = map(str, alias.path if isinstance(alias, AliasPath) else [alias])
        for step in above:
            inner = inner.setdefault(step, {})
        inner[last] = None if last == "volumes" else next(map(known_fields, models_in(field.annotation)), None)
    return known


def models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for part in get_args(annotation) for model in models_in(part)]


@cache
def _known(model: type[BaseModel], api_type: str) -> frozenset[str]:
    return frozenset(known_fields(model)).union(model.model_fields, HARMLESS.get(api_type, ()))
