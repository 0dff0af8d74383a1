"""Policy tests as they are written, checked against the policies that they test."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from msgspec.structs import replace

from scalegate.authoring.samples import Sample
from scalegate.documents import Document, Map, place
from scalegate.errors import InputError, Place, Problem, did_you_mean, problem
from scalegate.rules.catalog import Catalog, Fact
from scalegate.rules.library import Library
from scalegate.rules.params import Origin
from scalegate.rules.policy import Policy
from scalegate.rules.values import read_value
from scalegate.sources.raw import Entry, RawObject
from scalegate.sources.reader import Source, text_entries
from scalegate_schemas.policy_tests import CaseSpec, PolicyTestFile

Loader = Callable[[tuple[str, ...] | None], Library]
"""Gives the library under the named profiles, or under those in force."""

_PLAIN_OBJECT: Mapping[str, Any] = {"metadata": {"labels": {}, "annotations": {}}, "spec": {}, "status": {}}


@dataclass(frozen=True)
class Case:
    spec: CaseSpec
    place: Place
    library: Library
    policy: Policy
    now: str | None
    sample: Sample
    raw_object: Mapping[str, Any]
    sources: list[Source]
    """Empty for a test of facts."""
    outputs: dict[Fact, Any]


@dataclass(frozen=True)
class _InlineObject:
    """It is read again as a manifest, so that its values get the types that kubectl would give them."""

    typed: Map

    def entries(self) -> Iterator[Entry]:
        for entry in text_entries(yaml.serialize(self.typed.node).encode(), self.typed.place.file):
            yield replace(entry, place=self.typed.place) if isinstance(entry, RawObject) else entry


def read_cases(documents: Iterable[Document], load: Loader) -> list[Case]:
    cases: list[Case] = []
    problems: list[Problem] = []
    for document in documents:
        for spec, typed in zip(document.parse(PolicyTestFile).tests, document.data["tests"], strict=True):
            with document.collecting(problems, f'test "{spec.name}": ', typed.place):
                cases.append(_case(spec, typed, document.data, load))
    if problems:
        raise InputError(*problems)
    return cases


def _case(spec: CaseSpec, typed: Map, file: Map, load: Loader) -> Case:
    def setting(key: str) -> Any:
        return file.get(key) if typed.get(key) is None else typed[key]

    profiles, name = setting("profiles"), setting("policy")
    library = load(None if profiles is None else (profiles,) if isinstance(profiles, str) else tuple(profiles))
    given = {**file.get("params", {}), **typed.get("params", {})}
    values = {library.params.meant_by(name): value for name, value in given.items()}
    library = library.setting(values, Origin.COMMAND_LINE, "the test")
    if name not in library.policies:
        cause = f"unknown policy {name}" if name else "it names no `policy`"
        raise problem(cause, place(name), did_you_mean(name or "", library.policies))
    sources: list[Source] = [Path(typed.place.file).parent / each for each in spec.files]
    sources += map(_InlineObject, typed.get("objects", ()))
    if bool(sources) == ("facts" in typed) or (sources and spec.object):
        raise problem("give either `facts`, or `objects` and `files`", hint="`facts: {}` is a plain subject.")
    policy = library.policies[name]
    catalog = Catalog(policy.vocabulary, {})
    _check_expectation(typed["expect"], policy, catalog)
    raw = yaml.safe_load(yaml.serialize(typed["object"].node)) if spec.object else _PLAIN_OBJECT
    sample = dict(_values(typed.get("facts") or {}, catalog))
    outputs = dict(_output(key, value, catalog) for key, value in typed["expect"].get("outputs", {}).items())
    return Case(spec, typed.place, library, policy, setting("now"), sample, raw, sources, outputs)


def _values(typed: Mapping[str, Any], catalog: Catalog) -> Iterator[tuple[Fact, Any]]:
    for name, value in typed.items():
        if name.startswith("params."):
            raise problem(f"{name} is no fact", place(name), "Give it under `params`.")
        if isinstance(value, Map) and (name in catalog.vocabulary.groups or catalog.find(name).kind == "map"):
            yield from _values({f"{name}.{key}": each for key, each in value.items()}, catalog)
            continue
        fact = catalog.find(name)
        if fact.kind == "map":
            raise problem(f"{name} takes a mapping", place(name))
        yield fact, None if value is None and fact.optional else read_value(value, fact.kind, name, fact.choices)


def _output(name: str, value: object, catalog: Catalog) -> tuple[Fact, Any]:
    output = catalog.output(name)
    return output, read_value(value, output.kind, name, output.choices)


def _check_expectation(typed: Map, policy: Policy, catalog: Catalog) -> None:
    """A rule that is gone is a failure, not a mistake in the test: the change under test may have removed it."""
    if not any(value not in (None, {}, "") for value in typed.values()):
        raise problem("it expects nothing", typed.place, "Give at least a verdict.")
    if typed.get("verdict") is not None:
        read_value(typed["verdict"], "text", f"a verdict of {policy.name}", catalog.verdicts)
