"""Rules, params and profiles that were shipped after the first release don't get ahead of what a team wrote for it."""

from pathlib import Path

import pytest

from scalegate import InputError, plan
from scalegate.api.policy_proofs import lint_policies
from scalegate.api.settings import library_for
from scalegate.rules.layers import BUILT_IN
from scalegate.rules.migration import is_newer
from tests.authoring.documents import add, document, overlay
from tests.builders import NOW, budget, evaluate, node, pod
from tests.compatibility.test_policy_authors import problems
from tests.gate.scenes import SAFE, WEB, checked, codes, web
from tests.karpenter import objects as o

NO_CONTROLLER = {"eviction.verdict": "block", "eviction.reason": "ControllerNotFound"}
SOFT = {"id": "blocks", "when": {"eviction.verdict": "block"}, "verdict": "warning"}


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        ([], "controller-not-built-in"),
        ([{"replace": SOFT}], "blocks"),
        ([{"disable": "blocks"}], "otherwise"),
        ([add(NO_CONTROLLER, "warning", before="blocks")], "mine"),
        ([add(NO_CONTROLLER, "warning", before="otherwise"), {"move": "blocks", "before": "otherwise"}], "mine"),
        ([{"move": "blocks", "before": "excepted"}], "controller-not-built-in"),
    ],
)
def test_a_change_to_a_rule_covers_its_parts(changes, rule):
    assert problems("gate", NO_CONTROLLER, {"rule": rule}, overlay(*changes, policy="gate")) == []


def test_after_a_rule_is_after_its_parts():
    own = overlay(add({"group.name": "g"}, "keep", after="not-autoscaled"), policy="scale-down")
    assert problems("scale-down", {"group.name": "g", "group.inStatus": False}, {"rule": "not-in-status"}, own) == []


def test_lint_passes_a_rule_that_hides_a_later_one(cli, write):
    own = write("own.yaml", [overlay(add(NO_CONTROLLER, "warning", before="blocks"), policy="gate")])
    assert cli("policy", "lint", own).code == 0


def test_every_part_stands_beside_its_rule():
    for policy in library_for().policies.values():
        ids = [rule.id for rule in policy.rules]
        assert all(abs(ids.index(rule.typed.get("partOf", rule.id)) - at) <= 1 for at, rule in enumerate(policy.rules))


def test_a_teams_rule_keeps_its_id_and_the_shipped_one_still_applies():
    own = overlay(add({"pod.labels.app": "db"}, name="tolerates-cordon", after="finished"))
    pods = [pod("db", "a", labels={"app": "db"}), pod("web", "a", tolerations=[{"operator": "Exists"}])]
    report = evaluate([node("a"), *pods], policies=own, only="eviction")
    assert report.decisions[0].rule == "tolerates-cordon"
    assert "built-in-tolerates-cordon" in [each.code for each in report.warnings]
    with pytest.raises(InputError, match="the id tolerates-cordon is taken"):
        library_for([own, own])


def test_the_ids_that_stay_taken_are_those_of_the_release():
    lines = map(str.split, (Path(__file__).parent / "v1/names.txt").read_text().splitlines())
    assert {is_newer(words[2], words[0]) for words in lines if words[1] == "rule" and words[2] != "otherwise"} == {
        False
    }


@pytest.mark.parametrize("name", ["max-nodes-total", "cores-total", "expander"])
def test_a_teams_param_with_the_name_of_a_later_one_stays_its_own(name, write):
    rule = add({"pod.priority": {"ge": {"param": name}}})
    rule["add"] |= {"message": f"From {{params.{name}}}.", "remedies": [{"param": {name: 9}}]}
    own = write("own.yaml", [overlay(rule, params={name: {"default": 1}})])
    objects = [node("a"), node("spare", group=None), pod("p", "a", priority=2), pod("big", cpu="3950m")]

    def seen(**params):
        report = evaluate([*objects, pod("next", cpu="3950m")], policies=own, params=params)
        found = {each.subject: each for each in report.decisions}
        return report.params[name].value, found["Pod/default/p"].message, found["NodeGroup/general"].verdict

    assert seen() == (1, "From 1.", "grow")
    assert seen(**{name: 3}) == (3, "Nothing stops its eviction.", "grow")
    assert [fix.changes[0].value for fix in plan(objects[:3], policies=own, now=NOW).fixes] == ["9"]
    assert lint_policies(own).findings == []


def test_a_param_of_the_first_release_that_is_declared_again_is_the_built_in_one():
    own = overlay(params={"min-replica-count": {"default": 3}})
    assert library_for(own).params.values["min-replica-count"] == 3


@pytest.mark.parametrize("copied", [True, False])
def test_a_teams_profile_with_a_providers_name_applies_only_if_it_is_chosen(write, tmp_path, copied):
    shipped = (BUILT_IN / "profiles/gke.yaml").read_text()
    write("team/profiles/gke.yaml", shipped if copied else [overlay(add({"pod.name": "web"}))])
    report = evaluate([node("a", providerID="gce://project/zone/a"), pod("web", "a")], policies=tmp_path / "team")
    assert ("gke" in report.profiles, "profile-suggested" in codes(report)) == (copied, not copied)


TWO_BUDGETS = [web(4), *(budget(name, WEB, maxUnavailable=1) for name in ("one", "two"))]
NO_DISRUPTION = [web(4, annotations=SAFE), budget("one", WEB, maxUnavailable=0)]


@pytest.mark.parametrize("objects", [TWO_BUDGETS, NO_DISRUPTION])
def test_a_known_budget_stays_known_on_a_cluster_of_karpenter(objects, write):
    def report(**options):
        return checked(objects, cluster=[o.node_pool(), o.node("a")], **options)

    known = {"subject": "Deployment/default/web", "reason": "DrainWouldFail", "severity": "error"}
    with_baseline = report(baseline=write("known.yaml", [document("Baseline", findings=[known])]))
    waived = {"namespace": "default", "only": ["DrainWouldFail"], "reason": "Known."}
    with_exception = report(policies=document("Exceptions", exceptions=[waived]))
    assert [each.summary["gate"]["failing"] for each in (report(), with_baseline, with_exception)] == [1, 0, 0]
    assert "baseline-outdated" not in codes(with_baseline)


def test_the_other_reason_excuses_nothing_more_for_cluster_autoscaler():
    waived = document(
        "Exceptions", exceptions=[{"namespace": "default", "only": ["DrainWouldFail"], "reason": "Known."}]
    )
    assert checked([web(4), NO_DISRUPTION[1]], policies=waived).summary["gate"]["failing"] == 1


@pytest.mark.parametrize(("default", "value"), [("false", False), ("3", True)])
def test_a_teams_policy_declares_the_built_in_param_unless_the_type_differs(default, value, write):
    copy = (BUILT_IN / "drain.yaml").read_text().replace("drain-force:\n    default: true", "ours:\n    default: 1")
    copy = copy.replace("params.drain-force: false", "params.ours: 0").replace(
        "params:\n", f"params:\n  drain-force: {{default: {default}}}\n", 1
    )
    assert library_for(write("drain.yaml", copy)).params.values["drain-force"] is value
