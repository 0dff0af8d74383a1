"""Pieces of the sentences that users read."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

DUMP_COMMAND = "scalegate snapshot --context NAME > cluster.json"
"""The one way to get a whole cluster, with the autoscaler's status, that hints and help texts give."""

CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Control characters in a name or annotation could otherwise rewrite the screen, or forge a line of a log."""
    return CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def capitalized(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the names in the rest of the text alone."""
    return text[:1].upper() + text[1:]


def cel_gist(error: object) -> str:
    """The first line of an error of the CEL library, without its status code and position."""
    return re.sub(r"^(?:[A-Z_]+: )*(?:<input>:\d+:\d+: )?", "", str(error).partition("\n")[0])


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def timestamp(moment: datetime) -> str:
    """As Kubernetes writes one. A time with no offset is in UTC."""
    return f"{moment.astimezone(UTC) if moment.tzinfo else moment:%Y-%m-%dT%H:%M:%SZ}"


def some_of(names: Sequence[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def predicate(refusal: str, plural: bool = False) -> str:
    """A refusal's text with its verb: "short of cpu" gives "lacks CPU", and "cordoned" gives "is cordoned"."""
    for start, verbs in (("short of ", ("lacks", "lack")), ("without ", ("lacks", "lack")), ("with ", ("has", "have"))):
        if refusal.startswith(start):
            rest = refusal.removeprefix(start)
            return f"{verbs[plural]} {'CPU' if rest == 'cpu' else rest}"
    return f"{'are' if plural else 'is'} {refusal}"


def nodes_refused(count: int, refusal: str) -> str:
    return f"{counted(count, 'node')} {predicate(refusal, count != 1)}"
