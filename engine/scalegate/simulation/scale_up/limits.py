"""The limits on the whole cluster: nodes, cores, memory and GPUs."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from scalegate.simulation.amounts import gpus_in
from scalegate.simulation.state import Simulation
from scalegate_schemas.objects.nodes import Node

_RANGE = re.compile(r"(?:(?P<type>[^:]+):)?(?P<least>[0-9]{1,18}):(?P<most>[0-9]{1,18})")
_UNITS = {"cores-total": ("cpu", 1000), "memory-total": ("memory", 1)}
_GIBIBYTE = 2**30


class ClusterLimit(NamedTuple):
    flag: str
    gpu_type: str = ""


class UnreadableError(Exception):
    """A setting of the autoscaler that can't be read. `subject` is the object that has it, unless it is a param."""

    def __init__(self, text: str, param: str = "", subject: str = "") -> None:
        super().__init__(text)
        self.param, self.subject = param, subject


class Limits:
    """What is left of each limit."""

    def __init__(self, params: Mapping[str, Any], left: Mapping[ClusterLimit, int]) -> None:
        self._params, self._left = params, dict(left)

    @classmethod
    def of(cls, sim: Simulation) -> "Limits":
        table = sim.snapshot.table
        nodes = [(table.nodes[row], 1) for row in sim.snapshot.present.nonzero()[0]]
        return cls(sim.params, dict(_stated(sim.params))).after(nodes)

    def after(self, nodes: Iterable[tuple[Node, int]]) -> "Limits":
        """With so many more of each node."""
        used: Counter[ClusterLimit] = Counter()
        for node, count in nodes:
            for limit, amount in self._use(node):
                used[limit] += amount * count
        return Limits(self._params, {limit: left - used[limit] for limit, left in self._left.items()})

    def nodes_allowed(self, node: Node) -> dict[str, int]:
        """By flag, how many more such nodes the cluster may get."""
        return {limit.flag: max(self._left[limit], 0) // amount for limit, amount in self._use(node)}

    def _use(self, node: Node) -> Iterator[tuple[ClusterLimit, int]]:
        labels, capacity = node.metadata.labels, node.capacity
        amounts = {ClusterLimit("max-nodes-total"): 1}
        amounts |= {ClusterLimit(flag): -(-capacity.get(name, 0) // unit) for flag, (name, unit) in _UNITS.items()}
        for gpu_type in {labels[key] for key in self._params["gpu-labels"] if key in labels}:
            amounts[ClusterLimit("gpu-total", gpu_type)] = gpus_in(capacity, self._params)
        return ((limit, amount) for limit, amount in amounts.items() if amount and limit in self._left)


def _stated(params: Mapping[str, Any]) -> Iterator[tuple[ClusterLimit, int]]:
    if params["max-nodes-total"]:
        yield ClusterLimit("max-nodes-total"), params["max-nodes-total"]
    ranges = [*((flag, params[flag]) for flag in _UNITS), *(("gpu-total", text) for text in params["gpu-total"])]
    for flag, text in ranges:
        found, shape = _RANGE.fullmatch(text.strip()), "MIN:MAX" if flag in _UNITS else "TYPE:MIN:MAX"
        if not found or bool(found["type"]) == (flag in _UNITS) or int(found["least"]) > int(found["most"]):
            raise UnreadableError(f"--{flag} takes {shape}, not {text[:40]!r}", param=flag)
        yield ClusterLimit(flag, found["type"] or ""), int(found["most"]) * (_GIBIBYTE if flag == "memory-total" else 1)
