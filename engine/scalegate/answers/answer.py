"""The part that every answer has."""

from collections.abc import Iterable
from typing import Any

from scalegate.decisions.cluster_notes import halt_of
from scalegate.decisions.pipeline import params_of
from scalegate.decisions.run import Run
from scalegate_schemas.report import Notice


def common_fields(run: Run, warnings: Iterable[Notice]) -> dict[str, Any]:
    halt = halt_of(run)
    others = [notice for notice in warnings if notice is not halt]
    return {"now": run.now, "params": params_of(run), "halt": halt, "warnings": others, "errors": run.errors}
