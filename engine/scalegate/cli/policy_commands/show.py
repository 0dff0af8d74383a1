"""Print the policies in force, and where each rule came from."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from scalegate.api.policy import project_of, show_policies
from scalegate.cli.options import add_output_options, add_policy_options, policy_arguments, write_result
from scalegate.reports.listings import write_policies
from scalegate_schemas.facts.vocabularies import VOCABULARIES

EXAMPLES = """\
scalegate policy show eviction
scalegate policy show --profile karpenter --policy team/"""


def add_arguments(parser: ArgumentParser) -> None:
    about = f"{', '.join(VOCABULARIES)} (default: all), or a path as for --policy"
    parser.add_argument("names", metavar="POLICY", nargs="*", help=about)
    add_policy_options(parser, clock=False)
    add_output_options(parser, ("text", "json"), shortens=False)


def run(options: Namespace) -> int:
    paths = [name for name in options.names if name not in VOCABULARIES and Path(name).exists()]
    project = project_of(paths, **policy_arguments(options))
    only = [name for name in options.names if name not in paths]
    listing = show_policies(only, policies=project.policies, profiles=project.profiles, params=project.params)
    write_result(options, listing, lambda out: write_policies(listing, out))
    return 0
