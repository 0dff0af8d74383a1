"""What the texts of `explain`, `plan` and `fit` share."""

from collections.abc import Mapping, Sequence
from typing import TextIO

from scalegate.reports.notices import other_warnings, write_head, write_left_out, write_notices, write_unchecked
from scalegate.reports.terminal import Style, Terminal
from scalegate.reports.text import MOST_ENTRIES, write_params
from scalegate.wording import capitalized, counted, some_of
from scalegate_schemas.answers.base import Answer, GroupOutlook


def begin(answer: Answer, out: TextIO, everything: bool) -> tuple[Terminal, int | None]:
    """The terminal, and how many entries of a list to show."""
    terminal, most = Terminal(out), None if everything else MOST_ENTRIES
    write_head(terminal, answer, most)
    return terminal, most


def finish(terminal: Terminal, answer: Answer, most: int | None) -> None:
    write_notices(terminal, "Errors: the answer is incomplete", answer.errors, "bad", most)
    write_notices(terminal, "Warnings", other_warnings(answer), "warn", most)
    write_params(terminal, answer.params)


def shortened(names: Sequence[str], most: int | None) -> str:
    return some_of(names, most // 2 if most else len(names))


def per_node(counts: Mapping[str, int], most: int | None) -> str:
    return shortened([f"{node} ({count:,})" for node, count in counts.items()], most)


def write_outlooks(terminal: Terminal, outlooks: Sequence[GroupOutlook], pods: int, most: int | None) -> None:
    for each in outlooks[:most]:
        limit = "" if each.max_size is None else f" of at most {each.max_size:,}"
        taken = f"{each.holds:,} of them" if each.holds < pods else "it" if pods == 1 else "them"
        growth = f"{counted(each.new_nodes, 'more node')} ({each.basis}) would take {taken}"
        why_not = "; ".join(each.why_not)
        style: Style = "good" if each.helps else "bad" if each.helps is False and not each.holds else "warn"
        if each.holds:
            text = f"{growth}, but {why_not}." if why_not else f"{growth}."
        else:
            text = f"{'not known' if each.helps is None else 'no help'}: {why_not}."
        terminal.line((each.group, "bold"), (f"  {counted(each.size, 'node')}{limit}", "dim"), indent=2)
        terminal.paragraph(capitalized(text), style, indent=4)
        write_unchecked(terminal, each.unchecked, indent=4)
    write_left_out(terminal, len(outlooks), most)
