"""Heavy parts are optional. A missing one says how to get it."""

from collections.abc import Iterator
from contextlib import contextmanager

from scalegate.errors import problem


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        hint = f"It comes with the extra scalegate[{extra}]. In a checkout, run: pip install -e '.[{extra}]'"
        raise problem(f"this needs the package {error.name}, which is not installed", hint=hint) from None
