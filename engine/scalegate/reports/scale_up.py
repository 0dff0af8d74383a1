"""Which nodes are added, and which pods get none, as text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from scalegate.reports.notices import write_left_out, write_notices, write_unchecked
from scalegate.reports.terminal import Terminal
from scalegate.wording import counted, some_of
from scalegate_schemas.report import Decision, Unhelped
from scalegate_schemas.scale_up import ScaleUp


def write_scale_up(terminal: Terminal, scale_up: ScaleUp, most: int | None, with_causes: bool = True) -> None:
    """Without `with_causes` it has only the groups that grow, for a text that says elsewhere why others don't."""
    decisions = [each.decision for each in scale_up.groups if with_causes or each.add]
    write_node_groups(terminal, decisions, scale_up.unhelped if with_causes else (), most)
    if not with_causes and (fixes := list(dict.fromkeys(fix for each in scale_up.unhelped for fix in each.fixes))):
        terminal.heading("What would let a node be added")
        for fix in fixes[: most and most // 3]:
            terminal.paragraph(fix, indent=2)
    write_notices(terminal, "About the scale-up", scale_up.warnings, "warn", most)


def write_node_groups(
    terminal: Terminal, decisions: Sequence[Decision], unhelped: Sequence[Unhelped], most: int | None
) -> None:
    alike: dict[object, list[Decision]] = defaultdict(list)
    for each in sorted(decisions, key=lambda each: (-each.details.get("add", 0), each.verdict != "undecided")):
        alike[
            each.subject if each.verdict == "grow" or "range" in each.details else (each.verdict, each.message)
        ].append(each)
    if alike:
        terminal.heading("Scale-up")
    shown_later = {fix for each in unhelped for fix in each.fixes}
    said_later = {cause for each in unhelped[:most] for cause in list(_by_cause(each))[: most and most // 3]}
    for same in list(alike.values())[:most]:
        _write_decision(terminal, same, most, with_message=same[0].message not in said_later)
        if same[0].fix and same[0].fix not in shown_later and (same[0].verdict != "stay" or unhelped):
            terminal.paragraph(f"Fix: {same[0].fix}", indent=4)
        write_unchecked(terminal, same[0].details.get("unchecked", ()), indent=4)
    write_left_out(terminal, len(alike), most)
    if unhelped:
        terminal.heading("Pods that get no node")
    for pods in unhelped[:most]:
        _write_unhelped(terminal, pods, most)
    write_left_out(terminal, len(unhelped), most)


def write_refusal_fixes(terminal: Terminal, fixes: Iterable[str | None], indent: int) -> None:
    """Of the causes that rule out the most nodes."""
    for fix in list(dict.fromkeys(filter(None, fixes)))[:3]:
        terminal.paragraph(f"Fix: {fix}", indent=indent)


def _write_decision(terminal: Terminal, same: Sequence[Decision], most: int | None, with_message: bool) -> None:
    first, names = same[0], [each.subject for each in same]
    label = f"{first.verdict} {first.reason or ''}".strip()
    title = some_of(names, 3 if most else len(names))
    terminal.line((title, "bold"), "  ", (label, "good" if first.verdict == "grow" else "warn"), _size(first), indent=2)
    if with_message:
        terminal.paragraph(first.message, indent=4)
    if span := first.details.get("range"):
        text = f"The autoscaler packs pods in a random order, so the group may gain from {span[0]} to {span[1]} nodes."
        terminal.paragraph(text, indent=4)


def _size(decision: Decision) -> str:
    details = decision.details
    parts = [f"{amount} {name}" for name, amount in details.get("resources", {}).items()]
    parts += [f"{details['hourlyCost']:g} an hour"] if "hourlyCost" in details else []
    extra = f" ({', '.join(parts)})" if parts else ""
    return f"  +{counted(details['add'], 'node')}{extra}" if details.get("add") else ""


def _by_cause(pods: Unhelped) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = defaultdict(list)
    for group, cause in pods.why_not.items():
        groups[cause].append(group)
    return groups


def _write_unhelped(terminal: Terminal, pods: Unhelped, most: int | None) -> None:
    count = f"  {counted(len(pods.pods), 'pod')}{', undecided' if pods.undecided else ''}"
    terminal.line((pods.workload or pods.pods[0], "bold"), (count, "dim"), indent=2)
    by_cause, shown = _by_cause(pods), most and most // 3
    for cause, groups in list(by_cause.items())[:shown]:
        terminal.paragraph(f"{some_of(groups, 3 if most else len(groups))}: {cause}", indent=4)
    write_left_out(terminal, len(by_cause), shown)
    for fix in pods.fixes[: most and 2]:
        terminal.paragraph(f"Fix: {fix}", indent=4)
