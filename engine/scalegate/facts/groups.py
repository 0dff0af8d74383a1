"""Which group each node is in, and which nodes are its peers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.labels import SelectorIndex
from scalegate_schemas.facts.nodes import GroupFacts
from scalegate_schemas.objects.autoscaling import NodeGroup, NodeTemplate
from scalegate_schemas.objects.nodes import Node

INSTANCE_TYPE = "node.kubernetes.io/instance-type"

PeerKey = tuple[str | None, str | None]


@dataclass
class Group:
    name: str
    min_size: int | None = None
    max_size: int | None = None
    template: NodeTemplate | None = None
    nodes: list[Node] = field(default_factory=list)


class NodeGroups:
    def __init__(self, cluster: Cluster, group_labels: Sequence[str]) -> None:
        self.by_name: dict[str, Group] = {}
        self.contested: dict[str, list[str]] = {}
        """Nodes that several NodeGroups select. The first by name gets them, so the input's order doesn't matter."""
        self.peers: dict[PeerKey, list[Node]] = defaultdict(list)
        self._of: dict[str, Group] = {}
        declared: SelectorIndex[str] = SelectorIndex()
        for group in cluster.all(NodeGroup):
            self.by_name[group.name] = Group(group.name, group.spec.min_size, group.spec.max_size, group.spec.template)
            declared.add(group.spec.selector.requirements, group.name)
        for node in cluster.all(Node):
            labels = node.metadata.labels
            names = sorted(declared.matching(labels))
            if len(names) > 1:
                self.contested[node.name] = names
            if names := names or [labels[key] for key in group_labels if labels.get(key)]:
                self._of[node.name] = self.by_name.setdefault(names[0], Group(names[0]))
                self._of[node.name].nodes.append(node)
            if key := self.peer_key(node):
                self.peers[key].append(node)

    def of(self, node: Node) -> Group | None:
        return self._of.get(node.name)

    def peer_key(self, node: Node) -> PeerKey | None:
        """Peers share a group and an instance type. A node with neither has none."""
        group = self.of(node)
        key = group.name if group else None, node.metadata.labels.get(INSTANCE_TYPE)
        return None if key == (None, None) else key

    def facts(self, node: Node) -> GroupFacts:
        if group := self.of(node):
            return GroupFacts(name=group.name, size=len(group.nodes), min_size=group.min_size, max_size=group.max_size)
        return GroupFacts()
