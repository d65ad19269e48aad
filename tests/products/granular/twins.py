"""Plain versions of the granular kernels, written straight from the definitions."""

import math
from itertools import groupby

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

EAST, NORTH_EAST, NORTH = (0, 1), (-1, 1), (-1, 0)


def blobs(mask):
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    return [labels == label for label in range(1, count + 1)]


def shifted(image, dy, dx):
    """Return the value at (y + dy, x + dx), and 0 outside the frame."""
    height, width = image.shape
    return np.pad(image, 2)[2 + dy : 2 + dy + height, 2 + dx : 2 + dx + width]


def perimeter(blob):
    steps = [(0, 1), (1, 2), (1, 1), (2, 1), (1, 0), (2, -1), (1, -1), (1, -2)]
    angles = np.array([math.atan2(*step) for step in steps])
    weights = (np.r_[angles[1:], math.pi] - np.r_[angles[-1] - math.pi, angles[:-1]]) / 2
    exits = [np.sum(blob & ~shifted(blob, *step)) / math.hypot(*step) for step in steps]
    return weights @ exits


def hull(points):
    """Return the pixels within the convex hull of these pixel centres, and its perimeter."""
    span = points[-1] - points[0]
    if np.linalg.matrix_rank(points - points[0]) < 2:
        return math.gcd(*span) + 1, 2 * math.hypot(*span)
    shape = ConvexHull(points)
    grid = np.indices(points.max(axis=0) + 1).reshape(2, -1).T
    inside = (grid @ shape.equations[:, :2].T + shape.equations[:, 2] < 1e-9).all(axis=1)
    return inside.sum(), shape.area


def particle(grey, blob):
    points = np.argwhere(blob)[:, ::-1]
    area, outline = len(points), perimeter(blob)
    hull_area, hull_outline = hull(points)
    hull_outline += perimeter(np.ones((1, 1), bool))
    (minor, major), axes = np.linalg.eigh(np.cov(points.T, bias=True).reshape(2, 2))
    width, length = (
        np.ptp(points @ (axes if major - minor > 1e-9 else [[0, 1], [1, 0]]), axis=0) + 1
    )
    counts = np.bincount(grey[blob] // 16, minlength=16)
    away = np.arange(16) - np.flatnonzero(counts).mean()
    return [
        area,
        outline,
        hull_area,
        hull_outline,
        area / hull_area,
        outline / hull_outline,
        outline**2 / area,
        hull_outline**2 / hull_area,
        minor / major if major else 1,
        *(counts @ away**power / area**power for power in (1, 2, 3)),
        length / area**0.5,
        width / area**0.5,
        length / outline,
        width / outline,
    ]


def particles(grey, threshold, min_area):
    def whole(blob):
        return blob.sum() >= min_area and blob.sum() == blob[1:-1, 1:-1].sum()

    rows = [particle(grey, blob) for blob in blobs(grey > threshold) if whole(blob)]
    return np.reshape(rows, (-1, 16)).T


def grey_classes(grey, threshold):
    product = np.sort(grey[grey > threshold])
    middle = np.searchsorted(product, grey, "left") + np.searchsorted(product, grey, "right")
    classes = np.where(grey > threshold, 1 + np.minimum(3, 2 * middle // product.size), 0)
    means = [grey[classes == k].mean() if k and (classes == k).any() else 0 for k in range(5)]
    return classes, np.array(means)


def run_lengths(classes, means, direction):
    diagonals = [classes[::-1].diagonal(k) for k in range(-len(classes), classes.shape[1])]
    counts = np.zeros((5, 11))
    for line in {EAST: classes, NORTH_EAST: diagonals, NORTH: classes.T}[direction]:
        for grey, run in groupby(line):
            counts[grey, min(len(list(run)), 11) - 1] += 1
    shares, lengths, greys = counts[1:] / counts[1:].sum(), np.arange(1, 12), means[1:, None]
    short, long = np.sum(shares / lengths**2), np.sum(shares * lengths**2)
    uniformities = [np.sum(shares * x**4) / np.sum(shares * x**2) ** 2 for x in (lengths, greys)]
    return [*uniformities, short, long, short / long], shares.ravel()


def cooccurrence(classes, means, direction):
    framed, counts = np.pad(classes, 1), np.zeros((5, 5))
    np.add.at(counts, (framed, shifted(framed, *direction)), 1)
    counts[0, 0] = 0
    total, (rows, columns) = counts.sum(), np.indices((5, 5))
    parameters = [
        counts.max() / total,
        np.sum(counts * (rows - columns) ** 2) / total,
        np.sum(counts**2) / total**2,
        np.sum(counts[counts > 0] * np.log(counts[counts > 0])) / (total * np.log(total)),
        np.sum(counts * (means[rows] - means[columns]) ** 2) / total,
    ]
    return parameters, counts.ravel()[1:] / total


def texture(grey, threshold):
    classes, means = grey_classes(grey, threshold)
    rows = [
        (*run_lengths(classes, means, direction), *cooccurrence(classes, means, direction))
        for direction in (EAST, NORTH_EAST, NORTH)
    ]
    return [np.concatenate(column) for column in zip(*rows, strict=True)]


def openings(mask):
    def opened(side):
        eroded = ndimage.minimum_filter(mask, side, mode="constant")
        return ndimage.maximum_filter(eroded, side, mode="constant")

    return [opened(side).sum() / mask.sum() for side in range(3, 23, 2)]
