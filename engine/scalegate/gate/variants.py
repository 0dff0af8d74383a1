"""Splits manifests that can't be applied together, such as those of dev/ and prod/, so that every copy is judged."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePath

from scalegate.gate.manifests import Located
from scalegate_schemas.objects.meta import Namespace
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget, HorizontalPodAutoscaler, ScaledObject, Workload

GATED = (Workload, Pod, Budget, HorizontalPodAutoscaler, ScaledObject, Namespace)
"""The kinds that bear on the gate's verdicts."""

_Copies = dict[str, list[Located]]
"""By subject."""


def variants(copies: Sequence[Located], conflicts: Collection[str]) -> Iterator[list[Located]]:
    """A copy's home is its folder, or its file if that folder holds rivals. A home is never split."""
    gated = [each for each in copies if isinstance(each.item, GATED)]
    rivals = [each for each in gated if each.item.subject in conflicts]
    per_folder = Counter((str(PurePath(each.place.file).parent), each.item.subject) for each in rivals)
    crowded = {folder for (folder, _), count in per_folder.items() if count > 1}

    def home(copy: Located) -> str:
        folder = str(PurePath(copy.place.file).parent)
        return copy.place.file if folder in crowded else folder

    homes: dict[str, _Copies] = {name: defaultdict(list) for name in sorted(set(map(home, rivals)))}
    shared = []
    for each in gated:
        if homes and home(each) in homes:
            homes[home(each)][each.item.subject].append(each)
        else:
            shared.append(each)
    for own in _compatible(homes):
        # One file may hold several renderings in a row.
        for index in range(max(map(len, own.values()), default=1)):
            yield shared + [same[min(index, len(same) - 1)] for same in own.values()]


def _compatible(homes: Mapping[str, _Copies]) -> Iterator[_Copies]:
    """Unions of homes that share no name, until each home has been in one. In order of path, dev/* stay together."""
    waiting = dict(homes)
    while True:
        union: _Copies = {}
        for name, copies in [*waiting.items(), *homes.items()]:
            if union.keys().isdisjoint(copies):
                union |= copies
                waiting.pop(name, None)
        yield union
        if not waiting:
            return
