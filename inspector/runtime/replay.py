"""The whole line logic, offline and on every core."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from inspector.contracts.messages import Message
from inspector.grading.grader import Grader, Judgement
from inspector.grading.product import Context
from inspector.grading.runner import Runner
from inspector.line import events
from inspector.line.config import LineSettings
from inspector.line.line import Line
from inspector.runtime.inspection import inspect_frame
from inspector_drivers.clock import VirtualClock
from inspector_drivers.frames import Frame
from inspector_drivers.stored_frames import Recorded, StoredFrame

IMAGE_RATE_HZ = 25.0
"""Image files carry no time of exposure, so they count as taken at this rate."""
_LONGEST_PAUSE_S = 60.0
_SINCE_1970_FROM_S = 1e9


class ReplayedFrame(NamedTuple):
    stored: StoredFrame
    inspected: events.Inspected
    candidate: Judgement | None
    """What a second model made of it."""


def in_range(
    stored_frames: Iterable[StoredFrame], start: float | None, end: float | None
) -> Iterator[StoredFrame]:
    """Keep the frames from `start` up to `end`: seconds from the first frame, or since 1970."""
    first_s: float | None = None
    for index, stored in enumerate(stored_frames):
        when = stored.captured_ns / 1e9 if isinstance(stored, Recorded) else index / IMAGE_RATE_HZ
        if first_s is None:
            first_s = when
        if start is not None and _is_before(when, start, first_s):
            continue
        if end is None or _is_before(when, end, first_s):
            yield stored


def _is_before(when: float, bound: float, first_s: float) -> bool:
    return (when if bound > _SINCE_1970_FROM_S else when - first_s) < bound


def _inspect(
    grader: Grader, candidate: Grader | None, context: Context, item: tuple[int, StoredFrame]
) -> ReplayedFrame:
    number, stored = item
    frame = stored.read(number)
    start = time.perf_counter()
    inspected = inspect_frame(grader, frame, context)
    inspected = replace(inspected, latency_s=time.perf_counter() - start)
    other = inspect_frame(candidate, frame, context).judgement if candidate else None
    return ReplayedFrame(stored, inspected, other)


class Replay:
    """A line in simulated time, whose messages go to `send`."""

    def __init__(
        self,
        settings: LineSettings,
        model: events.LoadedModel,
        send: Callable[[Message], None],
        endpoints: dict[str, str],
    ) -> None:
        self._grader = model.grader
        self._send = send
        self._clock = VirtualClock(start_ns=time.time_ns())
        self._line = Line(
            settings, model, self._clock, simulated=True, endpoints=endpoints, phase="running"
        )
        self._last_ns: int | None = None

    def handle(self, event: events.LineEvent) -> None:
        for outgoing in self._line.handle(event):
            if isinstance(outgoing, Message):
                self._send(outgoing)

    def run(
        self,
        stored_frames: Iterable[StoredFrame],
        candidate: Grader | None,
        runner: Runner,
        wait: Callable[[float], None],
    ) -> Iterator[ReplayedFrame]:
        """Send every message, and yield each frame's results. `wait` gets each frame's time."""
        process = self._line.process
        first_context = process.context
        work = partial(_inspect, self._grader, candidate)
        results = runner.map(partial(work, first_context), enumerate(stored_frames), "Replaying")
        for index, replayed in enumerate(results):
            noted = replayed.inspected.frame.recorded or {}
            if process.context != first_context and not dict(first_context).keys() <= noted.keys():
                # The workers could not know what the line has learnt.
                replayed = work(process.context, (index, replayed.stored))
            frame = replayed.inspected.frame
            if problem := replayed.inspected.judgement.bad_input:
                runner.failed(frame.source, problem)
            if frame.unreadable and isinstance(replayed.stored, Recorded):
                continue
            frame = self._timed(frame)
            wait(self._clock.monotonic())
            self.handle(replace(replayed.inspected, frame=frame))
            self.handle(events.Tick())
            yield replayed
        self.handle(events.PhaseChanged("stopping", announced=False))

    def _timed(self, frame: Frame) -> Frame:
        """Move the clock on to a frame's exposure."""
        clock = self._clock
        if frame.recorded is None:
            clock.sleep(0 if self._last_ns is None else 1 / IMAGE_RATE_HZ)
            frame = replace(frame, captured_ns=clock.utc_ns())
        elif self._last_ns is not None:
            clock.sleep(min((frame.captured_ns - self._last_ns) / 1e9, _LONGEST_PAUSE_S))
        self._last_ns = frame.captured_ns
        return replace(frame, exposed_s=clock.monotonic())
