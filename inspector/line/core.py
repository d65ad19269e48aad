"""The line's logic. It does no input or output, so live, replayed and simulated frames share it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from inspector.grading.grader import Grader
from inspector.line.alarms import Alarms, FrameAlarms
from inspector.line.mill import MillWindow
from inspector.line.observation import Observation, observe
from inspector.products.granular.sizes import Sizing
from inspector.stream.messages import Counters, Decision, Health, Message, Reason, State, Status
from inspector.stream.stamper import Stamper
from inspector_drivers.clock import Clock
from inspector_drivers.frames import Frame
from inspector_models.jit import Array

_HEALTH_PERIOD_S = 0.5
_MILL_ALARM_FRAMES, _SLAB_ALARM_FRAMES = 12, 3
_BEHIND_CLEARS_S = 5.0
_SKIPPED = Reason(
    code="skipped", text="The line was behind; slow the belt or use a faster computer"
)


class Line:
    def __init__(
        self,
        grader: Grader,
        stamper: Stamper,
        clock: Clock,
        send: Callable[[Message], None],
        window_frames: int,
        sizing: Sizing,
    ) -> None:
        self.grader, self.stamper, self.clock, self._send = grader, stamper, clock, send
        self.alarms, self.counters = Alarms(clock), Counters()
        self.catch_up: str | None = None
        granular = grader.product.name == "granular"
        self.mill = MillWindow(window_frames, sizing, self.alarms) if granular else None
        self._diameter = sizing.diameter
        self._frame_alarms = FrameAlarms(
            self.alarms, _MILL_ALARM_FRAMES if granular else _SLAB_ALARM_FRAMES
        )
        self._statuses: Counter[Status] = Counter()
        self._expected: int | None = None
        self._health_due = self._behind_until = 0.0

    @property
    def dirt(self) -> Array | None:
        return self.mill.dirt if self.mill else None

    def publish(self, message: Message) -> None:
        self._send(self.stamper.stamp(message))

    def observe(self, frame: Frame, dirt: Array | None) -> Observation:
        return observe(self.grader, frame, dirt, self._diameter)

    def accept(self, observation: Observation, latency_s: float) -> Decision:
        """Publish the decision on a frame, and whatever follows from it."""
        self._account_for_skipped(observation.frame)
        judgement = observation.judgement
        if judgement.status == "missed":
            self.counters.missed += 1
        else:
            self.counters.inspected += 1
        decision = self._decide(observation, latency_s)
        self._frame_alarms.observe(judgement.status, judgement.reason)
        if self.mill and (summary := self.mill.add(self.grader, observation)):
            self.publish(summary)
        return decision

    def tick(self) -> None:
        """Do what is due by the clock. The loop calls this with or without frames."""
        now = self.clock.monotonic()
        if now >= self._behind_until:
            self.alarms.set("behind", None)
        if now >= self._health_due or self.alarms.changed:
            self.report_health()

    def report_health(self, state: State | None = None) -> None:
        self._health_due, self.alarms.changed = self.clock.monotonic() + _HEALTH_PERIOD_S, False
        health = Health(
            state=state or self.alarms.state,
            product=self.grader.product.name,
            model=self.grader.model.id,
            alarms=self.alarms.active,
            counters=self.counters.model_copy(),
            statuses=self._statuses,
            catch_up=self.catch_up,
        )
        self.publish(health)

    def _decide(self, observation: Observation, latency_s: float) -> Decision:
        self.counters.triggers += 1
        self._statuses[observation.judgement.status] += 1
        decision = self.grader.decision(observation.frame, observation.judgement, latency_s)
        decision.part = decision.part or str(decision.frame)
        self.publish(decision)
        return decision

    def _account_for_skipped(self, frame: Frame) -> None:
        first = frame.number if self._expected is None else self._expected
        self._expected = frame.number + 1
        if (skipped := frame.number - first) <= 0:
            return
        self.counters.skipped += skipped
        self._behind_until = self.clock.monotonic() + _BEHIND_CLEARS_S
        self.alarms.set("behind", "Frames come faster than they are inspected; lower the rate")
        if self.mill:
            self.counters.triggers += skipped
            return
        for number in range(first, frame.number):  # Every slab gets a decision.
            lost = replace(frame, number=number, pixels=None, part=None)
            self._decide(Observation(lost, self.grader.refusal("missed", _SKIPPED), None), 0.0)
