"""A line's logic. It does no input or output, so live, replayed and simulated frames share it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from inspector.contracts import codes, commands, messages, registers
from inspector.contracts.messages import Decision, Event, Message, Summary
from inspector.contracts.registers import Snapshot, Status
from inspector.errors import UsageError
from inspector.grading.explanation import votes_of
from inspector.line import events, requests
from inspector.line.alarms import Alarms, FrameAlarms
from inspector.line.config import LineSettings
from inspector.line.events import Inspected, LineEvent, LoadedModel
from inspector.line.memory import Memory
from inspector.line.model_switcher import ModelSwitcher
from inspector.line.plc import PlcLink
from inspector.line.process import Surroundings
from inspector.line.repeats import RepeatedPictures
from inspector.line.requests import Outgoing
from inspector.line.triggers import TriggerCount
from inspector.stream.stamper import Stamper
from inspector_drivers.clock import Clock

_HEALTH_PERIOD_S = 0.5
_PLC_WAIT_S = 5.0
_FRAMES_FOR_AN_ALARM = {"latest": 12, "every": 3}


class Line:
    def __init__(
        self,
        settings: LineSettings,
        model: LoadedModel,
        clock: Clock,
        *,
        simulated: bool,
        memory: Memory | None = None,
        endpoints: Mapping[str, str] | None = None,
        phase: messages.State = "starting",
    ) -> None:
        """Raises UsageError if the settings and the model cannot work together."""
        memory = memory or Memory()
        self._clock = clock
        self._endpoints = dict(endpoints or {})
        self._alarms = Alarms(clock)
        self._plc = PlcLink() if settings.has_plc else None
        self._shared = Surroundings(
            settings, self._alarms, clock, self._plc, model.grader, memory.held, simulated
        )
        self.process = model.grader.product.PROCESS(self._shared, memory)
        self._models = ModelSwitcher(model, self.process.check_model, self._alarms)
        self._stamper = Stamper(settings.name, simulated, clock)
        self._triggers = TriggerCount(self._alarms)
        self._frame_alarms = FrameAlarms(self._alarms, _FRAMES_FOR_AN_ALARM[self.process.delivery])
        self._pictures = RepeatedPictures()
        self._statuses: Counter[messages.Status] = Counter()
        self._losses: Counter[str] = Counter()
        self._health_due = 0.0
        self._enter(phase)
        self._last_snapshot: Snapshot | None = None
        self._last_context = self.process.context
        self._last_remembered = self._to_remember()

    @property
    def run(self) -> str:
        return self._stamper.run

    def handle(self, event: LineEvent) -> list[Outgoing]:
        """Return what follows from an event. A refusal raises UsageError and changes nothing."""
        outgoing = [self._stamped(each) for each in self._react(event)]
        outgoing += [self._stamped(each) for each in self._consequences()]
        # A frame within a window changes only counts, which the next tick takes along.
        is_sample = isinstance(event, Inspected) and self.process.delivery == "latest"
        if self._plc and not (is_sample and all(map(_is_of_one_frame, outgoing))):
            snapshot = self.snapshot()
            if snapshot != self._last_snapshot:
                self._last_snapshot = snapshot
                outgoing.append(snapshot)
        return outgoing

    def status(self) -> commands.LineStatus:
        current = self._models.current
        model = current.grader.model
        previous = self._models.previous
        latest = self.process.latest
        return commands.LineStatus(
            health=self._health(),
            simulated=self._shared.simulated,
            held=self._shared.held,
            classes={grade.name: list(grade.classes) for grade in model.grades},
            votes=votes_of(model, latest) if latest else {},
            votes_part=self.process.latest_part,
            model_name=current.path.name,
            model_number=current.number,
            models={number: path.name for number, path in current.choices.numbered.items()},
            previous_model=previous.path.name if previous else None,
            plc=self._plc_status(),
        )

    def measuring_setup(self) -> commands.MeasuringSetup:
        grader = self._shared.grader
        return commands.MeasuringSetup(
            settings=grader.product.settings.model_dump(mode="json"),
            sizing=vars(grader.sizing) | {"sieves_um": list(grader.sizing.sieves_um)},
        )

    def snapshot(self) -> Snapshot:
        """Return what a PLC reads now."""
        now = self._clock.monotonic()
        view = self.process.plc_view()
        result = self._models.class_numbers.registers_of(view.result) if view.result else {}
        flags = view.flags | self._models.flags | self._own_flags(now)
        if view.result and result["result_status"] != registers.RESULTS.index(view.result.status):
            flags &= ~Status.VALID  # Its class is not among those of the model now in use.
        if self._phase == "stopping":
            flags &= ~(Status.VALID | Status.AUTOMATIC)
        alarms = self._alarms.active
        counters = self._triggers.counters
        outputs = {
            "heartbeat": int(now / registers.HEARTBEAT_S) % 0x10000,
            "status": int(flags),
            "boot_id": int(self.run[:8], 16),
            "state": registers.STATES.index(self._state),
            "model_number": self._models.current.number,
            "model_id": int(self._shared.grader.model.id[:8], 16),
            "triggers": counters.triggers % 2**32,
            "missed": counters.missed % 2**32,
            "skipped": counters.skipped % 2**32,
            "alarm_code": codes.of(alarms[-1].code).number if alarms else 0,
            **result,
            **view.values,
        }
        exposed_s = view.result.exposed_s if view.result else None
        return Snapshot(outputs, self._plc.inputs if self._plc else {}, exposed_s, now)

    def _react(self, event: LineEvent) -> Iterator[Outgoing]:
        match event:
            case Inspected():
                yield from self._on_trigger(event)
            case events.Tick():
                yield from self._on_tick(event)
            case commands.PlcWrite():
                yield from self._on_plc_write(event)
            case commands.Command():
                yield from self._on_command(event)
            case commands.ActionDone(action, by, value):
                yield _action(action, by, value)
            case commands.AlarmReport(code, active, text):
                self._alarms.set(code, active, text)
            case commands.ClipSaved(file):
                text = f"Recent frames saved as {file}"
                yield Event(kind="recording", code="clip", text=text, values={"file": file})
            case commands.Loss(cause, count):
                self._losses[cause] += count
            case events.CameraChanged(simulated, problem):
                self._shared.simulated = self._stamper.simulated = simulated
                self._alarms.set("camera", bool(problem), problem)
            case events.PhaseChanged(phase, announced):
                self._enter(phase)
                if announced:
                    yield from self._announce(phase)
            case events.HealthWanted():
                self._health_due = 0
            case events.ReloadAsked():
                self._models.reread()
            case LoadedModel():
                yield from self._models.loaded(event)
            case events.ModelRefused(cause):
                self._models.refuse(cause)
            case events.ModelInstalled():
                yield from self._on_new_model(event)

    def _consequences(self) -> Iterator[Outgoing]:
        """Yield whatever has changed, whichever event changed it."""
        yield from self._models.next_steps()
        for event in self._alarms.take_events():
            self._health_due = 0
            yield event
            if event.kind == "alarm" and codes.Trait.CLIP in codes.of(event.code).traits:
                yield commands.RecordClip("alarm")
        if (now := self._clock.monotonic()) >= self._health_due:
            self._health_due = now + _HEALTH_PERIOD_S
            yield self._health()
        if self.process.context is not self._last_context:
            self._last_context = self.process.context
            yield requests.UseContext(self.process.context)
        if (remembered := self._to_remember()) != self._last_remembered:
            self._last_remembered = remembered
            yield requests.Remember(self._memory())

    def _on_trigger(self, event: Inspected) -> Iterator[Outgoing]:
        grader = self._shared.grader
        if self._pictures.is_repeat(event, grader.model.id, may_loop=self._shared.simulated):
            event = replace(event, judgement=grader.refusal(codes.of("frozen").reason()))
        skipped = self._triggers.count(event, self._clock.monotonic())
        if self.process.delivery == "every":
            for frame in skipped:
                yield from self._decide(Inspected(frame, grader.judge(frame), event.context, 0.0))
        if not event.frame.skipped:
            self._frame_alarms.observe(event.judgement.reason)
        if self.process.delivery == "every" or not event.frame.skipped:
            yield from self._decide(event)

    def _decide(self, event: Inspected) -> Iterator[Outgoing]:
        notes = event.context.model_dump() | self.process.notes()
        published = list(self.process.handle(event))
        self._statuses[event.judgement.status] += 1
        yield from published
        decision = next(each for each in published if isinstance(each, Decision))
        yield requests.KeepFrame(
            replace(event.frame, part=decision.part, recorded=notes),
            event.ring_place,
            ends_window=any(isinstance(each, Summary) for each in published),
            awaits_review=event.awaits_review,
        )

    def _on_tick(self, tick: events.Tick) -> Iterable[Message]:
        now = self._clock.monotonic()
        self._triggers.tick(now)
        if self._plc and self._phase == "running" and now > self._phase_since + _PLC_WAIT_S:
            needed = self._plc.ever_heard or self.process.can_hold  # Else it may only read.
            self._alarms.set("plc_lost", needed and not self._plc.alive(now))
        return self.process.handle(tick)

    def _on_plc_write(self, write: commands.PlcWrite) -> Iterable[Message]:
        if not self._plc:
            raise UsageError("this line has no PLC")
        requested = self._plc.inputs["model_request"]
        self._plc.write(write)
        if (number := self._plc.inputs["model_request"]) not in (0, requested):
            self._models.select(number)
        return self.process.handle(write)

    def _on_command(self, command: commands.Command) -> Iterator[Outgoing]:
        match command:
            case commands.Hold() | commands.Resume():
                if not self.process.can_hold:
                    raise UsageError("this line does not control a gap")
                self._shared.held = isinstance(command, commands.Hold)
            case commands.Acknowledge(value=code):
                self._alarms.acknowledge(code)
            case commands.SaveClip():
                if not self._shared.settings.keeps_recent_frames:
                    raise UsageError("this line keeps no recent frames: recording.ring_mb is 0")
                yield commands.RecordClip("saved")
            case commands.SwitchModel(value=number):
                if number not in self._models.current.choices.numbered:
                    raise UsageError(f"the line file has no model {number}")
                self._models.select(number)
            case commands.RollBack():
                self._models.roll_back()
        self._health_due = 0
        yield _action(command.action, command.by, getattr(command, "value", None))
        yield from self.process.handle(command)

    def _enter(self, phase: messages.State) -> None:
        self._phase = phase
        self._shared.running = phase == "running"
        self._phase_since = self._clock.monotonic()
        self._health_due = 0.0

    def _announce(self, phase: messages.State) -> Iterator[Message]:
        if phase == "running":
            yield Event(kind="run", code="started", text="The line runs", values=self._endpoints)
        elif phase == "stopping":
            yield Event(kind="run", code="stopped", text="The line stops")

    def _on_new_model(self, event: events.ModelInstalled) -> Iterator[Message]:
        self._models.installed()
        current = self._models.current
        self._shared.grader = current.grader
        self.process.latest = None
        self._health_due = 0
        text = f"Model {current.path.name} is in use"
        yield Event(kind="model", code="switched", text=text, values={"number": current.number})
        yield from self.process.handle(event)

    def _stamped(self, outgoing: Outgoing) -> Outgoing:
        if isinstance(outgoing, Event):
            outgoing.model = self._shared.grader.model.id
        return self._stamper.stamp(outgoing) if isinstance(outgoing, Message) else outgoing

    @property
    def _state(self) -> messages.State:
        return self._alarms.state if self._phase == "running" else self._phase

    def _health(self) -> messages.Health:
        endpoints = dict(self._endpoints)
        return messages.Health(
            state=self._state,
            product=self._shared.grader.product.name,
            model=self._shared.grader.model.id,
            alarms=self._alarms.active,
            counters=self._triggers.counters.model_copy(),
            statuses=self._statuses,
            losses=self._losses,
            catch_up=endpoints.pop("catch_up", None),
            endpoints=endpoints,
            gap=self.process.gap,
            unchecked=self._shared.grader.product.unchecked,
        )

    def _own_flags(self, now: float) -> Status:
        conditions = {
            Status.SIMULATED: self._shared.simulated,
            Status.ALARM: self._alarms.active,
            Status.FAULT: self._state == "fault",
            Status.PLC_ALIVE: self._plc and self._plc.alive(now),
        }
        return Status(sum(flag for flag, holds in conditions.items() if holds))

    def _plc_status(self) -> commands.PlcStatus | None:
        if not self._plc:
            return None
        values = self.process.plc_view().values
        return commands.PlcStatus(
            alive=self._plc.alive(self._clock.monotonic()),
            queued=values.get("results_queued", 0),
            lost=values.get("results_lost", 0),
        )

    def _to_remember(self) -> tuple[object, ...]:
        return self._shared.held, self._models.current, self.process.memory

    def _memory(self) -> Memory:
        current = self._models.current
        return Memory(
            held=self._shared.held,
            model=current.path,
            file_model=current.choices.model,
            process=self.process.memory,
        )


def _is_of_one_frame(outgoing: Outgoing) -> bool:
    return isinstance(outgoing, Decision | requests.KeepFrame)


def _action(action: str, by: str, value: object) -> Event:
    text = f"{action.replace('_', ' ').capitalize()} by {by}"
    return Event(kind="action", code=action, text=text, values={"by": by, "value": value})
