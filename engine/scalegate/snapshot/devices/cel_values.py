"""Quantities and versions for CEL.

The library has no opaque types, so each travels as tagged bytes whose order and equality are those of the value.
It cuts bytes short at a zero, so numbers are written in hexadecimal.
"""

import re

from scalegate_schemas.units import NANO, parse_quantity

_QUANTITY, _VERSION = b"q", b"v"
_QUANTITY_ZERO = 1 << 127

_NUMBER = r"(?:0|[1-9]\d*)"
_LABEL = rf"(?:{_NUMBER}|\d*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = re.compile(
    rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})(?:-({_LABEL}(?:\.{_LABEL})*))?(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?",
    re.A,
)
_LOOSE_SEMVER = re.compile(r"v?(\d+)(?:\.(\d+)(?:\.(\d+)([-+].*)?)?)?", re.A)


def from_nanos(nanos: int) -> bytes:
    return _QUANTITY + (nanos + _QUANTITY_ZERO).to_bytes(16).hex().encode()


def quantity(text: str) -> bytes:
    return from_nanos(parse_quantity(text))


def nanos_of(value: bytes | int) -> int:
    if isinstance(value, int):
        return value * NANO
    if value[:1] != _QUANTITY:
        raise ValueError("not a quantity")
    return int(value[1:], 16) - _QUANTITY_ZERO


def add(left: bytes, right: bytes | int) -> bytes:
    return from_nanos(nanos_of(left) + nanos_of(right))


def subtract(left: bytes, right: bytes | int) -> bytes:
    return from_nanos(nanos_of(left) - nanos_of(right))


def is_integer(value: bytes) -> bool:
    whole, fraction = divmod(nanos_of(value), NANO)
    return not fraction and abs(whole) < 2**63


def as_integer(value: bytes) -> int:
    if not is_integer(value):
        raise ValueError("the quantity is not an integer")
    return nanos_of(value) // NANO


def semver(text: str, normalize: bool = False) -> bytes:
    if normalize and (loose := _LOOSE_SEMVER.fullmatch(text)):
        text = ".".join(str(int(part or 0)) for part in loose.groups()[:3]) + (loose[4] or "")
    match = _SEMVER.fullmatch(text)
    if not match:
        raise ValueError(f"{text!r} is not a semantic version")
    release = b"".join(_digits(part) for part in match.groups()[:3])
    # Numeric labels sort before words, and any pre-release before the release. Build metadata has no rank.
    labels = [
        b"#" + _digits(label) if label.isdigit() else b"$" + label.encode() + b" "
        for label in (match[4].split(".") if match[4] else ())
    ]
    return _VERSION + release + (b"".join(labels) or b"~")


def _digits(number: str) -> bytes:
    return int(number).to_bytes(8).hex().encode()


def version_part(value: bytes, position: int) -> int:
    if value[:1] != _VERSION:
        raise ValueError("not a version")
    return int(value[1 + 16 * position : 17 + 16 * position], 16)


def compare(left: bytes, right: bytes) -> int:
    if left[:1] != right[:1]:
        raise ValueError("a quantity can't be compared with a version")
    return (left > right) - (left < right)
