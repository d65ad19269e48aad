"""Stamp a PLC's writes as they arrive, and say so where a stamp may be late."""

import time
from collections.abc import Mapping

from inspector.contracts.commands import PlcHeard, PlcWrite
from inspector.runtime.service import Service

_LATE_S = 0.005
_BACKLOG_S = 0.005  # What came during a stall is read within this long of its end.
_HEARD_PERIOD_S = 0.015


class Arrivals:
    PERIOD_S = 0.005
    """How often the server's loop is to call `awake`."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._heard_due = 0.0
        self._awake_s = time.monotonic()
        self._stall_began_s = self._stall_ended_s = 0.0

    def awake(self) -> None:
        heard_s = self._awake_s  # The loop has gone round once since, and read what had come.
        now = self._wake()
        if self._service.orders.delivery == "every" and now >= self._heard_due:
            self._heard_due = now + _HEARD_PERIOD_S
            self._service.tell(PlcHeard(heard_s))

    def stamped(self, values: Mapping[str, object]) -> PlcWrite:
        now = time.monotonic()
        if now - self._awake_s > self.PERIOD_S + _LATE_S:
            self._wake()
        after_a_stall = now < self._stall_ended_s + _BACKLOG_S
        return PlcWrite(values, now, self._stall_began_s if after_a_stall else None)

    def _wake(self) -> float:
        now = time.monotonic()
        if now - self._awake_s > self.PERIOD_S + _LATE_S:
            self._stall_began_s = self._awake_s
            self._stall_ended_s = now
        self._awake_s = now
        return now
