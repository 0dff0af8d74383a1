"""What the API server adds to a pod template when it creates a pod from it."""

from collections.abc import Iterator
from typing import Any

from scalegate.simulation.limit_ranges import depends_on_order, violations, with_defaults
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.classes import PriorityClass, RuntimeClass
from scalegate_schemas.objects.devices import ResourceClaimTemplate
from scalegate_schemas.objects.pods import Pod, PodSpec, Template
from scalegate_schemas.objects.quotas import LimitRange
from scalegate_schemas.units import NANO, quantity_text

_BUILT_IN_PRIORITIES = {"": 0, "system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_POD_SECURITY = "pod-security.kubernetes.io/enforce"


def as_admitted(template: Template, cluster: Cluster) -> Template:
    """The template with its priority resolved, and with the overhead and placement of its RuntimeClass.

    If it has a namespace, it gets the defaults of that one's LimitRanges.
    """
    ranges = cluster.in_namespace(LimitRange, template.metadata.namespace)
    spec = with_defaults(template.spec, ranges) if ranges else template.spec
    added: dict[str, Any] = {}
    if spec.priority is None:
        found = _priority_class(spec.priority_class_name, cluster)
        added["priority"] = found.value if found else _BUILT_IN_PRIORITIES.get(spec.priority_class_name)
        if found:
            added |= {
                "priority_class_name": found.name,
                "preemption_policy": spec.preemption_policy or found.preemption_policy,
            }
    if runtime := cluster.get(RuntimeClass, spec.runtime_class_name):
        added["overhead"] = spec.overhead or runtime.overhead or {}
        added["node_selector"] = {**runtime.scheduling.node_selector, **spec.node_selector}
        added["tolerations"] = spec.tolerations + runtime.scheduling.tolerations
    return Template(metadata=template.metadata, spec=copied(spec, **added))


def not_admitted(template: Template, cluster: Cluster) -> list[str]:
    """What `as_admitted` could not resolve, for a decision's `unchecked`."""
    notes = [f"the {kind} {name}, which is not in the input" for kind, name in _missing_classes(template, cluster)]
    if depends_on_order(template.spec, cluster.in_namespace(LimitRange, template.metadata.namespace)):
        notes.append("which LimitRange gives the defaults, as several differ")
    if (level := cluster.namespace_labels(template.metadata.namespace).get(_POD_SECURITY)) not in (None, "privileged"):
        notes.append(f"Pod Security, which the namespace enforces at the level {level}")
    return notes


def refusals(admitted: Template, cluster: Cluster) -> list[str]:
    """Why the API server creates no pod from a template that `as_admitted` gave."""
    missing = [each for each in _missing_classes(admitted, cluster) if cluster.has_all(each[0])]
    ranges = cluster.in_namespace(LimitRange, admitted.metadata.namespace)
    amounts = list(violations(admitted.spec, ranges)) or _against_own_limits(admitted.spec)
    return [*(f"the {kind} {name} doesn't exist" for kind, name in missing), *amounts]


def missing_claim_template(pod: Pod, cluster: Cluster) -> str | None:
    """The pod keeps its claim, but one that takes its place gets none."""
    names = filter(None, (each.resource_claim_template_name for each in pod.shared_spec.resource_claims))
    gone = (name for name in names if not cluster.get(ResourceClaimTemplate, name, pod.namespace))
    return next(gone, None) if cluster.has_all("ResourceClaimTemplate", pod.namespace) else None


def is_exclusive(resource: str) -> bool:
    """It can't be overcommitted, so a request for it must equal its limit."""
    return resource.startswith("hugepages-") or ("/" in resource and "kubernetes.io/" not in resource)


def _against_own_limits(spec: PodSpec) -> Iterator[str]:
    for container in (*spec.containers, *spec.init_containers):
        for name, limit in container.resources.limits.items():
            request = container.resources.requests.get(name, limit)
            if is_exclusive(name) and limit % NANO:
                yield f"the container {container.name} asks for {quantity_text(name, limit)}, which is no whole number"
            elif request > limit or (request < limit and is_exclusive(name)):
                how = "is above" if request > limit else "must equal"
                asks = f"the container {container.name} requests {quantity_text(name, request)}"
                yield f"{asks}, which {how} its limit, {quantity_text(name, limit)}"


def _missing_classes(template: Template, cluster: Cluster) -> Iterator[tuple[str, str]]:
    runtime, priority = template.spec.runtime_class_name, template.spec.priority_class_name
    if runtime and not cluster.get(RuntimeClass, runtime):
        yield "RuntimeClass", runtime
    if (
        template.spec.priority is None
        and priority not in _BUILT_IN_PRIORITIES
        and not cluster.get(PriorityClass, priority)
    ):
        yield "PriorityClass", priority


def _priority_class(name: str, cluster: Cluster) -> PriorityClass | None:
    defaults = (each for each in cluster.all(PriorityClass) if each.global_default)
    return cluster.get(PriorityClass, name) if name else min(defaults, key=lambda each: each.value, default=None)
