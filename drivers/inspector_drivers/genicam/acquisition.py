"""Take an area-scan camera's frames, and give each trigger one outcome."""

import math
import threading
import time
from collections.abc import Iterator

from inspector_drivers.frames import Span
from inspector_drivers.genicam import notices
from inspector_drivers.genicam.counting import TriggerCounter
from inspector_drivers.genicam.device import Device, Exposure
from inspector_drivers.genicam.outlet import POLL_S, Outlet, Silence
from inspector_drivers.genicam.triggers import FrameIds, Ledger

_PATIENCE_S = 0.5  # For a frame, after its trigger.
_WHILE_AWAY = "The trigger came while the camera was away"
_UNANSWERED = 3  # So many line triggers without a frame are a silent stream.


class Acquisition:
    def __init__(self, device: Device, order: notices.Order, outlet: Outlet) -> None:
        self._device = device
        self._settings = settings = order.settings
        self._outlet = outlet
        self._exposure_s = (settings.exposure_us or 0) / 1e6
        self._delay_s = float(device.nodes.read_back.get("trigger_delay_us", 0)) / 1e6
        self._period_us = device.setup.period_us
        self._first = order.bookmark.next_number
        self._ledger = Ledger(_PATIENCE_S + self._exposure_s + self._delay_s, self._first)
        self._ids = FrameIds()
        self._last_stamp = 0
        self._unanswered = 0
        period_s = self._period_us / 1e6 if self._period_us else 1 / (settings.rate_hz or 1)
        self._silence = Silence(device, None if settings.trigger == "line" else period_s)
        self._counter = None
        if device.setup.counter:
            self._counter = TriggerCounter(device, order.bookmark, self._ledger)
        self._fired = self._counter.total if self._counter else self._first

    def run(self, stop: threading.Event) -> None:
        device, settings = self._device, self._settings
        self._outlet.open(device, device.shape)
        device.start()
        self._outlet.announce(device)
        for number, _ in self._ledger.lost_before(self._fired):
            self._outlet.send(notices.Trigger(number, None, None, None, _WHILE_AWAY))
        self._poll(idle=False)
        period = 1 / (settings.rate_hz or 1)
        poll_at = time.monotonic() + POLL_S
        fire_at = time.monotonic() if settings.trigger == "software" else math.inf
        while not stop.is_set():
            if time.monotonic() >= fire_at:
                self._fire()
                fire_at = max(fire_at + period, time.monotonic() + 0.8 * period)  # The lamp's duty.
            if exposure := device.fetch(min(poll_at, fire_at) - time.monotonic()):
                self._deliver(exposure)
            if time.monotonic() >= poll_at:
                poll_at = time.monotonic() + POLL_S
                self._poll(idle=exposure is None)

    def _fire(self) -> None:
        # Without a counter, only one trigger at a time can be told from the next.
        if self._counter or self._fired == self._ledger.settled:
            before = time.monotonic()
            self._device.nodes.find("TriggerSoftware").execute()
            self._fired += 1
            if not self._counter:
                self._ledger.saw(self._fired, Span(before, time.monotonic()))

    def _poll(self, idle: bool) -> None:
        """Read a node, which tells an unplugged camera from an idle one; give up late frames."""
        self._device.nodes.read("Width")
        if self._counter:
            self._counter.poll()
        self._device.read_clock()
        if idle:
            self._report_lost(self._ledger.overdue(time.monotonic()))
        self._outlet.send(notices.Alive(self._counter.counted if self._counter else None))
        self._silence.check(is_overdue=self._unanswered >= _UNANSWERED)

    def _report_lost(self, lost: Iterator[tuple[int, Span | None]]) -> None:
        for number, during in lost:
            seen_s = during.latest_s if during else None
            cause = self._device.cause_of_loss()
            self._unanswered += 1
            self._outlet.send(notices.Trigger(number, seen_s, during, None, cause))

    def _number(self, exposure: Exposure, triggered: Span) -> int:
        if self._counter:
            return self._counter.number_of(exposure, triggered)
        if self._settings.trigger == "software":
            return self._fired - 1
        number = self._first + self._ids.count(exposure.frame_id) - 1
        if self._settings.trigger == "timer" and self._period_us and exposure.timestamp_ns:
            if self._last_stamp:
                periods = (exposure.timestamp_ns - self._last_stamp) / 1e3 / self._period_us
                number = self._ledger.settled - 1 + max(round(periods), 1)
            self._last_stamp = exposure.timestamp_ns
        return number

    def _deliver(self, exposure: Exposure) -> None:
        stamped = self._device.stamped(exposure)
        # The standard stamps the start of the exposure, and some cameras stamp its end.
        earliest_s = stamped.earliest_s - self._exposure_s - self._delay_s
        triggered = Span(earliest_s, stamped.latest_s - self._delay_s)
        number = self._number(exposure, triggered)
        self._report_lost(self._ledger.lost_before(number))
        self._unanswered = 0
        self._silence.heard()
        if self._ledger.claim(number):
            slot = self._outlet.free_slot()
            if slot is not None:
                self._device.decode(exposure, self._outlet.slots[slot])
            self._outlet.send(notices.Trigger(number, stamped.latest_s, triggered, slot, None))
        self._device.release(exposure)
