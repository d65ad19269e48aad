"""The sorter: one decision for each trigger, under the right part id, queued for the PLC."""

import math
from collections.abc import Iterator

from pydantic import BaseModel

from inspector.contracts.commands import PlcWrite
from inspector.contracts.messages import Decision, Message
from inspector.contracts.registers import Status
from inspector.errors import UsageError
from inspector.grading.grader import Grader
from inspector.line.events import Inspected
from inspector.line.memory import Memory
from inspector.line.plc import PlcLink, PlcResult, ResultNumbers
from inspector.line.process import PlcView, Process, ProcessEvent, Surroundings
from inspector.products.slab.settings import Limits, SlabContext
from inspector.products.slab.sorter.part_ids import LONGEST_BOUNCE_S, Match, PartIds
from inspector.products.slab.sorter.results import Queued, ResultQueue, registers_of
from inspector_drivers.frames import Frame, Span

_GOOD_IDS_TO_CLEAR = 3
_TRIGGERS_TO_FORGET_IDS = 32  # After a restart, a PLC that writes no id for so many has stopped.
_ID_FLAGS = {"part_unknown": Status.PART_UNKNOWN, "part_repeated": Status.PART_REPEATED}


class SorterMemory(BaseModel):
    waiting: list[Queued] = []
    plc_writes_ids: bool = False


class Sorter(Process):
    delivery = "every"

    def __init__(self, line: Surroundings, memory: Memory) -> None:
        super().__init__(line, memory)
        limits = line.settings.extension("limits", Limits)
        self._limits = limits or Limits()
        self.context = SlabContext(limits=limits)
        self.check_model(line.grader)
        before = SorterMemory.model_validate(memory.process if line.plc else {})
        # Without its id, nothing says which slab a result from before the restart is for.
        kept = [self._aged(each) for each in before.waiting if each.result.part_id]
        self._queue = ResultQueue(kept, lost=len(before.waiting) - len(kept))
        self._numbers = ResultNumbers(before.waiting[-1].result.number if before.waiting else None)
        self._part_ids = PartIds(line.settings.shortest_period_s)
        self._ids_seen = False
        self._ids_awaited = _TRIGGERS_TO_FORGET_IDS if before.plc_writes_ids else 0
        self._good_ids = 0
        self._blind_s = line.clock.monotonic() if before.plc_writes_ids else -math.inf
        """Until when a restart has hidden the triggers."""
        self._remember()

    def handle(self, event: ProcessEvent) -> Iterator[Message]:
        if self._ids_awaited and not self.line.running:
            self._blind_s = self.line.clock.monotonic()
        if isinstance(event, Inspected):
            yield self._decide(event)
        elif isinstance(event, PlcWrite) and self.line.plc:
            self._take_write(event, self.line.plc)
        self.line.alarms.set("overrun", self._queue.overrun)

    def check_model(self, grader: Grader) -> None:
        limits, standards = self._limits, grader.product.settings.standards
        if (limits.sizes_mm or limits.size_tolerance_mm) and not grader.sizing.um_per_px:
            raise UsageError("limits of size need a scale: calibrate, or set sizes.um_per_px")
        if limits.size_tolerance_mm and not (
            limits.sizes_mm or (standards and standards.formats.sizes)
        ):
            raise UsageError("the model knows no sizes of slabs: list them in limits.sizes_mm")
        if limits.delta_e and not grader.model.references:
            raise UsageError("limits.delta_e needs a model with the feature set 'colour'")
        if limits.defect_sensitivity != 1 and not standards:
            raise UsageError("the model does not check defects: train it again")

    def plc_view(self) -> PlcView:
        queue = self._queue
        values = {"results_queued": len(queue.waiting), "results_lost": queue.lost % 0x10000}
        flags = Status.OVERRUN if queue.overrun else Status(0)
        if not queue.waiting:
            return PlcView(None, flags, values)
        first = queue.waiting[0]
        flags |= Status.RESULT_WAITING
        may_act = not first.simulated or bool(self.line.plc and self.line.plc.rehearses)
        if first.id_problem:
            flags |= _ID_FLAGS[first.id_problem]
        elif first.result.status == "ok" and may_act:  # It stays true however long it waits.
            flags |= Status.VALID
        return PlcView(first.result, flags, values | first.registers)

    def _take_write(self, write: PlcWrite, plc: PlcLink) -> None:
        part_id = plc.inputs["part_id"]
        earliest_s = write.arrived_s if write.earliest_s is None else write.earliest_s
        self._part_ids.written(part_id, Span(earliest_s, write.arrived_s))
        first_id = bool(part_id) and not self._ids_seen
        self._ids_seen |= first_id
        if self._queue.acknowledge(write.values.get("acknowledge")) or first_id:
            self._remember()

    def _decide(self, event: Inspected) -> Decision:
        frame = event.frame
        decision = event.decision(self.line.grader.model.id, self.line.clock.monotonic())
        match = self._match(frame, event.plc_heard_s)
        if match:
            decision.part = str(match.part_id) if match.part_id else None
        elif not (frame.recorded or {}).get("decision"):  # Else it keeps its recorded part.
            decision.part = frame.part or str(frame.number)
        self.latest = event.judgement
        self.latest_part = decision.part
        if self.line.plc:
            self._offer(decision, frame, match or Match(None), self.line.plc)
        return decision

    def _match(self, frame: Frame, heard_s: float) -> Match | None:
        """Return None on a line whose PLC gives no ids."""
        if not (plc := self.line.plc):
            return None
        now = self.line.clock.monotonic()
        match = self._part_ids.match(frame.triggered, now, heard_s)
        if not (self._ids_seen or self._ids_awaited):
            return None
        self._ids_awaited = max(self._ids_awaited - 1, 0)
        if plc.ever_heard and not plc.alive(frame.exposed_s or now):
            match = Match(None, "part_unknown")  # It may have a newer id, which did not get here.
        if frame.triggered and frame.triggered.latest_s < self._blind_s + LONGEST_BOUNCE_S:
            match = Match(None, "part_unknown")  # It may be the second trigger of a hidden slab.
        self._good_ids = 0 if match.problem else self._good_ids + 1
        if match.problem:
            self.line.alarms.set(match.problem, True)
        elif self._good_ids == _GOOD_IDS_TO_CLEAR:
            for code in _ID_FLAGS:
                self.line.alarms.set(code, False)
        return match

    def _offer(self, decision: Decision, frame: Frame, match: Match, plc: PlcLink) -> None:
        number = self._numbers.take(plc.inputs["acknowledge"])
        self._queue.offer(
            Queued(
                result=PlcResult.of(decision, number, match.part_id or 0, frame.exposed_s),
                captured_ns=frame.captured_ns,
                simulated=self.line.simulated,
                id_problem=match.problem,
                registers=registers_of(decision),
            )
        )
        self._remember()

    def _aged(self, queued: Queued) -> Queued:
        """The monotonic clock may have begun anew, so go by the time of day."""
        clock = self.line.clock
        age_s = max(clock.utc_ns() - queued.captured_ns, 0) / 1e9
        queued.result.exposed_s = clock.monotonic() - age_s
        return queued

    def _remember(self) -> None:
        writes_ids = self._ids_seen or self._ids_awaited > 0
        memory = SorterMemory(waiting=list(self._queue.waiting), plc_writes_ids=writes_ids)
        self.memory = memory.model_dump(mode="json")
