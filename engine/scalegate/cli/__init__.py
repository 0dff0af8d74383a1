"""The command line. A verb is a module here with a docstring, `EXAMPLES`, `add_arguments` and `run`."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
import textwrap
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from scalegate import __version__, progress
from scalegate.collector import RARELY
from scalegate.wording import DUMP_COMMAND

# Listed here so that running one verb imports no other.
VERBS = {
    "evaluate": "give every decision for a cluster",
    "explain": "say why one node, pod, workload or request got its verdict",
    "plan": "find the nodes that can go together, and the fixes that free the most",
    "fit": "say how many replicas of a manifest fit",
    "can-drain": "say whether a drain or a pool upgrade will finish",
    "check": "fail if manifests or a cluster would block scale-down",
    "diff": "say which nodes became blocked or free between two dumps",
    "watch": "follow a cluster, and serve metrics, the report and the page",
    "policy": "write, test, compare and prove policies",
    "snapshot": "save what the policies need from a cluster",
    "catalog": "make a catalog of instance types and prices, from Karpenter's metrics or a cloud",
    "serve": "run the admission webhook",
    "demo": "evaluate a bundled cluster",
    "completion": "print a shell completion script",
}
_EXAMPLES = f"""\
scalegate demo
{DUMP_COMMAND}
scalegate evaluate cluster.json
helm template . | scalegate check -"""


class _VerbParser(argparse.ArgumentParser):
    """Lets options stand between positional arguments, as kubectl does: `explain deploy/x -n shop dump.json`."""

    _intermixing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        # Intermixed parsing calls back into this method, and can't handle sub-commands.
        if self._intermixing or self._subparsers:
            return super().parse_known_args(args, namespace)
        self._intermixing = True
        return self.parse_known_intermixed_args(args, namespace)


def build_parser(verbs: Sequence[str]) -> argparse.ArgumentParser:
    """Only the named verbs get their arguments."""
    parser = argparse.ArgumentParser(
        "scalegate", **described("Why does this node stay, and why does this pod get no new node?", _EXAMPLES)
    )
    parser.add_argument("--version", action="version", version=f"scalegate {__version__}")
    commands = parser.add_subparsers(metavar="VERB", required=True, title="verbs", parser_class=_VerbParser)
    for name, summary in VERBS.items():
        if name in verbs:
            verb = import_module(f"scalegate.cli.{name.replace('-', '_')}")
            command = commands.add_parser(name, help=summary, **described(verb.__doc__ or "", verb.EXAMPLES))
            command.set_defaults(run=verb.run)
            verb.add_arguments(command)
        else:
            commands.add_parser(name, help=summary)
    return parser


def described(description: str, examples: str) -> dict[str, Any]:
    """Arguments for a parser, so that its help ends with examples."""
    return {
        "description": description,
        "epilog": "examples:\n" + textwrap.indent(examples, "  "),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit 0 for success, 1 for findings, and 2 for input that can't be used."""
    if arguments is None:
        arguments = sys.argv[1:] or ["--help"]
        _set_up_process(arguments[0])
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes standard output again at exit, which would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except MemoryError:
        print("error: out of memory", file=sys.stderr)
        return 2


def _run(arguments: Sequence[str]) -> int:
    options = build_parser(arguments[:1]).parse_args(arguments)
    from scalegate.errors import InputError

    try:
        code: int = options.run(options)
        sys.stdout.flush()
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        print(f"error: {error}", file=sys.stderr)
        return 2
    return code


def _set_up_process(verb: str) -> None:
    # numpy would start a thread per core for linear algebra, which is never used here.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if verb not in ("serve", "policy"):
        gc.set_threshold(RARELY)
    atexit.register(gc.freeze)
    if sys.stdout is None:  # It was closed, so writing fails as it does on a closed pipe.
        reader, writer = os.pipe()
        os.close(reader)
        sys.stdout = os.fdopen(writer, "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    progress.shown.set(sys.stderr.isatty())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
