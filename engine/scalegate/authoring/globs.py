"""Which of some glob tests one text can pass together. z3's own strings gave no answer on a handful of them."""

import re
import string
from collections import deque
from collections.abc import Sequence
from fnmatch import fnmatchcase

Globs = tuple[str, ...]
"""One test: any of these matches."""
Region = frozenset[Globs]
"""The tests that a text passes."""
Rest = tuple[int, tuple[str, ...]]
"""The index of a test, and the tokens of one of its globs that are still to be matched."""

_TOKEN = re.compile(r"\[!?+\]?+[^\]]*\]|.", re.S)
_MOST_STEPS = 1_500_000


def region_of(text: str, tests: Sequence[Globs]) -> Region:
    return frozenset(test for test in tests if any(fnmatchcase(text, glob) for glob in test))


def regions(tests: Sequence[Globs]) -> dict[Region, str] | None:
    """Every region that some text is in, with a short such text. None if they are too many to list.

    It reads all texts at once, by length: a state is what may be left of each glob.
    """
    start = [(index, tuple(_TOKEN.findall(glob))) for index, test in enumerate(tests) for glob in test]
    takes = _alphabet({token for _, tokens in start for token in tokens})
    queue = deque([("", _state(start))])
    found, seen, steps = dict[Region, str](), set[frozenset[Rest]](), 0
    while queue:
        text, state = queue.popleft()
        if (steps := steps + len(takes) * (1 + len(state))) > _MOST_STEPS:
            return None
        moves = [(left[0], (index, left if left[0] == "*" else left[1:])) for index, left in state if left]
        for character, taken in takes.items():
            if (following := _state([rest for token, rest in moves if token in taken])) not in seen:
                seen.add(following)
                queue.append((text + character, following))
                found.setdefault(frozenset(tests[index] for index, left in following if not left), text + character)
    found.setdefault(region_of("", tests), "")
    return found


def _state(rests: list[Rest]) -> frozenset[Rest]:
    """A star may match nothing. Once only a star is left, that test is passed and its other globs don't matter."""
    for index, left in rests:
        if left and left[0] == "*":
            rests.append((index, left[1:]))
    passed = {index for index, left in rests if left == ("*",)}
    return frozenset(rest for rest in rests if rest[0] not in passed or rest[1] in ((), ("*",)))


def _alphabet(tokens: set[str]) -> dict[str, frozenset[str]]:
    """One character for each set of tokens that some character matches. Ranges change only beside their ends."""
    named = sorted({character for token in tokens for character in token})
    beside = (chr(code) for each in named for code in (ord(each) - 1, ord(each) + 1) if 0 <= code < 0x110000)
    found: dict[frozenset[str], str] = {}
    for character in ("x", *string.ascii_lowercase, *string.digits, *named, *beside):
        found.setdefault(frozenset(token for token in tokens if fnmatchcase(character, token)), character)
    return {character: taken for taken, character in found.items()}
