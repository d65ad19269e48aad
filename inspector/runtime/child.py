"""A process of the daemon's: started, watched, and started again when it ends or hangs."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from inspector.runtime.channel import Channel
from inspector_drivers import processes

ALIVE_PERIOD_S = 0.25
_FIRST_RETRY_S = 0.2
_LAST_RETRY_S = 30.0
_LASTED_S = 5.0
_LONGEST_TICK_S = 0.2  # Beyond that the daemon was stalled itself, and heard nothing for that.


@dataclass(frozen=True)
class Ready:
    """From the child: it has started, and is now held to its limit of silence."""


@dataclass(frozen=True)
class Alive:
    """From the child, when it has nothing else to say."""


@dataclass(frozen=True)
class Stop:
    """To the child: finish what is begun, and end."""


@dataclass(frozen=True)
class Ended:
    """In place of a message, after the child's last."""

    cause: str


def join_parent() -> tuple[Channel, list[object]]:
    """In a child: return its channel and the first messages, of which the first is its orders."""
    parent, descriptor = map(int, sys.argv[1:3])
    processes.die_with_parent(parent)
    channel = Channel(socket.socket(fileno=descriptor))
    while not (messages := channel.wait(1)):
        if channel.ended:
            sys.exit(1)
    return channel, messages


class Child:
    def __init__(
        self,
        module: str,
        name: str,
        orders: Callable[[], object],
        descriptors: Sequence[int],
        *,
        start_limit_s: float,
        silence_limit_s: float,
    ) -> None:
        self.name = name
        self._module = module
        self._orders = orders
        self._descriptors = descriptors
        self._start_limit_s = start_limit_s
        self._silence_limit_s = silence_limit_s
        self._process: subprocess.Popen[bytes] | None = None
        self.channel: Channel | None = None
        self.ready = False
        self.silent_s = 0.0
        self._last_words: list[object] = []
        self._start_at = self._started_s = self._ticked_s = 0.0
        self._retry_s = _FIRST_RETRY_S
        self.stopping = False

    @property
    def running(self) -> bool:
        return self._process is not None or bool(self._last_words)

    def send(self, message: object) -> None:
        if self.channel:
            self.channel.send(message)

    def receive(self) -> list[object]:
        if self._last_words or not self.channel:
            messages = self._last_words
            self._last_words = []
            return messages
        self.channel.flush()
        messages = self.channel.receive()
        if messages:
            self.silent_s = 0
            self.ready = self.ready or Ready() in messages
        return messages

    def tick(self, now: float) -> None:
        self.silent_s += min(now - self._ticked_s, _LONGEST_TICK_S)
        self._ticked_s = now
        if not self._process:
            if now >= self._start_at and not self.stopping and not self._last_words:
                self._start(now)
        elif (status := self._process.poll()) is not None:
            self._end(f"ended with status {status}", now, soon=status < 0)
        elif self.silent_s > (self._silence_limit_s if self.ready else self._start_limit_s):
            self._end(f"hung for {self.silent_s:.0f} s", now, soon=True)

    def stop(self) -> None:
        """Ask it to end, and do not start it again."""
        self.stopping = True
        if self._process and not self.ready:
            self._process.kill()
        self.send(Stop())

    def restart(self) -> None:
        """Start it at the next tick, with fresh orders. What it has yet to say is dropped."""
        if self._process:
            self.close()
            self._last_words = []
        self._start_at = 0.0

    def close(self) -> None:
        if self._process:
            self._end("was stopped", time.monotonic(), soon=False)

    def _start(self, now: float) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = processes.spawn(
                self._module,
                str(theirs.fileno()),
                self.name,  # For whoever lists the processes.
                descriptors=[theirs.fileno(), *self._descriptors],
            )
        self.channel = Channel(ours)
        self.channel.send(self._orders())
        self._started_s = now
        self.silent_s = 0

    def _end(self, cause: str, now: float, *, soon: bool) -> None:
        assert self._process
        assert self.channel
        self._process.kill()  # No wait: a process in a hung disk's driver may never end.
        self._last_words = [*self.channel.receive(), Ended(cause)]
        self.channel.close()
        self._process = self.channel = None
        self.ready = False
        if soon or now - self._started_s > _LASTED_S:
            self._retry_s = _FIRST_RETRY_S
        else:
            self._retry_s = min(2 * self._retry_s, _LAST_RETRY_S)
        self._start_at = now + self._retry_s
