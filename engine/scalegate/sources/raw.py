"""What every source yields."""

from typing import NamedTuple

import msgspec

from scalegate.errors import Place


class RawObject(msgspec.Struct, frozen=True, gc=False):
    """One document, or one item of a list, as JSON."""

    json: bytes | msgspec.Raw
    place: Place
    api_version: str = ""
    kind: str = ""
    """With `api_version`, stands in for what the items of a typed list leave out."""
    pod: object = None
    """What `parse_pod` made of it, if the source has had to parse it already."""


class Listing(NamedTuple):
    """Says that the input covers a kind, even if it has no object of it."""

    api_version: str
    kind: str
    file: str = ""
    complete: bool = False
    """It is known to have those of every namespace."""


class Skipped(NamedTuple):
    place: Place
    why: str


class Unread(Skipped):
    """Something skipped that is, or may well be, a part of the cluster."""


Entry = RawObject | Listing | Skipped


def item_kind(kind: object) -> str | None:
    """The kind of a list's items: empty for a mixed List, and None for what is no list."""
    return kind.removesuffix("List") if isinstance(kind, str) and kind.endswith("List") else None
