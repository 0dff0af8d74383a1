"""Progress of long work, shown only where the command line has turned it on."""

from collections.abc import Iterable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

shown: ContextVar[bool] = ContextVar("shown", default=False)


def tracked(items: Iterable[T], doing: str, total: int | None = None) -> Iterable[T]:
    if not shown.get():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=doing, total=total, delay=0.7, leave=False, unit="")
