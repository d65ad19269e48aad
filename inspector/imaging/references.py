"""Read the pictures of a calibration's references."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2

from inspector.errors import ImageError, UsageError
from inspector.imaging import pixels
from inspector_drivers.stored_frames import list_frames
from inspector_models.arrays import Array

_MOST_REFERENCES = 16


def reference_images(path: Path) -> Iterator[Array]:
    """Yield the first few frames at a path as 8-bit RGB."""
    for stored in islice(list_frames([path]), _MOST_REFERENCES):
        frame = stored.read(0)
        if frame.pixels is None:
            raise UsageError(f"{frame.source}: {frame.problem}")
        try:
            pixels.check(frame.pixels)
        except ImageError as error:
            raise UsageError(f"{frame.source}: {error}") from error
        image = pixels.to_8_bits(frame.pixels, frame.white_level)
        yield cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image[..., :3]
