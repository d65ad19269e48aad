"""A slab line's logic in an imperfect plant, in simulated time, beside the truth about each slab.

Judgements are drawn, not seen. The camera's clock, the PLC, the stalls and the restarts are events
in one queue, and the line gets of them what the daemon would.
"""

import heapq
import itertools
from collections import Counter, deque
from dataclasses import dataclass, replace

import numpy as np

from inspector.contracts import registers
from inspector.contracts.commands import PlcHeard, PlcWrite
from inspector.contracts.messages import GradeResult
from inspector.contracts.registers import Status
from inspector.grading.grader import Grader, Judgement
from inspector.line.events import Inspected
from inspector.runtime.plc_order import PlcOrder
from inspector_drivers.clock import VirtualClock
from inspector_drivers.frames import Frame, Span
from inspector_drivers.genicam.timing import CameraClock
from tests.lines import LineUnderTest

SHORTEST_PERIOD_S = 0.3
_POLL_S = 0.05


@dataclass(frozen=True)
class Faults:
    """Chances for each slab."""

    lost_frame: float = 0
    unseen_trigger: float = 0
    double_trigger: float = 0
    unwritten_id: float = 0
    line_stall: float = 0
    server_stall: float = 0
    switch: float = 0
    restart: float = 0
    night: float = 0


EVERY_FAULT = Faults(0.01, 0.01, 0.01, 0.005, 0.005, 0.005, 0.004, 0.002, 0.0005)


def with_classes(grader, names, model_id):
    first, *others = grader.model.grades
    return Grader(
        replace(grader.model, grades=[replace(first, classes=names), *others], id=model_id)
    )


