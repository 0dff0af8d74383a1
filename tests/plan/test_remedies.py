"""A team's rules decide plans as they decide reports."""

from pathlib import Path

import pytest

from scalegate import InputError, explain, plan
from scalegate.simulation.edits import merged
from tests.authoring.documents import document, overlay
from tests.builders import CA, NOW, budget, node, node_group, pod, taint

APP = {"app": "cart"}
SPARE = node("spare", cpu="64", group=None)
RELEASED = Path(__file__).parents[1] / "compatibility/v1/eviction.yaml"


def blocking(when, params=None, **rule):
    added = {"id": "ours", "when": when, "verdict": "block", **rule}
    return overlay({"after": "finished", "add": added}, params=params or {})


def fixes(policies, *objects):
    answer = plan([SPARE, node("a"), *objects], policies=policies, now=NOW)
    return [[change.text for change in fix.changes] for fix in answer.fixes]


def test_a_teams_rule_declares_its_patch_and_its_risks():
    remedy = {
        "patch": {"metadata": {"labels": {"tier": "batch"}}},
        "risk": "Ask {pod.namespace} first.",
        "cautions": [
            {"when": {"pod.priority": {"gt": 5}}, "warn": "It matters."},
            {"when": {"pod.ready": False}, "warn": "No."},
        ],
    }
    policy = blocking({"pod.labels.tier": "gold"}, remedies=[remedy])
    objects = [SPARE, node("a"), pod("p", "a", labels={"tier": "gold"}, priority=9)]
    ((change,),) = (fix.changes for fix in plan(objects, policies=policy, now=NOW).fixes)
    assert change.text == "Set metadata.labels.tier of the pods of ReplicaSet/default/app to batch"
    assert (change.risk, change.cautions) == ("Ask default first.", ["It matters."])


def test_a_patch_keeps_the_types_that_were_typed(write):
    policy = """
    apiVersion: scalegate/v1
    kind: Overlay
    policy: eviction
    changes:
      - replace:
          id: budget-exhausted
          when: {budget.disruptionsAllowed: {lt: 1}}
          verdict: block
          remedies: [{target: budget, patch: {spec: {minAvailable: 0}, metadata: {labels: {n: "1"}}}}]
    """
    objects = [SPARE, node("a"), pod("p", "a", labels=APP), budget("cart", APP, minAvailable=1)]
    (fix,) = plan(objects, policies=write("team.yaml", policy), now=NOW).fixes
    assert fix.changes[0].patches[0].patch == {"spec": {"minAvailable": 0}, "metadata": {"labels": {"n": "1"}}}


def test_a_teams_param_is_a_fix_only_if_declared_and_is_no_flag():
    options = {"when": {"params.protect": True}, "params": {"protect": {"default": True}}}
    assert fixes(blocking(**options), pod("p", "a")) == []
    declared = blocking(**options, remedies=[{"param": {"protect": False}}])
    assert fixes(declared, pod("p", "a")) == [["Set the param protect of your policy to false"]]


def test_cel_judges_the_patched_object():
    opted_out = f"object.metadata.?annotations['{CA}safe-to-evict'].orValue('') == 'true'"
    assert len(fixes([], pod("p", "a", owner=None))) == 1
    assert fixes(blocking({"cel": opted_out}, remedies=[]), pod("p", "a", owner=None)) == []


def test_a_released_copy_of_a_policy_gets_the_shipped_remedies():
    objects = [
        pod("p", "a", labels=APP, volumes=[{"name": "tmp", "emptyDir": {}}]),
        budget("cart", APP, minAvailable=1),
    ]
    assert "remedies" not in RELEASED.read_text()
    assert fixes(RELEASED, *objects) == fixes([], *objects) != []


def test_a_released_rule_of_a_team_keeps_its_fix_unless_it_opts_out():
    pinned, when = pod("p", "a", annotations={"team/pin": "yes"}), {"pod.annotations.team/pin": {"exists": True}}
    assert fixes(blocking(when), pinned) == [["Remove the annotation team/pin from the pods of ReplicaSet/default/app"]]
    assert fixes(blocking(when, remedies=[]), pinned) == []


@pytest.mark.parametrize(
    ("remedy", "message"),
    [
        ({"risk": "None."}, "exactly one of annotate"),
        ({"do": "relax-budget", "advice": "Wait."}, "exactly one of annotate"),
        ({"do": "relax-budgets"}, "relax-budget"),
        ({"do": "lower-minimum"}, "is for rules about nodes"),
        ({"anotate": {"a": "b"}}, "Did you mean annotate?"),
        ({"annotate": {"a": "{pod.nmae}"}}, "Did you mean pod.name?"),
        ({"annotate": {"a": "b"}, "target": "budget"}, "only a patch takes a target"),
        ({"flag": {"min-replica-cont": 1}}, "unknown param"),
        ({"flag": {"min-replica-count": "few"}}, "takes a whole number"),
        ({"flag": {"min-replica-count": "{pod.name}"}}, "one fact of the type integer"),
        ({"do": "add-replica", "when": {"pod.redy": True}}, "Did you mean pod.ready?"),
        ({"do": "add-replica", "cautions": [{"warn": "{pod.x}"}]}, "unknown fact pod.x"),
    ],
)
def test_a_mistake_in_a_remedy_is_found_at_load(remedy, message):
    with pytest.raises(InputError, match=message) as raised:
        fixes(blocking({"pod.ready": True}, remedies=[remedy]))
    assert str(raised.value).startswith("<policy 0>:")


def test_a_leaving_node_counts_as_gone_whatever_its_reason_is_called():
    rule = {"id": "being-deleted", "when": {"node.deletionAge": {"lt": "5m"}}, "verdict": "keep", "reason": "Draining"}
    leaving = node("z", taints=[taint("ToBeDeletedByClusterAutoscaler", str(int(NOW.timestamp())))])
    objects = [leaving, node("a"), node("b"), node_group("general", minSize=2)]
    assert plan(objects, policies=overlay({"replace": rule}, policy="scale-down"), now=NOW).removals == []


def test_a_rule_of_the_pending_policy_keeps_a_pod_off_the_nodes():
    rule = {"id": "frozen", "when": {"pod.name": "p"}, "verdict": "unschedulable", "message": "It is frozen."}
    answer = plan(
        [node("a"), pod("p")], policies=overlay({"before": "fits-a-ready-node", "add": rule}, policy="pending"), now=NOW
    )
    assert [(each.to, each.why_not) for each in answer.landings] == [(None, "It is frozen")]


def test_a_blocker_is_found_even_if_another_alternative_of_its_rule_would_fail():
    when = {"any": [{"cel": "object.spec.missing == 'x'", "pod.namespace": "db"}, {"pod.namespace": "default"}]}
    answer = explain("node/a", [SPARE, node("a"), pod("p", "a")], policies=blocking(when), now=NOW)
    assert [each.rule for each in answer.blockers] == ["ours"]


def test_exceptions_are_shown():
    excepted = document("Exceptions", exceptions=[{"namespace": "default", "reason": "Stays."}])
    objects = [SPARE, node("a"), pod("p", "a", owner=None)]
    answer = plan(objects, policies=excepted, now=NOW)
    assert answer.stays[0].exceptions == answer.fixes[0].exceptions == ["Pod/default/p: Stays."]
    assert explain("node/a", objects, policies=excepted, now=NOW).blockers[0].exception == "Stays."


def test_a_patch_removes_only_the_keys_that_it_sets_to_null():
    assert merged({"kept": None, "gone": 1}, {"gone": None, "new": 2}) == {"kept": None, "new": 2}
