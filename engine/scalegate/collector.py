"""A cluster is millions of objects that live to the end, and scanning them for cycles doubles the time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

RARELY = 200_000_000
"""New objects between two scans."""


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """Of calls that overlap, only the one that raised the threshold puts it back."""
    before = gc.get_threshold()
    if not 0 < before[0] < RARELY:
        yield
        return
    gc.set_threshold(RARELY)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def free_later(*objects: object) -> None:
    """Freeing a cluster object by object is slow. In a cycle it waits for the collector, which doesn't run at exit."""
    kept = list(objects)
    kept.append(kept)
