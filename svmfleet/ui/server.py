"""Serves the page on loopback."""

import logging
import mimetypes
import socket
from collections.abc import Callable

from waitress import create_server

from svmfleet.core.errors import InputError
from svmfleet.master.client import Client
from svmfleet.protocol.blas import one_blas_thread
from svmfleet.ui.app import UPLOAD_BYTES, make_app


def serve(port: int, master: str | None, client: Client | None, ready: Callable[[str], None]) -> None:
    """Until Ctrl-C. Port 0 takes a free one, and `ready` hears the page's address."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from None
    port = listener.getsockname()[1]
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        make_app(port, master, client), sockets=[listener], threads=8, max_request_body_size=UPLOAD_BYTES + 1
    )
    with listener, one_blas_thread():
        ready(f"http://127.0.0.1:{port}/")
        server.run()
