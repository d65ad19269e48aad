"""Find the 8-connected blobs of a frame, as runs of pixels."""

from typing import NamedTuple

import numpy as np

from inspector.imaging.simd import block_above, copy_block, count_ones, lowest_one, word_above
from inspector_models.arrays import Array
from inspector_models.jit import inner, kernel

_ROW = 1 << 16  # A place in the frame is y * _ROW + x, so places sort in reading order.
_ONE = np.uint64(1)


class Blobs(NamedTuple):
    """Blobs in the reading order of their first pixels."""

    runs: Array
    """Rows of (y, first x, x past the last), blob after blob and in reading order within one."""
    first_run: Array
    """Where each blob's runs begin, and then where the last one's end."""
    boxes: Array
    """Rows of (left, top, past right, past bottom)."""
    areas: Array


@kernel
def run_ends(grey: Array, threshold: int) -> Array:
    """Return the places at which runs of pixels above the threshold start and stop, in turn."""
    height, width = grey.shape
    pixels = grey.reshape(-1)
    whole_words = width // 64
    tail = (_ONE << (width % 64)) - _ONE
    changes = np.empty(height * (whole_words + 1) + 1, np.uint64)
    places = np.empty(changes.size, np.int32)
    # Neither loop branches on the pixels: a mispredicted branch costs as much as 1,000 of them.
    kept = np.uint64(0)
    for y in range(height):
        carry = np.uint64(0)
        for column in range(whole_words):
            word = block_above(pixels, y * width + 64 * column, threshold)
            change = word ^ ((word << 1) | carry)
            carry = word >> 63
            changes[kept], places[kept] = change, y * _ROW + 64 * column
            kept += np.uint64(change != 0)
        word = word_above(pixels, y * width + 64 * whole_words, threshold) & tail
        change = word ^ ((word << 1) | carry)
        changes[kept], places[kept] = change, y * _ROW + 64 * whole_words
        kept += np.uint64(change != 0)
    total = 0
    for index in range(kept):
        total += count_ones(changes[index])
    ends = np.empty(total + 4, np.int32)
    filled = 0
    for index in range(kept):
        change, place, at = changes[index], places[index], filled
        filled += count_ones(change)
        while change:
            for step in range(4):
                ends[np.uint64(at + step)] = place + lowest_one(change)
                change &= change - _ONE
            at += 4
    return ends[:total]


@inner
def _root(parents: Array, label: int) -> int:
    while parents[label] != label:
        parents[label] = parents[parents[label]]
        label = parents[label]
    return label


