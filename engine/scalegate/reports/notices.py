"""Warnings and errors, as text. Equal ones are shown once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from scalegate.reports.terminal import Style, Terminal, some_of
from scalegate_schemas.report import Notice


def write_notices(terminal: Terminal, title: str, notices: Iterable[Notice], style: Style, most: int | None) -> None:
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for notice in notices:
        about = " ".join(filter(None, [notice.subject, notice.place and f"at {notice.place}"]))
        groups[notice.message, notice.fix] += [about] if about else []
    if groups:
        terminal.heading(title)
    for (message, fix), subjects in list(groups.items())[:most]:
        if subjects:
            terminal.paragraph(some_of(subjects, 3 if most else len(subjects)), style, indent=2)
        terminal.paragraph(message, "plain" if subjects else style, indent=4 if subjects else 2)
        if fix:
            terminal.paragraph(f"Fix: {fix}", indent=4)
    write_left_out(terminal, len(groups), most)


def write_unchecked(terminal: Terminal, unchecked: Sequence[str], indent: int) -> None:
    if unchecked:
        terminal.paragraph(f"Not checked: {some_of(unchecked)}.", "warn", indent=indent)


def write_left_out(terminal: Terminal, count: int, most: int | None) -> None:
    if most is not None and count > most:
        terminal.line((f"... and {count - most:,} more; --all shows them", "dim"), indent=2)
