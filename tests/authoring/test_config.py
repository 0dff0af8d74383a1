import pytest

from tests.authoring.documents import add, document, overlay
from tests.builders import pod, workload


@pytest.fixture
def repository(tmp_path, write, monkeypatch):
    config = document("Config", policies="rules", profiles="gke", params={"min-replica-count": 2}, failOn="never")
    write("repo/scalegate.yaml", [config])
    write("repo/rules/mine.yaml", [overlay(add({}))])
    write("repo/apps/dump.yaml", [pod("web", on="n"), workload("Deployment", "web")])
    monkeypatch.chdir(tmp_path / "repo" / "apps")


def rules_of(report):
    return [each["rule"] for each in report["decisions"]]


def test_the_nearest_config_applies_with_paths_relative_to_it(cli, repository):
    report = cli("evaluate", "dump.yaml", "-o", "json").json
    assert (rules_of(report), report["profiles"]) == (["mine"], ["gke"])
    assert report["params"]["min-replica-count"]["source"].startswith("../scalegate.yaml:")


def test_the_command_line_wins(cli, repository):
    report = cli("evaluate", "dump.yaml", "-o", "json", "--profile", "aks", "--set", "min-replica-count=1").json
    assert (report["profiles"], report["params"]["min-replica-count"]) == (["aks"], {"value": 1, "source": "--set"})


def test_it_gives_the_gate_its_defaults(cli, repository):
    assert [cli("check", "dump.yaml", *more).code for more in ([], ["--fail-on", "error"])] == [0, 1]


def test_it_can_be_ignored_or_replaced(cli, repository, write):
    for flags in (["--no-config"], ["--config", write("other.yaml", [document("Config")])]):
        assert rules_of(cli("evaluate", "dump.yaml", "-o", "json", *flags).json) == ["otherwise"]


def test_the_search_ends_at_the_top_of_a_repository(cli, repository, write):
    write("repo/apps/.git", "")
    assert rules_of(cli("evaluate", "dump.yaml", "-o", "json").json) == ["otherwise"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("profiles: [gke]", "kind Config"),
        ([document("Config", policy="rules")], "Did you mean policies?"),
        ([document("Config", policies="gone")], "gone doesn't exist"),
        ([document("Config", profiles=["gce"])], "unknown profile gce"),
        ([document("Config", params={"min-replica-count": "x"})], "whole number"),
    ],
)
def test_a_mistake_in_it_is_named(cli, repository, write, content, said):
    write("repo/scalegate.yaml", content)
    code, _, err = cli("evaluate", "dump.yaml")
    assert (code, said in err, "../scalegate.yaml" in err) == (2, True, True)
