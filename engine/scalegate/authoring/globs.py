"""Which of some globs can match one text together. z3's own strings can take minutes over that."""

import re
import string
from collections import deque
from collections.abc import Sequence
from fnmatch import fnmatchcase

Region = frozenset[str]
"""The globs that match a text."""

_TOKEN = re.compile(r"\[!?+\]?+[^\]]*\]|.", re.S)
_MOST_STEPS = 1_000_000


def region_of(text: str, globs: Sequence[str]) -> Region:
    return frozenset(glob for glob in globs if fnmatchcase(text, glob))


def regions(globs: Sequence[str]) -> dict[Region, str] | None:
    """Every region that some text is in, with a short such text. None if they are too many to list.

    It reads all texts at once, by length: a state is how far each glob may have got.
    """
    tokens = {glob: _TOKEN.findall(glob) for glob in globs}
    takes = _alphabet({token for each in tokens.values() for token in each})

    def reached(glob: str, at: int) -> list[tuple[str, int]]:
        stars = next((n for n, token in enumerate(tokens[glob][at:]) if token != "*"), len(tokens[glob]) - at)
        return [(glob, at + skipped) for skipped in range(stars + 1)]

    after = {
        (glob, at): (token, reached(glob, at + (token != "*")))
        for glob in globs
        for at, token in enumerate(tokens[glob])
    }
    queue = deque([("", frozenset(place for glob in globs for place in reached(glob, 0)))])
    found, seen, steps = dict[Region, str](), set[object](), 0
    while queue:
        text, state = queue.popleft()
        moves = [after[place] for place in state if place in after]
        if (steps := steps + len(takes) * (1 + len(moves))) > _MOST_STEPS:
            return None
        for character, taken in takes.items():
            following = frozenset(place for token, places in moves if token in taken for place in places)
            if following not in seen:
                seen.add(following)
                queue.append((text + character, following))
                found.setdefault(frozenset(glob for glob, at in following if at == len(tokens[glob])), text + character)
    found.setdefault(region_of("", globs), "")
    return found


def _alphabet(tokens: set[str]) -> dict[str, frozenset[str]]:
    """One character for each set of tokens that some character matches. Ranges change only beside their ends."""
    named = sorted({character for token in tokens for character in token})
    beside = (chr(code) for each in named for code in (ord(each) - 1, ord(each) + 1) if 0 <= code < 0x110000)
    found: dict[frozenset[str], str] = {}
    for character in ("x", *string.ascii_lowercase, *string.digits, *named, *beside):
        found.setdefault(frozenset(token for token in tokens if fnmatchcase(character, token)), character)
    return {character: taken for taken, character in found.items()}
