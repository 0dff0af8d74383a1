"""Annotations that were meant for Cluster Autoscaler and don't reach it."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

from scalegate.facts.pods import SAFE_TO_EVICT, SAFE_VOLUMES
from scalegate_schemas.facts.pods import AnnotationFacts
from scalegate_schemas.objects.autoscaling import AUTOSCALER_PREFIXES
from scalegate_schemas.objects.meta import Object
from scalegate_schemas.objects.pods import DAEMON_SET_POD, MIRROR, Pod

_KEYS = (SAFE_TO_EVICT, SAFE_VOLUMES, DAEMON_SET_POD)
_NEAR_ENOUGH = 0.8


def annotation_facts(pod: Pod, owners: Iterable[Object]) -> AnnotationFacts:
    annotations = pod.metadata.annotations
    absent = [key for key in _KEYS if key not in annotations]
    volumes = annotations.get(SAFE_VOLUMES, "").split(",")
    return AnnotationFacts(
        misspelt=tuple(sorted(filter(_is_misspelt, annotations))),
        as_labels=tuple(key for key in absent if key in pod.metadata.labels),
        on_workload=tuple(
            key
            for key in absent
            if any(key in owner.metadata.annotations or key in owner.metadata.labels for owner in owners)
        ),
        spaced_volumes=tuple(name.strip() for name in volumes if name != name.strip()),
    )


def bears_on_facts(key: str) -> bool:
    """Some fact other than the map itself is derived from a label or an annotation with this key."""
    return key == MIRROR or key.startswith(AUTOSCALER_PREFIXES) or _is_misspelt(key)


@lru_cache(maxsize=4096)
def _is_misspelt(key: str) -> bool:
    """The name after the slash is compared alone, since the long prefix would make every key look alike."""
    name = key.rpartition("/")[2].lower()[:64]
    return key not in _KEYS and any(
        SequenceMatcher(None, name, known.rpartition("/")[2]).ratio() >= _NEAR_ENOUGH for known in _KEYS
    )
