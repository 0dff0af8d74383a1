"""The line of a manifest that a patch changes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import yaml

from scalegate import files
from scalegate.errors import InputError, Place
from scalegate.simulation.kinds.trees import nested
from scalegate.yaml_nodes import compose

_LARGEST_FILE = 2**21
"""A larger one is a dump, which nobody edits."""


class Lines:
    """Reads each file once more. Where it can't, as for standard input, the object's first line is the answer."""

    def __init__(self) -> None:
        self._objects: dict[str, dict[int, yaml.Node]] = {}

    def of(self, place: Place, path: Sequence[str | int], patch: object) -> Place:
        """That of the deepest key of the patch that the object has already."""
        if place.file not in self._objects:
            self._objects[place.file] = {node.start_mark.line + 1: node for node in _objects_in(place.file)}
        keys = nested(path, patch)
        return place._replace(line=_line(self._objects[place.file].get(place.line), keys) or place.line)


def _objects_in(file: str) -> Iterator[yaml.Node]:
    with suppress(InputError):
        for document in compose(files.read(Path(file), _LARGEST_FILE), file) if Path(file).is_file() else ():
            yield document
            items = _children(document).get("items", (0, document))[1]
            yield from items.value if isinstance(items, yaml.SequenceNode) else ()


def _line(node: yaml.Node | None, keys: object) -> int:
    children = _children(node)
    for key, inner in keys.items() if isinstance(keys, dict) else ():
        if key in children:
            line, child = children[key]
            return _line(child, inner) or line
    return 0


def _children(node: yaml.Node | None) -> dict[str | int, tuple[int, yaml.Node]]:
    if isinstance(node, yaml.SequenceNode):
        return {index: (item.start_mark.line + 1, item) for index, item in enumerate(node.value)}
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return {str(key.value): (key.start_mark.line + 1, value) for key, value in pairs}
