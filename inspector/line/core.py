"""The line's logic. It does no input or output, so live, replayed and simulated frames share it."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from inspector.contracts import messages
from inspector.contracts.messages import Decision, Message, Summary
from inspector.grading.grader import Grader, Judgement
from inspector.line import config
from inspector.line.alarms import Alarms, FrameAlarms
from inspector.line.mill import MillWindow
from inspector.line.observation import Observation, observe
from inspector.line.plc import PlcLink
from inspector.line.rolls import Rolls
from inspector.products.granular.sizes import Sizing
from inspector.stream.stamper import Stamper
from inspector_drivers.clock import Clock
from inspector_drivers.frames import Frame
from inspector_models.arrays import Array

log = logging.getLogger(__name__)

_HEALTH_PERIOD_S = 0.5
_MILL_ALARM_FRAMES, _SLAB_ALARM_FRAMES = 12, 3
_BEHIND_CLEARS_S, _STALE_S = 5.0, 2.0


class Setup(NamedTuple):
    """What the line file decides about the logic."""

    window: int = config.DEFAULT_WINDOW
    sizing: Sizing = Sizing()
    gap: config.Gap | None = None
    has_plc: bool = False
    own_windows: bool = False
    """Whether to ignore where a recording's windows began."""


class Handled(NamedTuple):
    """What came of one trigger."""

    observation: Observation
    decision: Decision
    summary: Summary | None
    noted: dict[str, Any]
    """What a replay needs to decide the same."""


