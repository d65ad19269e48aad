"""What a simulated camera looks at: a frame for each trigger, the same for the same seed."""

from dataclasses import dataclass

import numpy as np

from inspector_drivers.frames import Frame
from inspector_simulators import mill, stone


@dataclass
class MillScene:
    """Replace `mill` at any time to disturb the line."""

    mill: mill.Mill
    seed: int = 0
    rate_hz: float = 25.0

    def frame(self, number: int) -> Frame:
        pixels, _ = mill.render(self.mill, np.random.default_rng([self.seed, number, 1]))
        return Frame(number, 0, "simulator", pixels)


@dataclass
class SlabScene:
    """Slabs of every colour and density of veins, at random. Replace `line` to disturb it."""

    line: stone.StoneLine
    seed: int = 0
    rate_hz: float = 2.0

    def frame(self, number: int) -> Frame:
        rng = np.random.default_rng([self.seed, number, 1, 1])
        colour, veins = rng.choice(list(stone.COLOURS)), rng.choice(list(stone.VEINS))
        return Frame(number, 0, "simulator", stone.render(self.line, colour, veins, rng)[0])


Scene = MillScene | SlabScene


def make_scene(product: str, seed: int, gap_mm: float = 0.40) -> Scene:
    if product == "slab":
        return SlabScene(stone.StoneLine(), seed)
    return MillScene(mill.Mill(gap_mm=gap_mm), seed)
