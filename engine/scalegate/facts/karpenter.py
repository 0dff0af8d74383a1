"""Facts about a node's Karpenter NodePool."""

from scalegate.facts.world import World
from scalegate_schemas.facts.karpenter import NodePoolFacts
from scalegate_schemas.objects.nodes import Node


def node_pool_facts(world: World, node: Node) -> NodePoolFacts:
    return NodePoolFacts(name=node.metadata.labels.get("karpenter.sh/nodepool"))
