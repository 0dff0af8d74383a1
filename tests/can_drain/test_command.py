"""The verb, as a pipeline uses it."""

import json
from xml.etree import ElementTree

import pytest

from tests.builders import NOW, budget, node, pod
from tests.can_drain.scenes import replicas


@pytest.fixture
def can_drain(cli, write):
    pods = [*replicas("db", "old-1", "old-1", kind="StatefulSet"), pod("bare", "old-2", owner=None)]
    dump = write("c.yaml", [node("old-1"), node("old-2"), *pods, budget("db", {"app": "db"}, maxUnavailable=0)])
    return lambda nodes, *options: cli("can-drain", nodes, dump, "--now", NOW.isoformat(), *options)


def test_the_text_names_the_owner_the_cause_the_losses_and_the_waves(can_drain):
    result = can_drain("old-1,old-2")
    assert result.code == 1
    for text in (
        "StatefulSet/default/db: BudgetNeverAllows",
        "Pods: db-0 on old-1, db-1 on old-1.",
        "Bare pod lost\n  Pod/default/bare",
        "1. old-1 (stuck)\n  2. old-2\n",
        "it is stuck on 1 of 2 nodes. No surge helps.",
    ):
        assert text in result.out


def test_a_drain_that_finishes_exits_0_with_a_report(can_drain):
    result = can_drain("old-2", "-o", "json")
    assert (result.code, result.json["kind"], result.json["drain"]["waves"]) == (0, "Report", [["old-2"]])
    found = [(each["policy"], each["subject"], each["verdict"]) for each in result.json["decisions"]]
    assert found == [("drain", "Node/old-2", "drains"), ("drain", "Pod/default/bare", "drains")]


def test_it_has_the_formats_of_the_gate(can_drain):
    results = {name: can_drain("old-1,old-2", "-o", name) for name in ("sarif", "junit", "github", "markdown")}
    assert {each.code for each in results.values()} == {1}
    levels = {each["ruleId"]: each["level"] for each in json.loads(results["sarif"].out)["runs"][0]["results"]}
    assert (levels["BudgetNeverAllows"], levels["bare-pod-lost"]) == ("error", "warning")
    cases = ElementTree.fromstring(results["junit"].out).iter("testcase")
    assert [each.get("name") for each in cases if each.find("failure") is not None] == ["StatefulSet/default/db"]
    assert "::error file=" in results["github"].out
    assert "### scalegate can-drain" in results["markdown"].out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["old-3"], "Did you mean old-"),
        (["cloud.google.com/gke-nodepool=generl"], "general"),
        (["old-1", "--parallel", "0"], "parallel must be a whole number of 1 or more"),
        (["old-1", "--surge", "1.5"], "surge must be a whole number"),
        (["old-1", "--surge", "1", "--uncordon"], "Give one of the two"),
    ],
)
def test_a_mistake_is_exit_2_with_a_hint(can_drain, arguments, said):
    result = can_drain(*arguments)
    assert (result.code, result.out) == (2, "")
    assert said in result.err


def test_the_report_names_the_flags_of_the_drain(cli, write):
    out = cli("can-drain", "a", write("empty.yaml", [node("a")]), "--set", "drain-force=false").out
    assert "`kubectl drain --ignore-daemonsets --delete-emptydir-data`" in out
