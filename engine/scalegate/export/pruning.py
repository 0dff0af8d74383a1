"""Cuts a cluster down to what the policies read, as its objects stream by."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from scalegate.discovery import history, karpenter
from scalegate.export.anonymize import Saved
from scalegate.export.autoscaler import STATUS_NAME
from scalegate.export.names import Names
from scalegate.export.roles import copy
from scalegate.export.shapes import SHAPES
from scalegate.rules.library import Library
from scalegate.simulation.kinds import kinds_of
from scalegate.sources.node_groups import described_groups
from scalegate.sources.raw import Entry, RawObject
from scalegate_schemas.objects.autoscaling import PRIORITIES
from scalegate_schemas.objects.kinds import find_kind
from scalegate_schemas.report import Notice

_EVENT_REASONS = (*history.EVENT_REASONS, *karpenter.EVENT_REASONS)
_STATUS_FLAG = re.compile(rf'"--{STATUS_NAME}=([^"]*)"'.encode())


class Pruner:
    def __init__(self, library: Library) -> None:
        self._names = Names(library)
        self._kinds, self._left_out = kinds_of(library), Counter[str]()
        self._kept: list[Saved] = []
        self._config_maps: list[tuple[object, bytes]] = []

    def tapping(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """The same entries, once each has been pruned."""
        for entry in entries:
            if isinstance(entry, RawObject):
                with suppress(msgspec.MsgspecError):  # the inventory names what can't be decoded
                    self._add(msgspec.json.decode(entry.json), entry)
            yield entry

    def saved(self) -> list[Saved]:
        """In an order that doesn't depend on the input's. Which ConfigMap is the status is known only now."""
        flagged = (name.decode() for _, json in self._kept for name in _STATUS_FLAG.findall(json))
        wanted = [self._names.params.values[STATUS_NAME], PRIORITIES, *flagged]
        return sorted([*self._kept, *(("ConfigMap", json) for name, json in self._config_maps if name in wanted)])

    def warnings(self) -> Iterator[Notice]:
        """An operator's kind can have a secret in any field, so none is saved."""
        if counts := ", ".join(f"{kind} ({count:,})" for kind, count in sorted(self._left_out.items())):
            message = f"Objects of operators' kinds were left out, though their pods were saved: {counts}."
            fix = "`check`, `fit` and `plan --apply` read them, so give those verbs the objects beside the snapshot."
            yield Notice(code="snapshot-lacks-kinds", message=message, fix=fix)

    def _add(self, data: object, raw: RawObject) -> None:
        if not isinstance(data, dict):
            return
        version = str(data.get("apiVersion") or raw.api_version)
        for group in described_groups(raw, version, name := str(data.get("kind") or raw.kind)) or ():
            self._add(msgspec.json.decode(group.json), group)
        kind = find_kind(version, name)
        if kind is None and (self._kinds.find(version, name) or self._kinds.is_used(version, name)):
            self._left_out[name] += 1
        if kind is None or (kind.name == "Event" and data.get("reason") not in _EVENT_REASONS):
            return
        named = {"apiVersion": version, "kind": kind.name}
        pruned = copy(SHAPES[kind.name], named | data | named, self._names)
        if kind.name != "ConfigMap":
            self._kept.append((kind.name, msgspec.json.encode(pruned)))
        elif isinstance(pruned.get("metadata"), dict):
            self._config_maps.append((pruned["metadata"].get("name"), msgspec.json.encode(pruned)))
