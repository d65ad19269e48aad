"""Let a frame wait for all that the PLC wrote before its trigger, which may hold its part id."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from inspector.contracts.commands import PlcHeard
from inspector.line.events import Inspected, LineEvent

PATIENCE_S = 0.5


class PlcOrder:
    def __init__(self) -> None:
        self._heard_s: dict[str, float] = {}
        self._id_server = ""
        self.waiting: deque[tuple[float, LineEvent]] = deque()
        """The worker's events, in order, each with the time at which it goes on regardless."""

    def heard(self, server: str, notice: PlcHeard) -> None:
        self._heard_s[server] = notice.until_s

    def id_came_through(self, server: str) -> None:
        self._id_server = server

    def release(self, new: Iterable[LineEvent], now: float) -> Iterator[LineEvent]:
        self.waiting.extend((now + PATIENCE_S, event) for event in new)
        heard_s = self._heard_s.get(self._id_server, math.inf)
        while self.waiting:
            due, event = self.waiting[0]
            if isinstance(event, Inspected) and _is_after(event, heard_s):
                if now < due:
                    return
                event = replace(event, plc_heard_s=heard_s)
            self.waiting.popleft()
            yield event


def _is_after(event: Inspected, time_s: float) -> bool:
    triggered = event.frame.triggered
    return bool(triggered and triggered.earliest_s > time_s)
