"""The answer of `explain`, for a person: the verdict and its causes first, then how the rules came to it."""

from collections.abc import Sequence
from typing import Any, TextIO

from scalegate.reports.answers import begin, finish, per_node, shortened, write_outlooks
from scalegate.reports.fixes import write_changes
from scalegate.reports.notices import other_warnings, write_left_out, write_unchecked
from scalegate.reports.scale_up import write_scale_up
from scalegate.reports.terminal import Style, Terminal
from scalegate.reports.text import VERDICT_STYLES, write_cause, write_rule
from scalegate.wording import counted
from scalegate_schemas.answers.explanation import Blocker, Explanation, Trace, Utilization
from scalegate_schemas.copying import copied
from scalegate_schemas.units import describe_duration

_OUTCOMES: dict[str, tuple[str, Style]] = {
    "failed": ("no ", "dim"),
    "decided": ("YES", "bold"),
    "matches-too": ("yes", "warn"),
    "unknown": (" ? ", "warn"),
}


def write_explanation(answer: Explanation, out: TextIO, everything: bool = False) -> None:
    terminal, most = begin(answer, out, everything)
    terminal.line((answer.subject, "bold"))
    if answer.remark:
        terminal.paragraph(answer.remark, indent=2)
    # That a node is ready needs no explaining, unless asked for.
    traces = [trace for trace in answer.traces if everything or trace.decision.verdict != "ready"]
    for trace in traces:
        _write_verdict(terminal, trace, answer, most)
    own = [notice for notice in other_warnings(answer) if notice.subject == answer.subject]
    for notice in own:
        terminal.paragraph(f"{notice.message} {notice.fix and f'Fix: {notice.fix}'}", "warn", indent=2)
    _write_blockers(terminal, answer.blockers, most)
    if options := [fix.changes for fix in answer.fixes] or answer.changes:
        terminal.heading(f"What would {'free it' if answer.fixes else 'let it be evicted'}, by simulation")
    for index, changes in enumerate(options):
        write_changes(terminal, changes, most, lead="Or: " if index else "")
    if answer.utilization:
        _write_utilization(terminal, answer.utilization, most)
    if answer.bookings:
        terminal.heading("Booked room")
    for booking in answer.bookings:
        pods = counted(sum(booking.nodes.values()), "pod")
        terminal.paragraph(
            f"{booking.request} has booked room for {pods}, on {per_node(booking.nodes, most)}", indent=2
        )
    if answer.groups:
        terminal.heading("Would a new node help?")
        waiting = sum(1 + len(trace.alike) for trace in traces if trace.decision.policy == "pending")
        write_outlooks(terminal, answer.groups, waiting, most)
    if answer.scale_up:
        write_scale_up(terminal, answer.scale_up, most, with_causes=False)
    for trace in traces:
        _write_rules(terminal, trace, everything)
        _write_facts(terminal, trace, most)
    finish(terminal, copied(answer, warnings=[n for n in answer.warnings if n not in own]), most)


def _write_verdict(terminal: Terminal, trace: Trace, answer: Explanation, most: int | None) -> None:
    decision, details = trace.decision, trace.decision.details
    verdict = f"{decision.verdict} {decision.reason or ''}".strip()
    pods = [each.rpartition("/")[2] for each in (decision.subject, *trace.alike)]
    about = f"  {counted(len(pods), 'pod')}: {shortened(pods, most)}" if decision.subject != answer.subject else ""
    about = about or (f"  on {details['node']}" if "node" in details else "")
    style = VERDICT_STYLES.get(decision.verdict, "plain")
    terminal.line(f"{decision.policy}: ", (verdict, style), (about, "dim"), indent=2)
    # The pod needs no fix if it is about to get a node.
    added = answer.scale_up.groups if answer.scale_up and not answer.scale_up.unhelped else []
    growing = [each.decision.subject for each in added if each.add and decision.verdict == "unschedulable"]
    repeated = any(blocker.fix == decision.fix for blocker in answer.blockers) or "scalegate explain" in decision.fix
    expected = answer.scale_up.need_no_node if answer.scale_up and decision.verdict == "unschedulable" else ()
    expected_soon = decision.subject in expected and not (growing or details["nodeCount"] or "startingNodes" in details)
    shown = copied(decision, fix="") if repeated else decision
    write_cause(terminal, shown, with_fixes=not (growing or expected_soon))
    if expected_soon:
        terminal.paragraph("The autoscaler counts on room for it, such as a node that it has asked for.", indent=4)
    if growing:
        terminal.paragraph(f"The autoscaler adds a node for it, in {shortened(growing, most)}.", "good", indent=4)
    if decision.verdict == "remove" and (moves := details.get("moves")):
        listed = [f"{pod.removeprefix('Pod/')} -> {node}" for pod, node in moves.items()]
        terminal.paragraph(f"Its pods would move: {shortened(listed, most)}", indent=4)
    for pod_set in details.get("podSets", ()):
        where = f", on {per_node(pod_set['nodes'], most)}" if pod_set["nodes"] else ""
        terminal.paragraph(
            f"Pod set {pod_set['template']}: {pod_set['fit']:,} of {pod_set['wanted']:,}{where}", indent=4
        )
    write_unchecked(terminal, details.get("unchecked", ()), indent=4)
    write_rule(terminal, decision)


