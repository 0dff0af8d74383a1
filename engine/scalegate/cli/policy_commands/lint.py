"""Prove that a rule can never match, or is wholly shadowed by earlier ones.

Needs no cluster. Exits 1 if there is such a rule.
"""

from argparse import ArgumentParser, Namespace

from scalegate.api.policy_proofs import lint_policies
from scalegate.cli.options import policy_arguments, write_result
from scalegate.cli.policy_commands import add_folder_options
from scalegate.reports.proofs import write_lint

EXAMPLES = """\
scalegate policy lint policy/
scalegate policy lint policy/ --profile gke"""


def add_arguments(parser: ArgumentParser) -> None:
    add_folder_options(parser)


def run(options: Namespace) -> int:
    report = lint_policies(options.paths, **policy_arguments(options))
    write_result(options, report, lambda out: write_lint(report, out))
    return int(bool(report.findings))
