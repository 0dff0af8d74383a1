"""Refuses input that mixes two clusters, or two moments of one. Merged, they would be a cluster that never was."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

from scalegate.errors import InputError, Place, problem
from scalegate.wording import timestamp
from scalegate_schemas.objects.meta import Object

# These can't be deleted, so their UIDs are as old as the cluster.
_IDENTIFYING = ("Namespace/kube-system", "Namespace/default", "Namespace/kube-public")
_HINT = "Give one of them at a time, or leave one out with --exclude."


@dataclass(eq=False)
class _Origin:
    """One List, or the documents of one file."""

    place: Place
    added: list[Object] = field(default_factory=list)
    _by_subject: dict[str, Object] = field(default_factory=dict)

    @property
    def objects(self) -> dict[str, Object]:
        """By subject. Only input in which an object is repeated needs that."""
        self._by_subject.update((item.subject, item) for item in self.added)
        self.added.clear()
        return self._by_subject

    def subjects(self, kind: str) -> set[str]:
        return {subject for subject, item in self.objects.items() if item.kind == kind}


class Origins:
    """Which objects were written together."""

    def __init__(self) -> None:
        self.snapshots: dict[datetime, Place] = {}
        self._repeated: set[str] = set()
        """The subjects that were read more than once."""
        self._origins: list[_Origin] = []
        self._current: _Origin | None = None

    def start_list(self) -> None:
        self._current = None

    def add(self, item: Object, place: Place, repeated: bool) -> None:
        origin = self._current
        if repeated:
            self._repeated.add(item.subject)
        if origin is None or origin.place.file != place.file or (repeated and item.subject in origin.objects):
            origin = self._current = _Origin(place)
            self._origins.append(origin)
        origin.added.append(item)

    def require_one_cluster(self) -> None:
        sharing: dict[str, list[_Origin]] = defaultdict(list)
        for origin in self._origins if self._repeated else ():
            for subject in sorted(origin.objects.keys() & self._repeated):
                sharing[subject].append(origin)
        for subject in _IDENTIFYING:
            places = {uid: each.place for each in sharing[subject] if (uid := each.objects[subject].metadata.uid)}
            for first, second in pairwise(places.values()):
                raise _mixed("two clusters", first, second, f"the UIDs of {subject} differ")
        for earlier, later in pairwise(sorted(self.snapshots)):
            cause = f"they are snapshots of {timestamp(earlier)} and {timestamp(later)}"
            raise _mixed("two moments", self.snapshots[earlier], self.snapshots[later], cause)
        for one, other in dict.fromkeys(pair for origins in sharing.values() for pair in pairwise(origins)):
            _compare(one, other)


def _compare(one: _Origin, other: _Origin) -> None:
    """Lists may overlap, and an object may change between two kubectl commands. But they must list the same things."""
    copies = {key: (one.objects[key], other.objects[key]) for key in sorted(one.objects.keys() & other.objects.keys())}
    changed = [
        key for key, (a, b) in copies.items() if _differ(a.metadata.resource_version, b.metadata.resource_version)
    ]
    replaced = [key for key, (a, b) in copies.items() if _differ(a.metadata.uid, b.metadata.uid)]
    nodes, pods = (one.subjects("Node"), other.subjects("Node")), _pods_in_common_namespaces(one, other)
    if replaced and all(nodes):
        what = "two moments of a cluster" if _same_identity(copies) else "two clusters, or two moments of one"
        raise _mixed(what, one.place, other.place, f"the UIDs of {replaced[0]} differ")
    both_are_whole = bool(nodes[0] & nodes[1]) and all(pods)
    for first, second in (nodes, pods):
        mostly_the_same = 2 * len(first & second) > max(len(first), len(second))
        if first != second and (both_are_whole or (mostly_the_same and (changed or replaced))):
            cause = f"only one of them has {min(first ^ second)}"
            raise _mixed("two moments of a cluster", one.place, other.place, cause)
    if changed and both_are_whole:
        cause = f"the resourceVersions of {changed[0]} differ"
        raise _mixed("two moments of a cluster", one.place, other.place, cause)


def _differ(one: str, other: str) -> bool:
    return bool(one and other) and one != other


def _same_identity(copies: dict[str, tuple[Object, Object]]) -> bool:
    return any(copies[subject][0].metadata.uid for subject in _IDENTIFYING if subject in copies)


def _pods_in_common_namespaces(one: _Origin, other: _Origin) -> tuple[set[str], set[str]]:
    first, second = ({key: each.objects[key].namespace for key in each.subjects("Pod")} for each in (one, other))
    common = set(first.values()) & set(second.values())
    return {key for key in first if first[key] in common}, {key for key in second if second[key] in common}


def _mixed(what: str, first: Place, second: Place, evidence: str) -> InputError:
    names = (first, second) if first.file == second.file else (first.file, second.file)
    return problem(f"the input mixes {what}, in {names[0]} and {names[1]}: {evidence}", hint=_HINT)
