"""Run a line: the control loop, between the inspection worker and the outputs' processes."""

import gc
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zmq

from inspector.catalogue import OUTPUTS
from inspector.contracts import codes, commands
from inspector.errors import UsageError
from inspector.grading.product import AnyProduct
from inspector.line import events
from inspector.line.config import LineFile, LineSettings
from inspector.line.line import Line
from inspector.runtime import cameras, resources
from inspector.runtime.child import Child
from inspector.runtime.dispatcher import Dispatcher
from inspector.runtime.line_file import LineConfig
from inspector.runtime.memory_file import MemoryFile, model_to_start_with
from inspector.runtime.model_loading import load_model
from inspector.runtime.plc_order import PlcOrder
from inspector.runtime.recent_frames import RingMemory
from inspector.runtime.service import Answer, OutputOrders, Question
from inspector.runtime.supervisor import Supervisor
from inspector.runtime.systemd import Notifier
from inspector.runtime.worker_link import WorkerLink
from inspector.stream.addresses import from_this_machine
from inspector.stream.publisher import Publisher
from inspector_drivers.clock import Clock

log = logging.getLogger(__name__)

_TICK_S = 0.05
_STOPPING_TICK_S = 0.01
_OUTPUTS_WAIT_S = 10.0
_JOURNAL_LAG_S = 10.0
_JOURNAL_WAIT_S = 0.5
_WORKER_STOP_S = 5.0
_CLIPS_STOP_S = 30.0
_OUTPUTS_STOP_S = 0.9
_MEMORY_STOP_S = 2.0
_JOURNALLED = ("decision", "summary", "event")


@dataclass
class Signals:
    stop: bool = False
    reload: bool = False
    seconds: float | None = None
    """Stop after running for this long."""


def _line_settings(config: LineConfig, product: AnyProduct) -> LineSettings:
    if foreign := config.process_settings.keys() - product.LINE_SETTINGS.keys():
        raise UsageError(f"[{min(foreign)}] is not for a line whose model is for {product.name}")
    rate_hz = config.camera.rate_hz
    return LineSettings(
        name=config.name,
        window=config.window,
        has_plc=any(OUTPUTS[name].talks_to_plc for name in config.outputs),
        keeps_recent_frames=bool(config.recording.ring_mb),
        shortest_period_s=1 / rate_hz if rate_hz else None,
        extensions=dict(config.process_settings),
    )


def _reset_simulator(config: LineConfig, product: str) -> Sequence[str]:
    """Put a simulated plant in the state that the line file gives; return its disturbances."""
    world = cameras.world_of(config)
    if not world or config.camera.kind != "simulator":
        return ()
    world.reset(config.camera)
    return cameras.simulator_for(config.camera, product).DISTURBANCES


def _holds_a_part_id(message: object) -> bool:
    body = message.body if isinstance(message, Question) else message
    return isinstance(body, commands.PlcWrite) and bool(body.values.get("part_id"))


