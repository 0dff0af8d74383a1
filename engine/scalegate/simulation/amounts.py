"""Amounts of resources: how many are GPUs, and how people write them."""

from collections.abc import Mapping
from typing import Any

from scalegate_schemas.objects.meta import Amounts
from scalegate_schemas.units import NANO

_IN_BYTES = ("memory", "storage", "hugepages-")


def gpus_in(amounts: Amounts, params: Mapping[str, Any]) -> int:
    """Those of device plugins."""
    return sum(amounts.get(name, 0) for name in params["gpu-resources"])


def quantity_text(resource: str, nanos: int, named: bool = True) -> str:
    """Such as 1.5 cpu or 512Mi memory."""
    size, unit = nanos / NANO, ""
    for larger in ("Ki", "Mi", "Gi", "Ti") if any(word in resource for word in _IN_BYTES) else ():
        if size >= 1024:
            size, unit = size / 1024, larger
    return f"{size:,.3f}".rstrip("0").rstrip(".") + unit + (f" {resource}" if named else "")
