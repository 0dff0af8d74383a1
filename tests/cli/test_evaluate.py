import pytest

import scalegate
from scalegate.cli import VERBS
from tests.builders import CA, node, pod

SCRATCH = [{"name": "tmp", "emptyDir": {}}]
NOW = ["--now", "2026-06-01T12:00:00Z"]


@pytest.fixture
def dump(write):
    return write("dump.yaml", [node("n"), *(pod(name, "n", volumes=SCRATCH) for name in "ab")])


def test_the_json_report_keeps_its_contract(cli, dump):
    result = cli("evaluate", dump, "--output", "json", *NOW)
    assert (result.code, result.json["apiVersion"], result.json["kind"]) == (0, "scalegate/v1", "Report")
    assert [(each["policy"], each["subject"], each["verdict"], each["rule"]) for each in result.json["decisions"]] == [
        ("readiness", "Node/n", "ready", "otherwise"),
        ("eviction", "Pod/default/a", "block", "local-storage"),
        ("eviction", "Pod/default/b", "block", "local-storage"),
        ("scale-down", "Node/n", "keep", "blocked-by-pod"),
    ]
    assert scalegate.Report.model_validate(result.json) == scalegate.evaluate(dump, now=NOW[1])


def test_the_text_report_groups_blockers_by_workload(cli, dump):
    text = cli("evaluate", dump).out
    assert "\nSummary" in text
    assert "ReplicaSet/default/app  LocalStorageRequested  2 pods on n" in text
    assert text.count("safe-to-evict-local-volumes") == 1
    assert "\x1b" not in text


def test_a_param_changes_the_answer_and_is_reported(cli, dump):
    report = cli("evaluate", dump, "--set", "skip-nodes-with-local-storage=false", "-o", "json").json
    assert report["summary"]["eviction"] == {"evict": 2}
    assert report["params"]["skip-nodes-with-local-storage"] == {"value": False, "source": "--set"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "min-replica-cont=1"], "Did you mean min-replica-count?"),
        (["--set", "min-replica-count=few"], "takes a whole number"),
        (["--set", "min-replica-count"], "is not PARAM=VALUE"),
        (["--profile", "upstraem"], "Did you mean upstream?"),
        (["--now", "noon"], "is not a time"),
        (["--policy", "nowhere.yaml"], "nowhere.yaml: error: can't be read"),
        (["--output-file", "no/such/folder"], "can't be written"),
    ],
)
def test_a_mistake_gets_a_message_and_no_report(cli, dump, arguments, message):
    result = cli("evaluate", dump, *arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_sources_may_follow_options(cli, dump, write):
    more = write("more.yaml", [node("m")])
    assert cli("evaluate", dump, "-o", "json", more).json["summary"]["readiness"] == {"ready": 2}


def test_a_malformed_object_gets_exit_2_and_a_report_on_the_rest(cli, dump, write):
    result = cli("evaluate", dump, write("bad.yaml", [pod("bad", cpu="lots")]), "-o", "json")
    assert (result.code, len(result.json["decisions"])) == (2, 4)
    assert "bad.yaml:1: error: Pod/default/bad" in result.err


def test_users_text_cannot_rewrite_the_screen(cli, write):
    text = cli("evaluate", write("dump.yaml", [pod("p", "n", annotations={f"{CA}safe-to-evict": "\x1b[2J\n"})])).out
    assert r'safe-to-evict is "\x1b[2J\n"' in text


def test_the_demo_shows_each_policy_deciding_something(cli):
    reasons = {each["reason"] for each in cli("demo", "-o", "json").json["decisions"]}
    assert reasons >= {"NotSafeToEvictAnnotation", "ResourceUnready", "ClaimsAllocated", "PartialCapacityIsFound"}


def test_the_demo_dump_gives_the_demo_report(cli, write):
    assert cli("evaluate", write("dump", cli("demo", "--dump", *NOW).out), *NOW).out == cli("demo", *NOW).out != ""


@pytest.mark.parametrize("verb", VERBS)
def test_every_help_has_examples(cli, verb):
    assert f"scalegate {verb}" in cli(verb, "--help").out.partition("examples:")[2]


def test_version_and_completion(cli):
    assert cli("--version").out == f"scalegate {scalegate.__version__}\n"
    assert "--profile" in cli("completion", "bash").out


def test_every_public_name_has_a_docstring():
    assert all(getattr(scalegate, name).__doc__ for name in scalegate.__all__)
