"""Separate particles from background."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from inspector.errors import ImageError
from inspector.products.granular.kernels import blobs, dirt, lighting
from inspector.products.granular.settings import Polarity
from inspector_models.arrays import Array

MAX_RUNS = 8_000_000
MAX_LIGHT_CHANGE = 1.5
"""The factor, either way, up to which a change of the light is compensated."""
_EDGE_SHARE = 0.4  # Under a half, so that dim particles and dim corners stay whole.
_LEAST_CONTRAST = 5
_POLARITY_PIXELS = 1 << 19  # Of a larger frame, some of the rows are enough.
_MEDIAN_RANK = 32  # Of a tile's 64 samples.
_BACKGROUND_RANK = 19  # Likewise.


@dataclass
class Segmentation:
    flat: Array
    """The frame with bright particles, on a background near 0."""
    threshold: int
    blobs: blobs.Blobs
    greys: Array
    """The pixels above the threshold, blob after blob."""
    histogram: Array
    boxes_seen: Array
    """Of every blob, before any was dropped as dirt."""
    clipped: float
    """The share of the product's pixels at white, before any gain."""
    noise: float = 0.0
    """The level that the background's noise reaches."""
    gain: float = 1.0
    """By how much `flat` was brightened to make up for the light."""
    background: float | None = None
    """Its mean grey level; None where the user fixed the threshold, and with it where edges lie."""

    @property
    def brightness(self) -> float:
        """The particles' level away from their edges, before any gain."""
        return lighting.quantile(self.histogram, 0.75) / self.gain


def cut(flat: Array, threshold: int, noise: float = 0.0) -> Segmentation:
    """Take the pixels above the threshold for product."""
    ends = blobs.run_ends(flat, threshold)
    if ends.size > 2 * MAX_RUNS:
        raise ImageError("too_intricate", f"the frame has over {MAX_RUNS:,} runs of product")
    found = blobs.connect(ends)
    greys, histogram = blobs.gather(flat, found.runs, found.areas)
    clipped = int(histogram[255]) / max(greys.size, 1)
    return Segmentation(flat, threshold, found, greys, histogram, found.boxes, clipped, noise)


def at_grey_level(grey: Array, polarity: Polarity, level: int) -> Segmentation:
    """Take whatever is strictly brighter, or darker, than a fixed level for product."""
    return cut(grey, level) if polarity == "bright" else cut(~grey, 255 - level)


def over_background(grey: Array, polarity: Polarity, contrast: int | None) -> Segmentation:
    """Take whatever stands out of the local background and its noise; find `contrast` if None."""
    flip = _flip(polarity)
    levels = lighting.background(grey, flip, _BACKGROUND_RANK)
    flat, residuals = lighting.flatten(grey, flip, levels)
    noise = lighting.noise_ceiling(flat, residuals)
    floor = min(max(math.ceil(noise), _LEAST_CONTRAST), 255)
    found = cut(flat, max(floor, contrast or 0), noise)
    if contrast is None and found.greys.size:
        bright = found.histogram.copy()
        bright[: int(_EDGE_SHARE * found.brightness)] = 0  # Halos and shadows.
        contrast = int(_EDGE_SHARE * lighting.quantile(bright, 0.75))
        if contrast > floor:
            found = cut(flat, contrast, noise)
    found.background = abs(flip - float(levels.sum()) / levels.size)
    return found


def relit(found: Segmentation, usual: tuple[float, float]) -> Segmentation:
    """Cut again as if the lamp had not drifted, where brightness has left its usual range."""
    brightness = found.brightness
    if not found.greys.size or usual[0] <= brightness <= usual[1] or brightness >= 254:
        return found
    gain = sum(usual) / 2 / brightness
    if not 1 / MAX_LIGHT_CHANGE <= gain <= MAX_LIGHT_CHANGE:
        return found
    flat = cv2.convertScaleAbs(found.flat, alpha=gain)
    again = cut(flat, found.threshold, found.noise)
    return replace(again, gain=gain, clipped=found.clipped, background=found.background)


def without_specks(found: Segmentation, specks: Array) -> Segmentation:
    """Drop the blobs that lie within these boxes."""
    runs, first_run, boxes, areas = found.blobs
    kept = dirt.covering(boxes, specks) < 0
    counts = np.diff(first_run)
    first_run = np.concatenate([first_run[:1], counts[kept].cumsum(dtype=first_run.dtype)])
    left = blobs.Blobs(runs[np.repeat(kept, counts)], first_run, boxes[kept], areas[kept])
    greys, histogram = blobs.gather(found.flat, left.runs, left.areas)
    return replace(found, blobs=left, greys=greys, histogram=histogram)


def background_level(grey: Array, polarity: Polarity) -> float:
    """Return the mean grey level of the background."""
    level = float(lighting.background(grey, _flip(polarity), _BACKGROUND_RANK).mean())
    return level if polarity == "bright" else 255 - level


def find_polarity(grey: Array) -> Polarity:
    """Say on which side of the background the frame strays furthest."""
    levels = lighting.background(grey, 0, _MEDIAN_RANK)
    grey = grey[:: min(1 + grey.size // _POLARITY_PIXELS, 4)]
    height, width = grey.shape
    surface = cv2.resize(levels.astype(np.uint8), (width, height), interpolation=cv2.INTER_LINEAR)
    brighter = cv2.subtract(grey, surface)
    darker = cv2.subtract(surface, grey)
    # Taking off what noise reaches on both sides lets one small particle decide.
    shared = min(cv2.mean(brighter)[0], cv2.mean(darker)[0])
    bright_excess = _energy_above(brighter, 10 * shared + 2)
    dark_excess = _energy_above(darker, 10 * shared + 2)
    if bright_excess == dark_excess:
        return "dark" if levels.mean() > 127 else "bright"
    return "bright" if bright_excess > dark_excess else "dark"


def _energy_above(image: Array, level: float) -> float:
    return cv2.norm(cv2.threshold(image, level, 0, cv2.THRESH_TOZERO)[1], cv2.NORM_L2SQR)


def speck_free_area(found: Segmentation, min_area: int) -> int:
    """Raise the size floor until lone pixels, at their rate in this frame, cannot add up to it."""
    lone = np.count_nonzero(found.blobs.areas == 1)
    growth = min(8 * lone / found.flat.size, 0.7)  # The chance that a speck has one more pixel.
    if lone * growth ** (min_area - 1) < 0.01:
        return min_area
    return 1 + math.ceil(math.log(0.01 / lone) / math.log(growth))


def _flip(polarity: Polarity) -> int:
    return 255 if polarity == "dark" else 0
