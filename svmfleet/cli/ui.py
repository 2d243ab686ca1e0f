"""`svmfleet ui`: the workbench and the fleet in a browser."""

from pathlib import Path

import click

from svmfleet.cli.fleet import token_option
from svmfleet.cli.progress import ProgressBar
from svmfleet.cli.terminal import say, tell


@click.command()
@click.option(
    "--master", envvar="SVMFLEET_MASTER", show_envvar=True, metavar="HOST:PORT", help="Show this fleet too."
)
@token_option
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: a free one.")
@click.option("--browser/--no-browser", default=True, help="Open the page. Default: on.")
def ui(master: str | None, token_file: Path | None, port: int, browser: bool) -> None:
    """Try models on points in a browser, and watch a fleet.

    The page is served to this PC alone, until Ctrl-C.
    """
    import threading
    import webbrowser

    from svmfleet.master.client import Client
    from svmfleet.protocol.keys import find_token
    from svmfleet.protocol.sockets import parse_address
    from svmfleet.running import load_solver
    from svmfleet.ui.server import serve

    def ready(address: str) -> None:
        say(address)
        tell("Ctrl-C stops the page.")
        if browser:  # one that runs in the terminal would block until it is closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    client = None
    if master is not None:
        parse_address(master)
        client = Client(master, find_token(token_file))
    load_solver(ProgressBar(), float64=True)
    serve(port, master, client, ready)
