import shutil

import pytest

from scalegate.api.policy_proofs import diff_policies
from scalegate.rules.layers import BUILT_IN
from tests.authoring.documents import add, document, overlay
from tests.builders import node, pod


@pytest.fixture
def diff(write):
    return lambda *documents: diff_policies("default", write("new.yaml", list(documents)))


def test_default_and_upstream_differ_on_pods_in_just_the_safe_to_evict_cases(cli):
    result = cli("policy", "diff", "default", "upstream", "-o", "json")
    found = [each for each in result.json["differences"] if each["policy"] == "eviction"]
    assert result.code == 1
    assert {(d["old"]["rule"], d["example"]["facts"]["pod.safeToEvict"], d["certain"]) for d in found} == {
        ("marked-not-safe", "false", True)
    }
    hiding = "controller-not-found too-few-replicas no-controller custom-controller budget-unreadable old-system-pod"
    assert [d["new"]["rule"] for d in found] == [*hiding.split(), "system-pod"]


def test_an_example_is_the_smallest(diff):
    either = {"any": [{"pod.priority": 7, "pod.claims": 1, "pod.ready": False}, {"pod.labels.a": "b", "pod.age": "1m"}]}
    (found,) = diff(overlay(add({**either, "pod.mirror": True}))).differences
    assert found.example.facts == {"pod.mirror": True, "pod.labels.a": "b", "pod.age": "1m"}


def test_an_example_holds_no_facts_that_contradict_each_other(diff):
    when = {"pod.mirror": True, "budget.exhausted": {"contains": "a"}, "budget.names": {"glob": "b*"}}
    facts = diff(overlay(add({**when, "pod.workload": {"glob": "Job/db/*"}}))).differences[0].example.facts
    assert (facts["budget.count"], len(facts["budget.names"]), "a" in facts["budget.names"]) == (2, 2, True)
    assert (facts["budget.disruptionsAllowed"], facts["pod.namespace"], "pod.controllerKind" in facts) == (
        0,
        "db",
        True,
    )


@pytest.mark.parametrize(
    "change",
    [
        {"move": "on-completion", "before": "marked-safe"},
        add({"pod.controllerKind": "DaemonSet"}, before="otherwise"),
        {"disable": "annotation-misspelt"},
    ],
)
def test_a_change_that_changes_nothing_is_proved_equal(diff, change):
    assert diff(overlay(change)).equal


def test_an_output_that_only_a_note_sets_is_a_difference(diff):
    found = diff(overlay({"disable": "drain-refused-by-two-budgets"})).differences
    assert {(each.old.outputs["drainWouldFail"], each.new.outputs["drainWouldFail"]) for each in found} == {
        (True, False)
    }


def test_a_rule_that_is_switched_off_still_counts_unless_its_param_is_pinned(diff, write):
    gone = overlay({"disable": "too-few-replicas"})
    report = diff(gone)
    assert {"min-replica-count" in each.example.params for each in report.differences} == {True}
    assert not report.equal
    assert diff_policies("default", write("new.yaml", [gone]), params={"min-replica-count": 0}).equal


def test_a_param_is_seen_through(diff):
    found = diff(overlay(params={"scale-down-utilization-threshold": 0.6})).differences
    assert found
    assert all(0.5 < each.example.facts["utilization.value"] <= 0.6 for each in found)


@pytest.mark.parametrize(
    "beyond",
    [
        overlay(params={"ignore-daemonsets-utilization": True}),
        document("Exceptions", exceptions=[{"namespace": "db", "reason": "Known."}]),
    ],
)
def test_what_the_proofs_cannot_follow_is_never_called_equal(diff, beyond):
    assert not diff(beyond).equal


def test_a_difference_that_rests_on_cel_is_uncertain(diff):
    (found,) = diff(overlay(add({"cel": "has(object.x)", "pod.mirror": True}))).differences
    assert (found.certain, found.example.cel) == (False, {"has(object.x)": True})


def test_an_edited_copy_of_the_shipped_folder(cli, tmp_path):
    copy = shutil.copytree(BUILT_IN, tmp_path / "copy")
    assert cli("policy", "diff", BUILT_IN, copy).code == 0
    for name, old, new in (("eviction.yaml", "{gt: 30s}", "{gt: 1m}"), ("profiles/gke.yaml", "false", "true")):
        (copy / name).write_text((copy / name).read_text().replace(old, new))
    found = cli("policy", "diff", BUILT_IN, copy, "-o", "json").json["differences"]
    assert {each["old"]["rule"] for each in found if not each["profile"]} == {"long-terminating"}
    assert {each["new"]["rule"] for each in found if each["profile"] == "gke"} == {"local-storage"}


def test_with_a_cluster_the_real_subjects_are_listed(cli, write):
    scratch = pod("cache", on="a", volumes=[{"name": "data", "emptyDir": {}}])
    dump = write("dump.yaml", [node("a"), node("b"), scratch, pod("web", on="b")])
    found = cli("policy", "diff", "default", "gke", "--cluster", dump, "-o", "json").json["subjects"]
    assert [(each["subject"], each["new"]["verdict"]) for each in found] == [
        ("Pod/default/cache", "evict"),
        ("Node/a", "remove"),
    ]


def test_a_side_that_is_neither_is_an_error(cli):
    code, _, err = cli("policy", "diff", "default", "upstrem")
    assert (code, "Did you mean upstream?" in err) == (2, True)


def test_globs_that_overlap_too_much_give_uncertain_differences_and_never_a_proof(diff):
    words = [f"{letter}{letter}-" for letter in "abcdefghijklmnop"]
    (found,) = diff(overlay(add({"pod.mirror": True, "pod.name": {"contains": words}}))).differences
    assert found.certain
    apart = [{"pod.name": {"contains": word}} for word in words]
    (found,) = diff(overlay(add({"pod.mirror": True, "any": apart}))).differences
    assert (found.new.rule, found.certain) == ("mine", False)
