"""Run a line: the frame loop, with its camera, its sockets and its helper processes."""

import gc
import json
import math
import os
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import zmq

from inspector.contracts.messages import Event, Message
from inspector.line import cameras, resources, ring
from inspector.line.commands import Commands
from inspector.line.config import LineConfig
from inspector.line.core import Handled, Line, Setup
from inspector.line.keeper import Keeper
from inspector.line.outputs import HEARTBEAT_S
from inspector.line.private import Orders
from inspector.line.shelf import Memory, Shelf, load_for
from inspector.line.supervisor import Supervisor
from inspector.line.systemd import Notifier
from inspector.line.warming import warm_up
from inspector.records import journal, keys
from inspector.stream import sockets
from inspector.stream.publisher import Publisher
from inspector.stream.stamper import Stamper
from inspector_drivers.clock import SystemClock
from inspector_drivers.frames import Camera
from inspector_drivers.genicam.camera import GenicamCamera

_TURN_S = 0.004  # The longest that a command waits while no frames come.
_CHORES_S = 0.05
_HELPERS_WAIT_S, _PLC_WAIT_S, _JOURNAL_LAG_S, _JOURNAL_WAIT_S = 10.0, 5.0, 10.0, 0.5
# Alarms about something other than the frames, which a clip would not explain.
_WITHOUT_CLIP = (
    "plc_",
    "journal_",
    "recorder_",
    "recording_",
    "ring_",
    "model_",
    "behind",
    "overrun",
    "empty",
)


@dataclass
class Signals:
    stop: bool = False
    reload: bool = False
    seconds: float | None = None
    """Stop after running for this long."""


def _helper_names(config: LineConfig) -> list[str]:
    names = [
        "journal",
        "recorder",
        *(name for name in ("modbus", "opcua", "control", "web") if getattr(config, name)),
    ]
    return (
        [*names, "rehearsal"] if config.camera.kind == "simulator" and config.camera.plc else names
    )


