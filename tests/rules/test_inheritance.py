"""What a team's rule takes from the shipped rule that it stands in for."""

from pathlib import Path

import pytest

from scalegate import InputError
from scalegate.api.settings import library_for
from tests.authoring.documents import overlay

RELEASED = Path(__file__).parents[1] / "compatibility/v1/eviction.yaml"


def outputs(policy, change):
    name = (change.get("add") or change["replace"])["id"]
    rules = library_for(overlay(change, policy=policy)).policies[policy].rules
    return next(rule.outputs for rule in rules if rule.id == name)


def keep(name, **more):
    return {"id": name, "when": {}, "verdict": "keep", **more}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"replace": keep("being-deleted", reason="Draining")}, {"leaving": True, "unavoidable": True}),
        ({"replace": keep("being-deleted", set={"leaving": False})}, {"leaving": False, "unavoidable": True}),
        ({"replace": keep("being-deleted", verdict="remove")}, {}),
        (
            {"add": keep("mine", reason="CurrentlyBeingDeleted"), "before": "otherwise"},
            {"leaving": True, "unavoidable": True},
        ),
        ({"add": keep("mine"), "before": "otherwise"}, {}),
    ],
)
def test_a_rule_inherits_by_id_or_reason_unless_it_says_otherwise(change, expected):
    assert outputs("scale-down", change) == expected


@pytest.mark.parametrize(("verdict", "expected"), [("skip", {"must_move": False}), ("block", {})])
def test_a_new_rule_declares_what_all_shipped_rules_of_its_verdict_do(verdict, expected):
    assert outputs("eviction", {"add": keep("mine", verdict=verdict), "before": "otherwise"}) == expected


def test_leaving_out_an_output_that_decides_still_turns_it_off():
    assert outputs("capacity", {"replace": keep("all-fit", verdict="full")}) == {}


def test_a_released_copy_of_a_policy_gets_the_declarations_that_it_lacks():
    rules = library_for(RELEASED).policies["eviction"].rules
    assert [rule.id for rule in rules if rule.outputs.get("must_move") is False] == [
        "mirror-pod",
        "long-terminating",
        "on-completion",
    ]


def own_eviction_rule(**more):
    rule = {"id": "mine", "when": {"pod.name": "x"}, "verdict": "block", **more}
    rules = library_for(overlay({"add": rule, "before": "mirror-pod"})).policies["eviction"].rules
    return next(each for each in rules if each.id == "mine")


def test_a_rule_with_no_model_borrows_the_remedies_of_its_verdict():
    remedies = own_eviction_rule().remedies
    assert {"annotate", "relax-budget"} <= {each.action for each in remedies}
    assert all(each.borrowed for each in remedies)


def test_the_value_of_an_annotation_in_a_remedy_is_text():
    with pytest.raises(InputError, match=r"example\.com/x"):
        own_eviction_rule(remedies=[{"annotate": {"example.com/x": ["a"]}}])


@pytest.mark.parametrize(
    "copies",
    [
        [("eviction", "marked-not-safe"), ("karpenter/eviction", "do-not-disrupt")],
        [("eviction", "budget-exhausted"), ("karpenter/eviction", "budget-exhausted"), ("drain", "budget-too-strict")],
    ],
)
def test_one_remedy_has_the_same_cautions_in_every_policy(copies):
    policies = library_for().policies
    rules = [next(rule for rule in policies[policy].rules if rule.id == name) for policy, name in copies]
    first, *others = ([it for remedy in rule.typed["remedies"] for it in remedy.get("cautions", ())] for rule in rules)
    assert first
    assert others == [first] * len(others)
