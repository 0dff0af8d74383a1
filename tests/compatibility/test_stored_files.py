"""Files as a release wrote or accepted them. They must open in every later one, so the files are never edited."""

import json
from pathlib import Path

import pytest

import scalegate
from tests.compatibility.names import public_names

V1 = Path(__file__).parent / "v1"
NOW = "2026-06-01T12:00:00Z"


def holds(whole, part):
    """A later version may add keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def verdicts(report):
    return [(each.policy, each.subject, each.verdict, each.reason) for each in report.decisions]


@pytest.mark.parametrize("model", ["Report", "Plan", "Explanation", "Fit"])
def test_a_result_opens_whole(model):
    text = (V1 / f"{model.lower()}.json").read_text()
    assert holds(json.loads(getattr(scalegate, model).model_validate_json(text).model_dump_json()), json.loads(text))


def test_a_snapshot_and_a_copied_policy_give_the_stored_verdicts():
    stored = scalegate.Report.model_validate_json((V1 / "report.json").read_text())
    found = verdicts(scalegate.evaluate(V1 / "snapshot.json", policies=V1 / "eviction.yaml", now=NOW))
    assert [each for each in found if each[0] in stored.summary] == verdicts(stored)


def test_a_baseline_still_excuses_its_finding():
    def failing(**options):
        return scalegate.check(V1 / "manifests", policies=V1 / "gate", **options).summary["gate"]["failing"]

    assert (failing(), failing(baseline=V1 / "baseline.yaml")) == (1, 0)


def test_a_repository_still_passes_its_policy_tests_and_invariants(cli, monkeypatch):
    monkeypatch.chdir(V1)
    assert "2 passed, 0 failed" in cli("policy", "test").out
    fuzzed = cli("policy", "fuzz", "--seed", "1", "--seconds", "1")
    assert (fuzzed.code, "passed" in fuzzed.out, "databases-stay" in fuzzed.out) == (0, True, True)


def test_every_released_name_is_still_there():
    assert sorted(set((V1 / "names.txt").read_text().splitlines()) - set(public_names())) == []
