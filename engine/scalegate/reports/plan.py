"""The answer of `plan`, for a person."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TextIO

from scalegate.reports.answers import begin, finish, per_node, shortened
from scalegate.reports.notices import write_left_out, write_unchecked
from scalegate.reports.terminal import Terminal, counted
from scalegate_schemas.answers.plan import Gain, Landing, Plan, Removal, Stay

_HOURS_A_MONTH = 730


def describe_gain(gain: Gain) -> str:
    amounts = [counted(count, noun) for count, noun in ((gain.gpus, "GPU"), (gain.devices, "device")) if count]
    amounts += [
        f"{gain.cpu:,.0f} cores" if gain.cpu >= 10 else f"{gain.cpu:g} cores",
        f"{gain.memory / 2**30:,.0f} GiB",
    ]
    if gain.hourly_cost:
        amounts.append(f"{gain.hourly_cost:,.2f} an hour ({gain.hourly_cost * _HOURS_A_MONTH:,.0f} a month)")
    return ", ".join([counted(gain.nodes, "node"), *amounts])


def headline(plan: Plan) -> str:
    if not plan.removals:
        return f"None of the {counted(len(plan.stays), 'node')} can go."
    total, amounts = len(plan.removals) + len(plan.stays), describe_gain(plan.frees).partition(", ")[2]
    return f"{len(plan.removals):,} of {counted(total, 'node')} can go together: {amounts}."


def write_plan(plan: Plan, out: TextIO, everything: bool = False) -> None:
    terminal, most = begin(plan, out, everything)
    terminal.line(("Plan", "bold"), (f"  at {plan.now:%Y-%m-%d %H:%M} UTC", "dim"))
    for supposed in plan.supposing:
        terminal.paragraph(f"What if {supposed}", "warn", indent=2)
    terminal.paragraph(headline(plan), "good" if plan.removals else "plain", indent=2)
    _write_landings(terminal, plan.landings, most)
    _write_removals(terminal, plan.removals, most)
    _write_fixes(terminal, plan, most)
    _write_stays(terminal, plan.stays, most)
    finish(terminal, plan, most)


def _write_landings(terminal: Terminal, landings: Sequence[Landing], most: int | None) -> None:
    if not landings:
        return
    landed = sum(bool(each.to) for each in landings)
    terminal.heading(f"First, pods without a node: {landed:,} of {len(landings):,} find room")
    groups: dict[tuple[bool, str, str], list[Landing]] = defaultdict(list)
    for each in landings:
        groups[bool(each.to), each.workload, each.origin].append(each)
    for (has_room, workload, origin), group in sorted(groups.items())[:most]:
        terminal.line((workload, "bold"), (f"  {counted(len(group), f'{origin} pod')}", "dim"), indent=2)
        if has_room:
            nodes = Counter(f"{each.to}{', once it has started' * each.starting}" for each in group)
            terminal.paragraph(f"To {per_node(nodes, most) if len(group) > 1 else next(iter(nodes))}.", indent=4)
        else:
            terminal.paragraph(f"No room: {group[0].why_not}.", "bad", indent=4)
    write_left_out(terminal, len(groups), most)


def _write_removals(terminal: Terminal, removals: Sequence[Removal], most: int | None) -> None:
    if removals:
        terminal.heading("Nodes that go, in this order")
    for each in removals[:most]:
        moving = f"{counted(len(each.moves), 'pod')} to move" if each.moves else "nothing to move"
        terminal.line((each.node, "good"), (f"  {each.group or 'no group'}, {moving}", "dim"), indent=2)
        shown = most and most // 3
        for move in each.moves[:shown]:
            name = f"room booked by {move.booking}" if move.booking else move.pod.removeprefix("Pod/")
            terminal.line(f"{name} -> {move.to}", (f"  {', '.join(move.devices)}", "dim"), indent=4)
        if shown and len(each.moves) > shown:
            terminal.line((f"... and {len(each.moves) - shown:,} more", "dim"), indent=4)
        if each.in_steps:
            budgets = shortened([name.partition("/")[2] for name in each.in_steps], most)
            terminal.paragraph(f"It drains in steps, under the budget {budgets}.", indent=4)
    write_left_out(terminal, len(removals), most)
    write_unchecked(terminal, sorted({text for each in removals for text in each.unchecked}), indent=2)


def _write_fixes(terminal: Terminal, plan: Plan, most: int | None) -> None:
    if plan.fixes:
        terminal.heading("Fixes that would free more, each one simulated")
    for rank, fix in enumerate(plan.fixes, start=1):
        first, *others = fix.changes
        terminal.line((f"{rank:>2}. ", "dim"), (first.text, "bold"), indent=1)
        for change in others:
            terminal.line((f"and {change.text[0].lower()}{change.text[1:]}", "bold"), indent=5)
        nodes = shortened([removal.node for removal in fix.removals], most)
        terminal.paragraph(f"Frees {describe_gain(fix.frees)}: {nodes}", "good", indent=5)
    if plan.untried_fixes:
        terminal.line((f"... and {plan.untried_fixes:,} that promise less, and were not simulated", "dim"), indent=2)


def _write_stays(terminal: Terminal, stays: Sequence[Stay], most: int | None) -> None:
    groups: dict[str, list[str]] = defaultdict(list)
    for each in stays:
        groups[each.reason].append(each.node)
    if groups:
        terminal.heading("Nodes that stay")
    gloss = {"BudgetSpent": " (can go once budgets recover)", "ReceivesPods": " (takes pods in this plan)"}
    for reason, nodes in sorted(groups.items(), key=lambda entry: (-len(entry[1]), entry[0])):
        terminal.paragraph(f"{reason}{gloss.get(reason, '')}: {shortened(nodes, most)}", indent=2)
    if groups:
        terminal.line(("`scalegate explain node/NAME` gives every blocker of one node.", "dim"), indent=2)
