"""Loads the built-in policies, then profiles, then the user's files."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeVar

from scalegate.documents import Document, Map, place
from scalegate.errors import InputError, Problem, did_you_mean, problem
from scalegate.rules.compiler import Compiler
from scalegate.rules.layers import PolicyFiles, PolicySource, built_in, is_built_in
from scalegate.rules.migration import is_newer
from scalegate.rules.params import OWN, Origin, Param, Params
from scalegate.rules.policy import Policy, Rule
from scalegate.rules.profiles import Profiles
from scalegate.rules.values import read_value
from scalegate.rules.variants import Variants
from scalegate_schemas.facts.base import AnyVocabulary
from scalegate_schemas.policy import OverlayFile, ParamSpec, PolicyFile
from scalegate_schemas.report import Autoscaler

T = TypeVar("T")

OTHER_KINDS = ("Baseline", "Config", "Exceptions", "Injector", "Invariants", "PolicyTest", "Prices", "WorkloadKind")
"""Kinds that may lie beside policies, and that are read elsewhere."""

_shipped: dict[object, Policy] = {}
"""Policies that no file of a team changes are compiled once. Built-in documents live as long as the process."""


@dataclass(frozen=True)
class Library:
    policies: Mapping[str, Policy]
    params: Params
    profiles: tuple[str, ...]
    others: tuple[Document, ...]
    resolved: Profiles = field(compare=False, repr=False)
    """`profiles`, with those that they extend."""
    _compile: Callable[[tuple[str, ...]], "Library"] = field(compare=False, repr=False)
    autoscalers: tuple[Autoscaler, ...] = ()
    """What the profiles and params were fitted to. Empty until a cluster has been looked at."""
    _read: dict[object, Any] = field(default_factory=dict, compare=False, repr=False)

    def of_kind(self, kind: str) -> list[Document]:
        return [document for document in self.others if document.kind == kind]

    def once(self, read: Callable[["Library"], T]) -> T:
        """What `read` makes of the rules and documents. It is kept, whatever the params become."""
        if read not in self._read:
            self._read[read] = read(self)
        found: T = self._read[read]
        return found

    @property
    def rules_and_notes(self) -> list[Rule]:
        return [rule for policy in self.policies.values() for rule in policy.rules_and_notes]

    @property
    def reads_raw_objects(self) -> bool:
        return any(rule.expressions for rule in self.rules_and_notes)

    def under(self, profiles: Iterable[str]) -> "Library":
        """The same files under other profiles. Each choice is compiled once, and params that were set stay so."""
        other = self._compile(tuple(dict.fromkeys(profiles)))
        return replace(other, params=other.params.keeping(self.params))

    def setting(self, values: Mapping[str, object], origin: Origin, source: str) -> "Library":
        """The same compiled rules with other param values."""
        params = self.params
        for name, value in values.items():
            params = params.setting(name, value, origin, source)
        return replace(self, params=params)


def load_library(
    vocabularies: Mapping[str, AnyVocabulary], sources: Iterable[PolicySource] = (), profiles: Iterable[str] = ()
) -> Library:
    found = PolicyFiles(sources)
    own = found.documents()

    @cache
    def compiled(chosen: tuple[str, ...]) -> Library:
        resolved = Profiles(found, chosen)
        policies, params = _compile(vocabularies, own, resolved)
        others = tuple(each for each in own if each.kind in OTHER_KINDS)
        return Library(policies, params, tuple(map(str, chosen)), others, resolved, compiled)

    return compiled(tuple(dict.fromkeys(profiles)))


def _compile(
    vocabularies: Mapping[str, AnyVocabulary], own: list[Document], profiles: Profiles
) -> tuple[dict[str, Policy], Params]:
    variants = Variants(vocabularies, own, profiles)
    # Whole policies come first, so that every overlay applies to them whatever the files are called.
    layers = [
        *((each, Origin.DEFAULT) for name in vocabularies for each in built_in(f"{name}.yaml")),
        *((each, Origin.FILE) for each in own if each.kind == "Policy"),
        *variants.migrations,
        *profiles.layers(),
        *((each, Origin.FILE) for each in own if each.kind not in ("Policy", *OTHER_KINDS)),
    ]
    problems: list[Problem] = []
    params = shipped = Params({})
    for document, origin in layers:
        with document.collecting(problems):
            _check_shape(document, vocabularies, origin)
            if origin == Origin.RELEASE:
                params, shipped = _with_release_defaults(params, shipped, document)
            else:
                params = _with_params(params, shipped, document, origin, problems)
                shipped = params if origin == Origin.DEFAULT else shipped
    if problems:
        raise InputError(*problems)
    kinds = {param.name: param.kind for param in params}
    policies = {}
    for name, vocabulary in vocabularies.items():
        documents = [each for each in layers if name == variants.policy_of(each[0])]
        key = vocabulary, tuple(kinds.items()), *(id(document) for document, _ in documents)
        policies[name] = _shipped.get(key) or _policy(vocabulary, kinds, documents, problems)
        if not problems and all(is_built_in(document) for document, _ in documents):
            _shipped[key] = policies[name]
    if problems:
        raise InputError(*problems)
    return variants.applied(policies), params


def _policy(
    vocabulary: AnyVocabulary, kinds: Mapping[str, str], layers: list[tuple[Document, Origin]], problems: list[Problem]
) -> Policy:
    compiler = Compiler(vocabulary, kinds, problems)
    for document, origin in layers:
        if document.kind == "Policy":
            compiler.start_from(document)
        else:
            compiler.apply(document, origin)
    return compiler.policy()


def _check_shape(document: Document, vocabularies: Mapping[str, AnyVocabulary], origin: Origin) -> None:
    if document.kind == "Policy":
        document.parse(PolicyFile)
        name = document.data["name"]
    elif document.kind == "Overlay":
        overlay, name = document.parse(OverlayFile), document.data.get("policy")
        if name is None and (overlay.changes or overlay.otherwise):
            raise problem("an overlay that changes rules needs `policy`", hint=did_you_mean("", vocabularies))
        if overlay.extends and origin == Origin.FILE:
            raise problem("only a profile can extend another", document.data.place, "Move the file into profiles/.")
    else:
        hint = did_you_mean(document.kind, ("Policy", "Overlay", *OTHER_KINDS))
        raise problem(
            f"not a policy file: its kind is {document.kind or 'missing'}", place(document.data.get("kind")), hint
        )
    if name is not None and name not in vocabularies:
        raise problem(f"unknown policy {name}", place(name), did_you_mean(name, vocabularies))


def _with_release_defaults(params: Params, shipped: Params, document: Document) -> tuple[Params, Params]:
    """A default that a team's own copy of a policy has changed stays as the team wrote it."""
    for name, typed in document.data.get("params", {}).items():
        if params.values[name] == shipped.values[name]:
            params, shipped = (each.setting(name, typed, Origin.DEFAULT, "default") for each in (params, shipped))
    return params, shipped


def _with_params(
    params: Params, shipped: Params, document: Document, origin: Origin, problems: list[Problem]
) -> Params:
    own = not is_built_in(document)
    for name, typed in document.data.get("params", {}).items():
        with document.collecting(problems, at=name.place):
            if isinstance(typed, Map):
                spec = document._replace(data=typed).parse(ParamSpec)
                source = name.place.file_and_line if document.kind == "Overlay" else "default"
                apart = own and _is_another(shipped.find(name), spec, document)
                params = params.declaring(OWN + name if apart else name, spec, source)
            else:
                params = params.setting(params.meant_by(name) if own else name, typed, origin, name.place.file_and_line)
    return params


def _is_another(built_in: Param | None, spec: ParamSpec, document: Document) -> bool:
    """The team may have had the name first. A copy of a policy declares the built-in param itself."""
    if not built_in or not is_newer(built_in.name, "params"):
        return False
    with suppress(InputError):
        read_value(spec.default, built_in.kind, built_in.name)
        return document.kind == "Overlay"
    return True
