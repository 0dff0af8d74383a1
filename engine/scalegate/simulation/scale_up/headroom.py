"""How far each group may still grow."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from scalegate.simulation.scale_up.balancing import share_out
from scalegate.simulation.scale_up.limits import Limits
from scalegate.simulation.scale_up.options import GroupTemplate
from scalegate.simulation.scale_up.pod_sets import EqualPods
from scalegate.snapshot.groups import Group

MOST_NEW_NODES = 15_000


class MayGrow(NamedTuple):
    """May this group grow for these pods?"""

    group: Group
    template: GroupTemplate | None
    pod_set: EqualPods
    size: int
    limits_reached: tuple[str, ...] = ()
    has_room: bool = False
    """The pods need no new node."""


class Headroom:
    """Without `limits`, the groups' maximum sizes don't count either."""

    def __init__(self, sizes: Mapping[Group, int], limits: Limits | None, per_loop: int, added: int = 0) -> None:
        self.sizes, self._limits, self._per_loop, self._added = sizes, limits, per_loop, added
        self._by_limit = cache(lambda template: limits.nodes_allowed(template.node) if limits else {})

    def after(self, added: Sequence[GroupTemplate]) -> "Headroom":
        counts, gained = Counter(added), Counter(each.group for each in added)
        sizes = {group: size + gained[group] for group, size in self.sizes.items()}
        limits = self._limits and self._limits.after((each.node, count) for each, count in counts.items())
        return Headroom(sizes, limits, self._per_loop, self._added + len(added))

    def question(self, template: GroupTemplate, pod_set: EqualPods) -> MayGrow:
        reached = tuple(flag for flag, nodes in self._by_limit(template).items() if not nodes)
        return MayGrow(template.group, template, pod_set, self.sizes[template.group], reached)

    def nodes_allowed(self, template: GroupTemplate) -> int:
        return min(self._below_maximum(template.group), self._within_limits(template))

    def nodes_to_estimate(self, sharing: Sequence[GroupTemplate]) -> int:
        """Bin packing knows the limits on nodes. Those on resources cut the option only once it is chosen."""
        in_cluster = self._by_limit(sharing[0]).get("max-nodes-total", MOST_NEW_NODES)
        in_groups = sum(self._below_maximum(each.group) for each in sharing)
        return min(in_cluster, in_groups, self._per_loop if self._per_loop > 0 else MOST_NEW_NODES)

    def share_out(self, nodes: int, sharing: Sequence[GroupTemplate]) -> list[GroupTemplate]:
        """The chosen template comes first."""
        groups = [(each, self.sizes[each.group], self._below_maximum(each.group)) for each in sharing]
        shared = share_out(min(nodes, self._within_limits(sharing[0])), groups)
        # Similar nodes may differ in size, so each group's share must pass the limits too.
        kept: list[GroupTemplate] = []
        for template, count in Counter(shared).items():
            kept += [template] * min(count, self.after(kept)._within_limits(template))
        return kept

    def _within_limits(self, template: GroupTemplate) -> int:
        return min([MOST_NEW_NODES - self._added, *self._by_limit(template).values()])

    def _below_maximum(self, group: Group) -> int:
        if self._limits is None or group.max_size is None:
            return MOST_NEW_NODES
        return max(group.max_size - self.sizes[group], 0)
