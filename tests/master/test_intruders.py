"""Whoever lacks the token, or talks nonsense, is refused while a job goes on unharmed."""

import random
import socket
from contextlib import contextmanager, suppress

import pytest
import zmq
from lab import Lab, until
from msgspec import structs

from svmfleet.master.client import Client
from svmfleet.protocol import messages as wire
from svmfleet.protocol.keys import derive_keys
from svmfleet.protocol.sockets import Link, Unreachable, WrongToken, parse_address

SURVEY = wire.pack(wire.Survey("jobs"))


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab"), stubs=True) as lab:
        yield lab.start_fleet(workers=1)


@pytest.fixture
def lab(fleet, tmp_path):
    """A job is under way throughout the test. Afterwards it must end well, with no task run twice."""
    job = fleet.submit_stub(tasks=3, until=tmp_path / "go", trace=tmp_path / "trace")
    until((tmp_path / "trace").exists)
    yield fleet
    (tmp_path / "go").touch()
    assert fleet.stub_result(job)["outcome"] == [0, 1, 2]
    assert (tmp_path / "trace").read_text().split() == ["0", "1", "2"]
    assert "Traceback" not in fleet.log("master")


@contextmanager
def dealer(lab, keys):
    with zmq.Context() as context, context.socket(zmq.DEALER) as peer:
        peer.linger, peer.sndtimeo = 0, 500
        if keys:
            peer.curve_serverkey = keys.master_public
            peer.curve_publickey, peer.curve_secretkey = keys.client_public, keys.client_secret
        peer.connect(f"tcp://{lab.address}")
        yield peer


def reply(peer, *frames, seconds=30):
    with suppress(zmq.Again):
        peer.send_multipart(frames)
    return wire.unpack(peer.recv(), wire.FromMaster) if peer.poll(seconds * 1000) else None


def test_a_wrong_token(lab):
    with pytest.raises(WrongToken, match="refused the token"):
        Client(lab.address, "another token that is long enough").jobs()
    assert "Refused a connection" in lab.log("master")


def test_no_encryption(lab):
    with dealer(lab, None) as peer:
        assert reply(peer, SURVEY, seconds=0.4) is None


def test_the_right_server_key_with_another_client_key(lab):
    keys, (public, secret) = derive_keys(lab.token), zmq.curve_keypair()
    with dealer(lab, keys) as peer:
        assert isinstance(reply(peer, SURVEY), wire.Jobs)
    forged = type(keys)(keys.master_public, b"", public, secret)
    with dealer(lab, forged) as peer:
        assert reply(peer, SURVEY, seconds=0.4) is None


def test_bytes_that_are_not_zeromq(lab):
    rng = random.Random(0)
    for opening in (b"", b"GET / HTTP/1.1\r\n\r\n", b"\xff" + bytes(8) + b"\x7f\3\1CURVE", b"\1\0"):
        with socket.create_connection(parse_address(lab.address)) as raw, suppress(ConnectionError):
            raw.sendall(opening + rng.randbytes(5000))
    assert lab.client.workers()[0].busy == 1


def test_garbage_from_a_holder_of_the_token(lab):
    rng = random.Random(0)
    garbage = [
        [b""],
        [SURVEY, SURVEY],
        [SURVEY[:-1]],
        [wire.pack(wire.Orders())],
        [b"svmfleet\0\77" + SURVEY[10:]],
    ]
    garbage += [[SURVEY[:10] + rng.randbytes(rng.randrange(1, 60))] for _ in range(200)]
    with dealer(lab, derive_keys(lab.token)) as peer:
        for frames in garbage:
            assert isinstance(reply(peer, *frames), wire.Refused)
        assert reply(peer, wire.pack(wire.Reports((wire.Report(b"key", b"forged"),)))) == wire.Bye()
        assert reply(peer, wire.pack(wire.Fetch(bytes(32), 2**62))).content is None


def test_an_oversized_message_ends_its_connection(lab):
    with Link(lab.address, derive_keys(lab.token)) as link, pytest.raises(Unreachable, match="Lost"):
        link.send(wire.Reports((wire.Report(b"key", bytes(wire.MAX_MESSAGE)),)))
        until(lambda: link.receive(1))


def test_another_release_is_refused_with_both_named(lab):
    hello = wire.Hello(wire.version(), "id", "old\n\x1b[2Jpc", 1, 2**30)
    with Link(lab.address, derive_keys(lab.token)) as link:
        link.send(structs.replace(hello, version="0.0.1"))
        reason = until(lambda: link.receive(1)).reason
    assert wire.version() in reason and "0.0.1" in reason
    assert len(lab.client.workers()) == 1
    assert "\x1b" not in lab.log("master")
