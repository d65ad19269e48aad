"""The mill: windows of frames, their sizes, and the roll gap that follows from them."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel, JsonValue

from inspector.calibration import Sizing
from inspector.contracts import codes, registers
from inspector.contracts.commands import PlcWrite, Resume
from inspector.contracts.messages import Decision, Gap, Message, Size
from inspector.contracts.registers import Status
from inspector.grading.grader import Grader
from inspector.line.events import Inspected, ModelInstalled
from inspector.line.memory import Memory
from inspector.line.plc import PlcResult, ResultNumbers
from inspector.line.process import PlcView, Process, ProcessEvent, Surroundings
from inspector.products.granular import feed
from inspector.products.granular.findings import GranularFindings
from inspector.products.granular.kernels.dirt import DirtTracker, covering
from inspector.products.granular.mill.glass import Glass
from inspector.products.granular.mill.rolls import Rolls
from inspector.products.granular.mill.settings import GapSettings
from inspector.products.granular.mill.target import target_for
from inspector.products.granular.mill.windows import Window, Windows
from inspector.products.granular.settings import GranularContext
from inspector.products.granular.sizes import Grains, size_of

_STALE_S = 2.0
_LIGHT_DRIFT = 1.2
_LUMP_ALARM_S = 30.0
_NO_SHARE = 0xFFFF
_IDS_KEPT = 4096
_OFFSET_STEP_UM = 2  # A smaller change is not worth a write to the disk.


class MillMemory(BaseModel):
    readback_offset_um: float = 0.0


class Mill(Process):
    delivery = "latest"

    def __init__(self, line: Surroundings, memory: Memory) -> None:
        super().__init__(line, memory)
        self._remembered = MillMemory.model_validate(memory.process)
        self.memory = self._remembered.model_dump()
        settings = line.settings.extension("gap", GapSettings)
        offset_um = self._remembered.readback_offset_um
        self._rolls = Rolls(settings, line, offset_um) if settings else None
        self._stale_s = settings.stale_s if settings else _STALE_S
        self._windows = Windows(line.settings.window)
        self._glass = Glass(line.alarms)
        self.context = self._glass.context
        self._graded_s = line.clock.monotonic()
        self._lump_seen_s = self._graded_s
        self._numbers = ResultNumbers()
        self._result: PlcResult | None = None
        self._sizes: dict[str, int] = {}
        self._lot_ids: deque[tuple[float, int]] = deque(maxlen=_IDS_KEPT)

    @property
    def can_hold(self) -> bool:
        return self._rolls is not None

    @property
    def gap(self) -> Gap | None:
        return self._rolls.controller.gap if self._rolls else None

    def handle(self, event: ProcessEvent) -> Iterator[Message]:
        now = self.line.clock.monotonic()
        match event:
            case Inspected():
                yield from self._on_frame(event, now)
                return
            case PlcWrite():
                self._note_lot(event)
            case Resume() if self._rolls:
                self._rolls.controller.resume()
            case ModelInstalled():
                self._windows.restart()
                self._result = None
                self._sizes = {}
                if self._rolls:
                    self._rolls.change_model(now)
        yield from self._steer(now)

    def check_model(self, grader: Grader) -> None:
        if self._rolls:
            target_for(self._rolls.settings, grader)

    def warm_up(self) -> None:
        boxes = np.array([[1, 1, 3, 3]], np.int32)
        DirtTracker().observe(boxes, 8, 8)
        covering(boxes, boxes)
        size_of([Grains(np.ones(1), np.ones(1))], Sizing())
        self.line.grader.warm_up_pooling()

    def notes(self) -> dict[str, JsonValue]:
        return {"window_place": len(self._windows.gathered)}

    def plc_view(self) -> PlcView:
        if not (gap := self.gap):
            ok = self._result and self._result.status == "ok"
            valid = ok and self.line.may_act and not self._is_stale(self.line.clock.monotonic())
            return PlcView(self._result, Status.VALID if valid else Status(0), self._sizes)
        flags = Status.VALID if gap.valid else Status(0)
        if gap.mode == "automatic":
            flags |= Status.AUTOMATIC
        values = {
            "gap_mode": registers.MODES.index(gap.mode),
            "gap_reason": codes.of(gap.reason).number if gap.reason else 0,
            "gap_setpoint_um": gap.setpoint_um or 0,
            "gap_deviation_um": round(gap.deviation_um or 0),
        }
        return PlcView(self._result, flags, self._sizes | values)

    def _on_frame(self, event: Inspected, now: float) -> Iterator[Message]:
        grader, frame = self.line.grader, event.frame
        reason = event.judgement.reason
        if event.judgement.evidence or (reason and reason.code in feed.CODES):
            self._graded_s = now
        lot_id = self._lot_at(frame.exposed_s)
        yield self._decision(event, lot_id, now)
        began_a_window = (frame.recorded or {}).get("window_place") == 0
        if began_a_window and self.line.settings.keeps_recorded_windows:
            self._windows.restart()  # A recording may begin in the middle of a window.
        doubt = None
        if isinstance(findings := event.judgement.findings, GranularFindings):
            assert isinstance(event.context, GranularContext)
            self._glass.learn(findings, event.fingerprint)
            self.context = self._glass.context
            doubt = self._glass.doubt(len(event.context.dirt), grader.model.usual["amount"][0])
        if window := self._windows.add(event, doubt, grader):
            yield from self._on_window(window, now)
            self._offer(window, lot_id, frame.exposed_s)

    def _decision(self, event: Inspected, lot_id: int, now: float) -> Decision:
        decision = event.decision(self.line.grader.model.id, now)
        decision.part = str(lot_id) if lot_id else event.frame.part or str(event.frame.number)
        return decision

    def _on_window(self, window: Window, now: float) -> Iterator[Message]:
        self.latest = window.judgement
        self._watch_light(window.gain)
        self._watch_familiarity(window)
        self._watch_sizes(window, now)
        if self._rolls:
            self._rolls.observe(window, now)
        yield from self._steer(now)
        window.summary.gap = self.gap
        yield window.summary

    def _steer(self, now: float) -> Iterator[Message]:
        if not self._rolls:
            return
        if not self.line.running:
            self._graded_s = now
        yield from self._rolls.steer(now, self._is_stale(now))
        offset_um = self._rolls.controller.offset_um
        if abs(offset_um - self._remembered.readback_offset_um) >= _OFFSET_STEP_UM:
            self._remembered = MillMemory(readback_offset_um=round(offset_um, 1))
            self.memory = self._remembered.model_dump()

    def _is_stale(self, now: float) -> bool:
        return now - self._graded_s > self._stale_s

    def _watch_light(self, gain: float) -> None:
        limit = _LIGHT_DRIFT ** (0.7 if "light_drift" in self.line.alarms else 1)
        text = f"The light is at {1 / gain:.0%} of its trained level; check the lamp"
        self.line.alarms.set("light_drift", not 1 / limit < gain < limit, text)

    def _watch_familiarity(self, window: Window) -> None:
        alarms, reason = self.line.alarms, window.summary.reason
        off_feed = reason is not None and reason.code in feed.CODES
        alarms.set("feed", off_feed, reason.text if reason else None)
        is_unfamiliar = window.summary.status == "unfamiliar" and not off_feed
        if reason and is_unfamiliar and reason.code not in alarms:
            alarms.set("unfamiliar_window", True, reason.text)
        else:
            alarms.set("unfamiliar_window", False)

    def _watch_sizes(self, window: Window, now: float) -> None:
        alarms, summary = self.line.alarms, window.summary
        if window.lumps:
            self._lump_seen_s = now
            text = f"Oversize lumps are passing, {window.lumps} in {summary.frames} frames"
            alarms.set("oversize", True, f"{text}; {codes.of('oversize').check}")
        elif now > self._lump_seen_s + _LUMP_ALARM_S:
            alarms.set("oversize", False)
        reason = summary.size_reason
        has_sizes = not self.line.grader.product.settings.packed_bed
        unexplained = has_sizes and reason is not None and reason != summary.reason
        alarms.set("no_size", unexplained, reason.text if reason else None)

    def _offer(self, window: Window, lot_id: int, exposed_s: float | None) -> None:
        if plc := self.line.plc:
            number = self._numbers.take(plc.inputs["acknowledge"])
            self._result = PlcResult.of(window.summary, number, lot_id, exposed_s)
            self._sizes = _size_registers(window.summary.size) if window.summary.size else {}

    def _note_lot(self, write: PlcWrite) -> None:
        """On a mill the PLC's part id names a lot, and stands for as many frames as it likes."""
        assert self.line.plc
        lot_id = self.line.plc.inputs["part_id"]
        if not self._lot_ids or self._lot_ids[-1][1] != lot_id:
            self._lot_ids.append((write.arrived_s, lot_id))

    def _lot_at(self, exposed_s: float | None) -> int:
        if exposed_s is None:
            return 0
        return next((lot for since, lot in reversed(self._lot_ids) if since <= exposed_s), 0)


def _size_registers(size: Size) -> dict[str, int]:
    values = {"span": round(1000 * size.span)}
    if size.unit == "um":
        values |= {"d10_um": round(size.d10), "d50_um": round(size.d50), "d90_um": round(size.d90)}
    for number, sieve in enumerate(size.passing, 1):
        values[f"passing_{number}"] = (
            _NO_SHARE if sieve.share is None else round(10_000 * sieve.share)
        )
    return values
