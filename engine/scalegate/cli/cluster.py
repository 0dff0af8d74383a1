"""How a verb is told where the cluster is."""

from argparse import ArgumentParser, Namespace

from scalegate.errors import problem
from scalegate.sources.reader import Source

_SOURCE_HELP = "a dump as JSON or YAML: a file, a folder, or - for standard input"


def add_cluster_options(parser: ArgumentParser, as_option: bool = False) -> None:
    """The dumps are positional, or follow `--cluster` in a verb whose positional arguments are manifests."""
    if as_option:
        parser.add_argument("--cluster", metavar="SOURCE", action="append", default=[], help=_SOURCE_HELP)
    else:
        parser.add_argument("cluster", metavar="SOURCE", nargs="*", help=_SOURCE_HELP)


def cluster_sources(options: Namespace, required: bool = True) -> list[Source]:
    sources: list[Source] = list(options.cluster)
    if required and not sources:
        raise problem("no cluster was given", hint="Name a dump, or - for standard input. `--help` shows examples.")
    return sources
