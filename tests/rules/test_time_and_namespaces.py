"""Rules that compare times, and rules that read the labels of a Namespace."""

import pytest

import scalegate
from scalegate.api.policy import run_policy_tests
from scalegate.api.policy_proofs import diff_policies, lint_policies
from scalegate.api.settings import library_for
from scalegate.authoring.hints import hints
from tests.authoring.documents import document, overlay
from tests.builders import NOW, node, obj, pod, workload

UNTIL = "timeUntil(pod.annotations.example.com/until)"
WITHIN_A_MONTH = {UNTIL: {"gt": "0s", "le": "720h"}}


def blocking(*conditions, message="x"):
    rules = [{"id": f"r{n}", "when": when, "verdict": "block", "message": message} for n, when in enumerate(conditions)]
    return overlay(*({"add": rule, "before": "mirror-pod"} for rule in rules))


def eviction(policy, *more, **fields):
    report = scalegate.evaluate([node("n"), pod("p", "n", **fields), *more], policies=policy, now=NOW)
    return next(each for each in report.decisions if each.policy == "eviction")


@pytest.mark.parametrize(
    ("until", "matches"),
    [
        ("2026-06-01", True),
        ("2026-05-31", False),
        ("2026-06-01T12:00:00Z", False),
        ("2026-06-01T13:00:00+02:00", False),
        ("2026-07-01T12:00:00Z", True),
        ("2026-07-01T12:00:01Z", False),
        ("next week", False),
        ("0001-01-01T00:00:00+14:00", False),
        (None, False),
    ],
)
def test_a_rule_compares_a_time_with_now(until, matches):
    annotations = {"example.com/until": until} if until else {}
    assert (eviction(blocking(WITHIN_A_MONTH), annotations=annotations).rule == "r0") == matches


def test_a_message_shows_the_time_left():
    policy = blocking(WITHIN_A_MONTH, message=f"{{{UNTIL}}} left")
    assert eviction(policy, annotations={"example.com/until": "2026-06-11T12:00:00Z"}).message == "10 days left"


def test_cel_reads_now():
    policy = blocking({"cel": "timestamp(object.metadata.annotations.until) > now"})
    rules = [eviction(policy, annotations={"until": f"2026-0{month}-01T00:00:00Z"}).rule for month in (5, 7)]
    assert rules == ["otherwise", "r0"]


def test_only_text_can_be_a_time():
    with pytest.raises(scalegate.InputError, match="timeUntil takes a fact that is text"):
        eviction(blocking({"timeUntil(pod.priority)": {"gt": "0s"}}))


def test_lint_and_diff_see_into_times(write):
    exists = {"pod.annotations.example.com/until": {"exists": True}}
    malformed = {**exists, UNTIL: {"exists": False}}
    policy = blocking(WITHIN_A_MONTH, {UNTIL: {"gt": "1h", "lt": "2h"}}, malformed, exists, {UNTIL: {"lt": "0s"}})
    dead = lint_policies(write("p.yaml", [policy])).findings
    assert [each.rule.id for each in dead if each.severity != "info"] == ["r1", "r4"]
    old, new = write("a/p.yaml", [blocking(WITHIN_A_MONTH)]), write("b/p.yaml", [blocking({UNTIL: {"gt": "0s"}})])
    assert UNTIL in diff_policies(old, new).model_dump_json()


def test_a_policy_test_states_the_time_or_the_duration(write):
    text = {"pod.annotations.example.com/until": "2030-01-10"}
    tests = [
        {"name": "duration", "facts": {UNTIL: "24h"}, "expect": {"rule": "r0"}},
        {"name": "too early", "facts": text, "expect": {"rule": "otherwise"}},
        {"name": "in time", "facts": text, "now": "2030-01-01T00:00:00Z", "expect": {"rule": "r0"}},
    ]
    for test in tests:
        test["facts"] = {**test["facts"], "pod.controllerKind": "ReplicaSet"}
    path = write("p.yaml", [blocking(WITHIN_A_MONTH), document("PolicyTest", policy="eviction", tests=tests)])
    assert [each.outcome for each in run_policy_tests(path).tests] == ["passed"] * 3


def test_fuzz_generates_the_times_that_a_rule_is_about():
    policy = blocking({UNTIL: {"gt": "1000h"}})
    (hint,) = hints(library_for(policy).policies["eviction"].rules[0].when, {}, {})
    assert eviction(policy, annotations={"example.com/until": hint["pod.annotations.example.com/until"]}).rule == "r0"


@pytest.mark.parametrize("test", [{"namespace.labels.tier": {"not": "ml"}}, {"namespace.labels": {"contains": "tier"}}])
def test_a_rule_can_not_tell_the_labels_of_a_missing_namespace(test):
    found = eviction(blocking({**test, "pod.name": "p"}))
    assert (found.verdict, found.reason) == ("undecided", "NamespaceNotFound")
    assert "the label tier of the Namespace default" in found.message
    assert eviction(blocking({**test, "pod.name": "other"})).verdict == "evict"
    assert eviction(blocking(test), obj("v1", "Namespace", "default", labels={"tier": "web"})).verdict == "block"


def test_the_name_of_a_missing_namespace_is_known_and_a_message_decides_nothing():
    policy = blocking({"namespace.labels.kubernetes.io/metadata.name": "default"}, message="{namespace.labels.team}")
    assert (eviction(policy).verdict, eviction(policy).message) == ("block", "unknown")


@pytest.mark.parametrize("part", ["namespaceLabels", "namespaceAnnotations"])
def test_an_injector_that_depends_on_a_missing_namespace_is_named(part):
    injector = document("Injector", name="mesh", when=[{part: {"mesh": "on"}}], adds={"labels": {"meshed": "yes"}})
    report = scalegate.check([workload("Deployment", "web")], policies=injector, now=NOW)
    assert any("The injector mesh was left out" in each.message for each in report.warnings)
