"""Runs the manual.

A `console` block's `$` lines are run, and its other lines must appear in the output in their order, where `...` stands
for anything. A command must exit 0 unless it ends in `# exit N`. A block with a `title` is first written to that path.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import scalegate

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


def first_missing(shown, output):
    """The first line of `shown` that is not in the output after the one before it."""
    lines = iter(output.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, line.strip().split("...")))
        if line.strip(" .") and not any(re.search(pattern, each) for each in lines):
            return line
    return None


@pytest.mark.parametrize("page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda p: p.name)
def test_the_commands_of_a_page_give_what_it_shows(page, tmp_path, cli):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "cluster.yaml").write_text(cli("demo", "--dump").out)
    blocks = BLOCK.findall(text := page.read_text())
    with_commands = [body for language, _, body in blocks if language == "console" and COMMAND.search(body)]
    assert len(with_commands) == text.count("```console"), "a console block would not be run"
    for language, title, body in blocks:
        if title:
            (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title).write_text(body)
        for command, shown in COMMAND.findall(body) if language == "console" else ():
            result, stated = run(command, tmp_path), re.search(r"# exit (\d)$", command)
            assert result.returncode == (int(stated[1]) if stated else 0), f"{command}\n{result.stdout}"
            assert first_missing(shown, result.stdout) is None, f"{command}\n{result.stdout}"


@pytest.mark.parametrize(
    ("shown", "missing"), [("one\nthree", None), ("t...o\n...", None), ("three\none", "one"), ("two\ntwo", "two")]
)
def test_output_is_compared_in_order(shown, missing):
    assert first_missing(shown, "one\ntwo\nthree\n") == missing


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in PAGES[0].read_text()] == []


def test_the_api_page_has_every_public_name():
    named = re.findall(r"`(\w+)[`(]", (ROOT / "docs" / "api.md").read_text())
    assert set(scalegate.__all__) - set(named) == set()
