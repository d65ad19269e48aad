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


def reference_images(
    path: Path, white_level: int | None = None, *, by_level: bool = False
) -> Iterator[Array]:
    """Yield the first few frames at a path as 8-bit RGB. `by_level` says that the depth counts."""
    for stored in islice(list_frames([path]), _MOST_REFERENCES):
        frame = stored.read(0)
        if frame.pixels is None:
            raise UsageError(f"{frame.source}: {frame.problem}")
        try:
            pixels.check(frame.pixels)
            pixels.refuse_mosaic(frame.pixels)
            white = frame.white_level or white_level
            white = pixels.sure_white_level(frame.pixels, white) if by_level else white
        except ImageError as error:
            raise UsageError(f"{frame.source}: {error}") from error
        image = pixels.to_8_bits(frame.pixels, white)
        yield cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image[..., :3]
