"""JSON text to raw objects. Items are found by scanning, and no tree is built."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from scalegate.errors import Place, problem
from scalegate.progress import tracked
from scalegate.sources.raw import Entry, Listing, RawObject, item_kind
from scalegate.wording import DUMP_COMMAND

_START = re.compile(rb'\s*(\{\s*("[^"\n]*"\s*:|\})|\[\s*[{\]])')


class _List(msgspec.Struct, rename="camel"):
    api_version: Any = ""
    kind: Any = None
    items: list[msgspec.Raw] | dict[str, Any] | str | float | bool | None = None
    metadata: Any = None


def is_json(text: bytes) -> bool:
    # JSON documents joined by --- are YAML. Only a small file is searched for that, as dumps are never made so.
    return bool(_START.match(text)) and text.find(b"\n---", 0, 2**24) < 0


def json_entries(text: bytes, file: str) -> Iterator[Entry]:
    try:
        yield from _Scan(text, file).entries()
    except RecursionError:
        raise problem("nested deeper than the limit of about 1,000 levels", Place(file)) from None
    except msgspec.DecodeError as error:
        at = re.search(r" \(byte (\d+)\)", str(error))
        offset = int(at[1]) if at else len(text.rstrip())
        place = Place(file, text.count(b"\n", 0, offset) + 1, offset - text.rfind(b"\n", 0, offset))
        cause = str(error).replace(at[0], "").removeprefix("JSON is malformed: ") if at else "the file is cut short"
        raise problem(f"not valid JSON: {cause}", place) from None


class _Scan:
    def __init__(self, text: bytes, file: str) -> None:
        self._text, self._file = text, file
        self._start, self._offset, self._line = 0, 0, 1

    def entries(self) -> Iterator[Entry]:
        try:
            # A dump is one List, and is then scanned once.
            documents = [(self._text, msgspec.json.decode(self._text, type=_List | list[msgspec.Raw]))]
        except msgspec.DecodeError:
            decoder = msgspec.json.Decoder(_List | list[msgspec.Raw] | str | float | bool | None)
            documents = [
                (raw, decoder.decode(raw)) for raw in msgspec.json.Decoder(msgspec.Raw).decode_lines(self._text)
            ]
        for raw, document in documents:
            if isinstance(document, list):
                yield from self._items(_List(items=document), "")
            elif isinstance(document, _List) and (kind := item_kind(document.kind)) is not None:
                yield from self._items(document, kind)
            elif isinstance(document, _List) and document.kind is None and isinstance(document.items, list):
                yield from self._items(document, "")
            else:
                yield RawObject(raw, self._place_of(raw))

    def _items(self, document: _List, kind: str) -> Iterator[Entry]:
        if isinstance(document.metadata, dict) and document.metadata.get("continue"):
            raise problem("this is one page of a longer list", Place(self._file), f"Get all of it with: {DUMP_COMMAND}")
        if not isinstance(document.items, list | None):
            raise problem("the items of a List must be a list", Place(self._file, self._line))
        version = str(document.api_version) if kind else ""
        yield Listing(version, kind, self._file)
        for item in tracked(document.items or (), f"Reading {self._file}"):
            yield RawObject(item, self._place_of(item), version, kind)

    def _place_of(self, raw: bytes | msgspec.Raw) -> Place:
        """Values come in the order of the text, so each is found just after the last."""
        head = bytes(memoryview(raw)[:256]).lstrip()
        if (start := self._text.find(head, self._offset, self._offset + 512)) < 0:  # a long search is slow to set up
            start = self._text.find(head, self._offset)
        self._line += self._text.count(b"\n", self._start, start)
        self._start, self._offset = start, start + len(raw)
        return Place(self._file, self._line)
