"""Node groups: their limits, and the nodes that count toward them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from scalegate_schemas.objects.autoscaling import NodeTemplate
from scalegate_schemas.objects.nodes import INSTANCE_TYPE, Node

PeerKey = tuple[str | None, str | None]


@dataclass(eq=False)
class Group:
    name: str
    min_size: int | None = None
    max_size: int | None = None
    template: NodeTemplate | None = None
    nodes: list[Node] = field(default_factory=list)
    """As the input has them. `NodeGroups.size` follows the snapshot."""
    backoff: str | None = None
    in_status: bool | None = None
    unsure: bool = False
    """It may be one of the autoscaler's groups to which no node could be tied, so its limits are not known."""
    cloud_names: tuple[str, ...] = ()
    """What the autoscaler calls it, if its status or flags say."""
    target: int | None = None
    """The size that the autoscaler has asked the cloud for."""
    scale_up_status: str | None = None
    """As the autoscaler's status gives it, such as InProgress or NoActivity."""
    part: str = ""
    """A regional pool is one group per zone to the autoscaler, each with limits of its own."""

    @property
    def title(self) -> str:
        return f"{self.name} ({self.part})" if self.part else self.name


class NodeGroups:
    """Only the snapshot calls `join` and `leave`, so that a fork can take them back."""

    def __init__(self, groups: Iterable[Group] = (), nodes: Iterable[Node] = ()) -> None:
        self.by_name = {group.title: group for group in groups}
        self._of = {node.name: group for group in self.by_name.values() for node in group.nodes}
        self._members = {group: {node.name for node in group.nodes} for group in self.by_name.values()}
        self.peers: dict[PeerKey, list[Node]] = defaultdict(list)
        for node in nodes:
            if key := self.peer_key(node):
                self.peers[key].append(node)

    def of(self, node: Node) -> Group | None:
        """A node that has left its group still names it."""
        return self._of.get(node.name)

    def size(self, group: Group) -> int:
        return len(self._members[group])

    def peer_key(self, node: Node) -> PeerKey | None:
        """Peers share a group and an instance type. A node with neither has none."""
        group = self.of(node)
        key = group.name if group else None, node.metadata.labels.get(INSTANCE_TYPE)
        return None if key == (None, None) else key

    def join(self, node: str, group: Group) -> None:
        self._of[node] = group
        self._members[group].add(node)

    def leave(self, node: str, forget: bool = False) -> Group | None:
        """The group that the node counted toward, if any."""
        group = self._of.pop(node, None) if forget else self._of.get(node)
        if group is None or node not in self._members[group]:
            return None
        self._members[group].remove(node)
        return group
