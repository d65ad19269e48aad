"""A picture of a few particles that a model's settings can measure, to compile the kernels with."""

import numpy as np

from inspector.products.granular import field
from inspector.products.granular.settings import GranularSettings
from inspector_models.arrays import Array


def image_for(settings: GranularSettings) -> Array:
    tile = np.full((96, 128), 10, np.uint8)
    tile[20:40, 20:40] = tile[36:56, 36:56] = tile[60:70, 80:90] = 200
    if settings.particles == "dark":
        tile = ~tile
    left, top, width, height = settings.region or (0, 0, *tile.shape[::-1])
    shape = field.unpacked(settings.mask).shape if settings.mask else (top + height, left + width)
    repeats = np.floor_divide(shape, tile.shape) + 1
    levels = np.tile(tile, repeats)[: shape[0], : shape[1]]
    if not settings.channels:
        return levels
    # The colours nearest to grey that the mix turns into these levels.
    *weights, offset = settings.channels
    steps = (levels - offset - 128 * sum(weights)) / np.square(weights).sum()
    return np.asarray(np.clip(128 + steps[..., None] * weights, 0, 255), np.uint8)