class Daemon:
    """Everything that can be refused is opened in the constructor; `stack` closes it."""

    def __init__(
        self, config: LineConfig, line_file: Path, signals: Signals, clock: Clock, stack: ExitStack
    ) -> None:
        self._signals = signals
        self._systemd = Notifier()
        self._told_ready = False
        memory = MemoryFile(config.state_dir).read()
        choices = config.model_choices
        model = load_model(model_to_start_with(memory, choices), choices, config.sizes)
        product = model.grader.product
        stack.enter_context(resources.locked(config.state_dir))
        for name in config.outputs:
            OUTPUTS[name].prepare(config)

        stream = config.stream
        self._publisher = Publisher(stream.bind, stream.catch_up, stream.history)
        stack.callback(self._publisher.close)
        config, endpoints = resources.with_addresses(config)
        endpoints |= {"stream": self._publisher.endpoint, "catch_up": self._publisher.catch_up}
        self._line = Line(
            _line_settings(config, product),
            model,
            clock,
            simulated=config.camera.kind != "genicam",
            memory=memory,
            endpoints=endpoints,
        )

        rings = RingMemory.of_size(config.recording.ring_mb)
        for descriptor in rings:
            stack.callback(os.close, descriptor)
        self._worker = WorkerLink(config.narrowed_to(LineFile), self._line.run, model.grader, rings)
        self._worker.use_context(self._line.process.context)
        orders = OutputOrders(
            name="",
            config=config,
            run=self._line.run,
            product=product.name,
            delivery=product.PROCESS.delivery,
            stream=from_this_machine(self._publisher.endpoint),
            rings=rings,
            codes=codes.table(),
            disturbances=_reset_simulator(config, product.name),
        )
        self._outputs = Supervisor(orders)
        self._children = [self._worker.child, *self._outputs.children]
        for child in self._children:
            stack.enter_context(closing(child))
        self._dispatcher = Dispatcher(
            self._line, config, line_file, self._publisher, rings, self._worker, self._outputs
        )
        self._keeps_every_part = orders.delivery == "every"
        self._plc_order = PlcOrder()
        self._stored: Mapping[str, int] = {}
        self._tick_s = _TICK_S
        self._tick_due = 0.0
        self._journal_level_s = time.monotonic()

    def run(self) -> None:
        self._start()
        if self._worker.has_begun:
            self._systemd.notify("READY=1")
            self._told_ready = True
            seconds = self._signals.seconds
            self._serve_until(lambda: self._signals.stop or self._worker.has_ended, seconds)
        self._stop()

    def _start(self) -> None:
        """Health, commands and a stop are served while kernels compile and the camera opens."""
        warming = threading.Thread(target=self._line.process.warm_up, daemon=True)
        self._turn()
        warming.start()
        outputs_due = time.monotonic() + _OUTPUTS_WAIT_S
        while not (self._signals.stop or self._worker.has_begun):
            outputs_are_up = not self._outputs.awaited or time.monotonic() > outputs_due
            if outputs_are_up and not warming.is_alive():
                self._worker.begin()
            self._turn()
        gc.freeze()  # A full collection over numba's objects would take dozens of frames.

    def _stop(self) -> None:
        self._systemd.notify("STOPPING=1")
        self._tick_s = _STOPPING_TICK_S
        self._stop_children([self._worker.child], _WORKER_STOP_S)
        self._serve_until(lambda: not self._plc_order.waiting, None)
        self._dispatcher.dispatch(events.PhaseChanged("stopping"))
        self._stop_children(self._outputs.recorders, _CLIPS_STOP_S)
        self._serve_until(self._journal_is_level, _JOURNAL_WAIT_S)
        self._stop_children(self._outputs.children, _OUTPUTS_STOP_S)
        self._dispatcher.disk.finish(_MEMORY_STOP_S)

    def _stop_children(self, children: Sequence[Child], patience_s: float) -> None:
        for child in children:
            child.stop()
        self._serve_until(lambda: not any(child.running for child in children), patience_s)
        for child in children:
            child.close()
        self._take_messages()

    def _serve_until(self, done: Callable[[], bool], limit_s: float | None) -> None:
        end = time.monotonic() + (math.inf if limit_s is None else limit_s)
        while not done() and time.monotonic() < end:
            self._turn()

    def _turn(self) -> None:
        self._wait()
        self._take_messages()
        if self._publisher.serve():
            self._dispatcher.dispatch(events.HealthWanted())
        if (now := time.monotonic()) >= self._tick_due:
            self._tick_due = now + self._tick_s
            self._tick(now)

    def _wait(self) -> None:
        wanted: list[tuple[Any, int]] = [(each, zmq.POLLIN) for each in self._publisher.sockets]
        for child in self._children:
            if (channel := child.channel) and not channel.ended:
                wanted.append((channel, zmq.POLLIN | (zmq.POLLOUT if channel.unsent_bytes else 0)))
        zmq.zmq_poll(wanted, math.ceil(1000 * max(self._tick_due - time.monotonic(), 0)))

    def _take_messages(self) -> None:
        from_worker = self._worker.child.receive()
        for child, message in self._outputs.receive():
            if _holds_a_part_id(message):
                self._plc_order.id_came_through(child.name)
            if isinstance(message, commands.PlcHeard):
                self._plc_order.heard(child.name, message)
            elif isinstance(message, Question):
                child.send(self._answer(message))
            elif isinstance(message, commands.Stored):
                self._stored = message.next_seq
            elif isinstance(message, commands.Notice):
                self._take_notice(message, child.name)
            elif isinstance(message, commands.Command):
                log.warning("%s sent %r with tell, so it is not done; use ask", child.name, message)
            else:
                log.warning("%s sent what the line cannot use: %r", child.name, message)
        worker_events = self._worker.events_from(from_worker)
        for event in self._plc_order.release(worker_events, time.monotonic()):
            self._dispatcher.dispatch(event)

    def _take_notice(self, notice: commands.Notice, sender: str) -> None:
        try:
            self._dispatcher.dispatch(notice)
        except UsageError as error:
            log.warning("%s sent what the line refuses: %s", sender, error)

    def _answer(self, question: Question) -> Answer:
        if time.monotonic() > question.expires_s:
            return Answer(question.number, refusal="it reached the line too late, and was not done")
        body = question.body
        if isinstance(body, commands.AskStatus):
            return Answer(question.number, self._line.status())
        if isinstance(body, commands.AskSetup):
            return Answer(question.number, self._line.measuring_setup())
        if not isinstance(body, commands.Command | commands.PlcWrite):
            return Answer(question.number, refusal=f"{type(body).__name__} is no command")
        try:
            self._dispatcher.dispatch(body)
        except UsageError as error:
            return Answer(question.number, refusal=str(error))
        return Answer(question.number, self._line.snapshot())

    def _tick(self, now: float) -> None:
        dispatcher = self._dispatcher
        if self._signals.reload:
            self._signals.reload = False
            dispatcher.dispatch(events.ReloadAsked())
        self._worker.tick(now)
        for child in self._children:
            child.tick(now)
        dispatcher.dispatch_finished_work()
        dispatcher.dispatch(commands.AlarmReport("state_not_saved", bool(dispatcher.disk.error)))
        if self._keeps_every_part:
            self._watch_journal(now)
        dispatcher.dispatch(events.Tick())
        if self._told_ready:
            self._systemd.notify("WATCHDOG=1")

    def _watch_journal(self, now: float) -> None:
        if self._journal_is_level():
            self._journal_level_s = now
        behind = now > self._journal_level_s + _JOURNAL_LAG_S
        self._dispatcher.dispatch(commands.AlarmReport("journal_behind", behind))

    def _journal_is_level(self) -> bool:
        published = self._publisher.next_seq
        return all(self._stored.get(topic, 0) >= published.get(topic, 0) for topic in _JOURNALLED)
