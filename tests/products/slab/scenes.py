"""Slabs of known geometry on drawn belts."""

import cv2
import numpy as np

from tests.shapes import as_bytes

SIZE = (420, 560)


def placed(points, degrees=0.0, centre=280.3 + 209.6j):
    return centre + np.asarray(points) * np.exp(1j * np.radians(degrees))


def corners(length, width):
    return (
        np.array(
            [-length - 1j * width, length - 1j * width, length + 1j * width, -length + 1j * width]
        )
        / 2
    )


def cover_of(points, size=SIZE):
    """Return each pixel's share within a polygon."""
    fine = np.zeros(np.multiply(size, 8), np.uint8)
    cv2.fillPoly(fine, [np.rint(8 * np.c_[points.real, points.imag] + 3.5).astype(np.int32)], 255)
    return cv2.resize(fine, size[::-1], interpolation=cv2.INTER_AREA) / 255


def clouds(rng, sigma, size=SIZE):
    noise = cv2.GaussianBlur(rng.standard_normal(size), (0, 0), sigma)
    return (noise / noise.std())[..., None]


def photograph(cover, stone=(180, 172, 160), belt=(25, 27, 26), seed=0):
    """`stone` and `belt` are colours or pictures."""
    rng = np.random.default_rng(seed)
    stone = stone * (1 + 0.03 * clouds(rng, 6, cover.shape))
    scene = cv2.GaussianBlur(belt + cover[..., None] * (stone - belt), (0, 0), 0.7)
    return as_bytes(scene + rng.normal(0, 1.5, scene.shape))


def conveyor():
    """Return a black belt between pale floors, with rails, and cables across it."""
    belt = np.full((*SIZE, 3), 22.0) + 45 * np.linspace(0, 1, SIZE[0])[:, None, None] ** 3
    belt[:, :50] = belt[:, -60:] = 135
    belt[:, 50:58] = 220
    cv2.line(belt, (60, 20), (300, 200), (200, 200, 190), 5)
    cv2.line(belt, (500, 400), (150, 380), (190, 60, 40), 6)
    return belt
