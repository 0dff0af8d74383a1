"""Run policy tests, and say which rules they leave untested.

Exits 1 if a test fails, and 2 if one can't be run or there are none.
"""

from argparse import ArgumentParser, Namespace
from typing import TextIO

from scalegate.api.policy import run_policy_tests
from scalegate.cli.options import policy_arguments, write_result
from scalegate.cli.policy_commands import add_folder_options
from scalegate.reports.policy_tests import write_tests, write_tests_as_junit

EXAMPLES = """\
scalegate policy test policy/
scalegate policy test --require-coverage --output junit --output-file policy-tests.xml"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--require-coverage", action="store_true", help="exit 1 if a rule of yours has no test")
    add_folder_options(parser, ("text", "json", "junit"))


def run(options: Namespace) -> int:
    report = run_policy_tests(options.paths, **policy_arguments(options))

    def write(out: TextIO) -> None:
        if options.output == "junit":
            write_tests_as_junit(report, out, options.require_coverage)
        else:
            write_tests(report, out)

    write_result(options, report, write)
    outcomes = {result.outcome for result in report.tests}
    untested = options.require_coverage and any(each.untested for each in report.coverage)
    return 2 if "error" in outcomes else int("failure" in outcomes or untested)
