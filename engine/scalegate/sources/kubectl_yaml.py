"""YAML values as kubectl reads them, which no library does by default."""

import re
from typing import Any

import yaml
from yaml.constructor import ConstructorError, SafeConstructor

_TAG = "tag:yaml.org,2002:"
_TRUE = ("yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE")
_FALSE = ("no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE")
_DIGITS = list("-+.0123456789")


class KubectlLoader(yaml.CSafeLoader):
    """`no` and `on` are booleans, `0644` and `1e3` are numbers, and `1:30`, `=` and dates are strings.

    `y` and `n` stay strings, as other tools write such names unquoted. A boolean field still accepts them.
    """

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


for _name, _pattern, _first in (
    ("null", "~|null|Null|NULL|", [*"~nN", ""]),
    ("merge", "<<", ["<"]),
    ("bool", "|".join(_TRUE + _FALSE), list("yYnNoOtTfF")),
    ("int", r"[-+]?(0b[01]{1,64}|0o?[0-7]{1,22}|0x[0-9a-fA-F]{1,16}|0|[1-9][0-9_]{0,24})", _DIGITS),
    ("float", r"[-+]?(\.[0-9]{1,99}|[0-9]{1,99}(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?", _DIGITS),
):
    KubectlLoader.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})\\Z"), _first)


def construct(node: yaml.Node) -> Any:
    """A value that JSON can hold. Keys become strings, and of two equal keys the last counts."""
    if isinstance(node, yaml.MappingNode):
        SafeConstructor().flatten_mapping(node)
        return {_key(key): construct(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [construct(item) for item in node.value]
    try:
        return _scalar(node.tag.removeprefix(_TAG), node.value)
    except ValueError:
        raise ConstructorError(problem=f"{node.value[:40]!r} is not a number", problem_mark=node.start_mark) from None


def _scalar(tag: str, text: str) -> object:
    match tag:
        case "null":
            return None
        case "bool":
            return text in _TRUE
        case "int":
            digits = text.replace("_", "")
            return int(digits, 8 if re.fullmatch("[-+]?0[0-7]+", digits) else 0)
        case "float":
            return int(number) if (number := float(text)).is_integer() else number
    return text


def _key(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise ConstructorError(problem="a key must be plain text", problem_mark=node.start_mark)
    value = construct(node)
    return value if isinstance(value, str) else str(value).lower()
