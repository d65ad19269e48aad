"""Small pictures of frames, for reports and pages."""

import cv2
import numpy as np

from inspector.imaging import pixels
from inspector_drivers import images
from inspector_models.arrays import Array


def shrunk(image: Array, white_level: int | None, side: int) -> Array:
    """Return an 8-bit grey or RGB copy whose longer side is at most one and a half times `side`."""
    stride = max(max(image.shape[:2]) // (2 * side), 1)
    image = image[::stride, ::stride, :3] if image.ndim == 3 else image[::stride, ::stride]
    image = pixels.to_8_bits(image, white_level)
    while max(image.shape[:2]) > 1.5 * side and min(image.shape[:2]) > 1:
        height = image.shape[0] // 2
        width = image.shape[1] // 2
        even = image[: 2 * height, : 2 * width]  # Exact halving is OpenCV's fast path.
        image = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return image


def outline(picture: Array, mask: Array, colour: tuple[int, int, int] = (70, 190, 255)) -> None:
    """Draw the edges of a mask, of any size, over a whole RGB picture."""
    size = picture.shape[1::-1]
    fitted = cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    contours, _ = cv2.findContours(fitted, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, contours, -1, colour)


def jpeg(image: Array, quality: int = 70) -> bytes:
    return images.encode(image, ".jpg", cv2.IMWRITE_JPEG_QUALITY, quality)


def thumbnail(image: Array, white_level: int | None, side: int = 200) -> bytes:
    return jpeg(shrunk(image, white_level, side))
