"""Karpenter's NodePool."""

from scalegate_schemas.objects.meta import ClusterObject


class NodePool(ClusterObject):
    kind: str = "NodePool"
