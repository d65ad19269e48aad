"""Plain versions of the slab kernels, written straight from the definitions."""

import cv2
import numpy as np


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
