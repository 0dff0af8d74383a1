"""Runs the manual.

A `console` block's `$` lines are run, and its other lines must appear in the output, where `...` stands for anything.
A command must exit 0 unless it ends in `# exit N`. A block with a `title` is first written to that path.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def run(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.parametrize("page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda p: p.name)
def test_the_commands_of_a_page_give_what_it_shows(page, tmp_path, cli):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "cluster.yaml").write_text(cli("demo", "--dump").out)
    for language, title, body in BLOCK.findall(page.read_text()):
        if title:
            (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title).write_text(body)
        for command, shown in COMMAND.findall(body) if language == "console" else ():
            result, stated = run(command, tmp_path), re.search(r"# exit (\d)$", command)
            assert result.returncode == (int(stated[1]) if stated else 0), f"{command}\n{result.stdout}"
            for line in shown.splitlines():
                pattern = ".*".join(map(re.escape, line.strip().split("...")))
                assert re.search(pattern, result.stdout), f"{command}\nlacks: {line}\n{result.stdout}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
