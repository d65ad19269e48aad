"""Run a line until it is told to stop."""

import gc
import logging
import threading
from contextlib import ExitStack, closing

from inspector.grading.grader import load
from inspector.line.config import LineConfig
from inspector.line.core import Line
from inspector.line.setup import open_camera, sizing_for
from inspector.stream.publisher import Publisher
from inspector.stream.stamper import Stamper
from inspector_drivers.clock import SystemClock

log = logging.getLogger(__name__)

_IDLE_S = 0.01


def run_line(config: LineConfig, stop: threading.Event) -> None:
    clock = SystemClock()
    with ExitStack() as stack:
        grader = load(config.model)
        stream = config.stream
        publisher = stack.enter_context(
            closing(Publisher(stream.bind, stream.catch_up, stream.history))
        )
        grader.warm_up()
        camera = stack.enter_context(
            closing(open_camera(config.camera, grader.product.name, clock))
        )
        stamper = Stamper(config.name, camera.simulated, clock)
        line = Line(
            grader, stamper, clock, publisher.send, config.window, sizing_for(config.sizes, grader)
        )
        line.catch_up = publisher.catch_up
        gc.freeze()
        while not stop.is_set():
            try:
                frame = camera.grab(_IDLE_S)
            except EOFError:
                break
            if frame:
                observation = line.observe(frame, line.dirt)
                line.accept(observation, (clock.utc_ns() - frame.captured_ns) / 1e9)
            if publisher.serve():
                line.report_health()
            line.tick()
        line.report_health("stopping")
