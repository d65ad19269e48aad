"""Slabs that follow each other on a belt, as a line-scan camera sees them, with the truth."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.arrays import Array
from inspector_simulators import stone

_FACE = (256, 512)  # Across and along.
_FACES = 12
_NOISE_LINES = 509


class Placed(NamedTuple):
    """In pixels across the belt, which serve as the unit along it too."""

    front: float
    back: float
    length: float
    width: float
    middle: float
    angle: float
    face: int


@lru_cache(maxsize=2 * _FACES)
def _face(colour: str, veins: str, number: int) -> Array:
    line = stone.StoneLine(2 * _FACE[0], 2 * _FACE[1], vignetting=0, glare=0, lamp_drift=0)
    image = stone.render(line, colour, veins, np.random.default_rng(number))[0]
    across, along = _FACE
    return np.ascontiguousarray(image[along // 2 :, across // 2 :][:along, :across])


@dataclass
class SlabBelt:
    width: int = 512
    line_pitch: float = 1.0
    """How far the belt moves for each line, in pixels."""
    colour: str = "grey"
    veins: str = "light"
    lengths: tuple[float, float] = (1.7, 1.95)
    """Like the gaps, in widths of the view."""
    gaps: tuple[float, float] = (0.02, 0.4)
    seed: int = 0
    _slabs: list[Placed] = field(default_factory=list)

    def slab(self, number: int) -> Placed:
        while len(self._slabs) <= number:
            rng = np.random.default_rng([self.seed, len(self._slabs)])
            length, width = self.width * rng.uniform(*self.lengths), 0.8 * self.width
            gap = self.width * rng.uniform(*self.gaps)
            front = self._slabs[-1].back + gap if self._slabs else 0.5 * self.width
            angle = rng.uniform(-0.02, 0.02)
            back = front + length * np.cos(angle) + width * abs(np.sin(angle))
            middle = self.width * rng.uniform(0.48, 0.52)
            self._slabs.append(
                Placed(front, back, length, width, middle, angle, int(rng.integers(_FACES)))
            )
        return self._slabs[number]

    def is_covered(self, line: float) -> bool:
        return bool(self._within(line * self.line_pitch, line * self.line_pitch))

    def lines(self, first: int, count: int) -> Array:
        """Return RGB lines, with the lens's shading and each column's own gain."""
        scene = np.full((count, self.width, 3), stone.BELT, np.uint8)
        for slab in self._within(first * self.line_pitch, (first + count) * self.line_pitch):
            self._draw(slab, first, scene)
        return self.exposed(scene, first)

    def exposed(self, scene: Array, first: int) -> Array:
        noise = self._noise.take(range(first, first + len(scene)), axis=0, mode="wrap")
        return np.asarray((scene * self._gains + noise).clip(0, 255).astype(np.uint8))

    @cached_property
    def _gains(self) -> Array:
        rng = np.random.default_rng(1)
        shading = 1 - 0.15 * np.linspace(-1, 1, self.width) ** 2
        return np.asarray(shading[:, None] * rng.normal(1, 0.01, (self.width, 3)), np.float32)

    @cached_property
    def _noise(self) -> Array:
        return 0.5 + np.random.default_rng(2).standard_normal(
            (_NOISE_LINES, self.width, 1), np.float32
        )

    def _within(self, start: float, end: float) -> list[Placed]:
        while not self._slabs or self._slabs[-1].back <= end:
            self.slab(len(self._slabs))
        first = bisect_right(self._slabs, start, key=lambda each: each.back)
        return self._slabs[first : bisect_right(self._slabs, end, key=lambda each: each.front)]

    def _draw(self, slab: Placed, first: int, scene: Array) -> None:
        along = (first + np.arange(len(scene)))[:, None] * self.line_pitch - (
            slab.front + slab.back
        ) / 2
        across = np.arange(self.width) - slab.middle
        cosine, sine = np.cos(slab.angle), np.sin(slab.angle)
        xs = (cosine * across).astype(np.float32) + (sine * along).astype(np.float32)
        ys = (cosine * along).astype(np.float32) - (sine * across).astype(np.float32)
        depths = np.minimum(
            slab.width / 2 - np.abs(xs), (slab.length / 2 - np.abs(ys)) / self.line_pitch
        )
        cover = (depths + 0.5).clip(0, 1).astype(np.float32)
        places = [
            ((each / size + 0.5) * (cells - 1)).astype(np.float32)
            for each, size, cells in zip((xs, ys), (slab.width, slab.length), _FACE, strict=True)
        ]
        face = _face(self.colour, self.veins, slab.face)
        seen = cv2.remap(face, places[0], places[1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        scene[:] = cv2.blendLinear(seen, scene, cover, 1 - cover)
