"""Frames with known geometry."""

import numpy as np


def disc(radius, centre=None, size=None):
    size = size or (int(2 * radius) + 21,) * 2
    y, x = centre or (size[0] / 2, size[1] / 2)
    ys, xs = np.indices(size)
    return (ys - y) ** 2 + (xs - x) ** 2 <= radius**2


def rectangle(length, width, degrees, size=(201, 201), centre=(100.3, 99.8)):
    ys, xs = np.indices(size)
    turned = (xs - centre[1] + 1j * (ys - centre[0])) * np.exp(-1j * np.radians(degrees))
    return (abs(turned.real) <= length / 2) & (abs(turned.imag) <= width / 2)


def disc_grid(radius=9, pitch=47, size=(400, 500)):
    """Return a mask of separate discs clear of the border, and their number."""
    centres = [
        (y, x) for y in range(30, size[0] - 20, pitch) for x in range(30, size[1] - 20, pitch)
    ]
    return np.any([disc(radius, centre, size) for centre in centres], axis=0), len(centres)


def lit(mask, level=200):
    return mask.astype(np.uint8) * np.uint8(level)


def as_bytes(levels):
    return np.clip(np.rint(levels), 0, 255).astype(np.uint8)
