"""scalegate.yaml maps paths to profiles and policies."""

import pytest

from tests.authoring.documents import document, overlay
from tests.gate.scenes import SCRATCH, web

STRICT = overlay(
    {"add": {"id": "lonely", "when": {"workload.replicas": 1}, "verdict": "error"}, "before": "otherwise"},
    policy="gate",
)


@pytest.fixture
def repository(write, tmp_path, monkeypatch):
    for folder in ("gke/shop", "eks/shop", "lab"):
        write(f"apps/{folder}/web.yaml", [web(volumes=SCRATCH)])
    write("strict.yaml", [STRICT])
    monkeypatch.chdir(tmp_path)
    return lambda *paths: write("scalegate.yaml", [document("Config", paths=list(paths))])


def verdicts(result):
    gates = (each for each in result.json["decisions"] if each["policy"] == "gate")
    return sorted((each["details"]["place"].rpartition(":")[0], each["rule"]) for each in gates)


def test_each_path_is_judged_for_its_own_cluster(repository, cli):
    lax = {"skip-nodes-with-local-storage": False}
    repository(
        {"match": "apps/gke", "profiles": "gke"}, {"match": "**/lab/*.yaml", "params": lax, "policies": "strict.yaml"}
    )
    result = cli("check", "apps", "-o", "json")
    expected = [
        ("apps/eks/shop/web.yaml", "blocks"),
        ("apps/gke/shop/web.yaml", "otherwise"),
        ("apps/lab/web.yaml", "lonely"),
    ]
    assert (result.code, verdicts(result), result.json["warnings"]) == (1, expected, [])
    assert cli("check", "apps/gke").code == 0
    assert cli("check", "apps/gke", "--profile", "upstream").code == 1


def test_patterns_are_relative_to_the_file(repository, cli, monkeypatch):
    repository({"match": "apps/gke", "profiles": "gke"})
    monkeypatch.chdir("apps/gke")
    assert cli("check", ".").code == 0


def test_a_file_that_serves_two_clusters_is_judged_for_each(repository, cli):
    repository({"match": ["apps/gke", "apps/lab"], "profiles": "gke"}, {"match": "apps/lab"})
    assert [rule for _, rule in verdicts(cli("check", "apps/lab", "-o", "json"))] == ["blocks", "otherwise"]
    assert "Judged with the settings for apps/lab." in cli("check", "apps/lab").out


def test_a_folder_that_does_not_exist_is_refused(repository, cli):
    repository({"match": "apps/gek", "profiles": "gke"})
    result = cli("check", "apps")
    assert (result.code, "apps/gek doesn't exist" in result.err) == (2, True)
