import shutil

import pytest

from scalegate import InputError
from scalegate.api.settings import library_for
from scalegate.rules.layers import BUILT_IN
from tests.authoring.documents import add, document, overlay

RULES = ["node-not-found", "no-claims", "claims-allocated", "otherwise"]
LOCAL = "skip-nodes-with-local-storage"


def order(*changes):
    return [rule.id for rule in library_for(overlay(*changes, policy="nomination")).policies["nomination"].rules]


def test_changes_put_rules_where_they_say():
    assert order() == RULES
    assert order(add({}, "wait", before="no-claims")) == [RULES[0], "mine", *RULES[1:]]
    assert order(add({}, "wait", after="no-claims")) == [*RULES[:2], "mine", *RULES[2:]]
    assert order(add({}, "wait", before="otherwise")) == [*RULES[:3], "mine", "otherwise"]
    assert order({"move": RULES[0], "after": RULES[2]}) == [*RULES[1:3], RULES[0], "otherwise"]
    assert order({"disable": "no-claims"}) == [RULES[0], *RULES[2:]]


def test_a_rule_a_note_and_otherwise_can_be_replaced():
    note = {"id": "annotation-misspelt", "when": {}, "warn": "Mine."}
    changes = {"replace": {"id": "mirror-pod", "when": {}, "verdict": "wait"}}, {"note": note}
    policy = library_for(overlay(*changes, otherwise={"verdict": "block"})).policies["eviction"]
    assert (policy.rules[0].verdict, policy.rules[-1].verdict) == ("wait", "block")
    assert [each.message.text for each in policy.notes if each.id == note["id"]] == ["Mine."]


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (overlay({"disable": "local-storge"}), "Did you mean local-storage"),
        (overlay(add({}, name="finished")), "the id finished is taken"),
        (overlay({"add": add({})["add"]}), "either `before` or `after`"),
        (overlay({"disable": "finished", "after": "mirror-pod"}), "no `before` or `after`"),
        (overlay({"disable": "finished", "move": "mirror-pod"}), "exactly one of"),
        (overlay(add({}), policy=None), "needs `policy`"),
        (overlay(policy="evicton"), "Did you mean eviction"),
        (overlay(params={"min-replica-cont": 1}), "Did you mean min-replica-count"),
        (overlay(otherwise={"verdict": "evict", "set": {"booked": True}}), "unknown output booked"),
        (overlay(chnges=[]), "Did you mean changes"),
        (document("Overlays"), "Did you mean Overlay"),
        ({**overlay(), "apiVersion": "scalegate/v2"}, "scalegate/v1"),
    ],
)
def test_a_mistake_in_an_overlay_is_named(mistake, said):
    with pytest.raises(InputError, match=said):
        library_for(mistake)


def test_a_misspelt_rule_in_part_of_is_refused():
    change = add({}, "wait", before="no-claims")
    change["add"]["partOf"] = "no-claim"
    with pytest.raises(InputError, match=r"(?s)nomination has no rule no-claim\b.*no-claims"):
        order(change)
    change["add"]["partOf"] = "no-claims"
    assert order(change, {"disable": "no-claims"}) == [RULES[0], *RULES[2:]]


def test_a_later_source_of_a_param_wins():
    def value(**settings):
        return library_for(**settings).params.values[LOCAL]

    mine = overlay(params={LOCAL: True})
    assert [value(), value(profiles="gke"), value(profiles="gke", policies=mine)] == [True, False, True]
    assert value(policies=mine, params={LOCAL: "false"}) is False


def test_a_file_that_is_named_twice_applies_once(write):
    path = write("team/mine.yaml", [overlay(add({}))])
    assert library_for([path.parent, path]).policies["eviction"].rules[0].id == "mine"


def test_a_copy_of_the_shipped_folder_applies_its_profiles_only_when_asked(tmp_path, write):
    shutil.copytree(BUILT_IN, tmp_path / "copy")
    write("copy/profiles/gke.yaml", [overlay(params={"min-replica-count": 3})])
    write("copy/tests/fixture.yaml", [{"apiVersion": "v1", "kind": "Pod"}])
    assert library_for(tmp_path / "copy").params.values == library_for().params.values
    assert library_for(tmp_path / "copy", "gke").params.values["min-replica-count"] == 3
