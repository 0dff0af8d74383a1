from xml.etree import ElementTree

import pytest

from scalegate.rules.layers import BUILT_IN
from tests.authoring.documents import add, document, overlay
from tests.builders import pod


@pytest.fixture
def run_tests(cli, write):
    def run(*tests, flags=("-o", "json"), when=None):
        folder = write("team/mine.yaml", [overlay(add(when or {"pod.namespace": "db"}))]).parent
        write("team/tests/pods.yaml", [pod("a", on="n", namespace="db"), pod("b", on="n")])
        write(
            "team/tests/mine.yaml",
            [document("PolicyTest", policy="eviction", tests=[{"name": "t", **t} for t in tests])],
        )
        return cli("policy", "test", folder, *flags)

    return run


def test_every_shipped_rule_and_note_has_a_test_that_passes(cli):
    result = cli("policy", "test", BUILT_IN, "--require-coverage")
    assert result.code == 0, result.out + result.err


def test_init_writes_a_start_that_works_and_overwrites_nothing(cli, tmp_path):
    folder = tmp_path / "new"
    assert [cli("policy", verb, folder).code for verb in ("init", "test", "lint")] == [0, 0, 0]
    (folder / "scalegate.yaml").unlink()
    assert (cli("policy", "init", folder).code, (folder / "scalegate.yaml").exists()) == (2, False)


@pytest.mark.parametrize(
    "wrong",
    [
        {"verdict": "evict"},
        {"reason": "Other"},
        {"rule": "finished"},
        {"message": "other words"},
        {"notes": ["annotation-misspelt"]},
        {"outputs": {"drainWouldFail": True}},
    ],
)
def test_each_kind_of_expectation_can_fail(run_tests, wrong):
    result = run_tests({"facts": {"pod": {"namespace": "db"}}, "expect": wrong})
    (test,) = result.json["tests"]
    assert (result.code, test["outcome"], test["facts"]["pod.namespace"]) == (1, "failure", "db")
    assert result.json["coverage"][0]["untested"][0]["id"] == "mine"


def test_objects_come_inline_or_from_files(run_tests):
    result = run_tests(
        {"files": "pods.yaml", "subject": "Pod/db/a", "expect": {"rule": "mine"}},
        {"files": "pods.yaml", "subject": "b", "expect": {"verdict": "evict"}},
        {"objects": [pod("c", on="n", owner=None)], "expect": {"reason": "NotReplicated"}},
    )
    assert (result.code, result.json["coverage"]) == (0, [{"policy": "eviction", "total": 1, "untested": []}])


def test_an_untested_rule_fails_only_on_request(run_tests):
    plain = {"facts": {}, "expect": {"verdict": "block"}}
    assert [run_tests(plain, flags=flags).code for flags in ([], ["--require-coverage"])] == [0, 1]


def test_junit_counts_errors_apart_from_failures(run_tests):
    expect = {"expect": {"verdict": "block"}}
    result = run_tests(
        {"facts": {}, "object": {"spec": {"hostNetwork": True}}, **expect},
        {"facts": {"pod.mirror": True}, "object": {"spec": {"hostNetwork": False}}, **expect},
        {"facts": {}, **expect},
        {"files": "gone.yaml", **expect},
        when={"cel": "object.spec.hostNetwork"},
        flags=["-o", "junit"],
    )
    totals = ElementTree.fromstring(result.out).attrib
    assert (result.code, totals["tests"], totals["failures"], totals["errors"]) == (2, "4", "1", "2")


@pytest.mark.parametrize(
    ("test", "said"),
    [
        ({"facts": {"pod.namespce": "db"}, "expect": {"verdict": "block"}}, "Did you mean pod.namespace?"),
        ({"facts": {}, "expect": {"verdict": "blok"}}, "Did you mean block?"),
        ({"facts": {}, "expect": {}}, "expects nothing"),
        ({"expect": {"verdict": "block"}}, "give either"),
        ({"files": "pods.yaml", "expect": {"verdict": "block"}}, "Name one as `subject`"),
        ({"objects": [pod("unbound")], "expect": {"verdict": "block"}}, "spec.nodeName"),
    ],
)
def test_a_test_that_could_show_nothing_is_an_error(run_tests, test, said):
    code, out, err = run_tests(test, flags=[])
    assert (code, said in out + err) == (2, True)


def test_finding_no_test_is_an_error(cli, write):
    folder = write("team/mine.yaml", [overlay()]).parent
    assert "no policy tests" in cli("policy", "test", folder).err
    write("team/tests/typo.yaml", [document("PolicyTests", tests=[])])
    assert "Did you mean PolicyTest?" in cli("policy", "test", folder).err


def test_show_says_where_each_rule_came_from(cli, write):
    path = write("mine.yaml", [overlay(add({}))])
    (policy,) = cli("policy", "show", "eviction", "--policy", path, "--profile", "upstream", "-o", "json").json[
        "policies"
    ]
    rules = {rule["id"]: rule for rule in policy["rules"]}
    assert rules["mine"]["source"].startswith(str(path))
    assert rules["marked-not-safe"]["movedBy"].startswith("policies/profiles/upstream.yaml")
