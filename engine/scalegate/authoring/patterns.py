"""Text and globs in z3's terms."""

import re
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import z3

_TOKEN = re.compile(r"\[!?+\]?+[^\]]*\]|[^*?\[]+|.", re.S)
_ASCII = [chr(code) for code in range(128)]


@cache
def text(value: str) -> Any:
    # z3 reads escapes in what it is given, so a backslash of the user's own must be escaped too.
    return z3.StringVal(value.replace("\\", "\\u{5c}"))


def text_of(value: Any) -> str:
    return re.sub(r"\\u\{([0-9a-fA-F]+)\}", lambda match: chr(int(match[1], 16)), value.as_string())


@cache
def glob_pattern(glob: str) -> Any | None:
    """What `fnmatchcase` matches. None for a [class] with characters beyond ASCII."""
    sort = z3.ReSort(z3.StringSort())
    parts = [z3.Re(text("")), z3.Re(text(""))]
    for token in _TOKEN.findall(glob):
        if token in ("*", "?"):
            parts.append(z3.Full(sort) if token == "*" else z3.AllChar(sort))
        elif token == "[" or not token.startswith("["):
            parts.append(z3.Re(text(token)))
        elif not token.isascii():
            return None
        else:
            negated = fnmatchcase("é", token)
            named = z3.Union(z3.Empty(sort), *(z3.Re(text(c)) for c in _ASCII if fnmatchcase(c, token) != negated))
            parts.append(z3.Diff(z3.AllChar(sort), named) if negated else named)
    return z3.Concat(*parts)
