"""Bring a frame of 16 bits to 8, so that its particles keep their contrast."""

from collections.abc import Sequence

import cv2
import numpy as np

from inspector.imaging import pixels
from inspector.products.granular.settings import GranularSettings
from inspector_models.arrays import Array

_LITTLE = 1 / 6  # Of the range up to white.
_HEADROOM = 0.6  # Of the span of levels, on both sides together, for the light to drift.


def used_levels(images: Sequence[Array], white_level: int) -> tuple[int, int] | None:
    """Return a black and a white for images that fill little of their range; else None."""
    ranges = [pixels.level_range(image) for image in images if image.dtype.char == "H"]
    if not ranges:
        return None
    low = min(low for low, _ in ranges)
    high = max(high for _, high in ranges)
    if high - low >= _LITTLE * white_level or white_level <= 255:
        return None
    span = max(round((1 + _HEADROOM) * (high - low)), 255)
    black = max((low + high - span) // 2, 0)
    return black, black + span


def as_8_bits(image: Array, settings: GranularSettings, white_level: int | None) -> Array:
    pixels.check(image)
    if settings.searches:
        pixels.refuse_mosaic(image)
    if settings.threshold is not None:
        white_level = pixels.sure_white_level(image, white_level)
    if image.dtype.char == "B":
        return image
    if image.dtype.char != "H":
        return pixels.to_8_bits(image, None)
    levels = settings.used_levels
    if levels is None and settings.searches:
        white_level = white_level or pixels.find_white_level([image]) or 65535
        levels = used_levels([image], white_level)
    if levels is None:
        converted = pixels.to_8_bits(image, white_level)
    else:
        black, white = levels
        above_black = np.maximum(image, black).astype(np.uint16) - np.uint16(black)
        converted = cv2.convertScaleAbs(above_black, alpha=255 / (white - black))
    if image.ndim == 3 and image.shape[2] == 4:
        converted[..., 3] = image[..., 3] // max(int(image[..., 3].max()) // 255, 1)
    return converted
