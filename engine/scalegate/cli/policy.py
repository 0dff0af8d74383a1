"""Write, test, compare and prove policies."""

from argparse import ArgumentParser, Namespace

from scalegate.cli import described
from scalegate.cli.policy_commands import diff, facts, fuzz, init, lint, show, test

EXAMPLES = """\
scalegate policy init
scalegate policy test
scalegate policy lint
scalegate policy diff default policy
scalegate policy fuzz --seconds 30"""


def add_arguments(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="COMMAND", required=True, title="commands")
    for module in (init, show, facts, test, lint, diff, fuzz):
        name, text = module.__name__.rpartition(".")[2], module.__doc__ or ""
        summary = text[0].lower() + text.splitlines()[0][1:-1]
        command = commands.add_parser(name, help=summary, **described(text, module.EXAMPLES))
        command.set_defaults(run_command=module.run)
        module.add_arguments(command)


def run(options: Namespace) -> int:
    code: int = options.run_command(options)
    return code
