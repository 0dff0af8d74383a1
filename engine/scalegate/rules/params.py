"""Params: one set of names for all policies, each value with where it came from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from scalegate.documents import place
from scalegate.errors import did_you_mean, problem
from scalegate.rules.values import kind_of, read_value
from scalegate_schemas.policy import ParamSpec

OWN = "own:"
"""Starts the name of a team's param that has the name of a built-in one."""


class Origin(IntEnum):
    """A value gives way to one of the same or a later origin."""

    DEFAULT = 0
    RELEASE = 1
    PROFILE = 2
    CLUSTER = 3
    FILE = 4
    COMMAND_LINE = 5


@dataclass(frozen=True, slots=True)
class Param:
    name: str
    kind: str
    about: str
    aliases: tuple[str, ...]
    value: Any
    origin: Origin = Origin.DEFAULT
    source: str = "default"
    unreadable: bool = False
    """Its source gives a value that can't be read, so `value` is only a stand-in."""


class Values(dict[str, Any]):
    unreadable: frozenset[str] = frozenset()

    def __missing__(self, name: str) -> Any:
        raise problem(f"no policy declares the param {name}", hint="Facts are derived with it, so declare it again.")


class Params:
    """Never changes: `declaring` and `setting` give a new set."""

    def __init__(self, params: Mapping[str, Param]) -> None:
        self._params = params
        self.values = Values((name, param.value) for name, param in params.items())
        self.values.unreadable = frozenset(name for name, param in params.items() if param.unreadable)

    def __iter__(self) -> Iterator[Param]:
        return iter(self._params.values())

    def find(self, name: str) -> Param | None:
        return self._params.get(name) or next((param for param in self if name in param.aliases), None)

    def meant_by(self, name: str) -> str:
        """Where a team gives this name."""
        return OWN + name if OWN + name in self._params else name

    def keeping(self, earlier: "Params") -> "Params":
        """These, with the values of `earlier` that come before any profile's."""
        kept = {each.name: each for each in earlier if each.origin > Origin.PROFILE and each.name in self._params}
        return Params({**self._params, **kept})

    def as_unreadable(self, name: str) -> "Params":
        return Params({**self._params, name: replace(self._params[name], unreadable=True)})

    def declaring(self, name: str, spec: ParamSpec, source: str = "default") -> "Params":
        """One that is declared again keeps its type, as the engine may read it too. A new value names `source`."""
        old = self._params.get(name)
        kind = old.kind if old else spec.type or kind_of(spec.default)
        value = read_value(spec.default, kind, name)
        if old and old.origin > Origin.DEFAULT:
            return self
        aliases = (*spec.aliases, *(old.aliases if old else ()))
        source = source if old and old.value != value else "default"
        return Params({**self._params, str(name): Param(str(name), kind, spec.about, aliases, value, source=source)})

    def setting(self, name: str, typed: object, origin: Origin, source: str) -> "Params":
        param = self.find(name)
        if param is None:
            hint = did_you_mean(name.lstrip("-"), self._params) or "`scalegate policy show` lists them all."
            raise problem(f"unknown param {name}", place(name), hint)
        value = read_value(typed, param.kind, name)
        if origin < param.origin:
            return self
        return Params(
            {**self._params, param.name: replace(param, value=value, origin=origin, source=source, unreadable=False)}
        )
