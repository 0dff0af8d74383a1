"""Find the nodes that can go together, and the fixes that would free the most.

Pending pods land first. Budgets and free room are spent once, and no pod moves to a node that goes.
Each fix that is listed was simulated. Nothing in the cluster is changed.
"""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from typing import Any

from scalegate.api.plan import plan, plan_page
from scalegate.cli.cluster import add_cluster_options, cluster_sources
from scalegate.cli.options import (
    add_output_options,
    add_policy_options,
    exit_code,
    output,
    policy_arguments,
    write_result,
)
from scalegate.reports.html import write_html
from scalegate.reports.plan import write_plan

EXAMPLES = """\
scalegate plan cluster.json --prices prices.yaml
scalegate plan cluster.json --remove zone/us-east-1a --add general-1=3
scalegate plan cluster.json --cordon gpu-2,gpu-3 --apply budget.yaml
scalegate plan cluster.json --output html --output-file plan.html"""


def add_arguments(parser: ArgumentParser) -> None:
    add_cluster_options(parser)
    parser.add_argument("--prices", metavar="FILE", help="instance types and their hourly cost: YAML, JSON or CSV")
    group = parser.add_argument_group("what if (NODES is a name, zone/NAME or LABEL=VALUE)")
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    group.add_argument("--remove", metavar="NODES", help="these are gone, and their pods need a place", **repeatable)
    group.add_argument("--cordon", metavar="NODES", help="these take no new pod", **repeatable)
    group.add_argument("--add", metavar="NODE=COUNT", type=_copies, help="there are more like this one", **repeatable)
    group.add_argument("--apply", metavar="MANIFEST", help="this file or folder is applied", **repeatable)
    group.add_argument("-n", "--namespace", help="for the manifests that name none")
    add_policy_options(parser)
    add_output_options(parser, ("text", "json", "html"))


def _copies(text: str) -> Counter[str]:
    if not (match := re.fullmatch(r"(.+?)(?:[=:]([0-9]{1,9}))?", text)) or re.search(r"[=:](-\d+)?$", match[1]):
        raise ArgumentTypeError(f"{text!r} is not NODE=COUNT")
    return Counter({match[1]: int(match[2] or 1)})


def run(options: Namespace) -> int:
    sources = cluster_sources(options)
    arguments = {name: getattr(options, name) for name in ("prices", "remove", "cordon", "apply", "namespace", "now")}
    arguments |= {"add": sum(options.add, Counter[str]()), **policy_arguments(options)}
    if options.output == "html":
        page = plan_page(sources, **arguments)
        with output(options) as out:
            write_html(page, out)
        return exit_code(page.plan.errors)
    answer = plan(sources, **arguments)
    write_result(options, answer, lambda out: write_plan(answer, out, options.all))
    return exit_code(answer.errors)
