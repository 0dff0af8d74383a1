"""The ways in which a scheduling check says no."""

from typing import NamedTuple


class Refusal(NamedTuple):
    """Why a node won't do. Equal refusals are counted together across nodes."""

    cause: str
    text: str


class UndecidedError(Exception):
    """The input, or the search budget, doesn't allow an answer."""

    def __init__(self, cause: str, text: str) -> None:
        super().__init__(text)
        self.cause = cause
