"""The size distribution of particles, by volume, over one frame or many."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from inspector.calibration import Diameter, Sizing
from inspector_models.arrays import Array
from inspector_models.jit import tiny_kernel

_STEP = 1.005
_EDGES_PX = 0.5 * _STEP ** np.arange(2100)
_SHARES = (0.1, 0.5, 0.9)
_Z = 1.96
_SYSTEMATIC = 0.008  # The edge and overlap errors that remain on the simulator, as a share.


class Grains(NamedTuple):
    """One frame's grains, for sizing."""

    diameters_px: Array
    weights: Array
    """How many grains each stands for, since large ones are cut by the border more often."""
    oversize: int = 0
    """Lumps far beyond the product's range, or over half the frame, which are left out."""
    cover: float = 0.0
    in_clumps: float = 0.0
    out_of_focus: float = 0.0
    """The shares of the product's area that are left out for these causes."""
    least_px: float = 0.0
    most_px: float = float(_EDGES_PX[-1])
    """With `least_px`, the measuring range."""


@dataclass(frozen=True)
class Size:
    """The diameters below which 10, 50 and 90% of the volume lies, each with a 95% interval."""

    unit: Literal["um", "px"]
    diameter: Diameter
    d10: float
    d50: float
    d90: float
    span: float
    intervals: dict[str, tuple[float, float]]
    passing: list[dict[str, float | None]]
    """For each sieve, its `sieve_um` and the `share` that passes, from `low` to `high`.

    They are None for a sieve outside the measuring `range`.
    """
    curve: list[float]
    """The diameters at 5, 10, … 95% of the volume."""
    grains: int
    oversize: int
    cover: float
    in_clumps: float
    out_of_focus: float
    range: tuple[float, float]


@tiny_kernel
def _add_frame(sums: Array, diameters: Array, weights: Array) -> float:
    """Add a frame's volumes and their squares by bin, then two moments of its cumulative curve."""
    own = np.zeros(sums.shape[1])
    for grain in range(diameters.size):
        place = math.log(max(diameters[grain], _EDGES_PX[0]) / _EDGES_PX[0]) / math.log(_STEP)
        index, volume = min(int(place), own.size - 1), weights[grain] * diameters[grain] ** 3
        own[index] += volume
        sums[0, index] += volume
        sums[1, index] += volume * volume
    for index in range(1, own.size):
        own[index] += own[index - 1]
    total = own[-1]
    for index in range(own.size):
        sums[2, index] += own[index] * own[index]
        sums[3, index] += own[index] * total
    return float(total)


def border_weights(across: Array, down: Array, width: float, height: float) -> Array:
    """Return the inverse of each box's chance to clear the border; 0 if over half the frame."""
    fits = (2 * across <= width) & (2 * down <= height)
    room = np.maximum((width - across - 1.0) * (height - down - 1.0), 1)
    weights: Array = fits * (width * height) / room
    return weights


def in_units(diameters_px: Array, sizing: Sizing) -> Array:
    if not sizing.um_per_px:
        return diameters_px
    sizes: Array = sizing.factor * (diameters_px * sizing.um_per_px) ** sizing.exponent
    return sizes


class _Curve(NamedTuple):
    """The share of the volume that passes each edge of a bin, and its margin at 95%."""

    edges: Array
    passing: Array
    margins: Array

    def size_at(self, share: float) -> float:
        return float(np.interp(share, self.passing, self.edges))

    def interval(self, share: float) -> tuple[float, float]:
        size = self.size_at(share)
        margin = float(np.interp(size, self.edges, self.margins))
        bias = _Z * _SYSTEMATIC * size
        below = size - self.size_at(share - margin)
        above = self.size_at(share + margin) - size
        return size - math.hypot(below, bias), size + math.hypot(above, bias)

    def through_sieve(self, sieve_um: float, least: float, most: float) -> dict[str, float | None]:
        if not least <= sieve_um <= most:
            return {"sieve_um": sieve_um, "share": None, "low": None, "high": None}
        share = min(float(np.interp(sieve_um, self.edges, self.passing)), 1)
        margin = min(float(np.interp(sieve_um, self.edges, self.margins)), 1)
        low = max(share - margin, 0)
        high = min(share + margin, 1)
        return {"sieve_um": sieve_um, "share": share, "low": low, "high": high}


class Pool:
    """Gathers the grains of any number of frames, in constant memory."""

    def __init__(self) -> None:
        self._sums = np.zeros((4, _EDGES_PX.size - 1))
        self._squared_totals = 0.0
        self.frames = 0
        self._grains = 0
        self.oversize = 0
        self._conditions = np.zeros(5)

    def add(self, frame: Grains) -> None:
        self._squared_totals += _add_frame(self._sums, frame.diameters_px, frame.weights) ** 2
        self.frames += 1
        self._grains += int(np.count_nonzero(frame.weights))
        self.oversize += frame.oversize
        self._conditions += (
            frame.cover,
            frame.in_clumps,
            frame.out_of_focus,
            frame.least_px,
            frame.most_px,
        )

    def _curve(self, sizing: Sizing) -> _Curve:
        volumes, squares, below_squared, below_by_total = self._sums
        filled = np.flatnonzero(volumes)
        used = np.s_[filled[0] : filled[-1] + 2]
        total = volumes.sum()
        edges = in_units(_EDGES_PX[used], sizing)

        def at_edges(values: Array) -> Array:
            return np.concatenate([[0], values])[used]

        passing = at_edges(volumes.cumsum()) / total
        squares = at_edges(squares.cumsum())
        # The variance of the share passing: grain by grain, or frame by frame if that is larger.
        by_grain = squares * (1 - passing) ** 2 + (squares[-1] - squares) * passing**2
        by_frame = at_edges(below_squared) - 2 * passing * at_edges(below_by_total)
        by_frame = by_frame + passing**2 * self._squared_totals
        by_frame = by_frame * self.frames / max(self.frames - 3, 1)
        margins = _Z * np.sqrt(np.maximum(by_grain, by_frame)) / total
        return _Curve(edges, passing, margins)

    def size(self, sizing: Sizing) -> Size | None:
        if not self._grains:
            return None
        curve = self._curve(sizing)
        d10, d50, d90 = map(curve.size_at, _SHARES)
        means = self._conditions / self.frames
        cover, in_clumps, out_of_focus = means[:3].tolist()
        least, most = in_units(means[3:], sizing).tolist()
        passing = []
        if sizing.um_per_px:
            passing = [curve.through_sieve(sieve, least, most) for sieve in sizing.sieves_um]
        return Size(
            unit="um" if sizing.um_per_px else "px",
            diameter=sizing.diameter,
            d10=d10,
            d50=d50,
            d90=d90,
            span=(d90 - d10) / d50,
            intervals={f"d{100 * share:.0f}": curve.interval(share) for share in _SHARES},
            passing=passing,
            curve=np.interp(np.arange(1, 20) / 20, curve.passing, curve.edges).round(2).tolist(),
            grains=self._grains,
            oversize=self.oversize,
            cover=cover,
            in_clumps=in_clumps,
            out_of_focus=out_of_focus,
            range=(least, most),
        )


def size_of(frames: Iterable[Grains], sizing: Sizing) -> Size | None:
    """Pool the grains of these frames; None if there are none."""
    pool = Pool()
    for frame in frames:
        pool.add(frame)
    return pool.size(sizing)
