"""The part that every answer has."""

from collections.abc import Iterable
from typing import Any

from scalegate.decisions.report import params_of
from scalegate.decisions.run import Run
from scalegate_schemas.report import Notice


def common_fields(run: Run, warnings: Iterable[Notice]) -> dict[str, Any]:
    halt = run.halt
    others = [notice for notice in warnings if notice is not halt]
    return {"now": run.now, "params": params_of(run), "halt": halt, "warnings": others, "errors": run.errors}
