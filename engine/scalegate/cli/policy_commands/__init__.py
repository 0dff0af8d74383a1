"""The commands of `scalegate policy`. Each is a module like those of the verbs."""

from argparse import ArgumentParser
from collections.abc import Sequence

from scalegate.cli.options import add_output_options, add_policy_options


def add_folder_options(parser: ArgumentParser, formats: Sequence[str] = ("text", "json")) -> None:
    about = "a file or folder of policies, tests and invariants (default: those of scalegate.yaml)"
    parser.add_argument("paths", metavar="PATH", nargs="*", help=about)
    add_policy_options(parser, clock=False)
    add_output_options(parser, formats, shortens=False)
