"""ZeroMQ sockets with safe settings."""

import ipaddress

import zmq

from inspector.errors import UsageError

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5555"
_LARGEST_REQUEST = 4096
Socket = zmq.Socket[bytes]


def host_and_port(endpoint: str) -> tuple[str, str]:
    host, _, port = endpoint.removeprefix("tcp://").rpartition(":")
    return host, port


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def open_socket(kind: int, endpoint: str) -> Socket:
    socket: Socket = zmq.Context.instance().socket(kind)
    socket.linger = 0  # The default waits for ever on a peer that has gone.
    socket.ipv6 = "[" in endpoint
    return socket


def bind(kind: int, endpoint: str, options: dict[int, int | bytes] | None = None) -> Socket:
    socket = open_socket(kind, endpoint)
    for option, value in ({zmq.MAXMSGSIZE: _LARGEST_REQUEST} | (options or {})).items():
        socket.set(option, value)
    try:
        socket.bind(endpoint.replace("//localhost:", "//127.0.0.1:"))
    except zmq.ZMQError as error:
        socket.close()
        raise UsageError(
            f"cannot listen on {endpoint}: {zmq.strerror(error.errno or 0)}"
        ) from error
    return socket


def connect(kind: int, endpoint: str, options: dict[int, int | bytes] | None = None) -> Socket:
    socket = open_socket(kind, endpoint)
    for option, value in (options or {}).items():
        socket.set(option, value)
    try:
        socket.connect(endpoint)
    except zmq.ZMQError as error:
        socket.close()
        raise UsageError(
            f"'{endpoint}' is no endpoint; write it like {DEFAULT_ENDPOINT}"
        ) from error
    return socket


def bound_endpoint(socket: Socket) -> str:
    return socket.get_string(zmq.LAST_ENDPOINT)


def has_input(socket: Socket) -> bool:
    """Say whether a message waits, without giving up the GIL as a poll does."""
    return bool(int(socket.get(zmq.EVENTS)) & zmq.POLLIN.value)
