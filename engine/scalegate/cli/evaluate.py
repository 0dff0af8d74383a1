"""Give every decision for a cluster, with the rule behind it.

Says which pods block scale-down, which nodes are really ready, which nominated and pending pods have room,
how much of each capacity request fits, and which nodes can go.
"""

from argparse import ArgumentParser, Namespace

from scalegate.api.evaluate import evaluate_run, read_run
from scalegate.cli.cluster import add_cluster_options, cluster_sources
from scalegate.cli.options import (
    add_cost_options,
    add_output_options,
    add_policy_options,
    exit_code,
    policy_arguments,
    write_result,
)
from scalegate.collector import free_later
from scalegate.decisions.pipeline import DRIVERS
from scalegate.errors import problem
from scalegate.reports.text import write_text
from scalegate.sources.reader import Source
from scalegate.wording import DUMP_COMMAND

EXAMPLES = f"""\
{DUMP_COMMAND}
scalegate evaluate cluster.json
scalegate evaluate cluster.json --profile gke --set min-replica-count=2 --output json
scalegate evaluate cluster.json --output html --output-file report.html"""


def add_arguments(parser: ArgumentParser) -> None:
    add_cluster_options(parser)
    add_policy_options(parser)
    add_cost_options(parser.add_argument_group("with --output html"))
    parser.add_argument("--only", action="append", default=[], choices=DRIVERS, help="report on this policy alone")
    about = "in JSON, count the nodes that each pending pod fits, and don't name them"
    parser.add_argument("--no-node-lists", action="store_true", help=about)
    add_output_options(parser, ("text", "json", "html"))


def run(options: Namespace) -> int:
    return report_on(cluster_sources(options), options)


def report_on(sources: list[Source], options: Namespace) -> int:
    if options.output == "html":
        return _report_as_html(sources, options)
    if options.prices or options.by:
        raise problem("--prices and --by are for --output html", hint="`scalegate plan` takes them for every format.")
    node_lists = options.output == "json" and not options.no_node_lists
    started = read_run(sources, now=options.now, **policy_arguments(options))
    report = evaluate_run(started, options.only, node_lists)
    free_later(started, report)
    write_result(options, report, lambda out: write_text(report, out, options.all))
    return exit_code(report.errors)


def _report_as_html(sources: list[Source], options: Namespace) -> int:
    from scalegate.cli.page import write_page  # which the other formats don't need

    if options.only:
        raise problem("--only doesn't go with --output html, whose map needs every policy")
    return write_page(sources, options, alone=True, prices=options.prices, by=options.by, now=options.now)
