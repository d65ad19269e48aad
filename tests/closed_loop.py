"""The line's logic, a PLC's program and the simulated mill, in simulated time."""

from dataclasses import dataclass

import numpy as np

from inspector.line.events import Tick
from inspector.products.granular.mill.settings import GapSettings
from inspector_drivers.frames import Bookmark
from inspector_simulators.plc import Program
from inspector_simulators.rig import MillRig
from inspector_simulators.settings import PlantSettings, SimulatorSettings
from inspector_simulators.world import World
from tests.lines import LineUnderTest


@dataclass
class Trace:
    times: np.ndarray
    errors_um: np.ndarray
    """Of the product in front of the camera, from the target."""
    positions_um: np.ndarray
    moves: int


class Loop(LineUnderTest):
    def __init__(self, *graders, seed=0, plant=None, **gap):
        settings = GapSettings(**gap or {"target_class": "0.40"})
        super().__init__(*graders, simulated=True, extensions={"gap": settings})
        simulator = SimulatorSettings(seed=seed, plant=plant or PlantSettings())
        world = World()
        self.rig = MillRig(simulator, world, self.clock, Bookmark())
        self._program = Program(simulator, world)

    def run(self, seconds):
        start = self.clock.seconds
        moves = len(self.events("gap_move"))
        stand = self.rig.stand
        rows = []
        for _ in range(round(25 * seconds)):
            self.inspect(self.rig.grab(1))
            self.handle(Tick())
            now = self.clock.seconds
            self.write(**self._program.scan(self.outputs(), now))
            rows.append((now - start, stand.advance(now) - 400, stand.position_um))
        self.messages = [each for each in self.messages if each.topic != "decision"]
        return Trace(*np.transpose(rows), len(self.events("gap_move")) - moves)
