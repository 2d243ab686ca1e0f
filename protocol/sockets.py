"""The two ends of the encrypted connection, and a way for threads to wake a loop that waits on one."""

import errno
import ipaddress
import locale
import re
import socket
import struct
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Self, TypeVar

import zmq
from zmq.utils import z85

from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.protocol.keys import Keys
from svmfleet.protocol.messages import MAX_MESSAGE, FromMaster, ToMaster, pack, unpack

T = TypeVar("T")
Socket = zmq.Socket[bytes]

PORT = 5757
CONNECT_SECONDS = 4.0
_REFUSALS = 3  # fewer broken handshakes in a row may be a master that is starting or stopping
_NO_TOKEN = "Refused a connection that does not have the token"
_NO_FILES = "Cannot accept another connection: too many files are open. Raise the limit, as with `ulimit -n`"
_ADDRESS = re.compile(r"(?:tcp://)?(\w[\w.-]{0,252}|\[[0-9a-fA-F:.]+\])(?::([0-9]{1,5}))?")


class Unreachable(SvmfleetError):
    pass


class WrongToken(SvmfleetError):
    pass


def parse_address(address: str) -> tuple[str, int]:
    match = _ADDRESS.fullmatch(address.strip())
    if not match or int(match[2] or PORT) > 65535:
        raise InputError(f"{address!r} is not an address such as lab-pc:{PORT} or 192.168.1.20:{PORT}.")
    return match[1], int(match[2] or PORT)


class Mailbox(Generic[T]):
    """A queue that a poller can wait on. A socket pair is the one such thing that Windows has too."""

    def __init__(self) -> None:
        self._items: deque[T] = deque()
        self._signalled = False
        self._reader, self._writer = socket.socketpair()
        self._reader.setblocking(False)

    def fileno(self) -> int:
        return self._reader.fileno()

    def put(self, item: T) -> None:
        self._items.append(item)
        if not self._signalled:
            self._signalled = True
            with suppress(OSError):  # closed: nobody is listening any more
                self._writer.send(b"!")

    def drain(self) -> list[T]:
        with suppress(BlockingIOError):
            self._reader.recv(4096)
        self._signalled = False
        return [self._items.popleft() for _ in range(len(self._items))]

    def close(self) -> None:
        self._reader.close()
        self._writer.close()


class Listener:
    """The master's end. A peer is one connection: one that reconnects is a new peer."""

    def __init__(self, address: str, keys: Keys, on_trouble: Callable[[str], None]) -> None:
        """`on_trouble` is told why a connection was not accepted."""
        host, port = parse_address(address)
        self._keys = keys
        self._on_trouble = on_trouble
        self._context: zmq.Context[Socket] = zmq.Context()
        # Without a handler at this address, CURVE admits anyone who knows the master's public key.
        self._authenticator = self._context.socket(zmq.REP)
        self._authenticator.bind("inproc://zeromq.zap.01")
        self._socket = _socket(self._context, zmq.ROUTER, host)
        self._socket.curve_server, self._socket.curve_secretkey = True, keys.master_secret
        self._socket.zap_domain = b"svmfleet"
        self._socket.router_mandatory = True
        self._socket.backlog = 1024
        self._socket.rcvhwm, self._socket.sndhwm = 64, 256
        self._failures = self._socket.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_ACCEPT_FAILED
        )
        try:
            self._socket.bind(f"tcp://{_numeric(host)}:{port or '*'}")
        except (zmq.ZMQError, OSError) as error:
            self.close()
            raise SvmfleetError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
        self.host, self.port = host, int(self._socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])

    def receive(self, seconds: float, mailbox: Mailbox[T]) -> list[list[bytes]]:
        """Wait for messages or for the mailbox. A message is its peer and then, if it is sound, one frame."""
        ready = _wait(seconds, self._socket, self._authenticator, self._failures, mailbox.fileno())
        if self._authenticator in ready:
            self._admit()
        if self._failures in ready:
            event, cause = _event(self._failures)
            if event != zmq.EVENT_ACCEPT_FAILED:
                self._on_trouble(_NO_TOKEN)
            elif cause in (errno.EMFILE, errno.ENFILE):
                self._on_trouble(_NO_FILES)
        messages: list[list[bytes]] = []
        with suppress(zmq.Again):
            while self._socket in ready and len(messages) < 64:
                messages.append(self._socket.recv_multipart(zmq.NOBLOCK))
        return messages

    def send(self, peer: bytes, message: FromMaster) -> bool:
        """False if the peer has gone, or has long stopped reading."""
        try:
            self._socket.send_multipart((peer, pack(message)), zmq.NOBLOCK)
        except zmq.ZMQError:
            return False
        return True

    def close(self) -> None:
        _shut(self._socket, self._failures, 0.0)

    def _admit(self) -> None:
        version, request, _, _, _, mechanism, *credentials = self._authenticator.recv_multipart()
        known = mechanism == b"CURVE" and credentials == [z85.decode(self._keys.client_public)]
        self._authenticator.send_multipart([version, request, b"200" if known else b"400", b"", b"", b""])
        if not known:
            self._on_trouble(_NO_TOKEN)


