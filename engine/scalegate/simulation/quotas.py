"""ResourceQuotas: how many more pods the API server lets into a namespace."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from scalegate.simulation.limit_ranges import totals
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.objects.devices import ResourceClaimTemplate
from scalegate_schemas.objects.pods import Pod, PodSpec
from scalegate_schemas.objects.quotas import QuotaScope, ResourceQuota
from scalegate_schemas.objects.selectors import Requirement
from scalegate_schemas.objects.storage import VolumeClaim
from scalegate_schemas.units import NANO, quantity_text

_DEVICES = ".deviceclass.resource.k8s.io/devices"
_CLAIMS = "count/resourceclaims.resource.k8s.io"
_MOST_DEVICES = 32
_MUST_BE_STATED = ("cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")


class Obstacle(NamedTuple):
    """Why pods are not let in."""

    text: str
    temporary: bool = False
    """It goes away once others use less."""


class Quotas:
    """What is used of each quota. `replaced` are pods that have left the cluster, and that a status still counts."""

    def __init__(self, cluster: Cluster, replaced: Iterable[Pod] = ()) -> None:
        self._cluster = cluster
        self._replaced = list(replaced)
        self._used = cache(self._used_at_first)
        self._usages: dict[tuple[str, int], tuple[PodSpec, Counter[str]]] = {}

    def refusal(self, pod: Pod) -> Obstacle | None:
        """A quota on CPU or memory refuses a container that doesn't state it."""
        if pod.spec.resources and pod.spec.resources.wanted:
            return None
        for quota in filter(lambda each: _in_scope(each, pod.spec), self._of(pod)):
            for key in (key for key in _MUST_BE_STATED if key in quota.spec.hard):
                part, _, name = key.rpartition(".")
                for each in (*pod.spec.containers, *pod.spec.init_containers):
                    if name not in (each.resources.limits if part == "limits" else each.resources.wanted):
                        lacking = f"the container {each.name} states no {name} {part[:-1] or 'request'}"
                        return Obstacle(f"{lacking}, which the ResourceQuota {quota.name} requires")
        return None

    def room_for(self, pod: Pod, count: int) -> int:
        """How many of `count` such pods are let in."""
        for quota, key, amount in self._charges(pod):
            count = min(count, max(quota.spec.hard[key] - self._used(quota.namespace, quota.name)[key], 0) // amount)
        return count

    def take(self, pod: Pod, count: int) -> int:
        """Like `room_for`, and they are charged."""
        count = self.room_for(pod, count)
        for quota, key, amount in self._charges(pod):
            self._used(quota.namespace, quota.name)[key] += count * amount
        return count

    def shortages(self, wanted: Iterable[tuple[Pod, int]]) -> list[Obstacle]:
        """What stops these numbers of such pods, taken together."""
        needs: Counter[tuple[str, str, str]] = Counter()
        quotas = {}
        for pod, count in wanted:
            for quota, key, amount in self._charges(pod):
                needs[quota.namespace, quota.name, key] += amount * count
                quotas[quota.namespace, quota.name] = quota
        found = (self._shortage(quotas[at[:2]], at[2], need) for at, need in sorted((+needs).items()))
        return list(filter(None, found))

    def against_one_more(self, pod: Pod) -> list[str]:
        """Why one more such pod is not let in."""
        return [each.text for each in (self.refusal(pod), *self.shortages([(pod, 1)])) if each]

    def against_replacing(self, pod: Pod) -> list[str]:
        """Why an equal pod is not let in even once this one is gone."""
        found = (self._shortage(quota, key, amount, freed=amount) for quota, key, amount in self._charges(pod))
        return [each.text for each in (self.refusal(pod), *found) if each]

    def against_claims_of(self, pod: Pod) -> list[str]:
        """Why the resource claims of a pod that exists are not let in."""
        return self._against([each for each in self._of(pod) if each.status.used], self._of_claims(pod))

    def against_volumes(self, claims: Sequence[VolumeClaim], namespace: str) -> list[str]:
        quotas = self._cluster.in_namespace(ResourceQuota, namespace)
        return self._against(quotas, sum(map(_of_volume, claims), Counter()))

    def unchecked(self, pod: Pod, creates_volumes: bool) -> Iterator[str]:
        if self._cluster.has_gap("ResourceQuota", pod.namespace) or self._cluster.has_gap("LimitRange", pod.namespace):
            yield "a ResourceQuota or LimitRange that could not be read"
        for quota in self._of(pod):
            if creates_volumes and any(
                key.endswith(("requests.storage", "persistentvolumeclaims")) for key in quota.spec.hard
            ):
                yield f"what the ResourceQuota {quota.name} allows of new volumes"
            if any(key.startswith("count/") and key not in ("count/pods", _CLAIMS) for key in quota.spec.hard):
                yield f"what the ResourceQuota {quota.name} allows of other objects than pods and claims"
            if any(each.scope_name == "CrossNamespacePodAffinity" for each in quota.scopes):
                yield f"whether a preferred affinity brings it under the ResourceQuota {quota.name}"

    def _against(self, quotas: Iterable[ResourceQuota], usage: Counter[str]) -> list[str]:
        """For claims, which a quota with scopes doesn't count here."""
        whole = (each for each in quotas if not each.scopes)
        found = (self._shortage(each, key, usage[key]) for each in whole for key in each.spec.hard if usage[key])
        return [each.text for each in found if each]

    def _shortage(self, quota: ResourceQuota, key: str, need: int, freed: int = 0) -> Obstacle | None:
        hard, used = quota.spec.hard[key], self._used(quota.namespace, quota.name)[key] - freed
        if used + need <= hard:
            return None
        allows = f"the ResourceQuota {quota.name} allows {quantity_text(key, hard)}"
        and_used = f" and {quantity_text(key, used, named=False)} is used" if used > 0 else ""
        return Obstacle(f"{allows}{and_used}, but it needs {quantity_text(key, need, named=False)}", need <= hard)

    def _of(self, pod: Pod) -> list[ResourceQuota]:
        return self._cluster.in_namespace(ResourceQuota, pod.namespace)

    def _charges(self, pod: Pod) -> Iterator[tuple[ResourceQuota, str, int]]:
        for quota in self._of(pod):
            if _in_scope(quota, pod.spec):
                usage = self._usage(pod)
                yield from ((quota, key, usage[key]) for key in quota.spec.hard if usage[key])

    def _used_at_first(self, namespace: str, name: str) -> Counter[str]:
        """By its status. Where that says nothing, as in a manifest, by the pods in the input."""
        quota = self._cluster.get(ResourceQuota, name, namespace)
        assert quota
        used = Counter(quota.status.used) - self._sum(quota, self._replaced)
        if unknown := quota.spec.hard.keys() - quota.status.used.keys():
            counted = self._sum(quota, self._cluster.in_namespace(Pod, namespace))
            for claim in self._cluster.in_namespace(VolumeClaim, namespace):
                counted.update(_of_volume(claim))
            used.update({key: counted[key] for key in unknown})
        return used

    def _sum(self, quota: ResourceQuota, pods: Iterable[Pod]) -> Counter[str]:
        total: Counter[str] = Counter()
        for pod in pods:
            if pod.namespace == quota.namespace and _in_scope(quota, pod.spec):
                total.update({"count/pods": NANO} if pod.finished else self._usage(pod))
        return total

    def _usage(self, pod: Pod) -> Counter[str]:
        key = pod.namespace, id(pod.spec)
        if key not in self._usages:  # The spec is kept so that its id is not reused.
            self._usages[key] = pod.spec, _of_resources(pod.spec) + self._of_claims(pod)
        return self._usages[key][1]

    def _of_claims(self, pod: Pod) -> Counter[str]:
        """Of several alternatives, each class is charged the most that any asks of it."""
        usage: Counter[str] = Counter()
        for entry in pod.spec.resource_claims:
            if template := self._cluster.get(ResourceClaimTemplate, entry.resource_claim_template_name, pod.namespace):
                usage[_CLAIMS] += NANO
                for request in template.spec.spec.devices.requests:
                    most: Counter[str] = Counter()
                    for each in (request.exactly,) if request.exactly else request.first_available:
                        count = _MOST_DEVICES if each.allocation_mode == "All" else each.count
                        most |= Counter({each.device_class_name + _DEVICES: count * NANO})
                    usage += most
        return usage


def _of_resources(spec: PodSpec) -> Counter[str]:
    total, usage = totals(spec), Counter({"pods": NANO, "count/pods": NANO})
    for name, amount in total.requests.items():
        usage[f"requests.{name}"] = amount
        if "/" not in name:
            usage[name] = amount
    usage.update({f"limits.{name}": total.limits.get(name, 0) for name in ("cpu", "memory", "ephemeral-storage")})
    return usage


def _of_volume(claim: VolumeClaim) -> Counter[str]:
    usage = {"persistentvolumeclaims": NANO, "requests.storage": claim.spec.size or 0}
    of_class = {f"{claim.spec.storage_class_name}.storageclass.storage.k8s.io/{key}": n for key, n in usage.items()}
    return Counter({**usage, **of_class, "count/persistentvolumeclaims": NANO})


def _in_scope(quota: ResourceQuota, spec: PodSpec) -> bool:
    return all(_within(scope, spec) for scope in quota.scopes)


def _within(scope: QuotaScope, spec: PodSpec) -> bool:
    match scope.scope_name:
        case "Terminating" | "NotTerminating":
            return (spec.active_deadline_seconds is not None) == (scope.scope_name == "Terminating")
        case "BestEffort" | "NotBestEffort":
            stated = (spec.resources, *(each.resources for each in (*spec.containers, *spec.init_containers)))
            asks = any((e.requests.get(name) or e.limits.get(name)) for e in stated if e for name in ("cpu", "memory"))
            return asks == (scope.scope_name == "NotBestEffort")
        case "PriorityClass":
            return Requirement("", scope.operator, frozenset(scope.values)).accepts(spec.priority_class_name or None)
        case "CrossNamespacePodAffinity":
            terms = (*(spec.affinity.near or ()), *(spec.affinity.apart or ()))
            return any(term.namespaces or term.namespace_selector for term in terms)
    return False
