"""What fails: --fail-on, baselines, exceptions and the team's own severities."""

import pytest

from tests.authoring.documents import document, overlay
from tests.builders import budget, workload
from tests.gate.scenes import PINNED, SAFE, SCRATCH, WEB, checked, codes, decided, severities, web


@pytest.mark.parametrize(
    ("subject", "exits"), [(web(), [0, 0, 0]), (web(annotations=PINNED), [0, 1, 0]), (web(volumes=SCRATCH), [1, 1, 0])]
)
def test_fail_on(write, cli, subject, exits):
    path = write("m.yaml", [subject])
    assert [cli("check", path, *flag).code for flag in ([], ["--fail-on", "warning"], ["--fail-on", "never"])] == exits


@pytest.mark.parametrize("name", ["baseline.yaml", "baseline.json"])
def test_a_baseline_survives_moves_and_excuses_nothing_new(write, cli, tmp_path, name):
    baseline, old = tmp_path / name, web(volumes=SCRATCH)
    assert cli("check", write("m.yaml", [old]), "--write-baseline", baseline).code == 0
    moved = write("elsewhere/n.yaml", [workload("Deployment", "fine"), old])
    result = cli("check", moved, "--baseline", baseline)
    assert (result.code, "1 in the baseline" in result.out) == (0, True)
    assert checked([old, workload("Job", "new", volumes=SCRATCH)], baseline=baseline).summary["gate"]["failing"] == 1
    other_cause = checked([web(), budget("b", WEB, minAvailable=1)], baseline=baseline)
    assert (other_cause.summary["gate"]["failing"], codes(other_cause)) == (1, ["baseline-outdated"])


def test_a_known_warning_does_not_excuse_an_error(write):
    known = {"subject": "Deployment/default/web", "reason": "LocalStorageRequested", "severity": "warning"}
    baseline = write("baseline.yaml", [document("Baseline", findings=[known])])
    assert checked([web(volumes=SCRATCH)], baseline=baseline).summary["gate"]["failing"] == 1


def test_a_missing_or_wrong_baseline_is_an_error_and_an_incomplete_run_writes_none(write, cli, tmp_path):
    path = write("m.yaml", [web()])
    assert "no such baseline" in cli("check", path, "--baseline", tmp_path / "absent.yaml").err
    assert "not a baseline" in cli("check", path, "--baseline", path).err
    assert cli("check", write("bad.yaml", [web("two")]), "--write-baseline", tmp_path / "new.yaml").code == 2
    assert not (tmp_path / "new.yaml").exists()


def test_the_repositorys_settings_are_the_defaults(write, cli, tmp_path, monkeypatch):
    write("m.yaml", [web(annotations=PINNED)])
    write("scalegate.yaml", [document("Config", failOn="warning", baseline="known.yaml")])
    write("known.yaml", [document("Baseline")])
    monkeypatch.chdir(tmp_path)
    assert cli("check", "m.yaml").code == 1
    assert cli("check", "m.yaml", "--fail-on", "error").code == 0
    assert cli("check", "m.yaml", "--write-baseline", "known.yaml").code == 0
    assert cli("check", "m.yaml").code == 0


def excepting(write, **exception):
    entry = {"namespace": "default", "workload": "Deployment/web", "reason": "Moves in June.", **exception}
    return write("exceptions.yaml", [document("Exceptions", exceptions=[entry])])


def test_an_exception_passes_until_it_expires(write, cli):
    blocker = [web(volumes=SCRATCH)]
    report = checked(blocker, policies=excepting(write, expires="2026-06-30"))
    assert (decided(report)["web"].verdict, decided(report, "eviction")["web"].verdict) == ("pass", "block")
    assert "Excepted: Moves in June." in cli("check", write("m.yaml", blocker), "--policy", excepting(write)).out
    report = checked(blocker, policies=excepting(write, expires="2026-05-31"))
    assert (decided(report)["web"].verdict, codes(report)) == ("error", ["exception-expired"])


def test_an_exception_may_name_a_reason_of_the_gate(write):
    policy = excepting(write, only=["DrainWouldFail"])
    assert severities([web(annotations=SAFE), budget("b", WEB, minAvailable=1)], policies=policy)["web"][0] == "pass"
    assert severities([web(volumes=SCRATCH)], policies=policy)["web"][0] == "error"


def test_severity_is_the_teams_to_edit(write):
    rule = {"id": "lax", "when": {"namespace.name": "dev", "eviction.verdict": "block"}, "verdict": "warning"}
    policy = write("gate.yaml", [overlay({"add": rule, "before": "blocks"}, policy="gate")])
    found = severities([web(namespace="dev", volumes=SCRATCH), workload("Job", "j", volumes=SCRATCH)], policies=policy)
    assert found == {"web": ("warning", "LocalStorageRequested"), "j": ("error", "LocalStorageRequested")}


def test_a_gate_rule_that_cant_be_evaluated_does_not_pass(write, cli):
    rule = {"id": "odd", "when": {"cel": "object.spec.absent > 1"}, "verdict": "pass"}
    policy = write("gate.yaml", [overlay({"add": rule, "before": "excepted"}, policy="gate")])
    result = cli("check", write("m.yaml", [web()]), "--policy", policy)
    assert (result.code, "Incomplete: 1 error" in result.out) == (2, True)
