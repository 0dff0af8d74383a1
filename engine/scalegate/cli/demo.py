"""Evaluate a small bundled cluster, or print it to try the other verbs on."""

import json
from argparse import ArgumentParser, Namespace

import yaml

from scalegate.api.evaluate import evaluate
from scalegate.api.settings import clock
from scalegate.cli.options import add_output_options, add_policy_options, exit_code, output, policy_arguments
from scalegate.reports.json import write_json
from scalegate.reports.text import write_text
from scalegate.sources.demo import demo_cluster

EXAMPLES = """\
scalegate demo
scalegate demo --profile upstream
scalegate demo --dump > cluster.yaml && scalegate explain node/gpu-3 cluster.yaml"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dump", action="store_true", help="print the cluster as kubectl would, and judge nothing")
    add_policy_options(parser)
    add_output_options(parser, ("text", "json"))


def run(options: Namespace) -> int:
    now = clock(options.now)
    cluster = demo_cluster(now)
    if options.dump:
        text = json.dumps(cluster, indent=2) + "\n"
        with output(options) as out:
            # By way of JSON, or YAML would turn shared parts into aliases.
            out.write(text if options.output == "json" else yaml.safe_dump(json.loads(text)))
        return 0
    report = evaluate(cluster, now=now, **policy_arguments(options))
    with output(options) as out:
        if options.output == "json":
            write_json(report, out)
        else:
            write_text(report, out, options.all)
    return exit_code(report.errors)
