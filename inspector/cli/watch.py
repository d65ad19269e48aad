"""`inspector watch`."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from inspector.cli import console, wording
from inspector.stream.holes import HOLE
from inspector.stream.subscriber import Follower, Json

_SILENCE_S = 3.0
_DECISION_PERIOD_S = 0.45


class Printer:
    """Prints messages. For people, a live mill's decisions are thinned to two a second."""

    def __init__(self, as_json: bool, live: bool) -> None:
        self._as_json, self._live = as_json, live
        self._health = wording.HealthChanges()
        self._next_decision = 0.0

    def __call__(self, message: Json) -> bool:
        """Return whether the message was printed."""
        if self._as_json:
            console.print_json(message, flush=self._live)
        elif (line := self._line(message)) is not None:
            console.out.print(line)
        else:
            return False
        return True

    def _line(self, message: Json) -> object:
        if message["topic"] == "decision":
            if not self._live:
                return wording.graded(f"{message['frame']} {message['source']}", message)
            if message["colour"]:
                return wording.graded(f"part {message['part']:<13}", message)
            if time.monotonic() < self._next_decision:
                return None
            self._next_decision = time.monotonic() + _DECISION_PERIOD_S
            return wording.graded(f"frame {message['frame']:<12}", message)
        words: dict[str, Callable[[Json], object]] = {
            "summary": wording.summary,
            "health": self._health,
            HOLE: wording.hole,
            "event": wording.event,
        }
        return words[message["topic"]](message) if message["topic"] in words else None


def watch(
    endpoint: str,
    topics: Sequence[str] | None,
    from_start: bool,
    count: int | None,
    seconds: float | None,
    as_json: bool,
    keep_watching: Callable[[], bool] = lambda: True,
) -> None:
    endpoint = endpoint if "://" in endpoint else f"tcp://{endpoint}"
    show, left = Printer(as_json, live=True), count or math.inf
    heard = time.monotonic()
    end = math.inf if seconds is None else heard + seconds
    with closing(Follower(endpoint, topics, from_start)) as follower, suppress(KeyboardInterrupt):
        while time.monotonic() < end and keep_watching():
            if follower.socket.poll(100):
                heard = time.monotonic()
            elif time.monotonic() > heard + _SILENCE_S:
                console.err.print(
                    console.plain(f"Nothing comes from {endpoint}; waiting."), style="yellow"
                )
                heard = math.inf
            for message in follower.receive(0):
                if not (left := left - show(message)):
                    return
