"""`svmfleet ui`: the whole job in a browser."""

from pathlib import Path

import click

from svmfleet.cli.flags import flags
from svmfleet.cli.fleet import token_option
from svmfleet.cli.progress import ProgressBar
from svmfleet.cli.terminal import say, tell
from svmfleet.options.definitions import make_options


@click.command()
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="~/svmfleet-results",
    show_default=True,
    metavar="DIR",
    help="Where the page keeps its results.",
)
@click.option(
    "--master", envvar="SVMFLEET_MASTER", show_envvar=True, metavar="HOST:PORT", help="Use this fleet too."
)
@token_option
@flags("threads", "memory")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: a free one.")
@click.option("--browser/--no-browser", default=True, help="Open the page. Default: on.")
def ui(
    folder: Path, master: str | None, token_file: Path | None, port: int, browser: bool, **share: object
) -> None:
    """Tune and use models, and mind a fleet, in a browser.

    The page is served until Ctrl-C, to this PC alone, at an address that holds a secret.
    """
    import threading
    import webbrowser

    from svmfleet.api import place
    from svmfleet.protocol.keys import find_token
    from svmfleet.protocol.sockets import parse_address
    from svmfleet.running import Fleet, Local, load_solver
    from svmfleet.ui.server import serve

    def ready(address: str, opener: Path) -> None:
        say(address)
        tell(f"Results are kept in {opener.parent}, where {opener.name} opens the page. Ctrl-C stops it.")
        if browser:  # one that runs in the terminal would block until it is closed
            threading.Thread(target=webbrowser.open, args=(opener.as_uri(),), daemon=True).start()

    here, fleet = place(make_options(share)), None
    assert isinstance(here, Local)
    if master is not None:
        parse_address(master)
        fleet = Fleet(master, find_token(token_file))
    load_solver(ProgressBar(), float64=True)
    serve(port, folder.expanduser(), here, fleet, ready)
