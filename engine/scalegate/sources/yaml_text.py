"""YAML text to raw objects."""

import re
from collections.abc import Generator, Iterator
from itertools import islice, pairwise

import msgspec
import yaml

from scalegate.errors import InputError, Place, problem, problems_in
from scalegate.progress import tracked
from scalegate.sources.kubectl_yaml import KubectlLoader, construct
from scalegate.sources.raw import Entry, Listing, RawObject, item_kind
from scalegate.yaml_nodes import compose, place_of, yaml_errors

_LARGE = 2**20
_DUMP_START = re.compile(rb"(?:(?:---|#.*|)\r?\n)*apiVersion: v1\r?\nitems:\r?\n(?=- )")
_DUMP_END = re.compile(rb"\nkind: List\r?\nmetadata:.*(?:\r?\n  .*)*\s*(?=\Z|---)")
_AFTER_ITEMS = re.compile(rb"\n[^- \r\n#]|\n---")


def yaml_entries(text: bytes, file: str) -> Iterator[Entry]:
    """Large dumps by kubectl are read item by item, which is faster and takes less memory. The result is the same."""
    offset, line = 0, 1
    while len(text) - offset > _LARGE and (start := _DUMP_START.match(text, offset)):
        after = _AFTER_ITEMS.search(text, start.end())
        if after is None:
            raise _cut_short(Place(file, text.count(b"\n")))
        if not (end := _DUMP_END.match(text, after.start())):
            break
        line += text.count(b"\n", offset, start.end())
        lines = yield from _dump_items(text, start.end(), end.start() + 1, Place(file, line))
        line += lines + end[0].count(b"\n") - 1
        offset = end.end()
    yield from _documents(text[offset:], file, line - 1)


def _dump_items(text: bytes, start: int, end: int, first: Place) -> Generator[Entry, None, int]:
    """Parses one item at a time, and returns how many lines they take."""
    from scalegate.sources.fast_yaml import item_as_json

    yield Listing("", "")
    cuts = [start]
    while cuts[-1] < end:
        cuts.append(text.find(b"\n- ", cuts[-1], end) + 1 or end)
    line, plain_lines = first.line, set[bytes]()
    for index, (begin, stop) in enumerate(tracked(pairwise(cuts), f"Reading {first.file}", len(cuts) - 1)):
        item = text[begin:stop]
        if json := item_as_json(item, plain_lines):
            yield RawObject(json, Place(first.file, line))
        elif _stands_alone(item):
            yield from _documents(item, first.file, line - 1)
        else:
            yield from islice(_documents(text[start:end], first.file, first.line - 1), index, None)
            return text.count(b"\n", start, end)
        line += item.count(b"\n")
    return line - first.line


def _stands_alone(item: bytes) -> bool:
    """An alias may name an earlier item, and a quoted string may run on into what looked like the next."""
    try:
        return not any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(item, yaml.CSafeLoader))
    except yaml.YAMLError as error:
        return "quoted scalar" not in str(getattr(error, "context", ""))


def _documents(text: bytes, file: str, lines_before: int) -> Iterator[Entry]:
    def moved(place: Place) -> Place:
        return place._replace(line=place.line and place.line + lines_before)

    try:
        for node in tracked(compose(text, file, KubectlLoader), f"Reading {file}"):
            with yaml_errors(file):
                for entry in _document(node, file):
                    if isinstance(entry, RawObject):
                        yield msgspec.structs.replace(entry, place=moved(entry.place))
                    else:
                        yield entry if isinstance(entry, Listing) else entry._replace(place=moved(entry.place))
    except InputError as error:
        (found,) = problems_in(error)
        if found.cause.startswith("not valid YAML") and b"{{" in text:
            found = found._replace(hint="If this is a template, render it first, as with helm template.")
        raise InputError(found._replace(place=found.place and moved(found.place))) from None


def _document(node: yaml.Node, file: str) -> Iterator[Entry]:
    fields = _fields(node, file)
    stated = str(fields["kind"].value) if "kind" in fields else ""
    kind = item_kind(stated)
    place = Place(file, node.start_mark.line + 1)
    if isinstance(node, yaml.SequenceNode):
        yield from _items(node, file, "", "")
    elif kind is not None and "items" in fields:
        version = str(construct(fields["apiVersion"])) if kind and "apiVersion" in fields else ""
        yield Listing(version, kind, file)
        yield from _items(fields["items"], file, version, kind)
    elif fields.keys() >= {"apiVersion", "items"} and "List".startswith(stated):
        raise _cut_short(Place(file, node.end_mark.line))
    elif (value := construct(node)) is not None:
        yield RawObject(msgspec.json.encode(value), place)


def _fields(node: yaml.Node, file: str) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        return {}
    fields = {}
    for key, value in node.value:
        name = str(key.value)
        if name in ("kind", "items") and name in fields:
            # Keeping the last, as kubectl does, would drop a whole object without a word.
            hint = "Put a line with --- between documents."
            raise problem(f"the key {name} appears twice", place_of(key.start_mark, file), hint)
        fields[name] = value
    return fields


def _items(items: yaml.Node, file: str, version: str, kind: str) -> Iterator[RawObject]:
    if isinstance(items, yaml.SequenceNode):
        for item in items.value:
            yield RawObject(msgspec.json.encode(construct(item)), Place(file, item.start_mark.line + 1), version, kind)
    elif construct(items) is not None:
        raise problem("the items of a List must be a list", place_of(items.start_mark, file))


def _cut_short(place: Place) -> InputError:
    return problem("the dump is cut short: its closing `kind: List` is missing", place, "Dump the cluster again.")
