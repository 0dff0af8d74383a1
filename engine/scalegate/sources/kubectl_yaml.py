"""YAML values as kubectl reads them, which no library does by default."""

import base64
import math
import re
from typing import Any

import yaml
from yaml.constructor import ConstructorError

_TAG = "tag:yaml.org,2002:"
_PLAIN = "?"
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"), True),
    **dict.fromkeys(("no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
}
"""`y` and `n` stay strings, as other tools write such names unquoted. A boolean field still accepts them."""
_TYPES: dict[str, list[type]] = {"null": [type(None)], "bool": [bool], "int": [int], "float": [int, float]}
_INTEGER = re.compile(r"[-+]?(?:0b[01]+|0o[0-7]+|0x[0-9a-f]+|(0[0-7]*)|[1-9][0-9]{0,19})", re.IGNORECASE)
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_STRAY_UNDERSCORE = re.compile(r"(?<![0-9])_|_(?![0-9])")


class KubectlLoader(yaml.CSafeLoader):
    """Marks the scalars that have neither quotes nor a tag. `construct` gives them their type."""

    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> str:
        return _PLAIN if kind is yaml.ScalarNode and implicit[0] else f"{_TAG}str"


def construct(node: yaml.Node) -> Any:
    """A JSON value. `no` and `on` are booleans, `0644` and `1e3` numbers, and `1:30` and dates text."""
    if isinstance(node, yaml.MappingNode):
        return _mapping(node)
    if isinstance(node, yaml.SequenceNode):
        return [construct(item) for item in node.value]
    return _plain(node.value) if node.tag == _PLAIN else _tagged(node)


def _mapping(node: yaml.MappingNode) -> dict[str, Any]:
    """Of two equal keys the last counts, even if `<<` brings it in. Keys become strings."""
    found = {}
    for key, value in node.value:
        if key.value != "<<" or key.tag not in (_PLAIN, f"{_TAG}merge"):
            found[_key(key)] = construct(value)
            continue
        for source in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
            if not isinstance(source, yaml.MappingNode):
                raise _invalid("<< takes a mapping, or a list of mappings", source)
            found.update(_mapping(source))
    return found


def _key(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _invalid("a key must be plain text", node)
    value = construct(node)
    return value if isinstance(value, str) else str(value).lower()


def _plain(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "-+.0123456789" or (text[0] == "." and _STRAY_UNDERSCORE.search(text)):
        return text
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        value = int(digits, 8 if integer[1] else 0)
        if -(2**63) <= value < (2**63 if text[0] == "+" else 2**64):
            return value
    # What is too large for 64 bits, as a hash often is, stays text.
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def _tagged(node: yaml.Node) -> object:
    tag, text = node.tag.removeprefix(_TAG), node.value
    if tag == "binary":
        try:
            return base64.b64decode(text).decode(errors="replace")
        except ValueError:
            raise _invalid("this !!binary value is not base64", node) from None
    if tag not in _TYPES:
        return text
    if type(value := _plain(text)) not in _TYPES[tag]:
        raise _invalid(f"{text[:40]!r} is not a !!{tag}", node)
    return value


def _invalid(cause: str, node: yaml.Node) -> ConstructorError:
    return ConstructorError(problem=cause, problem_mark=node.start_mark)