class Line:
    def __init__(
        self,
        grader: Grader,
        setup: Setup,
        stamper: Stamper,
        clock: Clock,
        send: Callable[[Message], None],
        keep: Callable[[Handled], None] = lambda _handled: None,
    ) -> None:
        self.grader, self.setup, self.stamper, self.clock = grader, setup, stamper, clock
        self._send, self._keep = send, keep
        self.alarms, self.counters = Alarms(clock, self._tell_of_alarm), messages.Counters()
        self.endpoints: dict[str, str] = {}
        self.phase: messages.State | None = None
        """`starting` or `stopping`; otherwise the alarms give the state."""
        self.latest: Judgement | None = None
        """The last window of a mill, or the last slab."""
        self.latest_part: str | None = None
        granular = grader.product.name == "granular"
        self.mill = MillWindow(setup.window, setup.sizing, self.alarms) if granular else None
        self.plc = PlcLink(queued=not granular) if setup.has_plc else None
        self.rolls = Rolls(setup.gap, grader, setup.sizing, self.alarms) if setup.gap else None
        self._frame_alarms = FrameAlarms(
            self.alarms, _MILL_ALARM_FRAMES if granular else _SLAB_ALARM_FRAMES
        )
        self._statuses: Counter[messages.Status] = Counter()
        self._previous: Frame | None = None
        self._health_due = self._behind_until = 0.0
        self._frame_s = self._graded_s = clock.monotonic()

    @property
    def dirt(self) -> Array | None:
        return self.mill.dirt if self.mill else None

    @property
    def state(self) -> messages.State:
        return self.phase or self.alarms.state

    @property
    def gap(self) -> messages.Gap | None:
        return self.rolls.controller.gap if self.rolls else None

    @property
    def stale(self) -> bool:
        """Whether no frame has been graded for too long."""
        return self.clock.monotonic() - self._graded_s > (
            self.setup.gap.stale_s if self.setup.gap else _STALE_S
        )

    @property
    def idle_s(self) -> float:
        return self.clock.monotonic() - self._frame_s

    def publish(self, message: Message) -> None:
        self._send(self.stamper.stamp(message))

    def tell(self, kind: Any, code: str, text: str, **values: Any) -> None:
        """Publish and log an event."""
        log.log(logging.WARNING if kind == "alarm" else logging.INFO, text, extra={kind: code})
        self.publish(
            messages.Event(
                kind=kind, code=code, text=text, model=self.grader.model.id, values=values
            )
        )

    def inspect(self, frame: Frame) -> None:
        """Decide on a frame as it comes from a camera."""
        started_s = self.clock.monotonic() if frame.exposed_s is None else frame.exposed_s
        observation = observe(self.grader, frame, self.dirt, self.setup.sizing.diameter)
        self.accept(observation, self.clock.monotonic() - started_s)

    def accept(self, observation: Observation, latency_s: float) -> None:
        """Publish the decision on a frame, and whatever follows from it."""
        frame, judgement = observation.frame, observation.judgement
        self._account_for_gap(frame)
        self._frame_s = self.clock.monotonic()
        if frame.skipped:
            self._count_skipped(1)
            if self.mill:
                return
        else:
            self.counters.triggers += 1
            self.counters.missed += judgement.status == "missed"
            self.counters.inspected += judgement.status != "missed"
            self._frame_alarms.observe(judgement.status, judgement.reason)
        if judgement.evidence:
            self._graded_s = self._frame_s
        self._decide(observation, latency_s)

    def switch(self, grader: Grader, sizing: Sizing) -> None:
        """Change the model between two frames, or raise UsageError and keep the old."""
        if self.rolls:
            self.rolls.switch(grader, sizing, self.clock.monotonic())
        self.grader, self.setup, self.latest = grader, self.setup._replace(sizing=sizing), None
        if self.mill:
            self.mill.sizing = sizing
            self.mill.restart()
            if self.plc:
                self.plc.results.clear()  # Its class numbers were the old model's.

    def tick(self) -> None:
        """Do what is due by the clock. The loop calls this with or without frames."""
        now = self.clock.monotonic()
        if now >= self._behind_until:
            self.alarms.set("behind", None)
        self._steer(now)
        if self.plc:
            self.alarms.set(
                "overrun",
                "The PLC does not acknowledge, and results were lost" if self.plc.overrun else None,
            )
        if now >= self._health_due or self.alarms.changed:
            self.report_health()

    def health(self) -> messages.Health:
        endpoints = dict(self.endpoints)
        return messages.Health(
            state=self.state,
            product=self.grader.product.name,
            model=self.grader.model.id,
            alarms=self.alarms.active,
            counters=self.counters.model_copy(),
            statuses=self._statuses,
            catch_up=endpoints.pop("catch_up", None),
            endpoints=endpoints,
            gap=self.gap,
        )

    def report_health(self) -> None:
        self._health_due, self.alarms.changed = self.clock.monotonic() + _HEALTH_PERIOD_S, False
        self.publish(self.health())

    def _steer(self, now: float) -> None:
        if not self.rolls:
            return
        plant = self.plc.plant(now, self.stamper.simulated) if self.plc else None
        if move := self.rolls.update(now, plant, self.stale and self.phase is None):
            self.tell(
                "gap_move",
                "automatic",
                f"Gap from {move.from_um} to {move.to_um} µm",
                **move._asdict(),
            )

    def _decide(self, observation: Observation, latency_s: float) -> None:
        frame, judgement = observation.frame, observation.judgement
        exposed_s = self._frame_s if frame.exposed_s is None else frame.exposed_s
        part_id = self.plc.part_at(frame.exposed_s) if self.plc else 0
        decision = self.grader.decision(frame, judgement, latency_s)
        decision.part = str(part_id) if part_id else frame.part or str(frame.number)
        self._statuses[judgement.status] += 1
        self.publish(decision)
        summary, noted = None, {}
        if self.mill:
            noted = {"dirt": self.mill.dirt.tolist(), "window_place": self.mill.filled}
            if (frame.recorded or {}).get("window_place") == 0 and not self.setup.own_windows:
                self.mill.restart()  # A recording may begin in the middle of a window.
            if summary := self.mill.add(self.grader, observation):
                self._conclude_window(self.mill, summary)
        else:
            self.latest, self.latest_part = replace(judgement, measurement=None), decision.part
        if self.plc and (verdict := summary if self.mill else decision):
            self.plc.offer(verdict, part_id, exposed_s)
        self._keep(Handled(observation, decision, summary, noted))

    def _conclude_window(self, mill: MillWindow, summary: Summary) -> None:
        self.latest, now = mill.pooled, self.clock.monotonic()
        if self.rolls and mill.pooled:
            self.rolls.observe(
                mill.pooled, summary, now if mill.started_s is None else mill.started_s, now
            )
            self._steer(now)
        summary.gap = self.gap
        self.publish(summary)

    def _count_skipped(self, count: int) -> None:
        self.counters.triggers += count
        self.counters.skipped += count
        self._behind_until = self.clock.monotonic() + _BEHIND_CLEARS_S
        self.alarms.set("behind", "Frames come faster than they are inspected; lower the rate")

    def _account_for_gap(self, frame: Frame) -> None:
        before, self._previous = self._previous, replace(frame, pixels=None)
        if before is None or (count := frame.number - before.number - 1) <= 0:
            return
        if frame.recorded is not None:  # A recording has its own `missed`; these it just lacks.
            self.counters.triggers += count
            self.counters.skipped += count
            return
        self._count_skipped(count)
        for step in range(1, 1 if self.mill else count + 1):  # Every slab gets a decision.
            exposed_s = None
            if (
                before.exposed_s is not None and frame.exposed_s is not None
            ):  # Only a steady camera skips so.
                exposed_s = before.exposed_s + (frame.exposed_s - before.exposed_s) * step / (
                    count + 1
                )
            lost = Frame(
                before.number + step,
                frame.captured_ns,
                frame.source,
                None,
                exposed_s=exposed_s,
                skipped=True,
            )
            self._decide(Observation(lost, self.grader.judge(lost), None), 0.0)

    def _tell_of_alarm(self, rose: bool, alarm: messages.Alarm) -> None:
        self.tell(
            "alarm" if rose else "alarm_cleared",
            alarm.code,
            alarm.text if rose else f"Cleared: {alarm.text}",
        )