class ImperfectSorter:
    def __init__(self, grader, seed, faults):
        self._rng = np.random.default_rng([13, seed])
        self._faults = faults
        names = list(grader.model.grades[0].classes)
        others = ["black", *reversed(names[1:])]  # Another order, and one class for another.
        self._graders = [grader, with_classes(grader, others, "0123456789ab")]
        self._names = names
        self._clock = VirtualClock()
        self._queue = []
        self._order = itertools.count()
        self._drift = self._rng.uniform(-50e-6, 50e-6)
        self._delay_s = self._rng.choice([0, 0.002, 0.05])
        self._holding = {"part_id": 0, "acknowledge": 0, "model_request": 0}
        self._line_stalled_until = self._worker_free_s = self._down_until = 0.0
        self._server_stall = Span(0, 0)
        self._unwritten = set()
        self._triggered = set()
        self._line = None
        self._start()
        self.counts = Counter()

    def run(self, slabs):
        rng, faults = self._rng, self._faults
        habit = "early"
        previous = now = 1.0
        for slab in range(1, slabs + 1):
            now += SHORTEST_PERIOD_S + rng.exponential(1.2)
            if rng.random() < faults.night:
                now += 8 * 3600
            if rng.random() < 0.02:
                habit = rng.choice(["early", "late", "anywhere"])
            written = {
                "early": previous + rng.uniform(0.01, 0.03),
                "late": now - rng.uniform(0.01, 0.03),
                "anywhere": rng.uniform(previous, now),
            }[habit]
            if rng.random() >= faults.unwritten_id:
                self._at(written, self._plc_writes, part_id=slab)
            else:
                self._unwritten.add(slab)
            if rng.random() >= faults.unseen_trigger:
                self._at(now, self._trigger, slab)
                if rng.random() < faults.double_trigger:
                    self._at(now + rng.uniform(0.002, 0.09), self._trigger, slab)
            self._plan_trouble(previous, now)
            self._run_until(previous)
            previous = now
        self._run_until(np.inf)
        self._tally_run()
        return self.counts

    def _plan_trouble(self, start, end):
        rng, faults = self._rng, self._faults
        troubles = {
            self._stall_line: faults.line_stall,
            self._stall_server: faults.server_stall,
            self._switch: faults.switch,
            self._restart: faults.restart,
        }
        for trouble, chance in troubles.items():
            if rng.random() < chance:
                self._at(rng.uniform(start, end), trouble)

    def _at(self, when, action, *arguments, **values):
        heapq.heappush(self._queue, (when, next(self._order), action, arguments, values))

    def _run_until(self, end):
        while self._queue and self._queue[0][0] <= end:
            self._clock.seconds, _, action, arguments, values = heapq.heappop(self._queue)
            action(*arguments, **values)

    def _start(self):
        memory = self._line.memory if self._line else None
        self._line = LineUnderTest(
            *self._graders, clock=self._clock, memory=memory, shortest_period_s=SHORTEST_PERIOD_S
        )
        self._camera_clock = CameraClock()
        self._triggers = 0
        self._slab_of = {}
        self._waiting = deque()
        self._plc_order = PlcOrder()
        self._plc_order.id_came_through("modbus")
        self._at(self._clock.seconds + 0.03, self._plc_writes)

    def _restart(self):
        if self._clock.seconds < self._down_until:
            return
        if (
            self._waiting or self._plc_order.waiting
        ):  # An orderly stop gives every trigger its decision first.
            self._at(self._clock.seconds + 0.05, self._restart)
            return
        self._tally_run()
        self._down_until = self._clock.seconds + self._rng.uniform(1, 6)
        self._at(self._down_until, self._start)

    def _stall_line(self):
        self._line_stalled_until = self._clock.seconds + self._rng.uniform(0.3, 5)

    def _stall_server(self):
        if (now := self._clock.seconds) > self._server_stall.latest_s:
            self._server_stall = Span(now, now + self._rng.uniform(0.03, 3))

    def _switch(self):
        self._plc_writes(model_request=self._holding["model_request"] % 2 + 1)

    def _plc_writes(self, **values):
        """Like most, this PLC writes its whole block each time."""
        self._holding |= values
        now = self._clock.seconds
        write = PlcWrite(dict(self._holding), now)
        if now < self._server_stall.latest_s:
            earliest_s, arrived_s = self._server_stall
            write = PlcWrite(write.values, arrived_s, earliest_s)
        self._at(write.arrived_s, self._reaches_line, write)

    def _reaches_line(self, write):
        if (now := self._clock.seconds) < self._line_stalled_until:
            self._at(self._line_stalled_until, self._reaches_line, write)
        elif now >= self._down_until:
            self._line.handle(write)
            self._at(now + self._rng.uniform(0.02, 0.1), self._plc_reads)

    def _trigger(self, slab):
        rng, now = self._rng, self._clock.seconds
        if now < self._down_until:
            return
        number = self._triggers
        self._triggers += 1
        self._slab_of[number] = slab
        self._triggered.add(slab)
        arrives_s = now + self._delay_s + rng.uniform(0.005, 0.08)
        frame = Frame(number, 0, "", None, exposed_s=now, triggered=self._timed(now, arrives_s))
        lost = rng.random() < self._faults.lost_frame
        if lost:
            polled_s = now - rng.uniform(0, _POLL_S)
            frame = replace(frame, triggered=Span(polled_s, polled_s + _POLL_S), problem="Lost")
        took_s = 0.45 if rng.random() < 0.2 else 0.03
        self._worker_free_s = max(self._worker_free_s, arrives_s) + took_s
        self._waiting.append(frame)
        self._at(self._worker_free_s, self._inspected)

    def _timed(self, triggered_s, arrives_s):
        """Return the trigger's time as the driver would, from a clock that drifts."""
        for polls_ago in (3, 2, 1):
            asked_s = arrives_s - polls_ago * _POLL_S
            out_s, back_s = 0.0001 + self._rng.exponential(0.0001, 2)
            latched = (asked_s + out_s) * (1 + self._drift)
            self._camera_clock.latched(latched, Span(asked_s, asked_s + out_s + back_s))
        stamp = (triggered_s + self._delay_s) * (1 + self._drift)
        earliest_s, latest_s = self._camera_clock.stamped(stamp, arrives_s - _POLL_S, arrives_s)
        return Span(earliest_s - self._delay_s - 0.0001, latest_s - self._delay_s)

    def _inspected(self):
        if self._clock.seconds < self._line_stalled_until:  # The PLC's writes go first.
            self._at(self._line_stalled_until + 1e-6, self._inspected)
            return
        frame = self._waiting.popleft()
        self._release(Inspected(frame, None, self._line.line.process.context))

    def _release(self, *new):
        now = self._clock.seconds
        if now < self._line_stalled_until:
            self._at(self._line_stalled_until + 1e-6, self._release, *new)
            return
        stall = self._server_stall
        heard_s = stall.earliest_s if now <= stall.latest_s else now - self._rng.uniform(0, 0.025)
        self._plc_order.heard("modbus", PlcHeard(heard_s))
        for event in self._plc_order.release(new, now):
            frame, grader = event.frame, self._line.grader
            slab = self._slab_of[frame.number]
            judgement = grader.judge(frame) if frame.problem else self._judgement(grader, slab)
            self._line.handle(replace(event, judgement=judgement))
            self._at(now + self._rng.uniform(0.02, 2), self._plc_reads)
        if self._plc_order.waiting:
            self._at(now + _POLL_S, self._release)

    def _colour_of(self, slab):
        return self._names[slab * 7919 % 101 % len(self._names)]

    def _judgement(self, grader, slab):
        grades = {}
        for grade in grader.model.grades:
            name = grade.classes[0] if grades else self._colour_of(slab)
            if name not in grade.classes:
                return grader.judge(Frame(0, 0, "", None))
            grades[grade.name] = GradeResult(status="ok", class_=name, probabilities={name: 1.0})
        return Judgement("ok", None, grades)

    def _plc_reads(self):
        now = self._clock.seconds
        if now < max(self._down_until, self._line_stalled_until, self._server_stall.latest_s):
            return
        read = self._line.outputs()
        status = Status(read["status"])
        if (
            Status.RESULT_WAITING not in status
            or read["result_number"] == self._holding["acknowledge"]
        ):
            return
        self.counts["taken"] += 1
        if Status.VALID in status:
            self.counts["valid"] += 1
            classes = self._graders[read["model_number"] - 1].model.grades[0].classes
            right = read["class_1"] and classes[read["class_1"] - 1] == self._colour_of(
                read["result_part_id"]
            )
            if not self._passes_for_the_next(read["result_part_id"]):
                self.counts["wrong_bin"] += not right
            self.counts["valid_unless_ok"] += registers.RESULTS[read["result_status"]] != "ok"
        self._plc_writes(acknowledge=read["result_number"])

    def _passes_for_the_next(self, slab):
        """An id with no trigger, then a trigger with no id, look just like one sound slab."""
        return slab not in self._triggered and slab + 1 in self._unwritten

    def _tally_run(self):
        decisions = self._line.of("decision")
        self.counts["triggers"] += self._triggers
        self.counts["decisions"] += len(decisions)
        self.counts["counted"] += self._line.line.status().health.counters.triggers
        self.counts["results_lost"] += self._line.outputs()["results_lost"]
        for decision in decisions:
            if decision.part == str(self._slab_of[decision.frame]):
                self.counts["with_their_id"] += 1
            elif decision.part is not None and decision.status == "ok":
                is_hidden = self._passes_for_the_next(int(decision.part))
                self.counts["hidden_swap" if is_hidden else "wrong_id"] += 1
