"""Work out the flat field and the belt's colour from pictures of them."""

from pathlib import Path

import numpy as np

from inspector.calibration import FlatFieldGains
from inspector.errors import ImageError, UsageError
from inspector.imaging.references import reference_images
from inspector.products.slab.flat_field import FlatField, fit_flat_field


def flat_field(
    path: Path, reflectance: float, by_column: bool, white_level: int | None
) -> FlatField:
    return fit_flat_field(
        list(reference_images(path, white_level, by_level=True)), reflectance, by_column
    )


def belt_colour(
    path: Path, gains: FlatFieldGains | None, white_level: int | None
) -> tuple[float, float, float]:
    image = next(reference_images(path, white_level, by_level=True))
    if gains:
        try:
            image = FlatField(gains.size, gains.gains).apply(image)
        except ImageError as error:
            raise UsageError(f"{path}: {error}") from error
    red, green, blue = np.median(image[::4, ::4], axis=(0, 1)).tolist()
    return red, green, blue
