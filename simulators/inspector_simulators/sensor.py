"""The lens and the sensor: vignetting, shot noise, read noise and 8-bit levels."""

from functools import cache

import numpy as np

from inspector_models.arrays import Array
from inspector_models.jit import kernel

_ELECTRONS_PER_LEVEL = 40.0
_BANK = 1 << 20


@cache
def _noise_bank() -> Array:
    # Drawing fresh normal numbers would take longer than all the rest of a frame.
    return np.random.default_rng(0).standard_normal(_BANK + (1 << 17), np.float32)


@kernel
def _expose(rows: Array, falloff: Array, bank: Array, starts: Array, optics: Array) -> Array:
    frame = np.empty(rows.shape, np.uint8)
    light, vignetting, black_level, read_noise = optics
    for y in range(rows.shape[0]):
        row, noise, into = rows[y], bank[starts[y] :], frame[y]
        centre = np.float32(1 - vignetting * (2 * (y + 0.5) / rows.shape[0] - 1) ** 2 / 2)
        for x in range(row.size):
            signal = row[x] * light * (centre - falloff[x])
            shot = abs(signal) * np.float32(1 / _ELECTRONS_PER_LEVEL)
            level = signal + noise[x] * np.sqrt(read_noise * read_noise + shot) + black_level
            into[x] = np.int32(min(max(level + np.float32(0.5), np.float32(0)), np.float32(255)))
    return frame


def expose(
    scene: Array,
    rng: np.random.Generator,
    light: float,
    vignetting: float,
    black_level: float,
    read_noise: float,
) -> Array:
    """Photograph a grey or RGB float32 scene; the corners lose the share `vignetting`."""
    height, width = scene.shape[:2]
    rows = scene.reshape(height, -1)
    falloff = vignetting * np.linspace(-1, 1, width).repeat(rows.shape[1] // width) ** 2 / 2
    optics = np.array([light, vignetting, black_level, read_noise], np.float32)
    starts = np.asarray(rng.integers(0, _BANK, height))
    frame = _expose(rows, falloff.astype(np.float32), _noise_bank(), starts, optics)
    return frame.reshape(scene.shape)
