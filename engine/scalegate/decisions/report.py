"""A run's results, as a report."""

from collections import Counter

from scalegate.decisions.run import Run
from scalegate_schemas.report import ParamValue, Report
from scalegate_schemas.units import format_duration


def params_of(run: Run) -> dict[str, ParamValue]:
    return {
        param.name: ParamValue(
            value=format_duration(param.value) if param.kind == "duration" else param.value, source=param.source
        )
        for param in run.library.params
    }


def report_of(run: Run) -> Report:
    summary: dict[str, dict[str, int]] = {}
    for (policy, verdict), count in Counter((each.policy, each.verdict) for each in run.decisions).items():
        summary.setdefault(policy, {})[verdict] = count
    return Report(
        now=run.now,
        profiles=list(run.library.profiles),
        params=params_of(run),
        halt=run.halt,
        summary={policy: {**dict(sorted(counts.items())), **run.totals[policy]} for policy, counts in summary.items()},
        decisions=run.decisions,
        warnings=run.warnings,
        errors=run.errors,
    )
