"""Bring an image of any supported depth and layout to 8 bits."""

from collections.abc import Iterable

import cv2
import numpy as np

from inspector.errors import ImageError
from inspector_drivers.frames import MAX_PIXELS, MAX_SIDE
from inspector_models.arrays import Array

_WHITE_LEVELS = (255, 1023, 4095, 16383, 65535)
_MOST_OF_12_BITS = 4095
_LEAST_MOSAIC, _LEAST_TINT = 32, 0.05


def check(image: Array) -> None:
    """Refuse what is not a grey, RGB or RGBA image of 8 or 16 bits within the size limits."""
    if not isinstance(image, np.ndarray):
        raise TypeError(f"an image is a NumPy array, not {type(image).__name__}")
    if image.dtype.char not in "BH?":
        text = f"pixels are {image.dtype}; convert them to uint8 or uint16"
        raise ImageError("pixel_format", text)
    known_layout = image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3, 4))
    if not known_layout or not image.size:
        raise ImageError("pixel_format", f"an array of shape {image.shape} is no grey or RGB image")
    height, width = image.shape[:2]
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE:
        raise ImageError(
            "too_large",
            f"{width}×{height} is past the limit of {MAX_PIXELS:,} pixels and {MAX_SIDE:,} a side",
        )


def level_range(image: Array) -> tuple[int, int]:
    """Return the lowest and highest level of a 16-bit image, but for lone dead or hot pixels."""
    levels = np.ascontiguousarray(image[..., :3] if image.ndim == 3 else image, np.uint16)
    square = np.ones((2, 2), np.uint8)
    lowest = cv2.dilate(levels, square)[1:, 1:].min(initial=65535)
    highest = cv2.erode(levels, square)[1:, 1:].max(initial=0)
    return int(lowest), int(highest)


def find_white_level(images: Iterable[Array]) -> int | None:
    """Return the smallest usual white level that holds the 16-bit images, if there are any."""
    brightest = [level_range(image)[1] for image in images if image.dtype.char == "H"]
    if not brightest:
        return None
    return min(level for level in _WHITE_LEVELS if level >= max(brightest))


def sure_white_level(image: Array, white_level: int | None) -> int | None:
    """Return the white level where a guess would change the result, or refuse."""
    if white_level or image.dtype.char != "H":
        return white_level
    if (brightest := level_range(image)[1]) <= _MOST_OF_12_BITS:
        text = (
            f"no value passes {brightest:,}, so it may have 10, 12 or 16 bits; "
            "give --white-level 1023, 4095 or 65535"
        )
        raise ImageError("pixel_format", text)
    return 65535


def refuse_mosaic(image: Array) -> None:
    """Refuse a grey image in which a diagonal of each four pixels agrees, and the rest differ."""
    if image.ndim != 2 or min(image.shape) < _LEAST_MOSAIC:
        return
    step = 2 * (max(image.shape) // 64 | 1)
    corners = [image[top:, left:][:-2:step, :-2:step] for top in (0, 1) for left in (0, 1)]
    rows, columns = corners[3].shape
    levels = np.array([each[:rows, :columns].ravel() for each in corners], float)
    levels = levels[:, levels.sum(axis=0) >= levels.sum(axis=0).mean()]
    for greens, others in (((0, 3), (1, 2)), ((1, 2), (0, 3))):
        green = levels[list(greens)].mean(axis=0) + 1
        unequal = np.median(np.abs(np.diff(levels[list(greens)], axis=0)) / green)
        apart = np.abs(np.median((levels[list(others)] + 1) / green, axis=1) - 1).max()
        if apart > max(_LEAST_TINT, unequal):
            text = "it is a raw Bayer mosaic that was saved as grey; save it as RGB"
            raise ImageError("pixel_format", text)


def to_8_bits(image: Array, white_level: int | None) -> Array:
    """Scale 16-bit pixels so that `white_level` becomes 255. With no level, find the bit depth."""
    if image.dtype == np.uint8:
        return image
    if image.dtype == bool:
        return image.astype(np.uint8) * np.uint8(255)
    image = image.astype(np.uint16, copy=False)
    if white_level is None:
        white_level = find_white_level([image]) or 255
    elif image.max() > 2 * white_level and level_range(image)[1] > 2 * white_level:
        white_level = 65535  # No camera of the stated depth gave these values.
    return cv2.convertScaleAbs(image, alpha=255 / white_level)


def grey_or_rgb(image: Array) -> Array:
    """Return an image with no alpha and no axis for a lone channel, as the kernels take it."""
    if image.ndim == 3 and image.shape[2] != 3:
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    # numba compiles anew for a read-only array, which would stall a line on such a frame.
    return image if image.flags.carray else image.copy()


def luminance(image: Array) -> Array:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def to_grey(image: Array, white_level: int | None) -> Array:
    """Return contiguous 8-bit luminance."""
    check(image)
    return luminance(to_8_bits(grey_or_rgb(image), white_level))
