"""The answer of `plan`, for a person."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TextIO

from scalegate.reports.answers import begin, finish, per_node, shortened
from scalegate.reports.fixes import write_changes, write_patches
from scalegate.reports.notices import head_sentences, sentences, write_left_out, write_unchecked
from scalegate.reports.scale_up import write_scale_up
from scalegate.reports.terminal import Style, Terminal
from scalegate.wording import counted, printable
from scalegate_schemas.answers.plan import Fix, Plan, PodPlacement, Removal, Savings, Stay, Team

_HOURS_A_MONTH = 730
EACH_ALONE = "Each fix was tried alone. Two may count on the same room, so their savings don't add up."
SHARING = "Only nodes that could go together count, and one that several teams block is shared equally among them."


def describe_savings(savings: Savings) -> str:
    return f"{counted(savings.nodes, 'node')}, {describe_size(savings)}"


def describe_size(savings: Savings) -> str:
    amounts = [counted(count, noun) for count, noun in ((savings.gpus, "GPU"), (savings.devices, "device")) if count]
    amounts += [
        f"{savings.cpu:,.0f} cores" if savings.cpu >= 10 else f"{savings.cpu:g} cores",
        f"{savings.memory / 2**30:,.0f} GiB",
    ]
    return ", ".join([*amounts, *_money(savings.hourly_cost)])


def _money(hourly: float | None) -> list[str]:
    return [f"{hourly:,.2f} an hour ({hourly * _HOURS_A_MONTH:,.0f} a month)"] if hourly else []


def headline(plan: Plan) -> str:
    if not plan.removals:
        return "No node can go."
    total, amounts = len(plan.removals) + len(plan.stays), describe_size(plan.frees)
    waves, launched = plan.removals[-1].wave, sum(bool(each.replacement) for each in plan.removals)
    how = "together" if waves == 1 else f"in {waves:,} waves"
    how += f", with {counted(launched, 'new node')} in their place" if launched else ""
    return f"{len(plan.removals):,} of {counted(total, 'node')} can go {how}: {amounts}."


def summary(plan: Plan) -> Iterator[str]:
    yield headline(plan)
    if plan.first_wave and plan.removals and plan.removals[-1].wave > 1:
        yield f"The first wave: {describe_savings(plan.first_wave)}."
    if plan.next and plan.next.instance_type:
        yield f"Next: {shortened(plan.next.nodes, 12)} replaced by one {plan.next.instance_type}."
    if before := plan.before:
        gone = f"{counted(len(before.nodes), 'node')}, {describe_size(before.frees)}" if before.nodes else "no node"
        yield f"Before the what-if: {gone} could go."
        after, stays = {each.node for each in plan.removals}, {each.node for each in plan.stays}
        for words, names in (
            ("Now go too", after.difference(before.nodes)),
            ("Now stay", stays.intersection(before.nodes)),
        ):
            if names:
                yield f"{words}: {shortened(sorted(names), 12)}."


def fix_effects(fix: Fix, most: int | None) -> Iterator[tuple[str, Style]]:
    yield fix_gain(fix, shortened([each.node for each in fix.removals], most)), "good"
    yield from exception_remarks(fix)


def fix_gain(fix: Fix, nodes: str = "") -> str:
    if fix.frees.nodes > 0:
        return f"Frees {describe_savings(fix.frees)}" + (f": {nodes}" if nodes else "")
    saves = fix.frees.cpu > 0 or (fix.frees.hourly_cost or 0) > 0
    saved = f", which frees {describe_size(fix.frees)}" if saves else ""
    return f"Lets Karpenter replace {nodes or counted(len(fix.removals), 'node')}{saved}"


def exception_remarks(fix: Fix) -> Iterator[tuple[str, Style]]:
    return ((f"Excepted: {each}", "warn") for each in fix.exceptions)


def team_name(plan: Plan, team: Team) -> str:
    return f"{plan.by}={team.name}" if team.name else f"No label {plan.by}"


def describe_team(team: Team) -> str:
    if not team.nodes:
        return "It blocks none of the nodes that count."
    share = round(sum(team.nodes.values()), 2)
    amounts = ", ".join([f"{share:g} {'node' if share == 1 else 'nodes'}", *_money(team.hourly_cost)])
    names = [name if part == 1 else f"{name} (1/{1 / part:.0f})" for name, part in team.nodes.items()]
    return f"Blocks {amounts}: {shortened(names, 12)}."


def write_plan(plan: Plan, out: TextIO, everything: bool = False) -> None:
    terminal, most = begin(plan, out, everything)
    terminal.line(("Plan", "bold"), (f"  at {plan.now:%Y-%m-%d %H:%M} UTC", "dim"))
    for supposed in plan.supposing:
        terminal.paragraph(f"What if {supposed}", "warn", indent=2)
    for at, text in enumerate(summary(plan)):
        terminal.paragraph(text, "good" if plan.removals and not at else "plain", indent=2)
    _write_placements(terminal, plan.landings, most)
    if plan.scale_up:
        write_scale_up(terminal, plan.scale_up, most)
    _write_removals(terminal, plan.removals, most)
    _write_teams(terminal, plan, most)
    _write_fixes(terminal, plan, most)
    _write_stays(terminal, plan.stays, most)
    finish(terminal, plan, most)


def write_patch_file(plan: Plan, fixes: Sequence[Fix], out: TextIO) -> None:
    usage = "Run each `command`, or try the file with `scalegate plan --apply`. It is not for `kubectl apply`."
    comments = *head_sentences(plan), *sentences(plan.errors), usage if fixes else "The plan has no fix."
    out.writelines(f"# {printable(each)}\n" for each in comments)
    write_patches((change for fix in fixes for change in fix.changes), out)


def _write_placements(terminal: Terminal, placements: Sequence[PodPlacement], most: int | None) -> None:
    if not placements:
        return
    placed = sum(bool(each.to) for each in placements)
    terminal.heading(f"First, pods without a node: {placed:,} of {len(placements):,} find room")
    groups: dict[tuple[bool, str, str], list[PodPlacement]] = defaultdict(list)
    for each in placements:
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
        wave = f", wave {each.wave:,}" if removals[-1].wave > 1 else ""
        new = f", replaced by one {each.replacement.instance_type}" if each.replacement else ""
        terminal.line((each.node, "good"), (f"  {each.group or 'no group'}, {moving}{wave}{new}", "dim"), indent=2)
        shown = most and most // 3
        for move in each.moves[:shown]:
            name = f"room booked by {move.booking}" if move.booking else move.pod.removeprefix("Pod/")
            terminal.line(f"{name} -> {move.to}", (f"  {', '.join(move.devices)}", "dim"), indent=4)
        write_left_out(terminal, len(each.moves), shown, indent=4)
        if each.in_steps:
            budgets = shortened([name.partition("/")[2] for name in each.in_steps], most)
            terminal.paragraph(f"It drains in steps, under the budget {budgets}.", indent=4)
    write_left_out(terminal, len(removals), most)
    write_unchecked(terminal, sorted({text for each in removals for text in each.unchecked}), indent=2)


def _write_teams(terminal: Terminal, plan: Plan, most: int | None) -> None:
    if plan.by:
        terminal.heading(f"Nodes that would go if no pod blocked them, by {plan.by}")
        terminal.paragraph(SHARING if plan.teams else "There are none.", "dim", indent=2)
    for team in plan.teams[:most]:
        terminal.line((team_name(plan, team), "bold"), indent=2)
        terminal.paragraph(describe_team(team), indent=4)
        if team.fixes:
            terminal.paragraph(f"Its fixes: {', '.join(str(index + 1) for index in team.fixes)}", indent=4)
    write_left_out(terminal, len(plan.teams), most)


def _write_fixes(terminal: Terminal, plan: Plan, most: int | None) -> None:
    if plan.fixes:
        terminal.heading("Fixes that would free more, each one simulated")
    if len(plan.fixes) > 1:
        terminal.paragraph(EACH_ALONE, "dim", indent=2)
    for rank, fix in enumerate(plan.fixes, start=1):
        write_changes(terminal, fix.changes, most, indent=1, lead=f"{rank:>2}. ", effect=fix_effects(fix, most))
    if plan.untried_fixes:
        terminal.line((f"... and {plan.untried_fixes:,} smaller ones, which were not simulated", "dim"), indent=2)


def _write_stays(terminal: Terminal, stays: Sequence[Stay], most: int | None) -> None:
    groups: dict[str, list[str]] = defaultdict(list)
    for each in stays:
        groups[each.reason].append(each.node)
    if groups:
        terminal.heading("Nodes that stay")
    gloss = {
        "BudgetSpent": " (pods that don't come back use up a budget)",
        "ReceivesPods": " (takes pods in this plan)",
    }
    for reason, nodes in sorted(groups.items(), key=lambda entry: (-len(entry[1]), entry[0])):
        terminal.paragraph(f"{reason}{gloss.get(reason, '')}: {shortened(nodes, most)}", indent=2)
    excepted = [f"Excepted on {each.node}: {text}" for each in stays for text in each.exceptions]
    for text in excepted[:most]:
        terminal.paragraph(text, "dim", indent=2)
    write_left_out(terminal, len(excepted), most)
    if groups:
        terminal.paragraph("`scalegate explain node/NAME`, given this cluster, lists its blockers.", "dim", indent=2)