class Daemon:
    """Everything that can be refused is opened in the constructor; `stack` closes it."""

    def __init__(
        self, config: LineConfig, line_file: Path, signals: Signals, stack: ExitStack
    ) -> None:
        self._signals, self._stack, self._clock, self._systemd = (
            signals,
            stack,
            SystemClock(),
            Notifier(),
        )
        memory = Memory(config)
        loaded = load_for(config, memory.model)
        private = stack.enter_context(resources.state_folder(config.state_dir))
        journal.check(config.state_dir)
        if config.web:
            keys.token(config.state_dir)
        stream = config.stream
        self._publisher = stack.enter_context(
            closing(Publisher(stream.bind, stream.catch_up, stream.history))
        )
        self._config, addresses = resources.with_addresses(config)
        frames = ring.memory_for(config.recording.ring_mb)
        stack.callback(os.close, frames)
        self._keeper = Keeper(frames, bool(config.recording.ring_mb))
        setup = Setup(config.window, loaded.sizing, config.gap, config.has_plc)
        stamper = Stamper(config.name, config.camera.kind != "genicam", self._clock)
        self._line = line = Line(loaded.grader, setup, stamper, self._clock, self._send, self._keep)
        line.phase, line.endpoints = (
            "starting",
            addresses | {"stream": self._publisher.endpoint, "catch_up": self._publisher.catch_up},
        )
        if line.rolls:
            line.rolls.held = memory.held
        self._shelf = Shelf(config, line_file, line, loaded, memory)
        own_stream = self._publisher.endpoint.replace("//0.0.0.0:", "//127.0.0.1:").replace(
            "//[::]:", "//[::1]:"
        )
        orders = Orders(
            config=self._config,
            run=stamper.run,
            product=loaded.grader.product.name,
            stream=own_stream,
            sockets=private,
            ring=frames,
        )
        requests = stack.enter_context(
            sockets.bind(zmq.ROUTER, orders.requests, {zmq.MAXMSGSIZE: 1 << 16})
        )
        self._outputs = stack.enter_context(sockets.bind(zmq.PUB, orders.outputs, {zmq.SNDHWM: 8}))
        self._helpers = stack.enter_context(
            closing(Supervisor(orders, _helper_names(config), line.alarms))
        )
        self._commands = Commands(requests, line, self._shelf, memory, self._keeper, self._helpers)
        self._chores_due = self._outputs_due = 0.0
        self._running_since = self._journal_level_s = time.monotonic()

    def run(self) -> None:
        line = self._line
        if camera := self._start():
            line.phase, self._running_since = None, time.monotonic()
            line.tell("run", "started", "The line runs", **line.endpoints)
            line.report_health()
            self._systemd.notify("READY=1")
            self._loop(camera)
        self._stop()

    def _start(self) -> Camera | None:
        """Warm up in a thread, so that health, commands and a stop are served meanwhile."""
        opening: Future[Camera] = Future()

        def prepare() -> None:
            try:
                warm_up(self._line.grader)
                opening.set_result(
                    cameras.open_camera(
                        self._config.camera, self._line.grader.product.name, self._clock
                    )
                )
            except Exception as error:
                opening.set_exception(error)

        self._helpers.tick()
        threading.Thread(target=prepare, daemon=True).start()
        deadline = time.monotonic() + _HELPERS_WAIT_S
        while not opening.done() or (
            self._helpers.awaited and time.monotonic() < deadline and opening.result()
        ):
            if self._signals.stop:
                return None
            time.sleep(0.01)
            self._turn(None)
        camera = self._commands.camera = self._stack.enter_context(closing(opening.result()))
        gc.collect()
        gc.freeze()  # A full collection over numba's objects would take dozens of frames.
        while isinstance(camera, GenicamCamera) and not camera.settled and not self._signals.stop:
            camera.open_step(_CHORES_S)
            self._turn(None)
        self._line.stamper.simulated = camera.simulated
        return camera

    def _loop(self, camera: Camera) -> None:
        end = self._running_since + (
            math.inf if self._signals.seconds is None else self._signals.seconds
        )
        while not self._signals.stop and time.monotonic() < end:
            try:
                frame = camera.grab(_TURN_S)
            except EOFError:
                return
            self._line.stamper.simulated = camera.simulated
            if frame:
                self._line.inspect(frame)
            self._turn(camera)

    def _stop(self) -> None:
        line = self._line
        self._systemd.notify("STOPPING=1")
        line.phase = "stopping"
        line.tell("run", "stopped", "The line stops")
        line.report_health()
        self._commands.changed = True
        end = time.monotonic() + _JOURNAL_WAIT_S
        while time.monotonic() < end and (self._commands.changed or not self._journal_is_level()):
            self._turn(None)
            time.sleep(0.005)

    def _turn(self, camera: Camera | None) -> None:
        if self._publisher.serve():
            self._line.report_health()
        self._commands.serve()
        now = time.monotonic()
        if now >= self._chores_due:
            self._chores_due = now + _CHORES_S
            self._chores(camera, now)
        if self._line.plc and (self._commands.changed or now >= self._outputs_due):
            self._commands.changed, self._outputs_due = (
                False,
                (now // HEARTBEAT_S + 1) * HEARTBEAT_S,
            )
            self._outputs.send(json.dumps(self._commands.snapshot()).encode())
        self._commands.changed = False

    def _chores(self, camera: Camera | None, now: float) -> None:
        if self._signals.reload:
            self._signals.reload = False
            self._shelf.select(None)
        self._helpers.tick()
        if camera:
            self._shelf.tick()
            self._watch(camera, now)
            self._systemd.notify("WATCHDOG=1")
        self._line.tick()

    def _watch(self, camera: Camera, now: float) -> None:
        line, alarms = self._line, self._line.alarms
        period_s, problem = cameras.steady_period_s(self._config.camera), camera.problem
        if (
            not problem
            and period_s
            and min(line.idle_s, now - self._running_since) > 1 + 3 * period_s
        ):
            problem = "No frames come; check the camera and its trigger"
        alarms.set("camera", problem, fault=True)
        lost = line.plc and now > self._running_since + _PLC_WAIT_S and not line.plc.alive(now)
        needed = line.plc and (
            line.rolls or line.plc.inputs["plc_heartbeat"]
        )  # Else it may only read.
        alarms.set(
            "plc_lost",
            "The PLC's heartbeat has stopped; check its program and cable"
            if lost and needed
            else None,
        )
        alarms.set(
            "ring_small",
            None if self._keeper.fits else "Frames are too large to keep; raise recording.ring_mb",
        )
        if self._journal_is_level() or line.mill:
            self._journal_level_s = now
        behind = now > self._journal_level_s + _JOURNAL_LAG_S
        alarms.set(
            "journal_behind",
            "The journal has not stored the last slabs; check the disk" if behind else None,
        )

    def _journal_is_level(self) -> bool:
        published, stored = self._line.stamper.counts, self._commands.stored
        return all(
            stored.get(topic, 0) >= published[topic] for topic in ("decision", "summary", "event")
        )

    def _send(self, message: Message) -> None:
        self._publisher.send(message)
        if isinstance(message, Event):
            self._commands.changed = True
            if message.kind == "alarm" and not (
                message.code.startswith(_WITHOUT_CLIP) or message.code.endswith("_down")
            ):
                self._keeper.request_clip(for_alarm=True)

    def _keep(self, handled: Handled) -> None:
        self._commands.changed |= bool(handled.summary) or not self._line.mill
        latest = self._publisher.latest
        self._keeper.keep(
            handled, latest("decision"), latest("summary") if handled.summary else b""
        )
