"""Print a script that completes scalegate's verbs and options."""

from argparse import ArgumentParser, Namespace, _SubParsersAction

import shtab

from scalegate.cli import VERBS, build_parser

EXAMPLES = """\
scalegate completion bash > ~/.local/share/bash-completion/completions/scalegate
scalegate completion zsh > "${fpath[1]}/_scalegate\""""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def run(options: Namespace) -> int:
    parser = build_parser(list(VERBS))
    _complete_paths(parser)
    print(shtab.complete(parser, options.shell))
    return 0


def _complete_paths(parser: ArgumentParser) -> None:
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for command in action.choices.values():
                _complete_paths(command)
        elif action.metavar in ("SOURCE", "PATH", "FILE", "FOLDER", "MANIFEST", "OLD", "NEW"):
            action.complete = shtab.FILE  # type: ignore[attr-defined]
