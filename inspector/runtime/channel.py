"""Typed messages between the daemon and one of its own processes.

The two ends of a socket pair have no name, so nothing else can reach them or delete them. That is
also what makes pickle safe here.
"""

import pickle
import select
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass

_LENGTH = struct.Struct("<Q")
_READ_BYTES = 1 << 16


@dataclass(frozen=True)
class Unreadable:
    """In place of a message that cannot be rebuilt in this process."""

    cause: str


def _unpickled(body: bytearray) -> object:
    try:
        return pickle.loads(body)
    except Exception as error:  # A package's own class may raise anything.
        return Unreadable(f"{type(error).__name__}: {error}")


class Channel:
    """Never blocks, even on a peer that stops in mid-message. Any thread may send; one receives."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self._socket = end
        self._unsent = bytearray()
        self._unread = bytearray()
        self._sending = threading.Lock()
        self.ended = False
        """Whether the peer has gone."""

    @property
    def unsent_bytes(self) -> int:
        return len(self._unsent)

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, message: object) -> None:
        body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with self._sending:
            self._unsent += _LENGTH.pack(len(body)) + body
        self.flush()

    def flush(self) -> None:
        with self._sending, suppress(BlockingIOError):
            try:
                while self._unsent:
                    del self._unsent[: self._socket.send(self._unsent)]
            except ConnectionError:
                self._unsent.clear()

    def receive(self) -> list[object]:
        """Return the whole messages that have come."""
        try:
            while chunk := self._socket.recv(_READ_BYTES):
                self._unread += chunk
            self.ended = True
        except BlockingIOError:
            pass
        except ConnectionError:
            self.ended = True
        messages = []
        while len(self._unread) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(self._unread)[0]
            if len(self._unread) < end:
                break
            messages.append(_unpickled(self._unread[_LENGTH.size : end]))
            del self._unread[:end]
        return messages

    def wait(self, timeout_s: float) -> list[object]:
        """Receive as soon as something comes, sending meanwhile whatever is left to send."""
        select.select([self], [self] if self._unsent else [], [], timeout_s)
        self.flush()
        return self.receive()

    def wait_until_sent(self, timeout_s: float) -> bool:
        if self._unsent:
            select.select([], [self], [], timeout_s)
            self.flush()
        return not self._unsent

    def close(self) -> None:
        self._socket.close()
