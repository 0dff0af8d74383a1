"""Amounts of resources that are GPUs."""

from collections.abc import Mapping
from typing import Any

from scalegate_schemas.objects.meta import Amounts


def gpus_in(amounts: Amounts, params: Mapping[str, Any]) -> int:
    """Those of device plugins."""
    return sum(amounts.get(name, 0) for name in params["gpu-resources"])
