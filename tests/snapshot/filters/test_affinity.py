import pytest

from tests.builders import HOST, ZONE, node, obj, pod
from tests.snapshot.filters.asking import ALL, REQUIRED, causes, feasibility, fits, requirement

DB = {"app": "db"}
NAMESPACES = [obj("v1", "Namespace", "default"), obj("v1", "Namespace", "data", labels={"team": "data"})]
NO_TEAM = {"matchExpressions": [requirement("team", "DoesNotExist")]}


def term(labels=DB, key=ZONE, **fields):
    return {"labelSelector": {"matchLabels": labels}, "topologyKey": key, **fields}


def near(*terms):
    return {"podAffinity": {REQUIRED: list(terms)}}


def apart(*terms):
    return {"podAntiAffinity": {REQUIRED: list(terms)}}


def test_affinity_draws_a_pod_to_the_domain_and_anti_affinity_keeps_it_out():
    db = pod("db", "a1", labels=DB)
    assert fits(db, pod("p", affinity=near(term()))) == ["a1", "a2"]
    assert fits(db, pod("p", affinity=apart(term()))) == ["b1", "bare"]


def test_a_running_pods_anti_affinity_binds_newcomers_and_its_affinity_does_not():
    assert causes(pod("shy", "a1", affinity=apart(term())), pod("p", labels=DB)) == {"ExistingPodAntiAffinity": 2}
    assert fits(pod("keen", "a1", affinity=near(term())), pod("p", labels=DB)) == ALL


def test_the_first_of_a_group_may_go_to_any_domain():
    assert fits(pod("p", labels=DB, affinity=near(term()))) == ["a1", "a2", "b1"]
    assert fits(pod("p", affinity=near(term()))) == []


def test_one_pod_must_match_every_affinity_term():
    asking = pod("p", affinity=near(term(), term({"tier": "fast"}, HOST)))
    assert fits(pod("db", "a1", labels=DB), pod("fast", "a1", labels={"tier": "fast"}), asking) == []
    assert fits(pod("both", "a1", labels=DB | {"tier": "fast"}), asking) == ["a1"]


@pytest.mark.parametrize(
    ("scope", "nodes"),
    [
        ({}, ["a1"]),
        ({"namespaces": ["data"]}, ["b1"]),
        ({"namespaceSelector": {}}, ["a1", "b1"]),
        ({"namespaceSelector": {"matchLabels": {"team": "data"}}}, ["b1"]),
        ({"namespaceSelector": {"matchLabels": {"team": "data"}}, "namespaces": ["default"]}, ["a1", "b1"]),
    ],
)
def test_a_term_looks_in_its_namespaces(scope, nodes):
    others = pod("here", "a1", labels=DB), pod("there", "b1", "data", labels=DB)
    assert fits(*NAMESPACES, *others, pod("p", affinity=near(term(key=HOST, **scope)))) == nodes


def test_a_negative_namespace_selector_selects_every_namespace_but_only_for_the_pod_being_placed():
    avoiding = apart(term(namespaceSelector=NO_TEAM))
    assert fits(*NAMESPACES, pod("db", "b1", "data", labels=DB), pod("p", affinity=avoiding)) == ["a1", "a2", "bare"]
    teamed = obj("v1", "Namespace", "default", labels={"team": "web"})
    assert fits(teamed, pod("shy", "b1", affinity=avoiding), pod("p", labels=DB)) == ALL


@pytest.mark.parametrize(("keys", "nodes"), [("matchLabelKeys", ["a1"]), ("mismatchLabelKeys", ["b1"])])
def test_label_keys_take_their_values_from_the_pod(keys, nodes):
    others = pod("same", "a1", labels=DB | {"v": "1"}), pod("other", "b1", labels=DB | {"v": "2"})
    assert fits(*others, pod("p", labels={"v": "1"}, affinity=near(term(key=HOST, **{keys: ["v"]})))) == nodes


def test_a_namespace_selector_without_namespaces_is_named():
    selecting = pod("p", affinity=apart(term(namespaceSelector={"matchLabels": {"team": "data"}})))
    assert "Namespaces" in feasibility(selecting).unchecked[0]


def test_two_nodes_share_a_domain_even_if_every_other_has_one_of_its_own():
    racked = [node(name, labels={"rack": rack}) for name, rack in zip(ALL, "xxyz", strict=True)]
    assert fits(*racked, pod("db", "a1", labels=DB), pod("p", affinity=apart(term(key="rack")))) == ["b1", "bare"]
