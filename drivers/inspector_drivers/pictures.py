"""A picture as it is meant to be seen: upright, and in sRGB."""

import io
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector_drivers.frames import MAX_PIXELS


class UnreadableError(Exception):
    """A file is missing, damaged or of the wrong kind."""


class Picture(NamedTuple):
    pixels: NDArray[Any]
    """Grey, RGB or RGBA, at the depth it was stored in."""
    white_level: int | None = None
    """Where the file says that it has fewer bits than its pixels hold."""


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableError(f"it is past the limit of {MAX_PIXELS:,} pixels")


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Apply one of the eight orientations of TIFF and Exif."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return np.ascontiguousarray(pixels)


def in_srgb(picture: Picture, profile: bytes | None) -> Picture:
    pixels, white_level = picture
    if not profile or pixels.ndim == 2 or pixels.dtype.char not in "BH":
        return picture
    import imagecodecs  # Both are slow to import.
    from PIL import ImageCms

    described = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile
    if described.xcolor_space != "RGB " or (described.profile_description or "").startswith("sRGB"):
        return picture
    if white_level:
        pixels = (pixels * (65535 / white_level)).clip(0, 65535).astype(np.uint16)
    rgb = np.ascontiguousarray(pixels[..., :3])
    srgb = imagecodecs.cms_profile("srgb")
    pixels[..., :3] = imagecodecs.cms_transform(
        rgb, profile, srgb, colorspace="rgb", outcolorspace="rgb", intent=1
    )
    return Picture(pixels, white_level and 65535)
