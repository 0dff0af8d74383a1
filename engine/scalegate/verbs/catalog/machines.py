"""What is known of each instance type so far, and the catalog that follows from it."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from scalegate.simulation.karpenter.requirements import ARCH, OS
from scalegate_schemas.objects.instance_types import InstanceType
from scalegate_schemas.objects.meta import amounts
from scalegate_schemas.objects.nodes import DEFAULT_MAX_PODS

AWS = "karpenter.k8s.aws/instance-"
_AWS_NAME = re.compile(
    r"(?P<family>(?P<category>[a-z]+)(?:-[0-9]+tb)?(?P<generation>[0-9]+)(?P<traits>[a-z0-9-]*))\.(.+)"
)
# The share of each core, in millicores, that EKS keeps for the kubelet. The last is for every further core.
_RESERVED_OF_CORE = (60, 10, 5, 5, 2.5)
# How many pods EKS usually gives a type of up to so many cores. The true number depends on its network cards.
_USUAL_PODS = ((1, 8), (2, 29), (8, 58), (48, 234), (math.inf, 737))


@dataclass
class Machine:
    cores: float | None = None
    mebibytes: int | None = None
    pods: int | None = None
    devices: dict[str, int] | None = None
    """None if the source doesn't tell of devices."""
    labels: dict[str, str] = field(default_factory=dict)
    zones: set[str] = field(default_factory=set)
    prices: dict[tuple[str, str | None], float] = field(default_factory=dict)
    """By capacity type and zone. A price with no zone is for all."""
    unavailable: set[tuple[str, str | None]] = field(default_factory=set)
    seen: InstanceType | None = None
    """As a node of the cluster shows it."""

    @property
    def has_size(self) -> bool:
        return bool(self.seen or (self.cores and self.mebibytes))

    def entry(self, name: str) -> dict[str, Any]:
        aws = _AWS_NAME.fullmatch(name)
        if self.seen:
            sizes = {"allocatable": _written(self.seen.allocatable), "capacity": _written(self.seen.capacity)}
        else:
            sizes = self._estimated(on_aws=bool(aws))
        labels = {OS: "linux", **(self._aws_labels(aws) if aws else {}), **self.labels}
        labels |= self.seen.labels if self.seen else {}
        return {"name": name, **sizes, "labels": labels, "offerings": self._offerings()}

    def _estimated(self, on_aws: bool) -> dict[str, dict[str, str]]:
        """By the defaults of Karpenter on EKS. The virtual machine itself takes 7.5% of the memory."""
        cores, memory = self.cores or 0, math.floor((self.mebibytes or 0) * 0.925)
        pods = self.pods or (
            next(count for most, count in _USUAL_PODS if cores <= most) if on_aws else DEFAULT_MAX_PODS
        )
        *first, further = _RESERVED_OF_CORE
        reserved = int(sum(first[: math.ceil(cores)]) + further * max(cores - len(first), 0))
        rest = {"pods": str(pods), **{name: str(count) for name, count in (self.devices or {}).items() if count}}
        left = {"cpu": f"{cores * 1000 - reserved:.0f}m", "memory": f"{max(memory - 11 * pods - 355, 0)}Mi"}
        return {"allocatable": left | rest, "capacity": {"cpu": f"{cores:g}", "memory": f"{memory}Mi", **rest}}

    def _aws_labels(self, name: re.Match[str]) -> dict[str, str]:
        graviton = name["traits"].startswith("g") or name["family"] == "a1"
        parts = {key: name[key] for key in ("category", "family", "generation")} | {"size": name[5]}
        if self.cores and self.mebibytes:
            parts |= {"cpu": f"{self.cores:g}", "memory": str(self.mebibytes)}
        return {ARCH: "arm64" if graviton else "amd64", **{AWS + key: value for key, value in parts.items()}}

    def _offerings(self) -> list[dict[str, Any]]:
        zones: list[str | None] = [*sorted(self.zones.union(filter(None, (zone for _, zone in self.prices))))]
        offerings = []
        for bought in sorted({"on-demand", "spot", *(bought for bought, _ in self.prices)}):
            priced = any(key[0] == bought for key in self.prices)
            for zone in zones or [None]:
                price = self.prices.get((bought, zone), self.prices.get((bought, None)))
                if price is not None or not (priced or (bought, zone) in self.unavailable):
                    gone = {"available": False} if (bought, zone) in self.unavailable else {}
                    offering = {"zone": zone, "capacityType": bought, "price": price, **gone}
                    offerings.append({key: value for key, value in offering.items() if value is not None})
        return offerings


Machines = defaultdict[str, Machine]


def _written(resources: dict[str, int]) -> dict[str, str]:
    def text(name: str, amount: int) -> str:
        return f"{amount}m" if name == "cpu" else str(amount) if amount % 1024 else f"{amount // 1024}Ki"

    return {name: text(name, amount) for name, amount in amounts(resources).items() if amount}
