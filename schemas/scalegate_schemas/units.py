"""Kubernetes quantities and Go durations."""

import math
import re
from fractions import Fraction
from functools import lru_cache
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

NANO = 10**9
MILLI = 10**6
_LARGEST = (2**63 - 1) * NANO

_NUMBER, _SCALE = r"(?:\d{1,40}\.?\d{0,40}|\.\d{1,40})", r"(?:[eE]([+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE]|))"
_QUANTITY = re.compile(rf"([+-]?{_NUMBER}){_SCALE}", re.A)
UNSIGNED_QUANTITY = rf"(?a)\A{_NUMBER}{_SCALE}\Z"
_NANOS = {
    **{name: 1000**power for power, name in enumerate([*"num", "", *"kMGTPE"])},
    **{f"{name}i": NANO * 1024**power for power, name in enumerate("KMGTPE", start=1)},
}

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_DURATION_PART = re.compile(r"(\d{1,18}(?:\.\d{0,18})?|\.\d{1,18})(ns|us|µs|ms|s|m|h)", re.A)
_DURATION = re.compile(rf"(?:{_DURATION_PART.pattern})+|0", re.A)


def parse_quantity(value: object) -> int:
    """A quantity in billionths, the finest that Kubernetes keeps. Like Kubernetes, it rounds away from zero."""
    return nanos_in(str(value).strip())


@lru_cache(maxsize=4096)
def nanos_in(text: str) -> int:
    """`parse_quantity`, for text with no space around it."""
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise ValueError(f"{text[:40]!r} is not a quantity such as 500m, 2 or 16Gi")
    number, exponent, suffix = match.groups()
    if not exponent and number.isdecimal():  # nearly all
        return nanos if (nanos := int(number) * _NANOS[suffix]) < _LARGEST else _LARGEST
    scale = NANO * Fraction(10) ** int(exponent) if exponent else _NANOS[suffix]
    exact = (Fraction(number) if "." in number else int(number)) * scale
    size = min(math.ceil(abs(exact)), _LARGEST)
    return -size if exact < 0 else size


def parse_duration(value: object) -> float:
    """A duration in seconds."""
    text = str(value).strip()
    if not _DURATION.fullmatch(text):
        raise ValueError(f"{text[:40]!r} is not a duration such as 90s, 15m or 1h30m")
    return sum((float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(text)), 0.0)


def format_amount(resource: str, amount: int) -> str:
    """As a manifest would have it, from millicores or whole units. Bytes are rounded down to a tenth of a unit."""
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    suffix, size = _unit(resource, amount, ("Gi", "Mi", "Ki"))
    return f"{amount * 10 // size / 10:.1f}".removesuffix(".0") + suffix if suffix else str(amount)


def quantity_text(resource: str, nanos: int, named: bool = True) -> str:
    """For comparing in a sentence, so to three decimals: 1.5 cpu or 512Mi memory."""
    suffix, size = _unit(resource, nanos // NANO, ("Ti", "Gi", "Mi", "Ki"))
    return f"{nanos / NANO / size:,.3f}".rstrip("0").rstrip(".") + suffix + (f" {resource}" if named else "")


def _unit(resource: str, amount: int, suffixes: tuple[str, ...]) -> tuple[str, int]:
    """The first that is not larger than the amount, if the resource is counted in bytes."""
    name = resource.rpartition("/")[2].removeprefix("requests.").removeprefix("limits.")
    in_bytes = name in ("memory", "storage", "ephemeral-storage") or name.startswith("hugepages-")
    units = ((suffix, _NANOS[suffix] // NANO) for suffix in suffixes if in_bytes)
    return next((unit for unit in units if amount >= unit[1]), ("", 1))


def format_duration(seconds: float) -> str:
    """Go's notation, to the second, which `parse_duration` reads back."""
    minutes, second = divmod(round(abs(seconds)), 60)
    hour, minute = divmod(minutes, 60)
    text = "".join(f"{count}{unit}" for count, unit in ((hour, "h"), (minute, "m"), (second, "s")) if count)
    return ("-" if seconds < 0 else "") + text if text else "0s"


def describe_duration(seconds: float) -> str:
    """For people: in days once it is longer than two."""
    return f"{seconds // 86400:.0f} days" if seconds >= 2 * 86400 else format_duration(seconds)


Quantity = Annotated[int, BeforeValidator(parse_quantity), WithJsonSchema({"type": ["string", "number"]})]
