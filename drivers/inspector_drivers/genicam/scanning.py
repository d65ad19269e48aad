"""Take a line-scan camera's strips, and give each slab one outcome."""

import threading
import time

import numpy as np

from inspector_drivers.frames import MAX_PIXELS, CameraError, Span
from inspector_drivers.genicam import notices
from inspector_drivers.genicam.device import Device, Exposure
from inspector_drivers.genicam.outlet import POLL_S, Outlet, Silence
from inspector_drivers.genicam.triggers import FrameIds
from inspector_drivers.line_scan.cutter import Cut, Cutter


class Scanning:
    def __init__(self, device: Device, order: notices.Order, outlet: Outlet) -> None:
        scan = order.settings.line_scan
        assert scan
        self._device = device
        self._outlet = outlet
        self._cutter = Cutter(scan, device.format.white_level)
        self._is_uncut = order.is_uncut
        self._number = order.bookmark.next_number
        self._ids = FrameIds()
        self._strips = 0
        self._stamped_s = time.monotonic()
        # Under an encoder, a belt that stands gives no lines.
        period_s = scan.strip_lines / scan.line_rate_hz if scan.line_rate_hz else None
        self._silence = Silence(device, period_s)

    def run(self, stop: threading.Event) -> None:
        device = self._device
        lines, width, *channels = device.shape
        rows = lines if self._is_uncut else self._cutter.most_rows(width)
        if rows * width > MAX_PIXELS:
            raise CameraError(f"longest_mm makes pictures past the limit of {MAX_PIXELS:,} pixels")
        self._outlet.open(device, (rows, width, *channels))
        device.start()
        self._outlet.announce(device)
        poll_at = time.monotonic()
        while not stop.is_set():
            if exposure := device.fetch(poll_at - time.monotonic()):
                self._take(exposure)
            if time.monotonic() >= poll_at:
                poll_at = time.monotonic() + POLL_S
                device.nodes.read("Width")  # This tells an unplugged camera from an idle one.
                device.read_clock()
                self._outlet.send(notices.Alive(None))
                self._silence.check()

    def _take(self, exposure: Exposure) -> None:
        device = self._device
        self._silence.heard()
        pixels = np.empty(device.shape, device.format.dtype)
        device.decode(exposure, pixels)
        stamped = device.stamped(exposure)
        device.release(exposure)
        # A camera stamps a strip's first line, or its last.
        during = Span(self._stamped_s, time.monotonic())
        self._stamped_s = stamped.earliest_s
        if self._is_uncut:
            self._hand_over(Cut(during, [pixels]))
            return
        strips = self._ids.count(exposure.frame_id)
        lost, self._strips = strips - self._strips - 1, strips
        cuts = self._cutter.lose(lost * len(pixels), during) if lost else []
        for cut in cuts + self._cutter.add(pixels, during, exposure.is_present):
            self._hand_over(cut)

    def _hand_over(self, cut: Cut) -> None:
        ended_s = time.monotonic()
        slot = None if cut.problem else self._outlet.free_slot()
        rows = None
        if slot is not None and self._is_uncut:
            self._outlet.slots[slot] = cut.lines[0]
        elif slot is not None:
            rows = self._cutter.draw(cut, self._outlet.slots[slot])
        self._outlet.send(
            notices.Trigger(self._number, ended_s, cut.arrived, slot, cut.problem, rows)
        )
        self._number += 1
