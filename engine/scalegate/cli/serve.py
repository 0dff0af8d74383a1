"""Run the admission webhook: the verdicts of `check`, as workloads and budgets are applied.

A namespace's label scalegate/mode sets its mode: audit only logs, warn also warns the client, and deny refuses a
change that adds an error. Policies and the certificate are loaded again when their files change, and on SIGHUP.
Decisions go to standard output and the server's own log to standard error, both as JSON lines.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from scalegate.api.settings import library_for
from scalegate.cli.cluster import add_cluster_options, live_cluster, path_sources
from scalegate.cli.gate_options import add_autoscaler_option
from scalegate.cli.options import add_policy_options, policy_arguments
from scalegate.errors import problem
from scalegate.extras import needing
from scalegate.gate.judge import Gate
from scalegate_schemas.admission import Mode

EXAMPLES = """\
scalegate serve --in-cluster --host 0.0.0.0 --tls-cert tls.crt --tls-key tls.key
scalegate serve --context staging --tls-cert tls.crt --tls-key tls.key --mode deny --policy team/"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--tls-cert", metavar="FILE", type=Path, required=True, help="the certificate chain, as PEM")
    parser.add_argument("--tls-key", metavar="FILE", type=Path, required=True, help="its private key, as PEM")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8443, help="the port (default: %(default)s)")
    parser.add_argument(
        "--mode", choices=get_args(Mode), default="warn", help="for namespaces with no label (default: %(default)s)"
    )
    about = "also judge the pods of unseen controllers, and changes to running pods, in this mode"
    parser.add_argument("--pod-mode", choices=get_args(Mode), help=about)
    parser.add_argument(
        "--shutdown-delay", metavar="SECONDS", type=int, default=0, help="go on serving this long after SIGTERM"
    )
    add_cluster_options(parser, as_option=True)
    add_policy_options(parser, clock=False)
    add_autoscaler_option(parser)


def run(options: Namespace) -> int:
    with needing("server"):
        from scalegate.server.process import Settings, serve
    live = live_cluster(options)
    if bool(live) == bool(options.cluster):
        hint = "Give --in-cluster, --context or --kubeconfig; or, to try it out, a dump with --cluster."
        raise problem("the webhook needs one cluster, for its budgets, workloads and namespaces", hint=hint)
    settings = Settings(
        cluster=live or path_sources(options.cluster, options),
        load_gate=lambda: Gate(library_for(**policy_arguments(options))),
        policy_paths=policy_arguments(options)["policies"],
        mode=options.mode,
        certificate=options.tls_cert,
        key=options.tls_key,
        host=options.host,
        port=options.port,
        shutdown_delay=options.shutdown_delay,
        pod_mode=options.pod_mode,
    )
    serve(settings)
    return 0
