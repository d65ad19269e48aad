"""Labelled sets of simulated images."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np

from inspector_models.arrays import Array
from inspector_simulators import mill, stone

GAPS_MM = (0.30, 0.40, 0.50)


class Picture(NamedTuple):
    """One image to be made."""

    file: str
    labels: dict[str, str]
    render: Callable[[], Array]


def _mill_frame(gap_mm: float, seed: int, index: int) -> Array:
    rng = np.random.default_rng([seed, round(gap_mm * 1e6), index])
    return mill.render(mill.Mill(gap_mm=gap_mm), rng)[0]


def gap_label(gap_mm: float) -> str:
    return f"{gap_mm:.2f}" if round(gap_mm, 2) == gap_mm else f"{gap_mm:g}"


def mill_set(count: int, seed: int, gaps_mm: Sequence[float] = GAPS_MM) -> list[Picture]:
    return [
        Picture(
            f"{gap_label(gap)}/frame-{index:04d}.png",
            {"label": gap_label(gap)},
            partial(_mill_frame, gap, seed, index),
        )
        for gap in gaps_mm
        for index in range(count)
    ]


def _slab_frame(colour: str, veins: str, entropy: list[int]) -> Array:
    line = stone.StoneLine(reference=True)
    return stone.render(line, colour, veins, np.random.default_rng(entropy))[0]


def slab_set(count: int, seed: int) -> list[Picture]:
    """Return `count` slabs of each colour, with the densities of veins in turn."""
    return [
        Picture(
            f"{colour}/slab-{index:04d}.png",
            {"label": colour, "colour": colour, "veins": veins},
            partial(_slab_frame, colour, veins, [seed, number, index]),
        )
        for number, colour in enumerate(stone.COLOURS)
        for index, veins in zip(range(count), cycle(stone.VEINS))
    ]
