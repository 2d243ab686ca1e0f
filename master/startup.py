"""Starts a master on a state folder, and words the lines that join a worker to it."""

import os
import shlex
import signal
import socket
from collections.abc import Callable
from pathlib import Path

import psutil

from svmfleet.core.jobs.plan import plan
from svmfleet.master.job_driver import Plan
from svmfleet.master.journal import Journal
from svmfleet.master.server import Server
from svmfleet.protocol.blas import one_blas_thread
from svmfleet.protocol.keys import derive_keys, given_token, kept_token
from svmfleet.protocol.logs import log, start_log
from svmfleet.protocol.machine import allow_many_connections
from svmfleet.protocol.messages import version
from svmfleet.protocol.sockets import parse_address


def run_master(
    address: str,
    state: Path,
    token_file: Path | None,
    say: Callable[..., None],
    on_screen: bool,
    plan: Plan = plan,
) -> None:
    """Serve until SIGTERM or Ctrl-C. The token is shown only on a screen, so that it stays out of logs."""
    parse_address(address)
    if (token := given_token(token_file)) is not None:
        derive_keys(token)
    allow_many_connections()
    os.umask(0o077)  # the journal holds the users' data
    with Journal(state / "journal.sqlite", spare_room=True) as journal:
        if token is None:
            token_file = state / "token"
            token = kept_token(token_file)
        server = Server(journal, address, token, plan)
        signal.signal(signal.SIGTERM, lambda *_: server.stop())
        host, port = server.listener.host, server.listener.port
        say(f"Listening on {host}:{port}", *join_lines(host, port, token if on_screen else None, token_file))
        start_log()
        log.info("Master %s started, with its state in %s", version(), state.resolve())
        with one_blas_thread():
            server.serve()
        log.info("Master stopped. Its jobs go on when it starts again")


def join_lines(host: str, port: int, token: str | None, token_file: Path | None) -> list[str]:
    everywhere = host in ("0.0.0.0", "[::]")
    address = f"{socket.gethostname() if everywhere else host}:{port}"
    sh = f"svmfleet worker {shlex.quote(address)}"
    powershell = f"svmfleet worker {_powershell(address)}"
    if token is None and token_file is not None:
        how = "with a copy of the token file"
        sh += f" --token-file {shlex.quote(str(token_file.resolve()))}"
        powershell += f" --token-file {_powershell(str(token_file.resolve()))}"
    else:
        how = "on any PC" if token else "with this master's token in place of TOKEN"
        sh = f"SVMFLEET_TOKEN={shlex.quote(token or 'TOKEN')} {sh}"
        powershell = f"$env:SVMFLEET_TOKEN = {_powershell(token or 'TOKEN')}; {powershell}"
    lines = [f"Join a worker, {how}:", f"  sh:          {sh}", f"  PowerShell:  {powershell}"]
    if everywhere and (numbers := _own_addresses()):
        lines.append(f"Where that host name is not known, use {' or '.join(numbers)}.")
    return lines


def _powershell(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _own_addresses() -> list[str]:
    found = (one for card in psutil.net_if_addrs().values() for one in card if one.family == socket.AF_INET)
    return [one.address for one in found if not one.address.startswith(("127.", "169.254."))]
