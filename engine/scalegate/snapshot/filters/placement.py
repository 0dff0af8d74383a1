"""Where a pod asks to run, and where it is let in."""

from scalegate.snapshot.filters.check import Check, Checks
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.nodes import Mask, NodeTable
from scalegate_schemas.objects.classes import RuntimeClass
from scalegate_schemas.objects.pods import Pod, SharedSpec
from scalegate_schemas.objects.selectors import equal_to

GROUP_UNCHECKED = "the other pods of its PodGroup {}, and what the group constrains"
_NOT_SELECTED = "NodeAffinity", "outside its node selector or affinity"


def scheduler(pod: Pod, snapshot: Snapshot) -> Checks:
    if pod.shared_spec.scheduler_name not in ("", "default-scheduler"):
        yield f"the rules of its own scheduler, {pod.shared_spec.scheduler_name}"


def pod_group(pod: Pod, snapshot: Snapshot) -> Checks:
    if group := pod.shared_spec.scheduling_group:
        yield GROUP_UNCHECKED.format(group.pod_group_name)


def runtime_class(pod: Pod, snapshot: Snapshot) -> Checks:
    """The API server merges a RuntimeClass into a pod, so only a pod that it has never seen can lack it."""
    spec = pod.shared_spec
    if spec.runtime_class_name and (runtime := snapshot.cluster.get(RuntimeClass, spec.runtime_class_name)):
        selected = runtime.scheduling.node_selector.items() <= spec.node_selector.items()
        if not selected or (runtime.overhead and not spec.overhead):
            yield f"the overhead and node selector that the RuntimeClass {runtime.name} will add"


def gates(pod: Pod, snapshot: Snapshot) -> Checks:
    if names := ", ".join(gate.name for gate in pod.shared_spec.scheduling_gates):
        yield Check(snapshot.table.nowhere, "SchedulingGated", f"closed by the scheduling gate {names}")


def named_nodes(pod: Pod, snapshot: Snapshot) -> Checks:
    """When every term names its nodes, as a DaemonSet's does, the other nodes are not looked at for any other cause."""
    terms = pod.shared_spec.affinity.node.node_selector_terms if pod.shared_spec.affinity.node else ()
    named = [[set(field.values) for field in term.match_fields if field.operator == "In"] for term in terms]
    if named and all(named):
        names = (name for sets in named for name in set.intersection(*sets))
        yield Check(snapshot.table.named(names), *_NOT_SELECTED)


def cordons(pod: Pod, snapshot: Snapshot) -> Checks:
    if not pod.shared_spec.tolerates_cordon:
        yield Check(~snapshot.table.cordoned, "NodeUnschedulable", "cordoned")


def node_name(pod: Pod, snapshot: Snapshot) -> Checks:
    if pod.shared_spec.node_name:
        yield Check(
            snapshot.table.named([pod.shared_spec.node_name]), "NodeName", "not the node that nodeName asks for"
        )


def taints(pod: Pod, snapshot: Snapshot) -> Checks:
    if any(toleration.operator in ("Gt", "Lt") for toleration in pod.shared_spec.tolerations):
        yield "that the feature gate TaintTolerationComparisonOperators is on, as Gt and Lt need it"
    for key, tainted in snapshot.table.untolerated(pod.shared_spec.tolerations).items():
        yield Check(~tainted, "UntoleratedTaint", f"with the untolerated taint {key}", key)


def node_affinity(pod: Pod, snapshot: Snapshot) -> Checks:
    if pod.shared_spec.node_selector or pod.shared_spec.affinity.node:
        yield Check(selected_nodes(pod.shared_spec, snapshot.table), *_NOT_SELECTED)


def selected_nodes(spec: SharedSpec, table: NodeTable) -> Mask:
    selected = table.labelled(equal_to(spec.node_selector))
    return selected & table.selected(spec.affinity.node) if spec.affinity.node else selected
