"""Runs the commands of the GitHub Action, the pre-commit hook and the GitLab example."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.gate.scenes import EXAMPLES

BIN = Path(sys.executable).parent


@pytest.fixture
def shell(tmp_path):
    shutil.copytree(EXAMPLES / "manifests", tmp_path / "manifests")

    def run(script, **variables):
        path = os.pathsep.join(map(str, [tmp_path / "bin", BIN, os.environ["PATH"]]))
        environment = {**os.environ, "PATH": path, **variables}
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


@pytest.fixture
def action(shell, tmp_path):
    described = yaml.safe_load((EXAMPLES.parent / "action.yml").read_text())
    step, runner = described["runs"]["steps"][-1], tmp_path / ".runner"
    (runner / "scalegate").mkdir(parents=True)
    (runner / "scalegate" / "bin").symlink_to(BIN)

    def run(**given):
        inputs = {
            name: given.get(name.replace("-", "_"), each["default"]) for name, each in described["inputs"].items()
        }
        variables = {name: inputs[text.split()[1].removeprefix("inputs.")] for name, text in step["env"].items()}
        return shell(step["run"], RUNNER_TEMP=str(runner), GITHUB_STEP_SUMMARY="summary.md", **variables)

    return run


def test_the_action_annotates_summarizes_and_fails(action, tmp_path):
    result = action(sarif_file="my report.sarif")
    assert result.returncode == 1
    assert result.stdout.startswith("::error file=manifests/checkout.yaml,line=")
    assert "**Failed: 1 error" in (tmp_path / "summary.md").read_text()
    assert len(json.loads((tmp_path / "my report.sarif").read_text())["runs"][0]["results"]) == 2


def test_the_action_renders_a_chart_beside_other_sources(action, write):
    write("bin/helm", '#!/bin/sh\n[ "$*" = "template shop --skip-tests -f a" ] && cat manifests/ledger.yaml').chmod(
        0o755
    )
    result = action(chart="shop", helm_args="-f a", sources="manifests/s*.yaml\n", fail_on="warning")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (
        1,
        "Failed: 0 errors, 1 warning; 2 workloads checked.",
    )
    unrendered = action(chart="absent", sources="manifests", fail_on="never")
    assert (unrendered.returncode, unrendered.stdout) == (1, "")


def test_the_hook(shell):
    (hook,) = yaml.safe_load((EXAMPLES.parent / ".pre-commit-hooks.yaml").read_text())
    result = shell(" ".join([hook["entry"], *hook["args"]]))
    assert (result.returncode, "NotEnoughPdb" in result.stdout) == (1, True)


def test_the_gitlab_job(shell, tmp_path):
    job = yaml.safe_load((EXAMPLES / "ci" / "gitlab-ci.yml").read_text())["scalegate"]
    assert shell("\n".join(job["script"])).returncode == 1
    assert 'failures="1"' in (tmp_path / job["artifacts"]["reports"]["junit"]).read_text()
