"""What an output is, and what the daemon gives it to work with."""

import itertools
import queue
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from inspector.contracts import commands, registers
from inspector.contracts.codes import Code
from inspector.errors import UsageError
from inspector.line.config import Delivery
from inspector.runtime.channel import Channel
from inspector.runtime.child import ALIVE_PERIOD_S, Alive, Ready, Stop
from inspector.runtime.line_file import LineConfig
from inspector.runtime.output_checks import checked
from inspector.runtime.recent_frames import RingMemory
from inspector.stream.addresses import Address
from inspector_drivers.settings import StrictSettings

_QUESTION_LIFE_S = 2.0
_ANSWER_GRACE_S = 0.5
_MOST_UNSENT_BYTES = 1 << 16


class ListeningSettings(StrictSettings):
    """The daemon refuses an address that is taken, and lists the one in use in its health."""

    bind: Address


@dataclass(frozen=True)
class Output:
    serve: Callable[["Service"], None]
    """Runs in a process of its own, until `service.keep_running()` is False."""
    settings: type[StrictSettings] | None = None
    """Of its part of the line file, which turns it on."""
    wanted: Callable[[LineConfig], bool] = lambda _config: False
    """Whether a built-in output is on even without that."""
    prepare: Callable[[LineConfig], object] = lambda _config: None
    """Runs in the daemon before the line starts, and may refuse it with UsageError."""
    talks_to_plc: bool = False
    records_clips: bool = False
    """Then it gets the requests for them, and time to finish them when the line stops."""
    niceness: int = 0


@dataclass(frozen=True)
class OutputOrders:
    """What an output's process is started with."""

    name: str
    config: LineConfig
    run: str
    product: str
    delivery: Delivery
    stream: str
    rings: RingMemory
    codes: Sequence[Code]
    disturbances: Sequence[str]
    """What can be done to the line's simulator, if it has one."""


@dataclass(frozen=True)
class Question:
    number: int
    body: object
    expires_s: float
    """The asker has given up by then, so a line that wakes later must not act on it."""


@dataclass(frozen=True)
class Answer:
    number: int
    value: object = None
    refusal: str | None = None


class Service:
    """An output's link to the line. Any thread may use it."""

    def __init__(self, channel: Channel, orders: OutputOrders, early: Iterable[object]) -> None:
        self._channel = channel
        self.orders = orders
        self.config = orders.config
        self.stopping = False
        self.snapshot: registers.Snapshot | None = None
        """The latest, for an output that talks to the PLC."""
        self.clip_requests: queue.SimpleQueue[commands.RecordClip] = queue.SimpleQueue()
        self._numbers = itertools.count()
        self._awaited: dict[int, Future[Answer]] = {}
        self._alarms: dict[str, commands.AlarmReport] = {}
        self._alive_due = 0.0
        threading.Thread(target=self._listen, args=(early,), daemon=True).start()

    def ready(self) -> None:
        self._channel.send(Ready())

    def keep_running(self) -> bool:
        """Call this at least once a second: an output that stays silent is started anew."""
        if (now := time.monotonic()) >= self._alive_due:
            self._alive_due = now + ALIVE_PERIOD_S
            self._send(Alive())
        return not self.stopping

    def registers_now(self) -> dict[str, int]:
        return registers.as_of(self.snapshot, time.monotonic())

    def tell(self, message: object) -> bool:
        """Send without waiting for an answer; False if the line has long taken nothing.

        Raises UsageError if the message has a value of a wrong type.
        """
        return self._send(checked(message))

    def _send(self, message: object) -> bool:
        if self._channel.unsent_bytes > _MOST_UNSENT_BYTES:
            return False
        self._channel.send(message)
        return True

    def ask(self, body: object, expires_s: float | None = None) -> Any:
        """Return the line's answer. Raises UsageError on a refusal, TimeoutError on silence."""
        body = checked(body)
        latest_s = time.monotonic() + _QUESTION_LIFE_S
        expires_s = min(float(expires_s or latest_s), latest_s)
        question = Question(next(self._numbers), body, expires_s)
        future = self._awaited[question.number] = Future[Answer]()
        try:
            self._send(question)
            answer = future.result(_QUESTION_LIFE_S + _ANSWER_GRACE_S)
        except TimeoutError:
            raise TimeoutError("the line does not answer") from None
        finally:
            del self._awaited[question.number]
        if answer.refusal:
            raise UsageError(answer.refusal)
        return answer.value

    def alarm(self, code: str, active: bool, text: str | None = None) -> None:
        """Raise or clear an alarm. Without a text it has that of the table of codes."""
        report = commands.AlarmReport(code, bool(active), text)
        if self._alarms.get(code) != report and self.tell(report):
            self._alarms[code] = report

    def announce(self, code: str, text: str) -> None:
        """Raise an alarm that stands until it is acknowledged, however often that has been done."""
        self.tell(commands.AlarmReport(code, True, text))

    def close(self) -> None:
        self._channel.wait_until_sent(0.2)

    def _listen(self, early: Iterable[object]) -> None:
        received = early
        while not self._channel.ended:
            for message in received:
                match message:
                    case registers.Snapshot():
                        self.snapshot = message
                    case Answer() if future := self._awaited.get(message.number):
                        future.set_result(message)
                    case commands.RecordClip():
                        self.clip_requests.put(message)
                    case Stop():
                        self.stopping = True
            received = self._channel.wait(0.1)
        self.stopping = True
