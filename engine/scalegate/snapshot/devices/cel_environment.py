"""The CEL environment of a device selector. Import it lazily: it loads the CEL library."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_lists, ext_optional, ext_strings

from scalegate.snapshot.devices import cel_values as values
from scalegate.wording import cel_gist
from scalegate_schemas.units import NANO

_BOOL, _BYTES, _INT, _STRING = cel.Type.BOOL, cel.Type.BYTES, cel.Type.INT, cel.Type.STRING
_LIST = cel.Type.List(cel.Type.DYN)

_TOKEN = re.compile(
    r"""//[^\n]*|[rR](?:\"\"\".*?\"\"\"|'''.*?'''|"[^"]*"|'[^']*')"""
    r"""|(?P<quote>\"\"\"|'''|"|')(?:\\.|.)*?(?P=quote)"""
    r"""|(?P<domain>(?<![\w.])device\s*\.\s*(?:attributes|capacity)\s*\[(?!\s*\?))|\w+|.""",
    re.S,
)


class CelError(Exception):
    """An expression doesn't compile, or fails on a device."""


def compile_selector(expression: str) -> Callable[[dict[str, Any]], bool]:
    try:
        program = _environment().compile("".join(_with_empty_domains(expression)))
    except RuntimeError as error:
        raise CelError(f"doesn't compile: {cel_gist(error)}") from None

    def run(device: dict[str, Any]) -> bool:
        try:
            result = program.eval(data={"device": device})
        except RuntimeError as error:
            raise CelError(f"fails: {cel_gist(error)}") from None
        if result.type() == cel.Type.ERROR:
            raise CelError(f"fails: {cel_gist(result.value())}")
        if result.type() != _BOOL:
            raise CelError("gives neither true nor false")
        return bool(result.value())

    return run


def _with_empty_domains(expression: str) -> Iterator[str]:
    """Kubernetes reads an unknown domain as an empty map. The library's maps have no default, so spell it out."""
    closers: list[str] = []
    for token in _TOKEN.finditer(expression):
        text = token[0]
        if token["domain"]:
            closers.append("].orValue({}))")
            text = f"dyn({text}?"
        elif text == "[":
            closers.append("]")
        elif text == "]" and closers:
            text = closers.pop()
        yield text


def _parses(parse: Callable[..., bytes]) -> Callable[..., bool]:
    def check(*arguments: object) -> bool:
        try:
            parse(*arguments)
        except (ValueError, OverflowError):
            return False
        return True

    return check


def _sign(value: bytes) -> int:
    return values.compare(value, values.from_nanos(0))


def _find_all(text: str, pattern: str, limit: int = -1) -> list[str]:
    found = [match[0] for match in re.finditer(pattern, text, re.A)]
    return found if limit < 0 else found[:limit]


def _contains(outer: list[object], inner: list[object]) -> bool:
    return all(item in outer for item in inner)


# Name, result, and each list of parameters that it takes. A leading dot marks a method.
_FUNCTIONS: list[tuple[str, cel.Type, list[list[cel.Type]], Callable[..., object]]] = [
    ("quantity", _BYTES, [[_STRING]], values.quantity),
    ("isQuantity", _BOOL, [[_STRING]], _parses(values.quantity)),
    ("sign", _INT, [[_BYTES]], _sign),
    (".sign", _INT, [[_BYTES]], _sign),
    (".isInteger", _BOOL, [[_BYTES]], values.is_integer),
    (".asInteger", _INT, [[_BYTES]], values.as_integer),
    (".asApproximateFloat", cel.Type.DOUBLE, [[_BYTES]], lambda value: values.nanos_of(value) / NANO),
    (".add", _BYTES, [[_BYTES, _BYTES], [_BYTES, _INT]], values.add),
    (".sub", _BYTES, [[_BYTES, _BYTES], [_BYTES, _INT]], values.subtract),
    ("semver", _BYTES, [[_STRING], [_STRING, _BOOL]], values.semver),
    ("isSemver", _BOOL, [[_STRING], [_STRING, _BOOL]], _parses(values.semver)),
    (".major", _INT, [[_BYTES]], lambda value: values.version_part(value, 0)),
    (".minor", _INT, [[_BYTES]], lambda value: values.version_part(value, 1)),
    (".patch", _INT, [[_BYTES]], lambda value: values.version_part(value, 2)),
    (".compareTo", _INT, [[_BYTES, _BYTES]], values.compare),
    (".isGreaterThan", _BOOL, [[_BYTES, _BYTES]], lambda left, right: values.compare(left, right) > 0),
    (".isLessThan", _BOOL, [[_BYTES, _BYTES]], lambda left, right: values.compare(left, right) < 0),
    (".find", _STRING, [[_STRING, _STRING]], lambda text, pattern: "".join(_find_all(text, pattern, 1))),
    (".findAll", cel.Type.List(_STRING), [[_STRING, _STRING], [_STRING, _STRING, _INT]], _find_all),
    (".sum", cel.Type.DYN, [[_LIST]], sum),
    (".min", cel.Type.DYN, [[_LIST]], min),
    (".max", cel.Type.DYN, [[_LIST]], max),
    (".isSorted", _BOOL, [[_LIST]], lambda items: items == sorted(items)),
    ("sets.contains", _BOOL, [[_LIST, _LIST]], _contains),
    ("sets.equivalent", _BOOL, [[_LIST, _LIST]], lambda left, right: _contains(left, right) and _contains(right, left)),
    ("sets.intersects", _BOOL, [[_LIST, _LIST]], lambda left, right: any(item in left for item in right)),
]


@cache
def _environment() -> cel.Env:
    overloads: dict[str, list[cel.Overload]] = {}
    for name, result, signatures, function in _FUNCTIONS:
        overloads.setdefault(name.lstrip("."), []).extend(
            cel.Overload(f"{name}_{index}", result, parameters, is_member=name.startswith("."), impl=function)
            for index, parameters in enumerate(signatures)
        )
    return cel.NewEnv(
        variables={"device": cel.Type.Map(_STRING, cel.Type.DYN)},
        extensions=[
            ext_bindings.ExtBindings(),
            ext_lists.ExtLists(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
        ],
        functions=[cel.FunctionDecl(name, each) for name, each in overloads.items()],
    )
