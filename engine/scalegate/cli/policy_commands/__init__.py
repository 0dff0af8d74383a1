"""The commands of `scalegate policy`. Each is a module like those of the verbs."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import TextIO

from pydantic import BaseModel

from scalegate.cli.options import add_output_options, add_policy_options, output
from scalegate.reports.json import write_json


def add_folder_options(parser: ArgumentParser, formats: Sequence[str] = ("text", "json")) -> None:
    about = "a file or folder of policies, tests and invariants (default: those of scalegate.yaml)"
    parser.add_argument("paths", metavar="PATH", nargs="*", help=about)
    add_policy_options(parser, clock=False)
    add_output_options(parser, formats, shortens=False)


def write_result(options: Namespace, result: BaseModel, write_text: Callable[[TextIO], None]) -> None:
    with output(options) as out:
        if options.output == "json":
            write_json(result, out)
        else:
            write_text(out)
