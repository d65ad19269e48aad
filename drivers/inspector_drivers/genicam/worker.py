"""The camera's process: it puts frames in shared memory, and tells of every trigger."""

import math
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from multiprocessing.connection import Connection

import numpy as np

from inspector_drivers import processes
from inspector_drivers.frames import Bookmark, CameraError, Span
from inspector_drivers.genicam import notices
from inspector_drivers.genicam.device import Device, Exposure, list_devices
from inspector_drivers.genicam.triggers import FrameIds, Ledger, Unwrapper

_POLL_S = 0.05
_PATIENCE_S = 0.5  # For a frame, after its trigger.
_WHILE_AWAY = "The trigger came while the camera was away"


class Acquisition:
    def __init__(
        self, device: Device, order: notices.Order, connection: Connection, memory: int
    ) -> None:
        self._device = device
        self._settings = order.settings
        self._connection = connection
        size = int(np.prod(device.shape)) * np.dtype(device.format.dtype).itemsize
        slots = notices.slots_for(size)
        os.ftruncate(memory, max(slots * size, os.fstat(memory).st_size))
        shared = np.frombuffer(processes.map_memory(memory, populate=True), np.uint8, slots * size)
        self._slots = shared.view(device.format.dtype).reshape(slots, *device.shape)
        self._free = list(range(slots))
        self._exposure_s = (self._settings.exposure_us or 0) / 1e6
        self._delay_s = float(device.nodes.read_back.get("trigger_delay_us", 0)) / 1e6
        self._first = order.bookmark.next_number
        self._ledger = Ledger(_PATIENCE_S + self._exposure_s + self._delay_s, self._first)
        self._ids = FrameIds()
        self._last_stamp = 0
        self._polled_s = time.monotonic()
        self._counter = self._open_counter(order.bookmark) if device.counts_triggers else None
        self._fired = self._counter.total if self._counter else self._first

    def run(self, stop: threading.Event) -> None:
        device, settings = self._device, self._settings
        self._connection.send(
            notices.Opened(
                device.name,
                device.serial,
                self._slots.shape,
                device.format.dtype,
                device.format.white_level,
                device.counts_triggers,
                device.nodes.read_back,
            )
        )
        for number, _ in self._ledger.lost_before(self._fired):
            self._connection.send(notices.Trigger(number, None, None, None, _WHILE_AWAY))
        self._poll(idle=False)
        period = 1 / (settings.rate_hz or 1)
        poll_at = time.monotonic() + _POLL_S
        fire_at = time.monotonic() if settings.trigger == "software" else math.inf
        while not stop.is_set():
            if time.monotonic() >= fire_at:
                self._fire()
                fire_at = max(fire_at + period, time.monotonic() + 0.8 * period)  # The lamp's duty.
            if exposure := device.fetch(min(poll_at, fire_at) - time.monotonic()):
                self._deliver(exposure)
            if time.monotonic() >= poll_at:
                poll_at = time.monotonic() + _POLL_S
                self._poll(idle=exposure is None)

    def _open_counter(self, bookmark: Bookmark) -> Unwrapper:
        """Go on from the last process's count, if this is its camera and kept counting."""
        device = self._device
        reading = device.nodes.read("CounterValue")
        modulus = device.nodes.find("CounterValue").max + 1
        if bookmark.counted and device.kept_counting and bookmark.serial == device.serial:
            raw, total = bookmark.counted
            counter = Unwrapper(modulus, raw, total)
            if counter.count(reading) >= total:  # One that went back was reset.
                return counter
        return Unwrapper(modulus, reading, bookmark.next_number)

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
        before = time.monotonic()
        reading = self._device.nodes.read("CounterValue" if self._counter else "Width")
        if self._counter:
            self._ledger.saw(self._counter.count(reading), Span(self._polled_s, time.monotonic()))
        self._polled_s = before
        self._device.read_clock()
        if idle:
            self._report_lost(self._ledger.overdue(time.monotonic()))
        counted = (self._counter.last, self._counter.total) if self._counter else None
        self._connection.send(notices.Alive(counted))

    def _report_lost(self, lost: Iterator[tuple[int, Span | None]]) -> None:
        for number, during in lost:
            seen_s = during.latest_s if during else None
            cause = self._device.cause_of_loss()
            self._connection.send(notices.Trigger(number, seen_s, during, None, cause))

    def _number(self, exposure: Exposure) -> int:
        if self._counter and exposure.counter is not None:
            return self._counter.count(exposure.counter) - 1
        if self._settings.trigger == "software":
            return self._fired - 1
        number = self._first + self._ids.count(exposure.frame_id) - 1
        if self._settings.trigger == "timer" and exposure.timestamp_ns:
            if self._last_stamp:
                period_ns = 1e3 * float(self._device.nodes.read_back["period_us"])
                periods = max(round((exposure.timestamp_ns - self._last_stamp) / period_ns), 1)
                number = self._ledger.settled - 1 + periods
            self._last_stamp = exposure.timestamp_ns
        return number

    def _deliver(self, exposure: Exposure) -> None:
        number = self._number(exposure)
        stamped = self._device.stamped(exposure)
        # The standard stamps the start of the exposure, and some cameras stamp its end.
        earliest_s = stamped.earliest_s - self._exposure_s - self._delay_s
        triggered = Span(earliest_s, stamped.latest_s - self._delay_s)
        self._report_lost(self._ledger.lost_before(number))
        if self._ledger.claim(number):
            while select.select([self._connection], [], [], 0)[0]:
                self._free += self._connection.recv()
            slot = self._free.pop() if self._free else None
            if slot is not None:
                self._device.decode(exposure, self._slots[slot])
            self._connection.send(notices.Trigger(number, stamped.latest_s, triggered, slot, None))
        self._device.release(exposure)


def main() -> None:
    parent, descriptor, memory = map(int, sys.argv[1:])
    processes.die_with_parent(parent)
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    connection = Connection(descriptor)
    order = connection.recv()
    try:
        with ExitStack() as stack:
            if not isinstance(order, notices.Order):
                connection.send(list_devices(order))
                return
            device = Device(order.settings, stack)
            acquisition = Acquisition(device, order, connection, memory)
            device.start()
            acquisition.run(stop)
    except Exception as error:  # A producer may raise anything; the parent starts us anew.
        text = str(error).strip().partition("\n")[0] or type(error).__name__
        connection.send(notices.Failed(text, isinstance(error, CameraError)))


if __name__ == "__main__":
    main()
