"""The paper's 594 values: octiles of six colour channels, of 30 openings and of 30 closings."""

import threading

import cv2
import numpy as np

from inspector.parallel import side_by_side
from inspector.products.slab.kernels import hexagons
from inspector_models.arrays import Array

CHANNELS = ("red", "green", "blue", "hue", "saturation", "value")
NAMES = (*(f"octiles_{channel}" for channel in CHANNELS), "octiles_openings", "octiles_closings")
_BAND_PIXELS = 1 << 16  # Colours are converted in bands that stay in cache.


def morphology(rgb: Array, mask: Array | None) -> dict[str, Array]:
    """Measure over the pixels of `mask`, or all. Octile k is the level of rank ⌈k·area/8⌉."""
    raster = hexagons.Raster(rgb.shape[0], rgb.shape[1], mask)
    origin = raster.origin
    pitch = raster.pitch
    inside = raster.inside
    area = raster.area
    ranks = -(-np.arange(1, 8) * area // 8)
    rows = 2 * max(_BAND_PIXELS // rgb.shape[1] // 2, 1)
    bands = [(raster.row(y), rgb[y : y + rows]) for y in range(0, len(rgb), rows)]
    per_thread = threading.local()

    def half(closing: bool) -> tuple[list[Array], Array]:
        """Return the octiles of RGB and of the openings, or those of HSV and of the closings."""
        if not hasattr(per_thread, "buffers"):
            per_thread.buffers = raster.buffers(3)
        buffers = per_thread.buffers
        first, second, third = buffers
        for start, band in bands:
            colours = cv2.cvtColor(band, cv2.COLOR_RGB2HSV_FULL) if closing else band
            hexagons.lay_colours(first, second, third, start, pitch, colours)
        channels = [hexagons.octiles(each, origin, inside, area, ranks)[0] for each in buffers]
        # A closing is the opening of the negative, whose ranks run the other way.
        for start, band in bands:
            hexagons.lay(first, start, pitch, cv2.cvtColor(band, cv2.COLOR_RGB2GRAY), 255 * closing)
        wanted = area + 1 - ranks[::-1] if closing else ranks
        table = hexagons.opened_octiles(first, second, origin, pitch, inside, area, wanted)
        if closing:
            table = 255 - table[:, ::-1]
        return channels, table.ravel()

    (colours, openings), (tones, closings) = side_by_side(half, (False, True), rgb.size // 3)
    return dict(zip(NAMES, (*colours, *tones, openings, closings), strict=True))
