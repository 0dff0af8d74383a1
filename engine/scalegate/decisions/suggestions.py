"""Which profile suits the cluster."""

from typing import NamedTuple

from scalegate.decisions.run import Run
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.report import Notice


class _Signs(NamedTuple):
    maker: str
    labels: tuple[str, ...]
    provider_id: str = ""

    def shown_by(self, node: Node) -> bool:
        by_id = bool(self.provider_id) and node.spec.provider_id.startswith(self.provider_id)
        return by_id or not node.metadata.labels.keys().isdisjoint(self.labels)


# In the order in which the profiles are best applied.
_SIGNS = {
    "gke": _Signs("GKE", ("cloud.google.com/gke-nodepool",), "gce://"),
    "aks": _Signs("AKS", ("kubernetes.azure.com/cluster", "kubernetes.azure.com/agentpool"), "azure://"),
    "eks": _Signs("EKS", ("eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name"), "aws://"),
    "karpenter": _Signs("Karpenter", ("karpenter.sh/nodepool",)),
}


def profile_suggestions(run: Run) -> list[Notice]:
    if run.library.profiles:
        return []
    nodes = run.cluster.all(Node)
    if not (found := {name: signs.maker for name, signs in _SIGNS.items() if any(map(signs.shown_by, nodes))}):
        return []
    flags = " ".join(f"--profile {name}" for name in found)
    return [
        Notice(
            code="profile-suggested",
            message=f"The nodes look like those of {' and '.join(found.values())}, whose rules for scale-down differ.",
            fix=f"Add {flags}, or --profile default to keep these rules.",
        )
    ]
