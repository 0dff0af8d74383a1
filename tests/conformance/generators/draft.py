"""A cluster in the making: plain nodes and pods, which each feature then adds to."""

import random
from collections.abc import Sequence
from typing import Any, TypeVar

from tests.conformance.control_plane import Json

T = TypeVar("T")

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
NAMESPACES = {"red": {"team": "a"}, "green": {"team": "a", "stage": "test"}, "blue": {"team": "b"}}
APPS = ("web", "db", "cache")
TERMINATING = {"deletionTimestamp": "2100-01-01T00:00:00Z"}


def manifest(api_version: str, kind: str, name: str, namespace: str = "", **fields: Any) -> Json:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **fields.pop("metadata", {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def name_of(item: Json) -> str:
    return item["metadata"]["name"]


def owned_by(pod: Json) -> Json:
    return {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": name_of(pod), "controller": True}]}


def one_term(key: str, operator: str, *values: str, part: str = "matchExpressions") -> Json:
    return {"nodeSelectorTerms": [{part: [{"key": key, "operator": operator, "values": list(values)}]}]}


class Draft(random.Random):
    def __init__(self, seed: str, pending: int, density: float) -> None:
        super().__init__(seed)
        self.density = density
        self.nodes = [self._node(index) for index in range(self.randint(5, 8))]
        self.bound = [self._bound(index) for index in range(self.randint(8, 16))]
        self.pending = [self._pod(f"pending-{index}") for index in range(pending)]
        self.before_pods: list[Json] = []
        self.after_pods: list[Json] = []

    def objects(self) -> list[Json]:
        """In an order in which they can be created."""
        return [*self.nodes, *self.before_pods, *self.bound, *self.pending, *self.after_pods]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def maybe(self, probability: float, **fields: Any) -> Json:
        return fields if self.chance(probability) else {}

    def some(self, items: Sequence[T], least: int = 1, most: int = 2) -> list[T]:
        return self.sample(items, self.randint(least, min(most, len(items))))

    def share(self, items: Sequence[T], fraction: float = 1) -> list[T]:
        """The items that a feature applies to: fewer when many features are mixed, or nothing would ever fit."""
        return [item for item in items if self.chance(fraction * self.density)]

    def node_name(self) -> str:
        return name_of(self.choice(self.nodes))

    def _node(self, index: int) -> Json:
        name = f"node-{index}"
        labels = {
            HOSTNAME: name,
            **({ZONE: self.choice("abc")} if self.chance(0.85) else {}),
            **self.maybe(0.7, rack=self.choice(["r1", "r2", ""])),
            **self.maybe(0.8, cores=self.choice(["4", "8", "016", "many"])),
        }
        room = {"cpu": "64", "memory": "256Gi", "pods": "110"}
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        return manifest("v1", "Node", name, metadata={"labels": labels}, spec={}, status=status)

    def _pod(self, name: str) -> Json:
        labels = {**self.maybe(0.9, app=self.choice(APPS)), **self.maybe(0.6, version=self.choice(["v1", "v2"]))}
        namespace = self.choice(["red", "red", *NAMESPACES])
        spec = {"containers": [{"name": "main", "image": "example.com/app"}]}
        return manifest("v1", "Pod", name, namespace, metadata={"labels": labels}, spec=spec)

    def _bound(self, index: int) -> Json:
        pod = self._pod(f"bound-{index}")
        pod["spec"]["nodeName"] = self.node_name()
        pod["status"] = {"phase": self.choice(["Running"] * 7 + ["Pending", "Succeeded", "Failed"])}
        if self.chance(0.12):
            pod["metadata"] |= TERMINATING
        return pod
