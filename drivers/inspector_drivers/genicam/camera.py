"""A GenICam camera behind the Camera protocol. Its process may hang or die; this one goes on."""

import os
import select
import subprocess
import time
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from inspector_drivers import processes
from inspector_drivers.clock import Clock
from inspector_drivers.frames import Bookmark, CameraError, Frame
from inspector_drivers.genicam import notices
from inspector_drivers.genicam.settings import GenicamSettings, find_producers

VIRTUAL_VENDOR = "inline-inspector"
_OPENING_S = 15.0
_SILENCE_S = 1.5
_RETRY_S = 0.4
_RELEASED_TOGETHER = 2
_PROBLEMS = {
    "settings": "The camera refuses its settings: {}",
    "producer": "The camera maker's producer fails; check its installation ({})",
    "busy": "Another program holds the camera; close it ({})",
    "silent": "The camera's stream has gone silent; it is being opened again ({})",
    "lost": "The camera is lost; check its cable ({})",
}


class _Worker(NamedTuple):
    process: subprocess.Popen[bytes]
    connection: Connection


def _problem(failed: notices.Failed) -> str:
    return _PROBLEMS[failed.cause].format(failed.text)


def _start(order: object, memory: int) -> _Worker:
    ours, theirs = Pipe()
    descriptors = (theirs.fileno(), memory)
    process = processes.spawn(
        "inspector_drivers.genicam.worker", *map(str, descriptors), descriptors=descriptors
    )
    theirs.close()
    ours.send(order)
    return _Worker(process, ours)


def list_cameras(producer: Path | None) -> list[dict[str, Any]]:
    return list(_ask(find_producers(producer)))


def describe_camera(settings: GenicamSettings) -> notices.Described:
    described: notices.Described = _ask(notices.Describe(settings))
    return described


def _ask(order: object) -> Any:
    process, connection = _start(order, 0)
    try:
        if not connection.poll(_OPENING_S):
            raise CameraError("the producer does not answer")
        if isinstance(answer := connection.recv(), notices.Failed):
            raise CameraError(answer.text if answer.cause != "busy" else _problem(answer))
        return answer
    except EOFError as error:
        raise CameraError("the producer crashed") from error
    finally:
        processes.stop(process, 1)
        connection.close()


class GenicamCamera:
    """Opens, and reopens after any failure, in the background of `grab`.

    Settings that the camera refuses before it has ever worked raise CameraError.
    """

    def __init__(
        self,
        settings: GenicamSettings,
        clock: Clock,
        bookmark: Bookmark | None = None,
        *,
        is_uncut: bool = False,
    ) -> None:
        find_producers(settings.producer)
        self._settings = settings
        self._clock = clock
        self._is_uncut = is_uncut
        self._memory = processes.shared_memory(1)
        self._slots = np.empty(0)
        self._held: list[int] = []
        self._deadline = 0.0
        self._worker: _Worker | None = None
        self.bookmark = bookmark or Bookmark()
        self.opened: notices.Opened | None = None
        self.problem: str | None = None
        self.settled = False
        """Whether the first attempt to open has ended, one way or the other."""

    @property
    def simulated(self) -> bool:
        return bool(self.opened and self.opened.name.startswith(VIRTUAL_VENDOR))

    @property
    def pid(self) -> int | None:
        return self._worker.process.pid if self._worker else None

    def grab(self, timeout_s: float) -> Frame | None:
        end = time.monotonic() + timeout_s
        if not self._worker:
            self._clock.sleep(min(self._deadline, end) - time.monotonic())
            if time.monotonic() >= self._deadline:
                order = notices.Order(self._settings, self.bookmark, self._is_uncut)
                self._worker = _start(order, self._memory)
                self._deadline = time.monotonic() + _OPENING_S
            return None
        connection = self._worker.connection
        if len(self._held) >= min(_RELEASED_TOGETHER, len(self._slots) // 2 or 1):
            with suppress(OSError):  # It has ended; what it said before is still to be read.
                connection.send(self._held)
            self._held = []
        try:
            while self._worker and _has_input(connection, end):
                self._deadline = time.monotonic() + _SILENCE_S
                notice = connection.recv()
                if isinstance(notice, notices.Trigger):
                    return self._frame(notice)
                self._take(notice)
                if isinstance(notice, notices.Opened):
                    return None  # The caller learns that it is open before it gets a frame.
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
        self._worker.process.kill()
        self._worker.connection.close()
        self._worker = None
        self._held = []
        self._deadline = time.monotonic() + _RETRY_S
        self.problem = problem
        self.settled = True

    def _take(self, notice: object) -> None:
        match notice:
            case notices.Alive(counted):
                self.bookmark = self.bookmark._replace(counted=counted)
            case notices.Opened(slots_shape=shape, dtype=dtype):
                memory = processes.map_memory(self._memory, populate=True)
                self._slots = np.ndarray(shape, dtype, memory)
                self.bookmark = self.bookmark._replace(serial=notice.serial)
                self.opened = notice
                self.problem = None
                self.settled = True
            case notices.Failed(text, cause):
                first = not self.settled
                self._give_up(_problem(notice))
                if first and cause in ("settings", "producer"):
                    raise CameraError(text)

    def _frame(self, trigger: notices.Trigger) -> Frame:
        assert self.opened
        self.bookmark = self.bookmark._replace(next_number=trigger.number + 1)
        age_s = 0 if trigger.exposed_s is None else time.monotonic() - trigger.exposed_s
        pixels = None
        if trigger.slot is not None:
            self._held.append(trigger.slot)
            pixels = self._slots[trigger.slot][: trigger.rows]
        return Frame(
            trigger.number,
            self._clock.utc_ns() - round(1e9 * age_s),
            self.opened.name,
            pixels,
            self.opened.white_level,
            exposed_s=trigger.exposed_s,
            triggered=trigger.triggered,
            problem=trigger.problem,
            skipped=pixels is None and not trigger.problem,
        )


def _has_input(connection: Connection, until: float) -> bool:
    return bool(select.select([connection], [], [], max(until - time.monotonic(), 0))[0])
