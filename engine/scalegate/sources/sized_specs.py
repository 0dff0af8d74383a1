"""A pod's spec in two parts: what its replicas share, and its containers' resources."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated

import msgspec

from scalegate_schemas.copying import compact, copied
from scalegate_schemas.objects.meta import Amounts
from scalegate_schemas.objects.pods import Container, PodSpec, Resources
from scalegate_schemas.units import UNSIGNED_QUANTITY, nanos_in

# Checked while it is read, so that parsing it later can't fail.
_Quantity = (
    Annotated[str, msgspec.Meta(pattern=UNSIGNED_QUANTITY)]
    | Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
    | Annotated[float, msgspec.Meta(ge=0)]
)


class Size(msgspec.Struct, gc=False):
    """A container's resources, as they are written."""

    requests: dict[str, _Quantity] | None = None
    limits: dict[str, _Quantity] | None = None


NO_SIZE = Size()


class SizedSpec(msgspec.Struct, gc=False):
    shared: PodSpec
    sizes: list[Size]
    _spec: PodSpec | None = None
    _requests: Amounts | None = None

    def spec(self) -> PodSpec:
        if self._spec is None:
            self._spec = copied(self.shared, containers=tuple(map(_sized, self.shared.containers, self.sizes)))
        return self._spec

    def requests(self) -> Amounts:
        if self._requests is None:
            self._requests = self.shared.requests_with([_nanos(each.limits, each.requests) for each in self.sizes])
        return self._requests


def _sized(container: Container, size: Size) -> Container:
    resources = copied(_no_resources(), requests=_nanos(size.requests), limits=_nanos(size.limits))
    return copied(container, resources=resources)


def _nanos(*lists: Mapping[str, object] | None) -> dict[str, int]:
    nanos = {}
    for quantities in filter(None, lists):
        for name, value in quantities.items():
            nanos[name] = nanos_in(str(value))
    return nanos


@cache
def _no_resources() -> Resources:
    return compact(Resources())
