import pytest

from tests.builders import ZONE, claim, gpu_class, node, obj, pod, taint, uses
from tests.snapshot.filters.asking import ALL, REQUIRED, causes, feasibility, fits, requirement


def requiring(*terms, **spec):
    return pod("p", affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}, **spec)


def labelled(*requirements):
    return {"matchExpressions": list(requirements)}


def named(name, operator="In"):
    return {"matchFields": [requirement("metadata.name", operator, name)]}


@pytest.mark.parametrize(
    ("terms", "nodes"),
    [
        ([labelled(requirement(ZONE, "In", "a", "c"))], ["a1", "a2"]),
        ([labelled(requirement(ZONE, "NotIn", "a"))], ["b1", "bare"]),
        ([labelled(requirement(ZONE, "Exists"))], ["a1", "a2", "b1"]),
        ([labelled(requirement(ZONE, "DoesNotExist"))], ["bare"]),
        ([named("a1", "NotIn") | labelled(requirement(ZONE, "In", "a"))], ["a2"]),
        ([named("a1"), labelled(requirement(ZONE, "In", "b"))], ["a1", "b1"]),
        ([named("a1"), named("b1")], ["a1", "b1"]),
        ([{}], []),
    ],
)
def test_any_term_of_a_node_affinity_will_do(terms, nodes):
    assert fits(requiring(*terms)) == nodes


@pytest.mark.parametrize(("operator", "bound", "nodes"), [("Gt", "8", ["a2"]), ("Lt", "9", ["a1"]), ("Lt", "few", [])])
def test_only_integers_are_compared(operator, bound, nodes):
    sized = [node(name, labels={"cores": cores}) for name, cores in [("a1", "8"), ("a2", "016"), ("b1", "many")]]
    assert fits(*sized, requiring(labelled(requirement("cores", operator, bound)))) == nodes


def test_a_node_selector_and_an_affinity_must_both_hold():
    assert fits(requiring(named("a1", "NotIn"), nodeSelector={ZONE: "a"})) == ["a2"]


def test_nodes_that_a_pod_does_not_name_are_not_counted_under_their_taints():
    tainted = [node(name, taints=[taint("gpu")]) for name in ("a1", "a2")]
    assert causes(*tainted, requiring(named("a1"))) == {"NodeAffinity": 3, "UntoleratedTaint": 1}


@pytest.mark.parametrize(
    ("toleration", "tolerated"),
    [
        ({"operator": "Exists"}, True),
        ({"key": "gpu", "operator": "Exists"}, True),
        ({"key": "gpu", "value": "yes", "effect": "NoExecute"}, True),
        ({"key": "gpu"}, False),
        ({"key": "gpu", "value": "yes", "effect": "NoSchedule"}, False),
    ],
)
def test_a_taint_needs_a_toleration(toleration, tolerated):
    tainted = node("a1", taints=[taint("gpu", "yes", "NoExecute"), taint("slow", effect="PreferNoSchedule")])
    assert ("a1" in fits(tainted, pod("p", tolerations=[toleration]))) == tolerated


def test_a_cordon_can_be_tolerated():
    cordoned, toleration = node("a1", unschedulable=True), {"key": "node.kubernetes.io/unschedulable"}
    assert causes(cordoned, pod("p")) == {"NodeUnschedulable": 1}
    assert fits(cordoned, pod("p", tolerations=[toleration])) == ALL


def test_a_scheduling_gate_closes_every_node():
    assert causes(pod("p", schedulingGates=[{"name": "quota"}])) == {"SchedulingGated": 4}


def test_another_scheduler_is_named():
    assert "volcano" in feasibility(pod("p", schedulerName="volcano")).unchecked[0]


def test_a_runtime_class_that_was_never_merged_into_the_pod_is_named():
    runtime = obj("node.k8s.io/v1", "RuntimeClass", "vm", overhead={"podFixed": {"cpu": "1"}})
    assert "RuntimeClass vm" in feasibility(runtime, pod("p", runtimeClassName="vm")).unchecked[0]
    assert fits(runtime, pod("p", runtimeClassName="vm", overhead={"cpu": "1"})) == ALL


def test_an_allocated_claim_holds_the_pod_to_its_node():
    objects = gpu_class(), claim("c", on="b1"), pod("p", resourceClaims=uses("c"))
    assert fits(*objects) == ["b1"]
    assert causes(*objects) == {"ClaimAllocatedElsewhere": 3}