class Link:
    """One connection to a master. Once it breaks, `receive` raises Unreachable and a new Link is needed."""

    def __init__(self, address: str, keys: Keys, seconds: float = CONNECT_SECONDS) -> None:
        host, port = parse_address(address)
        self.address = f"{host}:{port}"
        try:
            endpoint = f"tcp://{_numeric(host)}:{port}"
        except OSError:
            raise Unreachable(
                f"Cannot reach a master at {self.address}: that host name is not known."
            ) from None
        self._context: zmq.Context[Socket] = zmq.Context()
        self._socket = _socket(self._context, zmq.DEALER, host)
        self._socket.curve_serverkey = keys.master_public
        self._socket.curve_publickey, self._socket.curve_secretkey = keys.client_public, keys.client_secret
        self._socket.sndhwm = 0
        self._monitor = self._socket.get_monitor_socket()
        try:
            self._socket.connect(endpoint)
            self._shake_hands(seconds)
        except BaseException:
            self.close()
            raise
        self.heard = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, message: ToMaster) -> None:
        with suppress(zmq.Again):  # the connection has broken, which `receive` reports
            self._socket.send(pack(message), zmq.NOBLOCK)

    def receive(self, seconds: float, *wakers: int) -> FromMaster | None:
        """None if the time is up first, or one of the wakers, which are sockets, can be read."""
        ready = _wait(seconds, self._socket, self._monitor, *wakers)
        if self._socket in ready:
            self.heard = time.monotonic()
            message: FromMaster = unpack(self._socket.recv(), FromMaster)
            return message
        if self._monitor in ready and self.has_broken():
            raise Unreachable(f"Lost the connection to the master at {self.address}.")
        return None

    def has_broken(self) -> bool:
        """Since the last look."""
        while _wait(0, self._monitor):
            if _event(self._monitor)[0] == zmq.EVENT_DISCONNECTED:
                return True
        return False

    def close(self, linger_seconds: float = 0.0) -> None:
        if not self._socket.closed:
            _shut(self._socket, self._monitor, linger_seconds)

    def _shake_hands(self, seconds: float) -> None:
        """ZeroMQ retries in silence; only the monitor's events tell a wrong token from a closed port."""
        deadline = time.monotonic() + seconds
        events: list[int] = []
        while (left := deadline - time.monotonic()) > 0:
            if _wait(min(left, 0.1), self._monitor):  # Windows hears Ctrl-C only between waits
                events.append(_event(self._monitor)[0])
                if events[-1] == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                    return
                if events.count(zmq.EVENT_DISCONNECTED) >= _REFUSALS:
                    raise WrongToken(
                        f"The master at {self.address} refused the token."
                        " Use the one that the master printed when it started."
                    )
        cause = next((text for event, text in _CAUSES.items() if event in events), "it has no usable address")
        raise Unreachable(f"Cannot reach a master at {self.address}: {cause}.")


_CAUSES = {
    zmq.EVENT_CONNECTED: "something accepts the connection but does not answer as a master",
    zmq.EVENT_CLOSED: "the connection was refused or has no route. Check that the master runs on that port",
    zmq.EVENT_CONNECT_DELAYED: "no answer. Check that the machine is on and that its firewall opens the port",
}


def _socket(context: zmq.Context[Socket], kind: int, host: str) -> Socket:
    made = context.socket(kind)
    made.maxmsgsize = MAX_MESSAGE
    made.handshake_ivl = 10_000
    made.tcp_keepalive = 1  # clears away the connections of machines that vanished
    made.ipv6 = host.startswith("[")
    return made


def _event(monitor: Socket) -> tuple[int, int]:
    """Its kind, and a detail such as an error number."""
    kind, detail = struct.unpack("=HI", monitor.recv_multipart()[0])
    return kind, detail


def _shut(own: Socket, monitor: Socket, linger_seconds: float) -> None:
    """With its context. Once a monitor's queue is full, ZeroMQ waits for room with the monitor locked."""
    while _wait(0, monitor):
        monitor.recv_multipart()
    own.disable_monitor()
    own.context.destroy(linger=int(linger_seconds * 1000))


def _numeric(host: str) -> str:
    """Looked up here, for as long as that takes: ZeroMQ would do it in silence, and for ASCII names only.

    DNS knows a name such as Müller-PC in its IDNA form; hosts files and a LAN's own naming know it as it is.
    """
    with suppress(ValueError):
        ipaddress.ip_address(host.strip("[]"))
        return host
    for encoding in ("idna",) if host.isascii() else ("idna", locale.getencoding()):
        with suppress(OSError, UnicodeError):
            return str(socket.getaddrinfo(host.encode(encoding), None, socket.AF_INET)[0][4][0])
    raise OSError(errno.EINVAL, "That host name is not known")


def _wait(seconds: float, *sources: Socket | int) -> list[Socket | int]:
    events = zmq.zmq_poll([(source, zmq.POLLIN) for source in sources], int(seconds * 1000))
    return [source for source, _ in events]
