"""List the facts that rules can read, and what they can answer."""

from argparse import ArgumentParser, Namespace

from scalegate.api.policy import list_facts
from scalegate.cli.options import add_output_options, write_result
from scalegate.reports.listings import write_facts
from scalegate_schemas.facts.vocabularies import VOCABULARIES

EXAMPLES = """\
scalegate policy facts eviction
scalegate policy facts | grep -i budget"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="POLICY", nargs="*", help=f"{', '.join(VOCABULARIES)} (default: all)")
    add_output_options(parser, ("text", "json"), shortens=False)


def run(options: Namespace) -> int:
    listing = list_facts(options.names)
    write_result(options, listing, lambda out: write_facts(listing, out))
    return 0
