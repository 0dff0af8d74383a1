"""A certificate that can change while the server runs."""

import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scalegate.errors import Place, problem


def load_certificate(certificate: Path, key: Path) -> ssl.SSLContext:
    for path in (certificate, key):
        if not path.is_file():
            raise problem("there is no such file", Place(str(path)))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password="")  # with no password given, OpenSSL would prompt for one
    except OSError as error:
        hint = "Both must be PEM, and the key must be the certificate's own and have no password."
        raise problem(f"can't be used with the key {key}: {error.strerror}", Place(str(certificate)), hint) from None
    return context


def following(current: Callable[[], ssl.SSLContext]) -> ssl.SSLContext:
    """A context that hands each new connection to the current one."""

    def hand_over(connection: Any, *_: object) -> None:
        connection.context = current()

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = hand_over  # called for a client that names no host too
    return context
