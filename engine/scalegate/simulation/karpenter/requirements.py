"""The labels that a node may still get. Each pod that joins a planned node narrows them."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from scalegate.simulation.karpenter import POOL
from scalegate.wording import some_of
from scalegate_schemas.objects.nodes import CAPACITY_TYPE, INSTANCE_TYPE, ZONE
from scalegate_schemas.objects.selectors import Requirement

REGION = "topology.kubernetes.io/region"
ARCH, OS = "kubernetes.io/arch", "kubernetes.io/os"

_SYNONYMS = {
    "failure-domain.beta.kubernetes.io/zone": ZONE,
    "failure-domain.beta.kubernetes.io/region": REGION,
    "topology.ebs.csi.aws.com/zone": ZONE,
    "topology.disk.csi.azure.com/zone": ZONE,
    "beta.kubernetes.io/arch": ARCH,
    "beta.kubernetes.io/os": OS,
    "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
}
_WELL_KNOWN = {POOL, ZONE, REGION, INSTANCE_TYPE, ARCH, OS, CAPACITY_TYPE, "node.kubernetes.io/windows-build"}
_OF_A_TYPE = re.compile(r"karpenter\.[a-z0-9.]+/(instance|sku)-")
_OF_A_CLOUD = ("karpenter.k8s.aws/capacity-reservation-", "topology.k8s.aws/zone-id")


def describes_type(key: str) -> bool:
    return key in (ARCH, OS) or bool(_OF_A_TYPE.match(key))


def is_well_known(key: str) -> bool:
    """The cloud gives a node this label, so a NodePool need not declare it."""
    return key in _WELL_KNOWN or describes_type(key) or key.startswith(_OF_A_CLOUD)


class Values(NamedTuple):
    """The values that are listed or, with `inverted`, all others within the bounds."""

    listed: frozenset[str]
    inverted: bool = False
    least: float = float("-inf")
    most: float = float("inf")

    def has(self, value: str) -> bool:
        if (value in self.listed) == self.inverted:
            return False
        if (self.least, self.most) == (ANY.least, ANY.most):
            return True
        return bool(re.fullmatch("[+-]?[0-9]{1,18}", value)) and self.least <= int(value) <= self.most

    def both(self, other: "Values") -> "Values":
        if not self.inverted:
            return Values(frozenset(filter(other.has, self.listed)))
        if not other.inverted:
            return other.both(self)
        least, most = max(self.least, other.least), min(self.most, other.most)
        return Values(self.listed | other.listed, True, least, most) if least <= most else NONE

    @property
    def allows_absence(self) -> bool:
        """It is NotIn or DoesNotExist."""
        return self.inverted == bool(self.listed)

    def __str__(self) -> str:
        names = some_of(sorted(self.listed))
        if not self.inverted:
            return names or "no value"
        bounds = (("at least", self.least), ("at most", self.most))
        parts = [f"{word} {bound:.0f}" for word, bound in bounds if abs(bound) != ANY.most]
        return " and ".join([*parts, *([f"not {names}"] if names else [])]) or "any value"


ANY, NONE = Values(frozenset(), True), Values(frozenset())

LabelValues = frozenset[tuple[str, Values]]
"""By label. It is hashable, as few different ones occur and all that follows from one is cached."""


def one_of(key: str, *values: str) -> LabelValues:
    return frozenset({(key, Values(frozenset(values)))})


def normalized(requirements: Iterable[Requirement]) -> tuple[Requirement, ...]:
    return tuple(each._replace(key=_SYNONYMS.get(each.key, each.key)) for each in requirements)


def label_values(requirements: Iterable[Requirement]) -> LabelValues:
    found: dict[str, Values] = {}
    for key, operator, listed in normalized(requirements):
        found[key] = found.get(key, ANY).both(_values(operator, listed))
    return frozenset(found.items())


def _values(operator: str, listed: frozenset[str]) -> Values:
    if operator in ("In", "NotIn"):
        return Values(listed, operator == "NotIn")
    if operator in ("Exists", "DoesNotExist"):
        return ANY if operator == "Exists" else NONE
    if len(listed) != 1 or not re.fullmatch("-?[0-9]{1,18}", text := min(listed)):
        return NONE
    if operator.startswith("G"):
        return ANY._replace(least=int(text) + (operator == "Gt"))
    return ANY._replace(most=int(text) - (operator == "Lt"))


@lru_cache(maxsize=8192)
def by_label(values: LabelValues) -> Mapping[str, Values]:
    return dict(sorted(values, key=lambda each: each[0]))


@lru_cache(maxsize=8192)
def narrowed(offered: LabelValues, wanted: LabelValues) -> LabelValues:
    known = by_label(offered)
    return frozenset({**known, **{key: known.get(key, ANY).both(values) for key, values in wanted}}.items())


@lru_cache(maxsize=8192)
def conflicts(offered: LabelValues, wanted: LabelValues) -> tuple[str, ...]:
    """The labels for which no value suits both. One that `offered` doesn't mention counts as absent."""
    known = by_label(offered)
    return tuple(
        key
        for key, values in by_label(wanted).items()
        if (own := known.get(key, NONE)).both(values) == NONE and not (own.allows_absence and values.allows_absence)
    )
