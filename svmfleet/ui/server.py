"""Serves the page on loopback, at an address that holds a secret for this launch."""

import logging
import mimetypes
import os
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from waitress import create_server

from svmfleet.core.errors import InputError
from svmfleet.protocol.blas import one_blas_thread
from svmfleet.running import Fleet, Local
from svmfleet.ui.app import make_app
from svmfleet.ui.folder import UPLOAD_BYTES, PageFolder
from svmfleet.ui.runs import Runs


def serve(
    port: int, root: Path, here: Local, fleet: Fleet | None, ready: Callable[[str, Path], None]
) -> None:
    """Until Ctrl-C. Port 0 takes a free one. `ready` hears the page's address, and a file that opens it."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from None
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with listener, one_blas_thread(), closing(Runs(PageFolder(root), here, fleet)) as runs:
        port, secret = listener.getsockname()[1], secrets.token_hex(16)
        app = make_app(port, secret, runs)
        server = create_server(app, sockets=[listener], threads=8, max_request_body_size=UPLOAD_BYTES + 1)
        address = f"http://127.0.0.1:{port}/{secret}/"
        with _opener(runs.folder.root / "open-svmfleet.html", address) as opener:
            ready(address, opener)
            server.run()


@contextmanager
def _opener(path: Path, address: str) -> Iterator[Path]:
    """A private file that leads to the page. Every user can read the arguments that a browser is given."""
    path.unlink(missing_ok=True)
    with open(path, "x", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f'<meta http-equiv="refresh" content="0; url={address}"><a href="{address}">svmfleet</a>')
    try:
        yield path
    finally:
        with suppress(OSError):
            if address in path.read_text("ascii"):  # and not that of a later launch
                path.unlink()
