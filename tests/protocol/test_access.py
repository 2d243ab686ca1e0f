"""Tokens, addresses and chunked transfers."""

import os
import socket
import threading
import time

import pytest

from svmfleet.core.errors import InputError
from svmfleet.protocol import sockets
from svmfleet.protocol.blobs import Download, TransferError, describe, serve
from svmfleet.protocol.keys import derive_keys, find_token, kept_token
from svmfleet.protocol.messages import CHUNK
from svmfleet.protocol.sockets import PORT, Link, Listener, Mailbox, Unreachable, parse_address


@pytest.mark.parametrize("token", ["", "short", "x" * 19, "x" * 2000, "é" * 30, "two\nlines" * 5])
def test_a_short_or_odd_token_is_refused(token):
    with pytest.raises(InputError, match="The token must be 20"):
        derive_keys(token)


def test_a_made_token_is_private_lasting_and_unlike_any_other(tmp_path):
    token = kept_token(tmp_path / "a")
    assert token == kept_token(tmp_path / "a") != kept_token(tmp_path / "b")
    assert os.name == "nt" or (tmp_path / "a").stat().st_mode & 0o777 == 0o600
    assert derive_keys(token).master_public != derive_keys(token + "x").master_public


def test_the_file_wins_over_the_environment_and_may_come_from_notepad(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No token"):
        find_token()
    monkeypatch.setenv("SVMFLEET_TOKEN", "from the environment")
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbffrom the file\r\n")
    assert (find_token(), find_token(tmp_path / "token")) == ("from the environment", "from the file")
    with pytest.raises(InputError, match="Cannot read the token file"):
        find_token(tmp_path / "missing")


def test_addresses():
    assert parse_address("lab-pc") == ("lab-pc", PORT)
    assert parse_address("tcp://[::1]:80") == ("[::1]", 80)
    for wrong in ("", ":80", "pc:65536", "pc:x", "ipc:///tmp/x", "a:1;b:2", "pc name:1"):
        with pytest.raises(InputError, match="is not an address"):
            parse_address(wrong)


def test_a_closed_port_is_named_as_such():
    with pytest.raises(Unreachable, match=r"127\.0\.0\.1:1: the connection was refused"):
        Link("127.0.0.1:1", derive_keys("x" * 20), seconds=0.3)


@pytest.mark.parametrize(
    ("name", "known_as"), [("lab-pc", b"lab-pc"), ("Müller-PC", b"xn--mller-pc-65a"), ("Müller-PC", None)]
)
def test_a_slow_or_accented_host_name_is_looked_up(name, known_as, monkeypatch):
    def look_up(host, *_):
        time.sleep(0.4)
        if host != (known_as or name.encode(sockets.locale.getencoding())):
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", 0))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with pytest.raises(Unreachable, match=f"{name}:1: the connection was refused"):
        Link(f"{name}:1", derive_keys("x" * 20), seconds=0.3)
    with pytest.raises(Unreachable, match="host name is not known"):
        Link("other-pc:1", derive_keys("x" * 20))


def test_a_link_left_idle_through_a_long_outage_still_closes(monkeypatch):
    """Each attempt to reconnect leaves events unread. Here they come a hundred times as fast."""

    def hasty(*arguments, real=sockets._socket):
        made = real(*arguments)
        made.reconnect_ivl = 1
        return made

    monkeypatch.setattr(sockets, "_socket", hasty)
    keys, mailbox = derive_keys("x" * 20), Mailbox()
    listener = Listener("127.0.0.1:0", keys, print)
    (admitting := threading.Thread(target=listener.receive, args=(30, mailbox))).start()
    link = Link(f"127.0.0.1:{listener.port}", keys)
    admitting.join(), listener.close(), mailbox.close()
    time.sleep(1.5)
    assert link.has_broken()
    (closing := threading.Thread(target=link.close, daemon=True)).start()
    closing.join(30)
    assert not closing.is_alive()


@pytest.mark.parametrize("size", [0, 1, CHUNK, 6 * CHUNK + 1])
def test_a_download_survives_repeats_and_lost_requests(size):
    content = os.urandom(size)
    download, offer = Download(describe(content)), {describe(content).digest: content}
    while not download.done:
        for request in download.requests()[:2] * 2:
            download.add(serve(request, offer))
        download.reconnected()
    assert b"".join(download.chunks) == content


@pytest.mark.parametrize("sent", [b"evil", b"longer", b""])
def test_other_bytes_than_announced_are_refused(sent):
    download = Download(describe(b"good"))
    with pytest.raises(TransferError):
        download.add(serve(download.requests()[0], {download.blob.digest: sent}))
