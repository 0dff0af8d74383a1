"""Write a working start: a scalegate.yaml, and a rule with its tests."""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from scalegate.api.policy import init_policies
from scalegate.reports.terminal import Terminal

EXAMPLES = """\
scalegate policy init
scalegate policy init platform/"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", nargs="?", type=Path, default=Path(), help="where (default: here)")


def run(options: Namespace) -> int:
    terminal = Terminal(sys.stdout)
    for path in init_policies(options.folder):
        terminal.line(f"Wrote {path}")
    where = "" if options.folder == Path() else shlex.quote(str(options.folder))
    terminal.line(f"The rule there is a sample, so make it your own. Then run: scalegate policy test {where}")
    return 0
