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


class Strings:
    """Text as z3's strings, which globs and substrings need."""

    def literal(self, value: str) -> Any:
        return text(value)

    def variable(self, name: str) -> Any:
        return z3.String(name)

    def read(self, value: Any) -> str:
        return re.sub(r"\\u\{([0-9a-fA-F]+)\}", lambda match: chr(int(match[1], 16)), value.as_string())


class Numbered(Strings):
    """Text as numbers. That is exact where it is only ever tested for equality, and several times as fast."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def literal(self, value: str) -> Any:
        return z3.IntVal(self._numbers.setdefault(value, len(self._numbers)))

    def variable(self, name: str) -> Any:
        return z3.Int(name)

    def read(self, value: Any) -> str:
        number = value.as_long()
        return list(self._numbers)[number] if 0 <= number < len(self._numbers) else f"other-{number}"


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
