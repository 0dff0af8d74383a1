"""Finding the selectors that match a set of labels, without trying them all."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Generic, TypeVar

from scalegate_schemas.objects.selectors import Requirements, selects

T = TypeVar("T")


class SelectorIndex(Generic[T]):
    """Files each selector under one label that it requires."""

    def __init__(self) -> None:
        self._by_label: dict[tuple[str, str], list[tuple[Requirements, T]]] = defaultdict(list)
        self._unfiled: list[tuple[Requirements, T]] = []

    def add(self, requirements: Requirements, item: T) -> None:
        options = [[(key, value) for value in values] for key, operator, values in requirements if operator == "In"]
        if not options:
            self._unfiled.append((requirements, item))
            return
        # The least crowded label, since many selectors share one such as part-of.
        for label in min(options, key=lambda labels: sum(len(self._by_label.get(each, ())) for each in labels)):
            self._by_label[label].append((requirements, item))

    def remove(self, requirements: Requirements, item: T) -> None:
        labels = [(key, value) for key, operator, values in requirements if operator == "In" for value in values]
        for entries in [self._by_label[label] for label in labels] or [self._unfiled]:
            entries[:] = [entry for entry in entries if entry[1] is not item]
        for label in labels:
            if not self._by_label[label]:
                del self._by_label[label]

    def matching(self, labels: Mapping[str, str]) -> list[T]:
        if not (self._by_label or self._unfiled):
            return []
        candidates = self._unfiled.copy()
        for label in labels.items():
            candidates += self._by_label.get(label, ())
        return [item for requirements, item in candidates if selects(requirements, labels)]
