"""Grains that lie in one layer and touch, drawn with the truth about each."""

from typing import NamedTuple

import cv2
import numpy as np

from inspector.calibration import Sizing
from inspector.products.granular.sizes import Grains, size_of
from tests.shapes import as_bytes

FINE = 3  # Drawn at this many times the resolution.
SHAPES = ("round", "oval", "long", "angular", "ragged", "bent")


class Scene(NamedTuple):
    fine_labels: np.ndarray

    @property
    def truth(self):
        """Rows of area, left, top, right and bottom, of the grains clear of the border."""
        labels = self.fine_labels
        ys, xs = np.nonzero(labels)
        owners = labels[ys, xs]
        low = np.full((2, labels.max() + 1), labels.size)
        high = np.zeros_like(low)
        for axis, places in enumerate((xs, ys)):
            np.minimum.at(low[axis], owners, places)
            np.maximum.at(high[axis], owners, places + 1)
        rows = np.c_[np.bincount(owners) / FINE**2, low.T / FINE, high.T / FINE]
        height, width = np.array(labels.shape) / FINE
        whole = (rows[:, 1:3] > 1).all(1) & (rows[:, 3] < width - 1) & (rows[:, 4] < height - 1)
        return rows[whole & (rows[:, 0] > 0)]

    @property
    def size(self):
        areas, left, top, right, bottom = self.truth.T
        height, width = np.array(self.fine_labels.shape) / FINE
        weights = 1 / ((width - right + left) * (height - bottom + top))
        return size_of([Grains(np.sqrt(4 / np.pi * areas), weights)], Sizing())

    def photograph(self, rng, grain=200, ground=15, *, rounding=0.0, shadow=0.0, blur=0.7):
        """Colours are levels or RGB. `rounding` darkens rims, and makes grains differ."""
        labels = self.fine_labels
        covered = (labels > 0).astype(np.float32)
        shade = np.ones_like(covered)
        if rounding:
            as_float = labels.astype(np.float32)
            edges = cv2.morphologyEx(as_float, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
            depth = cv2.distanceTransform((~edges).astype(np.uint8), cv2.DIST_L2, 3)
            reach = 0.4 * depth[labels > 0].mean()
            shade = 1 - rounding * np.exp(-depth / reach)
            shade *= rng.uniform(1 - rounding / 2, 1, labels.max() + 1)[labels]
        cast = cv2.GaussianBlur(np.roll(covered, (4 * FINE, 3 * FINE), (0, 1)), (0, 0), 2 * FINE)
        layers = [covered * shade, (1 - covered) * (1 - shadow * cast)]
        size = (labels.shape[1] // FINE, labels.shape[0] // FINE)
        of_grain, of_ground = (
            cv2.resize(each.astype(np.float32), size, interpolation=cv2.INTER_AREA)[..., None]
            for each in layers
        )
        lit = of_grain * np.atleast_1d(grain) + of_ground * np.atleast_1d(ground)
        lit = lit * np.linspace(0.85, 1, size[0])[:, None]
        lit = cv2.GaussianBlur(lit, (0, 0), blur)
        return as_bytes(lit + rng.normal(0, 2, lit.shape))


def outline(rng, shape, diameter):
    """Return complex corners about 0."""
    if shape in ("angular", "ragged"):
        corners = rng.integers(4, 9) if shape == "angular" else rng.integers(12, 20)
        angles = (np.arange(corners) + 0.7 * rng.random(corners)) * 2 * np.pi / corners
        points = np.exp(1j * angles) * rng.uniform(0.8 if shape == "angular" else 0.68, 1, corners)
    else:
        angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        power = rng.uniform(2, 3) if shape == "long" else 2
        radii = (abs(np.cos(angles)) ** power + abs(np.sin(angles)) ** power) ** (-1 / power)
        for order in (3, 4, 5):
            radii *= 1 + 0.012 * rng.standard_normal() * np.cos(order * angles + rng.uniform(0, 7))
        points = radii * np.exp(1j * angles)
    aspect = {"round": (1, 1.15), "oval": (1.6, 2.4), "long": (3.2, 5), "bent": (2.5, 4)}.get(
        shape, (1, 1.7)
    )
    points = points.real * rng.uniform(*aspect) + 1j * points.imag
    if shape == "bent":
        points += 1j * rng.uniform(0.5, 1.2) * (points.real / points.real.max()) ** 2
    area = (points.conj() * np.roll(points, -1)).imag.sum() / 2
    return points * diameter / 2 * np.sqrt(np.pi / area)


def layer(rng, shape, diameter, cover, spread=0.08, size=(400, 500), touching=True):
    """Lay grains down, each pushed along until it meets another."""
    pad = int(3 * diameter * np.exp(2.5 * spread)) * FINE
    height, width = FINE * np.array(size)
    labels = np.zeros((height + 2 * pad, width + 2 * pad), np.int32)
    area = number = 0
    heading = 0.0
    for _ in range(40_000):
        if area >= cover * (height + pad / 2) * (width + pad / 2):
            break
        if rng.random() < 0.3:  # Else it lies like the last, as long grains do.
            heading = rng.uniform(0, np.pi)
        scale = np.exp(spread * np.clip(rng.standard_normal(), -2.5, 2.5))
        points = outline(rng, shape, FINE * diameter * scale) * np.exp(1j * heading)
        corners = np.c_[points.real - points.real.min(), points.imag - points.imag.min()]
        sprite = np.zeros(np.ceil(corners.max(axis=0)[::-1]).astype(int) + 1, np.uint8)
        cv2.fillPoly(sprite, [np.rint(corners).astype(np.int32)], 1)
        place = _rest(rng, labels, sprite > 0, pad, touching)
        if place is not None:
            number += 1
            labels[place][sprite > 0] = number
            area += int(sprite.sum())
    return Scene(labels[pad:-pad, pad:-pad].copy())


def _rest(rng, labels, sprite, pad, touching):
    def window(corner):
        top, left = (corner - np.array(sprite.shape) / 2).astype(int)
        return np.s_[top : top + sprite.shape[0], left : left + sprite.shape[1]]

    def is_free(corner):
        if (corner < 0.6 * pad).any() or (corner > np.array(labels.shape) - 0.6 * pad).any():
            return False
        under = labels[window(corner)]
        return not (under[sprite] if touching else under).any()

    tries = (rng.uniform(0.6 * pad, np.array(labels.shape) - 0.6 * pad) for _ in range(30))
    corner = next((each for each in tries if is_free(each)), None)
    if corner is None:
        return None
    angle = rng.uniform(0, 2 * np.pi)
    for stride in (8, 1) if touching else ():
        step = stride * np.array([np.sin(angle), np.cos(angle)])
        for _ in range(max(sprite.shape) // 8 + 8):
            if not is_free(corner + step):
                break
            corner = corner + step
    return window(corner)


def tight(rng, diameter, rounding=0.3, size=(400, 500), margin=1.0):
    """Return angular kernels that meet along whole faces, with gaps only at their corners."""
    height, width = FINE * np.array(size)
    pitch = FINE * diameter
    seeds = np.ones((height, width), np.uint8)
    for row, y in enumerate(np.arange(0, height, 0.87 * pitch)):
        for x in np.arange(row % 2 * pitch / 2, width, pitch):
            place = np.array([y, x]) + rng.uniform(-0.22, 0.22, 2) * pitch
            seeds[tuple(np.clip(place, 0, [height - 1, width - 1]).astype(int))] = 0
    _, cells = cv2.distanceTransformWithLabels(
        seeds, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    edges = cv2.morphologyEx(cells.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
    depth = cv2.distanceTransform((~edges).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    radius = rounding * pitch
    cores = (depth <= radius).astype(np.uint8)
    cells[cv2.distanceTransform(cores, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) > radius + 1.5] = 0
    if rim := int(margin * pitch / 2):
        inner = np.zeros(cells.shape, bool)
        inner[rim:-rim, rim:-rim] = True
        cells[np.isin(cells, np.unique(cells[~inner]))] = 0
    return Scene(cells)
