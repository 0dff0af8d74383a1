"""What the page's script is given. The sentences are those of the terminal."""

import io
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from scalegate.reports.autoscalers import autoscaler_line
from scalegate.reports.fixes import commands, remarks, titles, write_patches
from scalegate.reports.notices import grouped, head_sentences, other_warnings, sentences
from scalegate.reports.plan import SHARING, describe_team, exception_remarks, fix_gain, summary, team_name
from scalegate.wording import counted, some_of
from scalegate_schemas.answers.page import Page
from scalegate_schemas.answers.plan import Fix, Plan
from scalegate_schemas.objects.meta import Json
from scalegate_schemas.report import Decision, Notice, Report


def content_of(page: Page, arguments: Sequence[str]) -> Json:
    plan, report = page.plan, page.report
    going = sum(node.state == "goes" for node in page.nodes)
    return {
        "title": "Scale-down report" if page.alone else "Scale-down plan",
        "now": f"{plan.now:%Y-%m-%d %H:%M} UTC",
        "headline": [*(f"What if {supposed}." for supposed in plan.supposing), *summary(plan)],
        "context": [
            *([f"The map judges each node alone, and finds {going:,} that can go."] if page.alone else []),
            autoscaler_line(plan.autoscalers),
        ],
        "alerts": [*head_sentences(plan), *_without_room(plan), *sentences(plan.errors)],
        "arguments": shlex.join([*arguments, "--now", f"{plan.now:%FT%TZ}"]),
        "whatIf": bool(plan.supposing),
        "nodes": [
            {
                **node.model_dump(),
                "word": shlex.quote(f"node/{node.name}"),
                "fixes": None if node.fixes is None else list(map(_fix, node.fixes)),
            }
            for node in page.nodes
        ],
        "fixes": list(map(_fix, plan.fixes)),
        "teams": [
            {"name": team_name(plan, team), "text": describe_team(team), "blockers": team.blockers, "fixes": team.fixes}
            for team in plan.teams
        ],
        "aboutTeams": SHARING if plan.by else "To share the blocked nodes out among teams, add --by LABEL.",
        "lists": {
            "Scale-up": [*_rows(report, "scale-up"), *_unhelped(report)],
            "Pods without a node": [*_rows(report, "pending"), *_rows(report, "nomination")],
            "Capacity requests": list(_rows(report, "capacity")),
            "Warnings": list(_warnings([*other_warnings(plan), *other_warnings(report)])),
        },
    }


def _fix(fix: Fix) -> Json:
    write_patches(fix.changes, patch := io.StringIO())
    return {
        "titles": titles(fix.changes),
        "gain": fix_gain(fix),
        "nodes": [removal.node for removal in fix.removals],
        "remarks": [*remarks(fix.changes, None), *exception_remarks(fix)],
        "commands": "\n".join(commands(fix.changes)),
        "patch": patch.getvalue(),
    }


def _without_room(plan: Plan) -> Iterator[str]:
    pods = [each.pod for each in plan.landings if each.origin != "pending" and not each.to]
    if pods:
        yield f"No room for {counted(len(pods), 'pod')} of the what-if: {some_of(pods)}."


def _row(subjects: Iterable[str], label: str, *lines: str) -> Json:
    return {"subjects": list(dict.fromkeys(subjects)), "label": label, "lines": list(filter(None, lines))}


def _rows(report: Report, policy: str) -> Iterator[Json]:
    """Equal decisions are shown once."""
    alike: dict[tuple[str, str | None, str], list[Decision]] = defaultdict(list)
    for each in report.decisions:
        if each.policy == policy:
            alike[each.verdict, each.reason, each.message].append(each)
    for (verdict, reason, message), found in alike.items():
        fix = found[0].fix and f"Fix: {found[0].fix}"
        yield _row((each.subject for each in found), f"{verdict} {reason or ''}", message, fix)


def _unhelped(report: Report) -> Iterator[Json]:
    for each in report.unhelped:
        lines = *(f"{group}: {why}" for group, why in each.why_not.items()), *(f"Fix: {fix}" for fix in each.fixes)
        yield _row(each.pods, "undecided" if each.undecided else "no node is added", *lines)


def _warnings(notices: Iterable[Notice]) -> Iterator[Json]:
    return (_row(subjects, "", text, fix and f"Fix: {fix}") for (text, fix), subjects in grouped(notices).items())
