"""Fork and revert, at a cost that depends on the changes and not on the size of the cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(slots=True)
class Fork:
    kept: bool = False

    def keep(self) -> None:
        """Keep the fork's changes when it closes. An outer fork can still revert them."""
        self.kept = True


class Journal:
    def __init__(self) -> None:
        self._undo: list[tuple[Callable[..., object], tuple[object, ...]]] = []
        self._open_forks = 0

    def on_revert(self, undo: Callable[..., object], *arguments: object) -> None:
        """Say how to take back a change that was just made. `undo` must not write to the journal."""
        if self._open_forks:
            self._undo.append((undo, arguments))

    @contextmanager
    def fork(self) -> Iterator[Fork]:
        fork, start = Fork(), len(self._undo)
        self._open_forks += 1
        try:
            yield fork
        finally:
            self._open_forks -= 1
            if not fork.kept:
                for undo, arguments in reversed(self._undo[start:]):
                    undo(*arguments)
            if not fork.kept or not self._open_forks:
                del self._undo[start:]
