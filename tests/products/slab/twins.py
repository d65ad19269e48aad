"""Plain versions of the slab kernels, written straight from the definitions."""

import colorsys

import cv2
import numpy as np
from scipy import stats


def hexagon_step(image, pick):
    """Filter by the hexagon of size 1, with odd rows shifted half a pixel right."""
    padded = np.pad(image, 1, mode="edge")
    rows = pick(padded[:-2], padded[2:])
    slanted = np.where(np.arange(len(image))[:, None] % 2, rows[:, 2:], rows[:, :-2])
    return pick.reduce([image, padded[1:-1, :-2], padded[1:-1, 2:], rows[:, 1:-1], slanted])


def octiles(values):
    return np.quantile(values, np.arange(9) / 8, method="inverted_cdf")


def morphology(rgb, mask):
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)
    values = [octiles(image[..., channel][mask]) for image in (rgb, hsv) for channel in range(3)]
    grey, mask = np.pad(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 2), np.pad(mask, 2)
    for first, second, neutral in ((np.minimum, np.maximum, 255), (np.maximum, np.minimum, 0)):
        shrunk = np.where(mask, grey, neutral)
        for size in range(1, 31):
            shrunk = hexagon_step(shrunk, first)
            grown = np.where(mask, shrunk, 255 - neutral)
            for _ in range(size):
                grown = hexagon_step(grown, second)
            values.append(octiles(grown[mask]))
    return np.concatenate(values)


def quadtree(rgb, mask, top, left, side, least):
    """Return the top, left and side of each region."""
    pixels = rgb[top : top + side, left : left + side][mask[top : top + side, left : left + side]]
    if not len(pixels):
        return []

    def of_one_colour(levels):
        if levels.std() <= 3:
            return True
        return (
            levels.std() <= 8
            and abs(stats.skew(levels)) <= 0.6
            and abs(stats.kurtosis(levels)) <= 1
        )

    if side == least or all(map(of_one_colour, pixels.T.astype(float))):
        return [(top, left, side)]
    half = side // 2
    return [
        leaf
        for y in (0, half)
        for x in (0, half)
        for leaf in quadtree(rgb, mask, top + y, left + x, half, least)
    ]


def merged(colours, order):
    """Return, for regions from the largest down, the first region of each one's colour."""
    points = []
    for hue, saturation, value in (colorsys.rgb_to_hsv(*colour) for colour in colours):
        points.append(
            [
                saturation * value * np.cos(2 * np.pi * hue),
                saturation * value * np.sin(2 * np.pi * hue),
                value,
            ]
        )
    firsts = np.full(len(points), -1)
    for index, point in enumerate(points):
        if firsts[index] < 0:
            firsts[
                (firsts < 0) & (np.linalg.norm(np.subtract(points, point), order, axis=1) <= 12)
            ] = index
    return firsts


def line_strengths(maps, weights):
    found = np.empty((2, 16, 2, 4))
    for index, angle in enumerate(np.pi * np.arange(16) / 16):
        sin, cos, sides = np.sin(angle), np.cos(angle), maps
        if len(maps) == 3:
            across = sin**2 * maps[0] + cos**2 * maps[1] - 2 * sin * cos * maps[2]
            sides = np.array([across, -across])
        for length, spacing in enumerate((1, 5)):
            steps = [(round(k * spacing * sin), round(k * spacing * cos)) for k in range(-2, 3)]
            sides = np.mean([np.roll(sides, step, axis=(1, 2)) for step in steps], axis=0)
            found[length, index] = [power_means(side, weights) for side in sides]
    return found


def power_means(values, weights):
    return [
        np.average(np.maximum(values, 0.01) ** p, weights=weights) ** (1 / p) for p in (1, 2, 4, 8)
    ]
