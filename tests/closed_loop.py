"""The line's logic, a PLC's program and the simulated mill, in simulated time."""

from dataclasses import dataclass

import numpy as np

from inspector.line import config, outputs
from inspector.line.core import Line, Setup
from inspector.products.granular.sizes import Sizing
from inspector.stream.stamper import Stamper
from inspector_drivers import registers
from inspector_drivers.clock import VirtualClock
from inspector_simulators.plc import Program
from inspector_simulators.rig import MillRig


@dataclass
class Trace:
    times: np.ndarray
    errors_um: np.ndarray
    """Of the product in front of the camera, from the target."""
    moves: int


class Loop:
    def __init__(self, grader, seed, **gap):
        self.clock, self.program, self.messages = VirtualClock(), Program(), []
        self.rig = MillRig(self.clock, seed, 25)
        setup = Setup(50, Sizing(30), config.Gap(**gap or {"target_class": "0.40"}), has_plc=True)
        self.line = Line(grader, setup, Stamper("loop", True, self.clock), self.clock, self._note)

    def _note(self, message):
        if message.topic != "decision":
            self.messages.append(message)

    def outputs(self):
        return registers.as_of(
            outputs.snapshot(self.line, 1, registers.Status(0)), self.clock.seconds
        )

    def scan(self):
        position = self.rig.apply({})["position_um"]
        self.line.plc.write(
            self.program.scan(self.outputs(), self.clock.seconds, position), self.clock.seconds
        )
        if self.program.setpoint_um:
            self.rig.apply({"setpoint_um": self.program.setpoint_um})

    def run(self, seconds):
        start, before, errors = self.clock.seconds, len(self.messages), []
        for _ in range(round(25 * seconds)):
            self.line.inspect(self.rig.grab(1))
            self.line.tick()
            self.scan()
            errors.append(
                (self.clock.seconds - start, self.rig.stand.advance(self.clock.seconds) - 400)
            )
        moves = sum(
            getattr(message, "kind", "") == "gap_move" for message in self.messages[before:]
        )
        return Trace(*np.transpose(errors), moves)
