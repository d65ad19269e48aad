"""The whole line logic, offline and on every core."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from inspector.contracts.messages import Message
from inspector.grading.evaluation import failure
from inspector.grading.grader import Grader, Judgement
from inspector.grading.runner import Runner
from inspector.line.core import Line, Setup
from inspector.line.observation import Observation, observe
from inspector.products.granular.sizes import Diameter
from inspector.stream.stamper import Stamper
from inspector_drivers.clock import VirtualClock
from inspector_drivers.stored_frames import Recorded, StoredFrame
from inspector_models.arrays import Array

IMAGE_RATE_HZ = 25.0
"""Image files carry no time of exposure, so they count as taken at this rate."""
_LONGEST_PAUSE_S = 60.0


class Looked(NamedTuple):
    stored: StoredFrame
    observation: Observation
    latency_s: float
    candidate: Judgement | None


def in_range(
    stored_frames: Iterable[StoredFrame], start: float | None, end: float | None
) -> Iterator[StoredFrame]:
    """Keep the frames from `start` up to `end`: seconds from the first frame, or since 1970."""
    first_s: float | None = None
    for index, stored in enumerate(stored_frames):
        when = stored.captured_ns / 1e9 if isinstance(stored, Recorded) else index / IMAGE_RATE_HZ
        first_s = when if first_s is None else first_s
        since = [when if bound and bound > 1e9 else when - first_s for bound in (start, end)]
        if (start is None or since[0] >= start) and (end is None or since[1] < end):
            yield stored


def _look(
    grader: Grader,
    candidate: Grader | None,
    diameter: Diameter,
    dirt: Array | None,
    item: tuple[int, StoredFrame],
) -> Looked:
    number, stored = item
    frame, start = stored.read(number), time.perf_counter()
    observation = observe(grader, frame, dirt, diameter).without_pixels()
    latency_s = time.perf_counter() - start
    other = (
        observe(candidate, frame, dirt, diameter).without_pixels().judgement if candidate else None
    )
    return Looked(stored, observation, latency_s, other)


def replay(
    grader: Grader,
    candidate: Grader | None,
    setup: Setup,
    stored_frames: Iterable[StoredFrame],
    runner: Runner,
    send: Callable[[Message], None],
    wait: Callable[[Line, float], None],
) -> Iterator[Looked]:
    """Send every message, and yield each frame's results. `wait` gets each frame's time."""
    clock = VirtualClock(start_ns=time.time_ns())
    line = Line(grader, setup, Stamper("replay", True, clock), clock, send)
    work, last_ns = partial(_look, grader, candidate, setup.sizing.diameter), None
    for index, looked in enumerate(
        runner.map(partial(work, None), enumerate(stored_frames), "Replaying")
    ):
        frame = looked.observation.frame
        if line.dirt is not None and line.dirt.size and "dirt" not in (frame.recorded or {}):
            looked = work(line.dirt, (index, looked.stored))  # The workers could not know of it.
        if problem := failure(looked.observation.judgement):
            runner.failed(frame.source, problem)
        if frame.unreadable and isinstance(looked.stored, Recorded):
            continue
        if frame.recorded is None:
            clock.sleep(1 / IMAGE_RATE_HZ if index else 0)
            frame = replace(frame, captured_ns=clock.utc_ns())
        else:
            clock.sleep(
                min((frame.captured_ns - (last_ns or frame.captured_ns)) / 1e9, _LONGEST_PAUSE_S)
            )
            last_ns = frame.captured_ns
        looked.observation.frame = replace(frame, exposed_s=clock.monotonic())
        wait(line, clock.monotonic())
        line.accept(looked.observation, looked.latency_s)
        line.tick()
        yield looked
    line.phase = "stopping"
    line.report_health()
