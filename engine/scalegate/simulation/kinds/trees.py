"""Following paths through JSON, and merging it."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

Path = tuple[str | int, ...]


class Match(NamedTuple):
    value: Any
    path: Path
    keys: Path = ()
    """The steps that a * stood for."""


def steps_of(path: str) -> tuple[str, ...]:
    return tuple(step for step in path.split(".") if step)


def follow(value: Any, path: str) -> list[Match]:
    matches = [Match(value, ())]
    for step in steps_of(path):
        matches = [child for match in matches for child in _children(match, step)]
    return matches


def value_at(value: Any, path: str | None) -> Any:
    return next((match.value for match in follow(value, path)), None) if path else None


def nested(path: Sequence[str | int], value: Any) -> Any:
    """Mappings that have only `value`, at `path`."""
    for step in reversed(path):
        value = {step: value}
    return value


def _children(parent: Match, step: str) -> Iterator[Match]:
    value = parent.value
    if isinstance(value, dict) and "*" not in step and "?" not in step:
        yield from [Match(value[step], (*parent.path, step), parent.keys)] if step in value else ()
        return
    for key, child in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if fnmatchcase(str(key), step):
            yield Match(child, (*parent.path, key), (*parent.keys, key) if "*" in step else parent.keys)


def without_nulls(value: Any) -> Any:
    """As the API server prunes a custom resource."""
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return [without_nulls(each) for each in value] if isinstance(value, list) else value


def merged_by_name(base: Any, patch: Any) -> Any:
    """Mappings are merged by key. An item of a list is merged into the one of its name, or appended."""
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {key: merged_by_name(base.get(key), each) for key, each in patch.items()}
    if not (isinstance(base, list) and isinstance(patch, list)):
        return base if patch is None else patch
    items, rows = list(base), {_name(each): row for row, each in enumerate(base)}
    for each in patch:
        if _name(each) and _name(each) in rows:
            items[rows[_name(each)]] = merged_by_name(items[rows[_name(each)]], each)
        else:
            items.append(each)
    return items


def _name(item: Any) -> str:
    return str(item.get("name") or "") if isinstance(item, dict) else ""
