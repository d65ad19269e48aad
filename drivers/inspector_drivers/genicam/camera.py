"""A GenICam camera behind the Camera protocol. Its process may hang or die; this one goes on."""

import os
import select
import subprocess
import time
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from inspector_drivers import processes
from inspector_drivers.clock import Clock
from inspector_drivers.frames import CameraError, Frame
from inspector_drivers.genicam import notices
from inspector_drivers.genicam.settings import GenicamSettings, find_producers

VIRTUAL_VENDOR = "inline-inspector"
_OPENING_S, _SILENCE_S, _RETRY_S = 15.0, 1.5, 0.4
_RELEASED_TOGETHER = 2


def _start(order: object, memory: int) -> tuple[subprocess.Popen[bytes], Connection]:
    ours, theirs = Pipe()
    descriptors = (theirs.fileno(), memory)
    process = processes.spawn(
        "inspector_drivers.genicam.worker", *map(str, descriptors), descriptors=descriptors
    )
    theirs.close()
    ours.send(order)
    return process, ours


def list_cameras(producer: Path | None) -> list[dict[str, Any]]:
    process, connection = _start(find_producers(producer), 0)
    try:
        if not connection.poll(_OPENING_S):
            raise CameraError("the producer does not answer")
        if isinstance(answer := connection.recv(), notices.Failed):
            raise CameraError(answer.text)
        return list(answer)
    except EOFError as error:
        raise CameraError("the producer crashed") from error
    finally:
        processes.stop(process, 1)
        connection.close()


class GenicamCamera:
    """Opens, and reopens after any failure, in the background of `grab`.

    Settings that the camera refuses before it has ever worked raise CameraError.
    """

    def __init__(self, settings: GenicamSettings, clock: Clock) -> None:
        find_producers(settings.producer)
        self._settings, self._clock = settings, clock
        self._memory = processes.shared_memory(1)
        self._slots = np.empty(0)
        self._held: list[int] = []
        self._next_number, self._deadline = 0, 0.0
        self._count: notices.Count | None = None
        self._worker: tuple[subprocess.Popen[bytes], Connection] | None = None
        self.opened: notices.Opened | None = None
        self.problem: str | None = None
        self.settled = False
        """Whether the first attempt to open has ended, one way or the other."""

    @property
    def simulated(self) -> bool:
        return bool(self.opened and self.opened.name.startswith(VIRTUAL_VENDOR))

    @property
    def pid(self) -> int | None:
        return self._worker[0].pid if self._worker else None

    def open_step(self, timeout_s: float) -> None:
        """Work towards `settled` for at most this long, taking no frame."""
        self._receive(timeout_s, until_settled=True)

    def grab(self, timeout_s: float) -> Frame | None:
        return self._receive(timeout_s, until_settled=False)

    def _receive(self, timeout_s: float, until_settled: bool) -> Frame | None:
        end = time.monotonic() + timeout_s
        if not self._worker:
            self._clock.sleep(min(self._deadline, end) - time.monotonic())
            if time.monotonic() >= self._deadline:
                order = notices.Order(
                    self._settings,
                    self._next_number,
                    self.opened and self.opened.serial,
                    self._count,
                )
                self._worker, self._deadline = (
                    _start(order, self._memory),
                    time.monotonic() + _OPENING_S,
                )
            return None
        connection = self._worker[1]
        try:
            if len(self._held) >= _RELEASED_TOGETHER:
                connection.send(self._held)
                self._held = []
        except OSError:
            self._held = []  # It has ended; what it said before is still to be read.
        try:
            while (
                self._worker
                and select.select([connection], [], [], max(end - time.monotonic(), 0))[0]
            ):
                self._deadline = time.monotonic() + _SILENCE_S
                if (frame := self._take(connection.recv())) or (until_settled and self.settled):
                    return frame
        except (EOFError, OSError):
            self._give_up("The camera's producer crashed; it is being restarted")
        if self._worker and time.monotonic() > self._deadline:
            self._give_up("The camera's producer hangs; it is being restarted")
        return None

    def close(self) -> None:
        if self._worker:
            process, connection = self._worker
            # Reading on keeps a full pipe from stopping it before it has turned the strobe off.
            process.terminate()
            with suppress(EOFError, OSError):
                while connection.poll(0.7):
                    connection.recv()
            processes.stop(process, 0.1)
            connection.close()
            self._worker = None
        os.close(self._memory)

    def _give_up(self, problem: str) -> None:
        assert self._worker
        self._worker[0].kill()
        self._worker[1].close()
        self._worker, self._held, self._deadline = None, [], time.monotonic() + _RETRY_S
        self.problem, self.settled = problem, True

    def _take(self, notice: object) -> Frame | None:
        match notice:
            case notices.Trigger():
                return self._frame(notice)
            case notices.Alive(counted):
                self._count = counted
            case notices.Opened(slots_shape=shape, dtype=dtype):
                self._slots = np.ndarray(
                    shape, dtype, processes.map_memory(self._memory, populate=True)
                )
                self.opened, self.problem, self.settled = notice, None, True
            case notices.Failed(text, by_settings):
                first = not self.settled
                self._give_up(
                    f"The camera refuses its settings: {text}"
                    if by_settings
                    else f"The camera is lost; check its cable ({text})"
                )
                if by_settings and first:
                    raise CameraError(text)
        return None

    def _frame(self, trigger: notices.Trigger) -> Frame:
        assert self.opened
        self._next_number = trigger.number + 1
        age_s = 0 if trigger.exposed_s is None else time.monotonic() - trigger.exposed_s
        self._held += [] if trigger.slot is None else [trigger.slot]
        return Frame(
            trigger.number,
            self._clock.utc_ns() - round(1e9 * age_s),
            self.opened.name,
            None if trigger.slot is None else self._slots[trigger.slot],
            self.opened.white_level,
            exposed_s=trigger.exposed_s,
            problem=trigger.problem,
            skipped=trigger.slot is None and not trigger.problem,
        )
