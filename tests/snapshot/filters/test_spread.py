from tests.builders import HOST, ZONE, node, pod, taint
from tests.snapshot.filters.asking import ALL, causes, fits, terminating

WEB = {"app": "web"}
ZONED = ["a1", "a2", "b1"]
IN_A = pod("first", "a1", labels=WEB)
IN_B = pod("second", "b1", labels=WEB)


def over(key=ZONE, **fields):
    constraint = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return constraint | {"labelSelector": {"matchLabels": WEB}} | fields


def spreading(*constraints, labels=WEB, **spec):
    return pod("p", labels=labels, topologySpreadConstraints=list(constraints), **spec)


def test_a_pod_goes_where_the_skew_allows_and_never_to_a_node_without_the_key():
    assert fits(IN_A, spreading(over())) == ["b1"]
    assert causes(IN_A, spreading(over())) == {"TopologySpread": 3}
    assert fits(IN_A, spreading(over(maxSkew=2))) == ZONED
    assert fits(IN_A, spreading(over(whenUnsatisfiable="ScheduleAnyway"))) == ALL


def test_a_pod_that_its_selector_does_not_select_adds_no_skew():
    assert fits(IN_A, spreading(over(), labels={})) == ZONED


def test_terminating_pods_other_namespaces_and_an_empty_selector_count_nothing():
    assert fits(terminating(IN_A), pod("far", "a1", "other", labels=WEB), spreading(over())) == ZONED
    assert fits(IN_A, spreading(over(labelSelector={}))) == ZONED


def test_too_few_domains_count_as_an_empty_one():
    assert fits(IN_A, IN_B, spreading(over(minDomains=2))) == ZONED
    assert fits(IN_A, IN_B, spreading(over(minDomains=3))) == []


def test_match_label_keys_leave_out_other_revisions():
    assert fits(IN_A, spreading(over(matchLabelKeys=["revision"]), labels=WEB | {"revision": "2"})) == ZONED


def test_node_affinity_narrows_the_domains_unless_ignored():
    assert fits(IN_A, spreading(over(), nodeSelector={ZONE: "a"})) == ["a1", "a2"]
    assert fits(IN_A, spreading(over(nodeAffinityPolicy="Ignore"), nodeSelector={ZONE: "a"})) == []


def test_a_tainted_node_is_a_domain_unless_taints_are_honored():
    tainted = node("b1", labels={ZONE: "b"}, taints=[taint("gpu")])
    assert fits(tainted, IN_A, spreading(over())) == []
    assert fits(tainted, IN_A, spreading(over(nodeTaintsPolicy="Honor"))) == ["a1", "a2"]


def test_a_node_that_lacks_one_key_is_a_domain_of_no_constraint():
    others = IN_A, IN_B, pod("third", "a2", labels=WEB)
    assert fits(*others, spreading(over(HOST))) == ["bare"]
    assert fits(*others, spreading(over(HOST), over(maxSkew=5))) == ZONED


def test_pods_on_a_node_that_the_pod_does_not_select_count_nothing():
    chosen = [node(name, labels={ZONE: name[0], "chosen": "yes"}) for name in ("a2", "b1")]
    assert fits(*chosen, IN_A, spreading(over(), nodeSelector={"chosen": "yes"})) == ["a2", "b1"]
