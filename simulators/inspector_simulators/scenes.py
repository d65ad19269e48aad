"""What a simulated camera looks at: a frame for each trigger, the same for the same seed."""

from dataclasses import dataclass

import numpy as np

from inspector_drivers.frames import Frame
from inspector_simulators import mill


@dataclass
class MillScene:
    """Replace `mill` at any time to disturb the line."""

    mill: mill.Mill
    seed: int = 0
    rate_hz: float = 25.0

    def frame(self, number: int) -> Frame:
        pixels, _ = mill.render(self.mill, np.random.default_rng([self.seed, number, 1]))
        return Frame(number, 0, "simulator", pixels)


Scene = MillScene


def make_scene(product: str, seed: int, gap_mm: float = 0.40) -> Scene:
    return MillScene(mill.Mill(gap_mm=gap_mm), seed)
