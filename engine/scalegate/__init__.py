"""Cluster Autoscaler's rules as policy files. The names in `__all__` are stable; all other modules are internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scalegate.api.evaluate import evaluate
    from scalegate.errors import InputError
    from scalegate_schemas.report import Decision, Notice, Report

__version__ = "0.1.0"
__all__ = ["Decision", "InputError", "Notice", "Report", "evaluate"]

# Imported on first use, so that a command loads only what it needs.
_HOMES = {
    "evaluate": "scalegate.api.evaluate",
    "InputError": "scalegate.errors",
    "Decision": "scalegate_schemas.report",
    "Notice": "scalegate_schemas.report",
    "Report": "scalegate_schemas.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'scalegate' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
