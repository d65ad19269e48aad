"""`inspector watch`."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from rich.text import Text

from inspector.cli import console, wording
from inspector.stream.holes import HOLE
from inspector.stream.subscriber import Follower, Json

_SILENCE_S = 3.0
_DECISION_PERIOD_S = 0.45


class Printer:
    """Prints messages. For people, a live mill's decisions are thinned to two a second."""

    def __init__(self, as_json: bool, live: bool) -> None:
        self.product: str | None = None
        """As health names it."""
        self._as_json = as_json
        self._live = live
        self._wordings: dict[str, Callable[[Json], Text | None]] = {
            "decision": self._decision,
            "summary": wording.summary,
            "health": wording.HealthChanges(),
            HOLE: wording.hole,
            "event": wording.event,
        }
        self._next_decision = 0.0

    def __call__(self, message: Json) -> bool:
        """Return whether the message was printed."""
        if self._as_json:
            console.print_json(message, flush=self._live)
            return True
        to_line = self._wordings.get(message["topic"])
        line = to_line(message) if to_line else None
        if line is None:
            return False
        console.out.print(line)
        return True

    def _decision(self, message: Json) -> Text | None:
        if not self._live:
            return wording.graded(f"{message['frame']} {message['source']}", message)
        if self.product != "granular":
            part = "unknown" if message["part"] is None else message["part"]
            return wording.graded(f"part {part:<13}", message)
        if time.monotonic() < self._next_decision:
            return None
        self._next_decision = time.monotonic() + _DECISION_PERIOD_S
        return wording.graded(f"frame {message['frame']:<12}", message)


def _receive(follower: Follower, printer: Printer, with_health: bool) -> list[Json]:
    """Return the messages to print, after telling the printer the product."""
    # Gathered first, because the earliest health comes after the decisions that waited for it.
    messages = list(follower.receive(0))
    for message in messages:
        if message["topic"] == "health":
            printer.product = message["product"]
    return [message for message in messages if with_health or not _is_about_health(message)]


def _is_about_health(message: Json) -> bool:
    topic: str = message["of"] if message["topic"] == HOLE else message["topic"]
    return topic == "health"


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
    printer = Printer(as_json, live=True)
    printed = 0
    with_health = not topics or "health" in topics
    followed = ["health", *topics] if topics else None  # Only health names the product.
    end = math.inf if seconds is None else time.monotonic() + seconds
    warn_at = time.monotonic() + _SILENCE_S
    with closing(Follower(endpoint, followed, from_start)) as follower, suppress(KeyboardInterrupt):
        while time.monotonic() < end and keep_watching():
            if follower.socket.poll(100):
                warn_at = time.monotonic() + _SILENCE_S
            elif time.monotonic() > warn_at:
                warning = f"Nothing comes from {endpoint}; waiting."
                console.err.print(console.plain(warning), style="yellow")
                warn_at = math.inf
            for message in _receive(follower, printer, with_health):
                if printer(message):
                    printed += 1
                    if printed == count:
                        return