def _write_blockers(terminal: Terminal, blockers: Sequence[Blocker], most: int | None) -> None:
    if blockers:
        terminal.heading(f"Every blocker: {len(blockers):,}")
    for number, each in enumerate(blockers, start=1):
        later = "  (shows once an earlier one is fixed)" if each.hidden else ""
        terminal.line(f"{number:>2}. ", (each.subject, "bold"), "  ", (each.reason, "bad"), (later, "dim"), indent=1)
        for text in (each.message, *each.causes[:most], *([f"Fix: {each.fix}"] if each.fix else [])):
            terminal.paragraph(text, indent=5)
        if each.exception:
            terminal.paragraph(f"Excepted: {each.exception}", "warn", indent=5)
        terminal.line((f"Rule {each.rule}, {each.source}", "dim"), indent=5)


def _write_utilization(terminal: Terminal, utilization: Utilization, most: int | None) -> None:
    terminal.heading(f"Utilization: {_percent(utilization.value)} of {utilization.resource}")
    for pool in utilization.devices:
        terminal.line(f"{pool.used:,} of {pool.total:,} devices of {pool.name} are taken", indent=2)
    for each in utilization.shares[:most]:
        names = [pod.rpartition("/")[2] for pod in each.pods if pod != each.holder]
        pods = counted(len(each.pods), "pod") if each.note == "booked" else shortened(names, most)
        amount = "claim" if each.share is None else _percent(each.share)
        terminal.line(
            f"{amount:>6}  {each.holder}", (f"  {', '.join(filter(None, [pods, each.note]))}", "dim"), indent=2
        )
    write_left_out(terminal, len(utilization.shares), most)


def _percent(fraction: float) -> str:
    return f"{round(fraction * 100, 1):g}%"


def _write_rules(terminal: Terminal, trace: Trace, everything: bool) -> None:
    terminal.heading(f"Rules of {trace.decision.policy}, as tried on {trace.decision.subject}")
    width, decided = max(len(each.rule) for each in trace.rules) if trace.rules else 0, False
    for each in trace.rules:
        # Past the rule that decided, only those that match too are of interest.
        if everything or not decided or each.outcome != "failed":
            mark, style = _OUTCOMES[each.outcome]
            effect = "decides" if each.outcome == "decided" else "would decide"
            text = each.because or f"{effect} {each.verdict}, {each.source}"
            terminal.line((f"{mark} ", style), f"{each.rule:<{width}}  ", (text, style), indent=2)
        decided |= each.outcome == "decided"


def _write_facts(terminal: Terminal, trace: Trace, most: int | None) -> None:
    terminal.heading(f"Facts of {trace.decision.subject}")
    groups: dict[str, list[str]] = {}
    for name, value in trace.facts.items():
        group, _, fact = name.partition(".")
        if most is None or value not in (None, "", (), [], {}):
            groups.setdefault(group, []).append(f"{fact}={_shown(name, value, trace, most)}")
    for group, facts in groups.items():
        terminal.paragraph(f"{group}: {'  '.join(facts)}", indent=2)


def _shown(name: str, value: Any, trace: Trace, most: int | None) -> str:
    if isinstance(value, dict):
        return "{" + shortened([f"{key}: {each[: most and 60]}" for key, each in value.items()], most) + "}"
    if isinstance(value, tuple | list):
        return f"[{shortened(value, most)}]"
    if isinstance(value, float):
        return describe_duration(value) if name in trace.durations else f"{round(value, 4):g}"
    return "none" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
