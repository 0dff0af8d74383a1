"""A run's results, as a report."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from scalegate.decisions.run import Run
from scalegate.discovery.karpenter import discover_autoscalers
from scalegate.rules.params import OWN
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.report import Autoscaler, Notice, ParamValue, Report
from scalegate_schemas.units import format_duration


def params_of(run: Run) -> dict[str, ParamValue]:
    return {
        param.name.removeprefix(OWN): ParamValue(
            value=format_duration(param.value) if param.kind == "duration" else param.value, source=param.source
        )
        for param in run.library.params
    }


def autoscalers_of(run: Run) -> list[Autoscaler]:
    """With no cluster to look at, everything is assumed."""
    return list(run.library.autoscalers or discover_autoscalers(run.library, Cluster(()), {})[0].autoscalers)


def common_fields(run: Run, warnings: Iterable[Notice]) -> dict[str, Any]:
    """The part that the answer of every verb has. The caveats about the whole run are in it, given or not."""
    general = (each for each in run.warnings if each.caveat and each.subject not in run.judged["scale-down"])
    distinct = {id(each): each for each in (*general, *warnings) if each is not run.halt}
    others = _caveats_first(distinct.values())
    return {
        "now": run.now,
        "autoscalers": autoscalers_of(run),
        "params": params_of(run),
        "halt": run.halt,
        "warnings": others,
        "errors": run.errors,
    }


def report_of(run: Run, only: Collection[str] = ()) -> Report:
    decisions = [each for each in run.decisions if each.policy in only] if only else run.decisions
    summary: dict[str, dict[str, int]] = {}
    for (policy, verdict), count in Counter((each.policy, each.verdict) for each in decisions).items():
        summary.setdefault(policy, {})[verdict] = count
    return Report(
        now=run.now,
        autoscalers=autoscalers_of(run),
        profiles=list(run.library.profiles),
        params=params_of(run),
        halt=run.halt,
        summary={policy: {**dict(sorted(counts.items())), **run.totals[policy]} for policy, counts in summary.items()},
        decisions=decisions,
        unhelped=run.scale_up.unhelped if run.scale_up else [],
        warnings=_caveats_first(run.warnings),
        errors=run.errors,
    )


def _caveats_first(warnings: Iterable[Notice]) -> list[Notice]:
    return sorted(warnings, key=lambda each: not each.caveat)
