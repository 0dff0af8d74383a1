"""Takes items off a List, as kubectl prints it, while the text comes. The whole text would be most of the memory."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice

import msgspec

from scalegate import files
from scalegate.errors import Place
from scalegate.progress import tracked
from scalegate.sources.pods import parse_pod
from scalegate.sources.raw import Entry, Listing, RawObject

_HEAD = re.compile(rb'\{\n {4}"apiVersion": "v1",\n {4}"items": \[(?=\n {8}\{\n {12}"apiVersion")')
_TAIL = re.compile(
    rb'\n {4}\],\n {4}"kind": "List"(,\n {4}"metadata": \{\n {8}"resourceVersion": ""\n {4}\})?\n\}\n?\Z'
)
_INDENT = b"\n" + b" " * 8
_NEXT_ITEM = b"," + _INDENT + b"{"
_LARGEST_ITEM = 2**22
_ITEMS_AT_ONCE = 32
"""So that the code of each step stays in the processor's cache."""
_skip = msgspec.json.Decoder(msgspec.Raw).decode


def streamed_entries(
    blocks: Iterator[bytes], file: str, parse: Callable[[bytes, str], Iterator[Entry]]
) -> Iterator[Entry]:
    """`parse` gets any rest, with empty lines in place of the items taken. So it has the last word on anything odd."""
    text = next(blocks, b"")
    if not (head := _HEAD.match(text)):
        yield from parse(files.joined(chain([text], blocks)), file)
        return
    yield Listing("", "", file)
    text, line = text[head.end() + len(_INDENT) :], 4
    items: list[RawObject] = []
    for block in tracked(blocks, f"Reading {file}"):
        text, start = text + block, 0
        for end, lines in list(_item_ends(text)):
            # Indentation finds an item, and parsing proves it.
            if not (pod := parse_pod(json := text[start:end])) and not _is_valid(json):
                break
            items.append(RawObject(json, Place(file, line), "", "", pod))
            start, line = end + len(_NEXT_ITEM) - 1, line + lines
        if len(items) >= _ITEMS_AT_ONCE:
            yield from items
            items.clear()
        if len(text := text[start:]) > _LARGEST_ITEM:
            break
    yield from items
    text = files.joined(chain([text], blocks))
    if (tail := _TAIL.search(text, len(text) - 100)) and _is_valid(last := text[: tail.start()]):
        yield RawObject(last, Place(file, line))
    else:
        rest = files.joined([head[0], b"\n" * (line - 4), _INDENT, text])
        yield from islice(parse(rest, file), 1, None)  # without the List's second Listing


def _item_ends(text: bytes) -> Iterator[tuple[int, int]]:
    """The offset just after each item that another follows, and how many lines it has."""
    import numpy as np  # which a small file doesn't need

    codes, indent = np.frombuffer(text, np.uint8), len(_INDENT)
    breaks, start = codes == ord("\n"), 0
    closing = codes[indent:] == ord("}")
    closing &= breaks[:-indent]
    marks, at = closing.tobytes(), -1
    while (at := marks.find(1, at + 1)) >= 0:  # for so few, faster than numpy's nonzero
        if text.startswith(_NEXT_ITEM, end := at + indent + 1):
            yield end, int(np.count_nonzero(breaks[start:end])) + 1
            start = end + len(_NEXT_ITEM)


def _is_valid(json: bytes) -> bool:
    try:
        _skip(json)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True
