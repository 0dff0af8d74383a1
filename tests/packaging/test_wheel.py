"""Builds the sdist and from it the wheel, and runs that in a clean environment outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD_FLAG = {"CPPFLAGS": "-DPyEval_CallObject=PyObject_CallObject"}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True, capture_output=True)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    install = [folder / "venv/bin/pip", "install", "--quiet", *folder.glob("*.whl")]
    subprocess.run(install, check=True, env={**os.environ, **BUILD_FLAG})

    def run(program, *arguments):
        return subprocess.run([folder / "venv/bin" / program, *arguments], cwd=folder, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("program", ["scalegate", "kubectl-scalegate"])
def test_the_main_job_runs(installed, program):
    report = json.loads(installed(program, "demo", "--output", "json").stdout)
    assert "NotSafeToEvictAnnotation" in {decision["reason"] for decision in report["decisions"]}


def test_the_wheel_holds_the_profiles_the_page_and_the_schemas(installed):
    assert installed("scalegate", "demo", "--dump", "--output-file", "cluster.yaml").returncode == 0
    assert "<html" in installed("scalegate", "evaluate", "cluster.yaml", "--profile", "gke", "-o", "html").stdout
    code = "import scalegate_schemas; print(scalegate_schemas.__path__[0])"
    shipped = Path(installed("python", "-c", code).stdout.strip()) / "json"
    assert not shipped.is_relative_to(ROOT)
    assert {file.name for file in shipped.iterdir()} == {file.name for file in (ROOT / "schemas/json").iterdir()}


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        (["policy", "diff", "default", "upstream"], "solver"),
        (["policy", "fuzz", "--seconds", "1"], "fuzz"),
        (["evaluate", "--kubeconfig", os.devnull], "cluster"),
    ],
)
def test_a_missing_extra_says_how_to_get_it(installed, arguments, extra):
    result = installed("scalegate", *arguments)
    assert result.returncode == 2
    assert f"scalegate[{extra}]" in result.stderr
