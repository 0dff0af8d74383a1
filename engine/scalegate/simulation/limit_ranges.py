"""LimitRanges: the defaults that the API server gives a pod's containers, and the pods that it refuses."""

from collections.abc import Iterator, Mapping, Sequence

from scalegate_schemas.copying import copied
from scalegate_schemas.objects.meta import amounts, in_nanos
from scalegate_schemas.objects.pods import Container, PodSpec, Resources
from scalegate_schemas.objects.quotas import Limit, LimitRange
from scalegate_schemas.units import NANO, quantity_text


def with_defaults(spec: PodSpec, ranges: Sequence[LimitRange]) -> PodSpec:
    """The first range that has a default gives it. Within one range, the last entry does."""
    defaults = [each for found in reversed(ranges) for each in found.spec.limits if each.type == "Container"]
    limits = {name: amount for each in defaults for name, amount in each.default.items()}
    requests = {name: amount for each in defaults for name, amount in each.default_request.items()}

    def filled(containers: Sequence[Container]) -> tuple[Container, ...]:
        return tuple(
            copied(each, resources=copied(own, requests=requests | own.wanted, limits=limits | own.limits))
            for each in containers
            for own in [each.resources]
        )

    return copied(spec, containers=filled(spec.containers), init_containers=filled(spec.init_containers))


def depends_on_order(spec: PodSpec, ranges: Sequence[LimitRange]) -> bool:
    """The API server applies the ranges of a namespace in no fixed order."""
    return len(ranges) > 1 and with_defaults(spec, ranges) != with_defaults(spec, ranges[::-1])


def violations(spec: PodSpec, ranges: Sequence[LimitRange]) -> Iterator[str]:
    """Why the API server refuses a pod that has its defaults."""
    containers = {f"the container {each.name}": each.resources for each in (*spec.containers, *spec.init_containers)}
    for found in ranges:
        for limit in found.spec.limits:
            judged = {"Container": containers, "Pod": {"the pod": totals(copied(spec, overhead={}))}}
            for what, resources in judged.get(limit.type, {}).items():
                yield from (f"{what} {cause} of the LimitRange {found.name}" for cause in _breaches(resources, limit))


def totals(spec: PodSpec) -> Resources:
    """The requests and limits of a whole pod."""

    def limits_as_requests(resources: Resources) -> Resources:
        return copied(resources, requests=resources.limits)

    limited = copied(
        spec,
        containers=[copied(each, resources=limits_as_requests(each.resources)) for each in spec.containers],
        init_containers=[copied(each, resources=limits_as_requests(each.resources)) for each in spec.init_containers],
        resources=spec.resources and limits_as_requests(spec.resources),
        overhead={},
    )
    overhead = amounts(spec.overhead)
    limits = {name: amount + overhead.get(name, 0) for name, amount in limited.requests.items()}
    return Resources.model_construct(requests=_as_resource_list(spec.requests), limits=_as_resource_list(limits))


def _as_resource_list(counted: Mapping[str, int]) -> dict[str, int]:
    return in_nanos({name: amount for name, amount in counted.items() if name != "pods"})


def _breaches(resources: Resources, limit: Limit) -> Iterator[str]:
    for name in sorted({*limit.min, *limit.max, *limit.max_limit_request_ratio, *limit.default}):
        request, own_limit = resources.wanted.get(name), resources.limits.get(name)
        asks = f"requests {quantity_text(name, request)}" if request else f"requests no {name}"
        has = f"has a limit of {quantity_text(name, own_limit)}" if own_limit else f"has no limit for {name}"
        if (least := limit.min.get(name)) is not None and (request is None or request < least):
            yield f"{asks}, below the minimum, {quantity_text(name, least)},"
        if (most := limit.max.get(name)) is not None and (own_limit is None or max(own_limit, request or 0) > most):
            yield f"{asks if (request or 0) > most else has}, above the maximum, {quantity_text(name, most)},"
        ratio = limit.max_limit_request_ratio.get(name)
        if ratio is not None and (not request or not own_limit or own_limit * NANO > ratio * request):
            yield f"{asks} and {has}, which breaks the ratio, {ratio / NANO:g},"
        if request and own_limit == limit.default.get(name, -1) < request <= limit.max.get(name, request):
            yield f"{asks}, above the default limit, {quantity_text(name, limit.default[name])},"
