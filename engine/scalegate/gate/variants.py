"""Splits manifests that can't be applied together, such as those of dev/ and prod/, so that every copy is judged."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePath

from scalegate.gate.manifests import Located
from scalegate_schemas.objects.meta import Namespace
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget, HorizontalPodAutoscaler, ScaledObject, Workload

GATED = (Workload, Pod, Budget, HorizontalPodAutoscaler, ScaledObject, Namespace)
"""The kinds that bear on the gate's verdicts."""


def variants(copies: Sequence[Located], conflicts: Collection[str]) -> Iterator[list[Located]]:
    """Each folder that holds a rival copy goes with the folders that hold none. Rivals in one folder go by file."""
    gated = [each for each in copies if isinstance(each.item, GATED)]
    rivals = [each for each in gated if each.item.subject in conflicts]
    per_folder = Counter((str(PurePath(each.place.file).parent), each.item.subject) for each in rivals)
    crowded = {folder for (folder, _), count in per_folder.items() if count > 1}

    def home(copy: Located) -> str:
        folder = str(PurePath(copy.place.file).parent)
        return copy.place.file if folder in crowded else folder

    homes: dict[str, dict[str, list[Located]]] = {name: defaultdict(list) for name in sorted(set(map(home, rivals)))}
    shared = []
    for each in gated:
        if homes and home(each) in homes:
            homes[home(each)][each.item.subject].append(each)
        else:
            shared.append(each)
    if not homes:
        yield shared
    for own in homes.values():
        # One file may hold several renderings in a row.
        for index in range(max(map(len, own.values()))):
            yield shared + [same[min(index, len(same) - 1)] for same in own.values()]