@kernel
def _label(ends: Array) -> tuple[Array, int]:
    """Return the number of each run's blob, and the number of blobs."""
    labels = np.empty(ends.size // 2, np.uint32)
    parents = np.empty(labels.size, np.uint32)
    begun = above = 0
    for run in range(labels.size):
        start, stop = ends[2 * run] - _ROW, ends[2 * run + 1] - _ROW
        while ends[np.uint64(2 * above + 1)] < start:
            above += 1
        if ends[np.uint64(2 * above)] > stop:
            labels[run] = parents[begun] = begun
            begun += 1
            continue
        labels[run] = labels[np.uint64(above)]
        while ends[np.uint64(2 * above + 2)] <= stop:
            above += 1
            ours, theirs = _root(parents, labels[run]), _root(parents, labels[above])
            parents[max(ours, theirs)] = min(ours, theirs)
        above += ends[np.uint64(2 * above + 1)] <= stop
    count = 0
    for label in range(begun):  # A parent precedes its children, so it has its number already.
        if parents[label] == label:
            parents[label] = count
            count += 1
        else:
            parents[label] = parents[parents[label]]
    for run in range(labels.size):
        labels[run] = parents[labels[run]]
    return labels, count


@kernel
def _connect(ends: Array) -> tuple[Array, Array, Array, Array]:
    labels, count = _label(ends)
    first_run = np.zeros(count + 2, np.uint32)
    for label in labels:
        first_run[label + np.uint64(2)] += 1
    for blob in range(count):
        first_run[blob + 2] += first_run[blob + 1]
    runs = np.empty((labels.size, 3), np.int32)
    for run in range(labels.size):
        slot = labels[run] + _ONE
        at = first_run[slot]
        first_run[slot] += 1
        runs[at, 0] = ends[2 * run] >> 16
        runs[at, 1] = ends[2 * run] & (_ROW - 1)
        runs[at, 2] = ends[2 * run + 1] & (_ROW - 1)
    boxes = np.empty((count, 4), np.int32)
    areas = np.empty(count, np.int64)
    for blob in range(count):
        left, right, area = _ROW, 0, 0
        for run in range(first_run[blob], first_run[blob + 1]):
            left, right = min(left, runs[run, 1]), max(right, runs[run, 2])
            area += runs[run, 2] - runs[run, 1]
        boxes[blob, 0], boxes[blob, 2], areas[blob] = left, right, area
        boxes[blob, 1] = runs[first_run[blob], 0]
        boxes[blob, 3] = runs[first_run[blob + 1] - 1, 0] + 1
    return runs, first_run[: count + 1], boxes, areas


@kernel
def whole_particles(
    boxes: Array, areas: Array, left: int, top: int, right: int, bottom: int, min_area: int
) -> Array:
    """Return the numbers of the blobs that are large enough and clear of these bounds."""
    chosen = np.empty(areas.size, np.int64)
    count = 0
    for blob in range(areas.size):
        chosen[count] = blob
        inside = boxes[blob, 0] > left and boxes[blob, 1] > top
        inside = inside and boxes[blob, 2] < right and boxes[blob, 3] < bottom
        count += inside and areas[blob] >= min_area
    return chosen[:count]


@kernel
def gather(grey: Array, runs: Array, areas: Array) -> tuple[Array, Array]:
    """Return the blobs' pixels, blob after blob, and the histogram of their grey levels."""
    pixels = grey.reshape(-1)
    total = areas.sum()
    greys = np.empty(total + 64, np.uint8)
    filled = 0
    for run in range(runs.shape[0]):
        start = runs[run, 0] * grey.shape[1] + runs[run, 1]
        length = runs[run, 2] - runs[run, 1]
        if start + length + 64 <= pixels.size:
            copy_block(greys, filled, pixels, start)
            for step in range(64, length, 64):
                copy_block(greys, filled + step, pixels, start + step)
        else:
            for step in range(length):
                greys[filled + step] = pixels[start + step]
        filled += length
    # Neighbours share a grey level, and one counter would make each wait for the last.
    lanes = np.zeros((4, 256), np.uint32)
    for index in range(total // 4):
        for lane in range(4):
            lanes[lane, greys[np.uint64(4 * index + lane)]] += 1
    for index in range(total - total % 4, total):
        lanes[0, greys[index]] += 1
    histogram = np.empty(256, np.int64)
    for level in range(256):
        histogram[level] = lanes[0, level] + lanes[1, level] + lanes[2, level] + lanes[3, level]
    return greys[:total], histogram


@kernel
def mean_greys(greys: Array, areas: Array) -> Array:
    """Return each blob's mean of the pixels that `gather` listed."""
    means, start = np.empty(areas.size), 0
    for blob in range(areas.size):
        own, total = greys[start : start + areas[blob]], 0
        for pixel in range(own.size):
            total += own[pixel]
        means[blob], start = total / own.size, start + own.size
    return means


@kernel
def above(
    grey: Array, threshold: int, most_runs: int
) -> tuple[Array, Array, Array, Array, Array, Array, bool]:
    """Return the blobs, what `gather` makes of them, and whether they were within `most_runs`."""
    ends = run_ends(grey, threshold)
    fits = ends.size <= 2 * most_runs
    runs, first_run, boxes, areas = _connect(ends if fits else run_ends(grey, 255))
    greys, histogram = gather(grey, runs, areas)
    return runs, first_run, boxes, areas, greys, histogram, fits
