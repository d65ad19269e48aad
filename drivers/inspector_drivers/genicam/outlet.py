"""How a camera's process hands frames to its parent, and notices that none come."""

import os
import select
import time
from multiprocessing.connection import Connection

import numpy as np

from inspector_drivers import processes
from inspector_drivers.genicam import notices
from inspector_drivers.genicam.device import Device

POLL_S = 0.05
_SILENT_S, _SILENT_PERIODS = 2.0, 4


class SilenceError(Exception):
    """The camera answers, and its stream brings nothing."""


class Silence:
    """`period_s` is None where frames may come at any time."""

    def __init__(self, device: Device, period_s: float | None) -> None:
        self._device = device
        self._limit_s = None if period_s is None else _SILENT_S + _SILENT_PERIODS * period_s
        self._heard_s: float | None = None
        self._incomplete = 0

    def heard(self) -> None:
        self._heard_s = time.monotonic()
        self._incomplete = self._device.incomplete

    def check(self, is_overdue: bool = False) -> None:
        if self._heard_s is None:
            self.heard()
            return
        silent_s = time.monotonic() - self._heard_s
        if silent_s > (self._limit_s or _SILENT_S) and (self._limit_s or is_overdue):
            in_part = self._device.incomplete > self._incomplete
            advice = "; check the packet size and the MTU" if in_part else ""
            raise SilenceError(f"no whole frame has come for {silent_s:.0f} s{advice}")


class Outlet:
    def __init__(self, connection: Connection, memory: int) -> None:
        self._connection = connection
        self._memory = memory
        self._free: list[int] = []
        self.slots = np.empty(0)

    def open(self, device: Device, shape: tuple[int, ...]) -> None:
        size = int(np.prod(shape)) * np.dtype(device.format.dtype).itemsize
        count = notices.slots_for(size)
        os.ftruncate(self._memory, max(count * size, os.fstat(self._memory).st_size))
        memory = processes.map_memory(self._memory, populate=True)
        self.slots = np.ndarray((count, *shape), device.format.dtype, memory)
        self._free = list(range(count))

    def announce(self, device: Device) -> None:
        kind = device.format
        self.send(
            notices.Opened(
                device.name,
                device.serial,
                self.slots.shape,
                kind.dtype,
                kind.white_level,
                bool(device.setup.counter),
                device.nodes.read_back,
            )
        )

    def free_slot(self) -> int | None:
        while select.select([self._connection], [], [], 0)[0]:
            self._free += self._connection.recv()
        return self._free.pop() if self._free else None

    def send(self, notice: object) -> None:
        self._connection.send(notice)
