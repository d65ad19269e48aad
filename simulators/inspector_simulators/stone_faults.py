"""What can be wrong with a simulated slab: its surface, its outline, or its place in view."""

import cv2
import numpy as np

from inspector_models.arrays import Array

SURFACE = ("crack", "hole", "stain")
BREAKS = ("corner", "edge", "halved", "split")
CUT_OFF = "cut_off"
FAULTS = (*SURFACE, *BREAKS, CUT_OFF)


def fixed_point(points: Array) -> Array:
    """Return complex points as OpenCV draws them: x and y, in sixteenths of a pixel."""
    return np.asarray(np.rint(16 * np.column_stack([points.real, points.imag])), np.int32)


def _jagged(rng: np.random.Generator, start: complex, end: complex) -> Array:
    steps = max(int(abs(end - start) / 5), 3)
    walk = np.r_[0, rng.normal(0, 1.6, steps).cumsum()]
    walk -= np.linspace(0, walk[-1], steps + 1)
    across = 1j * (end - start) / abs(end - start)
    return np.asarray(np.linspace(start, end, steps + 1) + walk * across)


def _blot(rng: np.random.Generator, centre: complex, radius: float) -> Array:
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    return np.asarray(centre + radius * rng.uniform(0.75, 1.2, 14) * np.exp(1j * angles))


def _filled(shape: tuple[int, ...], corners: Array) -> Array:
    ink = cv2.fillPoly(np.zeros(shape, np.uint8), [fixed_point(corners)], (255,), cv2.LINE_AA, 4)
    return ink / np.float32(255)


def _line(shape: tuple[int, ...], path: Array, width: int) -> Array:
    ink = np.zeros(shape, np.uint8)
    cv2.polylines(ink, [fixed_point(path)], False, (255,), width, cv2.LINE_AA, 4)
    return ink / np.float32(255)


def marred(stone: Array, fault: str, rng: np.random.Generator) -> Array:
    """Return the stone with one of `SURFACE`, somewhere in the middle of the frame."""
    shape = height, width = stone.shape[:2]
    centre = complex(width * rng.uniform(0.25, 0.75), height * rng.uniform(0.25, 0.75))
    if fault == "crack":
        reach = min(shape) * rng.uniform(0.1, 0.3) * np.exp(1j * rng.uniform(0, np.pi))
        ink = _line(shape, _jagged(rng, centre - reach, centre + reach), 1)
        loss = np.full(3, rng.uniform(0.5, 0.8))
    elif fault == "hole":
        ink = _filled(shape, _blot(rng, centre, rng.uniform(2.5, 7)))
        loss = np.full(3, rng.uniform(0.6, 0.85))
    else:
        ink = cv2.GaussianBlur(_filled(shape, _blot(rng, centre, rng.uniform(12, 35))), (0, 0), 3)
        loss = rng.uniform(0.7, 1.3) * np.array([0.06, 0.14, 0.27])  # Rust.
    return np.asarray(stone * (1 - ink[..., None] * loss), np.float32)


def broken(cover: Array, fault: str, rng: np.random.Generator) -> Array:
    """Return the cover of a slab after one of `BREAKS`, or moved partly out of view."""
    box = cv2.boxPoints(cv2.minAreaRect(cv2.findNonZero((cover > 0.5).view(np.uint8))))
    corner, after, _, before = np.roll(box @ [1, 1j], rng.integers(4))
    along, across = after - corner, before - corner
    if fault == CUT_OFF:
        step = rng.uniform(0.25, 0.6) * along
        move = np.array([[1, 0, step.real], [0, 1, step.imag]])
        return cv2.warpAffine(cover, move, cover.shape[::-1])
    if fault == "edge":
        centre = corner + rng.uniform(0.25, 0.75) * along
        lost = _filled(cover.shape, _blot(rng, centre, rng.uniform(0.12, 0.2) * abs(across)))
    elif fault == "corner":
        first, second = rng.uniform(0.17, 0.4, 2)
        outside = corner - 0.02 * (along + across)
        path = _jagged(rng, outside + first * along, outside + second * across)
        lost = _filled(cover.shape, np.r_[path, outside])
    else:
        first, second = corner + rng.uniform(0.35, 0.65, 2) * along
        path = _jagged(rng, first - 0.05 * across, second + 1.05 * across)
        if fault == "split":
            lost = _line(cover.shape, path, int(rng.integers(3, 25)))
        else:
            lost = _filled(cover.shape, np.r_[path, path[[-1, 0]] + along])
    return np.asarray(cover * (1 - lost))
