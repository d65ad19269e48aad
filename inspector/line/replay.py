"""The whole line logic, offline and on every core."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from inspector.grading.evaluation import failure
from inspector.grading.grader import Grader
from inspector.grading.runner import Runner
from inspector.line.core import Line
from inspector.line.observation import Observation, observe
from inspector.products.granular.sizes import Diameter, Sizing
from inspector.stream.messages import Message
from inspector.stream.stamper import Stamper
from inspector_drivers.clock import VirtualClock
from inspector_drivers.shots import Shot
from inspector_models.jit import Array

IMAGE_RATE_HZ = 25.0
"""Image files carry no time of exposure, so they count as taken at this rate."""


def _observe(
    grader: Grader, diameter: Diameter, dirt: Array | None, item: tuple[int, Shot]
) -> tuple[Shot, Observation, float]:
    number, shot = item
    frame, start = shot.read(number), time.perf_counter()
    observation = observe(grader, frame, dirt, diameter)
    return shot, observation.without_pixels(), time.perf_counter() - start


def replay(
    grader: Grader,
    shots: Iterable[Shot],
    send: Callable[[Message], None],
    runner: Runner,
    window: int,
    sizing: Sizing,
) -> None:
    clock = VirtualClock(start_ns=time.time_ns())
    line = Line(grader, Stamper("replay", True, clock), clock, send, window, sizing)
    work = partial(_observe, grader, sizing.diameter)
    for shot, observation, latency_s in runner.map(
        partial(work, None), enumerate(shots), "Replaying"
    ):
        frame = observation.frame
        if line.dirt is not None and line.dirt.size:  # The workers could not know of it.
            _, observation, latency_s = work(line.dirt, (frame.number, shot))
        if problem := failure(observation.judgement):
            runner.failed(frame.source, problem)
        clock.seconds = frame.number / IMAGE_RATE_HZ
        observation.frame = replace(observation.frame, captured_ns=clock.utc_ns())
        line.accept(observation, latency_s)
        line.tick()
    line.report_health("stopping")
