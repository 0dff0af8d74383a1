"""Renames a snapshot: one pass collects its words, and a second replaces them."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any

import msgspec

from scalegate.export.names import Names
from scalegate.export.roles import copy
from scalegate.export.selectors import equivalent, twins, with_literals
from scalegate.export.shapes import SHAPES
from scalegate.export.words import WORD, pseudonyms, words_in
from scalegate.progress import tracked
from scalegate.rules.library import Library
from scalegate.simulation.taints import DELETION_CANDIDATE
from scalegate_schemas.objects.nodes import TO_BE_DELETED

# The values of these are times, and only the autoscaler or Karpenter reads them.
_TIMED = frozenset({TO_BE_DELETED.key, DELETION_CANDIDATE, "karpenter.sh/do-not-disrupt"})
_TIME = re.compile(r"[+-]?\d+|([\d.]+[a-zµ]{1,2})+")
_INTEGER = re.compile(r"[+-]?\d+")
# The random parts by whose form a provider's name for a group is tied to its nodes.
_GROUP_ID = re.compile(r"-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{8}-grp|\d+-vmss)$")
_SCALE_SET_NODE = re.compile(r"vmss[0-9a-z]{6}")
_WITH_DEVICES = ("ResourceSlice", "NodeGroup")

Saved = tuple[str, bytes]
"""An object's kind, and its JSON."""


class _Survey(Names):
    def __init__(self, library: Library) -> None:
        super().__init__(library)
        self.texts, self.compared, self.taint_keys, self.group_ids = set[str](), set[str](), set[str](), set[str]()
        self.fields, self.selectors = set[str](), set[str]()

    def text(self, text: str) -> str:
        self.texts.add(text)
        return text

    def label_value(self, key: str, value: str, compared: bool = False) -> str:
        if compared:
            self.compared.add(key)
        return self.text(value)

    def taint_key(self, key: str) -> str:
        self.taint_keys.add(key)
        return self.text(key)

    def cloud_group(self, name: str) -> str:
        self.group_ids.update(_GROUP_ID.findall(name))
        return self.text(name)

    def attribute(self, name: str) -> str:
        self.fields.add(name.rpartition("/")[2])
        return super().attribute(name)

    def selector(self, expression: str) -> str:
        self.selectors.add(expression)
        return with_literals(expression, self.text)


class Renamer(Names):
    def __init__(self, saved: Sequence[Saved], library: Library, public: Collection[str]) -> None:
        super().__init__(library)
        self._saved, self._survey = saved, _Survey(library)
        for kind, json in tracked(saved, "Collecting names"):
            copy(SHAPES[kind], msgspec.json.decode(json), self._survey)
        words = words_in(self._survey.texts)
        kept = {word for word in words if word.lower() in public or _SCALE_SET_NODE.fullmatch(word)}
        replacements = pseudonyms(words, kept | words_in(self._survey.group_ids))
        self._text = cache(lambda text: WORD.sub(lambda word: replacements.get(word[0], word[0]), text))
        self._uids: dict[str, str] = {}
        self._selectors: dict[str, str] = {}

    def renamed(self) -> Iterator[Saved]:
        """Devices come first, since they show whether a selector still picks the same ones."""
        originals = [msgspec.json.decode(json) for kind, json in self._saved if kind in _WITH_DEVICES]
        copies = [copy(SHAPES[each["kind"]], each, self) for each in originals]
        devices = list(twins(zip(_slices(originals), _slices(copies), strict=True)))
        for number, expression in enumerate(sorted(self._survey.selectors), 1):
            rewritten = with_literals(expression, self.text, self._survey.fields)
            self._selectors[expression] = equivalent(expression, rewritten, devices, number)
        yield from ((each["kind"], msgspec.json.encode(each)) for each in copies)
        for kind, json in tracked(self._saved, "Replacing names"):
            if kind not in _WITH_DEVICES:
                yield kind, msgspec.json.encode(copy(SHAPES[kind], msgspec.json.decode(json), self))

    def text(self, text: str) -> str:
        return self._text(text)

    def uid(self, uid: str) -> str:
        return uid and self._uids.setdefault(uid, f"id-{len(self._uids) + 1}")

    def label_value(self, key: str, value: str, compared: bool = False) -> str:
        form = _TIME if key in _TIMED else _INTEGER if key in self._survey.compared else None
        return value if form and form.fullmatch(value) else self.text(value)

    def taint_prefixes(self, prefix: str) -> Sequence[str]:
        """A prefix may end inside a word, so the keys that it matches stand in for it."""
        return [self.text(key) for key in sorted(self._survey.taint_keys) if key.startswith(prefix)]

    def selector(self, expression: str) -> str:
        return self._selectors[expression]


def _slices(objects: Sequence[Any]) -> Iterator[Any]:
    for item in objects:
        match item:
            case {"kind": "ResourceSlice", "spec": spec}:
                yield spec
            case {"spec": {"template": {"slices": list(specs)}}}:
                yield from specs
