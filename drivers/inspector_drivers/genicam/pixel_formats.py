"""Decode a camera's buffer into grey or RGB pixels."""

import math
import re
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_drivers.frames import CameraError

# OpenCV's constants of two letters name another corner than GenICam's do.
_BAYER = {
    "BayerRG": cv2.COLOR_BayerRGGB2RGB,
    "BayerGR": cv2.COLOR_BayerGRBG2RGB,
    "BayerGB": cv2.COLOR_BayerGBRG2RGB,
    "BayerBG": cv2.COLOR_BayerBGGR2RGB,
}
_COLOUR = {
    "RGB": (3, None),
    "BGR": (3, cv2.COLOR_BGR2RGB),
    "RGBa": (4, cv2.COLOR_RGBA2RGB),
    "BGRa": (4, cv2.COLOR_BGRA2RGB),
}


class PixelFormat(NamedTuple):
    layout: str
    bits: int
    packing: str
    """`p` fills bits from the lowest; `Packed` puts two pixels' high bytes round a shared one."""

    @property
    def white_level(self) -> int:
        return (1 << self.bits) - 1

    @property
    def dtype(self) -> str:
        return "u1" if self.bits == 8 else "<u2"

    def shape(self, height: int, width: int) -> tuple[int, ...]:
        return (height, width) if self.layout == "Mono" else (height, width, 3)


def parse(name: str) -> PixelFormat:
    found = re.fullmatch(r"(Mono|Bayer(?:RG|GR|GB|BG)|RGBa?|BGRa?)(8|10|12|14|16)(p|Packed|)", name)
    if found:
        layout, bits, packing = found.groups()
        if layout in _COLOUR:
            if packing != "p":  # Here, `Packed` only means interleaved.
                return PixelFormat(layout, int(bits), "")
        elif not packing or bits in ("10", "12"):
            return PixelFormat(layout, int(bits), packing)
    raise CameraError(
        f"the pixel format {name} is not supported; set pixel_format to Mono, Bayer or RGB"
    )


def _unpack(rows: NDArray[np.uint8], kind: PixelFormat, into: NDArray[Any]) -> None:
    group_pixels, group_bytes = (4, 5) if (kind.bits, kind.packing) == (10, "p") else (2, 3)
    groups = math.ceil(into.shape[1] / group_pixels)
    if missing_bytes := groups * group_bytes - rows.shape[1]:
        rows = np.pad(rows, ((0, 0), (0, missing_bytes)))
    for place in range(group_pixels):
        target = into[:, place::group_pixels]
        first, shift = divmod(place * kind.bits, 8) if kind.packing == "p" else (place, 0)
        # Each pixel lies within two neighbouring bytes, read here as one word.
        order = ">u2" if kind.packing == "Packed" and not place else "<u2"
        pairs = np.lib.stride_tricks.as_strided(
            rows[:, first:], (*target.shape, 2), (rows.strides[0], group_bytes, 1)
        )
        words = pairs.view(order)[..., 0]
        if kind.packing == "p":
            np.bitwise_and(words >> shift, kind.white_level, out=target)
        else:
            low = kind.bits - 8
            np.bitwise_or(words >> 8 << low, words >> 4 * place & (1 << low) - 1, out=target)


def decode(buffer: NDArray[np.uint8], kind: PixelFormat, padding: int, into: NDArray[Any]) -> None:
    """Fill `into`, of the format's shape and type. `padding` is the bytes after each row."""
    height, width = into.shape[:2]
    channels, conversion = _COLOUR.get(kind.layout, (1, _BAYER.get(kind.layout)))
    bits = {"p": kind.bits, "Packed": 12, "": 8 * into.itemsize}[kind.packing] * channels
    # Without padding, packed rows run on into each other.
    count, pixels = (height, width) if padding or not kind.packing else (1, height * width)
    row_bytes = math.ceil(pixels * bits / 8)
    rows = np.ndarray((count, row_bytes), np.uint8, buffer, strides=(row_bytes + padding, 1))
    if kind.packing:
        raw = into if conversion is None else np.empty((height, width), np.uint16)
        _unpack(rows, kind, raw.reshape(count, pixels))
    else:
        shape = (height, width) if channels == 1 else (height, width, channels)
        raw = rows.view(kind.dtype).reshape(shape)
    if conversion is not None:
        cv2.cvtColor(raw, conversion, into)
    elif raw is not into:
        into[:] = raw
