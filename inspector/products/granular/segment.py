"""Separate particles from background."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.errors import ImageError
from inspector.products.granular.colours import Mix
from inspector.products.granular.field import Field
from inspector.products.granular.kernels import blobs, dirt, lighting, mixing
from inspector.products.granular.settings import Polarity
from inspector_models.arrays import Array

MAX_RUNS = 8_000_000
MAX_LIGHT_CHANGE = 1.5
"""The factor, either way, up to which a change of the light is compensated."""
BRIGHTNESS_RANK, HIGHLIGHT_RANK = 0.75, 0.97
_LEAST_CONTRAST = 5
_ROUGH_GROUND = 65  # Grey levels. A background whose own spread reaches so far is no ground.
_FAINT = 0.37  # Of the particles' level: with so much noise, they may be only its peaks.
_FAINTEST = 0.6  # Likewise, if they are many and well shaped.
_FOLDED_NOISE = 2.2  # Folding leaves little of the noise below the background.
_FOLDED_COLOUR_NOISE = 1.2
_UNCORRELATED = 0.65
_NEXT_TO_NOTHING = 0.005  # Of the frame.


class View(NamedTuple):
    """A frame, as it is looked at."""

    image: Array
    """Grey or RGB."""
    grey: Array
    """The luminance."""
    levels: Array
    """What is segmented: the luminance, or the mix."""
    field: Field
    mix: Mix | None
    smoothing_px: float = 0.0
    is_folded: bool = False
    shade: float = 1.0
    closing_px: int = 0

    def folded(self, shade: float) -> "View":
        """Return the distance from the ground, in which grains of any other colour are bright."""
        planes = [with_outside_at(self._replace(levels=p), None) for p in cv2.split(self.image)]
        middles = cv2.merge([lighting.middles(lighting.sample_tiles(each)) for each in planes])
        ground = cv2.resize(cv2.medianBlur(middles, 5), planes[0].shape[::-1])
        distances = mixing.distances(np.atleast_3d(cv2.merge(planes)), np.atleast_3d(ground), shade)
        levels = _in_frame(distances, self)
        return self._replace(levels=levels, mix=None, is_folded=True, shade=shade)

    def closed(self, diameter: int, polarity: Polarity) -> "View":
        """Return it without the creases and stripes that are narrower than this."""
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))
        way = cv2.MORPH_CLOSE if polarity == "bright" else cv2.MORPH_OPEN
        return self._replace(levels=cv2.morphologyEx(self.levels, way, disc), closing_px=diameter)

    def smoothed(self, sigma: float) -> "View":
        return self._replace(
            levels=cv2.GaussianBlur(self.levels, (0, 0), sigma), smoothing_px=sigma
        )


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
    headroom: float = 1.0
    """The share of the grey levels that lay beyond the background, and now fill `flat`."""
    lower_threshold: int = 0
    """One that may find dimmer particles, if the threshold was searched for."""

    @property
    def brightness(self) -> float:
        """The particles' level away from their edges, before any gain."""
        return lighting.quantile(self.histogram, BRIGHTNESS_RANK) / self.gain

    @property
    def is_packed(self) -> bool:
        fault = self.ground_fault(plainly_grains=False)
        return fault is not None and fault.code == "too_crowded"

    def ground_fault(self, plainly_grains: bool) -> Reason | None:
        """Say why nothing can be told from the background: it is noise, or is itself product."""
        if (
            self.greys.size
            and self.noise < (_FAINTEST if plainly_grains else _FAINT) * self.brightness
        ):
            return None
        if self.noise * self.headroom < _ROUGH_GROUND:
            if self.greys.size < _NEXT_TO_NOTHING * self.flat.size:
                return Reason(code="empty", text="Nothing stands out of the background")
            return Reason(
                code="noisy", text="Too little stands out of the background; check the light"
            )
        rows = np.minimum(self.flat[:: max(len(self.flat) // 64, 1)], min(int(self.noise / 2), 255))
        # Noise differs from its neighbour as much as from any other pixel.
        near = cv2.norm(rows[:, 1:], rows[:, :-1], cv2.NORM_L1)
        far = cv2.norm(rows, np.roll(rows, 23, axis=1), cv2.NORM_L1)
        if near >= _UNCORRELATED * far:
            return codes.of("noisy").reason()
        return crowded("No even ground shows between the grains")


def crowded(cause: str) -> Reason:
    return Reason(code="too_crowded", text=f"{cause}; {codes.of('too_crowded').check}")


def cut(flat: Array, threshold: int, noise: float = 0.0) -> Segmentation:
    """Take the pixels above the threshold for product."""
    runs, first_run, boxes, areas, greys, histogram, fits = blobs.above(flat, threshold, MAX_RUNS)
    if not fits:
        raise ImageError("too_intricate", f"the frame has over {MAX_RUNS:,} runs of product")
    found = blobs.Blobs(runs, first_run, boxes, areas)
    clipped = histogram.item(255) / (greys.size or 1)
    return Segmentation(flat, threshold, found, greys, histogram, boxes, clipped, noise)


def with_outside_at(view: View, level: int | None) -> Array:
    """Return the field's box, with what is masked at this level, or at the median of the rest."""
    field = view.field
    if field.area == view.levels.size:
        return view.levels
    levels = np.ascontiguousarray(view.levels[field.window])
    if field.inside is None:
        return levels
    inside = field.inside_box
    if level is None:
        level = int(
            lighting.quantile(cv2.calcHist([levels], [0], inside, [256], [0, 256]).ravel(), 0.5)
        )
    return cv2.copyTo(levels, inside, np.full_like(levels, level))


def _in_frame(part: Array, view: View) -> Array:
    """Put the field's box back in its place, with 0 wherever the field is not."""
    flat = part
    if part.shape != view.grey.shape:
        flat = np.zeros(view.grey.shape, np.uint8)
        flat[view.field.window] = part
    return flat if view.field.inside is None else flat & view.field.inside


def at_grey_level(view: View, polarity: Polarity, level: int) -> Segmentation:
    """Take whatever is strictly brighter, or darker, than a fixed level for product."""
    flat = view.levels
    if polarity == "dark":
        flat, level = ~flat, 255 - level
    if view.field.area < flat.size:
        flat = _in_frame(flat[view.field.window], view)
    return cut(flat, level)


def over_background(view: View, polarity: Polarity, contrast: int | None) -> Segmentation:
    """Take whatever stands out of the local background and its noise; find `contrast` if None."""
    flip = _flip(polarity)
    part = with_outside_at(view, 255 - flip)  # The background is never taken from white.
    flat, noise, level = lighting.flattened(part, flip, view.field.inside_box)
    if view.is_folded:
        noise *= _FOLDED_NOISE if view.image.ndim == 2 else _FOLDED_COLOUR_NOISE
    floor = min(max(math.ceil(noise), _LEAST_CONTRAST), 255)
    threshold, lower = (
        lighting.edge_levels(flat, floor, polarity == "dark") if contrast is None else (contrast, 0)
    )
    if flat.size < view.grey.size:
        flat = _in_frame(flat, view)
    found = cut(flat, max(floor, threshold), noise)
    found.background = abs(flip - level)
    found.headroom = 1 - level / 255
    found.lower_threshold = lower
    return found


def relit(
    found: Segmentation, usual: tuple[float, float], highlights: tuple[float, float] | None
) -> Segmentation:
    """Cut again as if the lamp had not drifted, where brightness has left its usual range."""
    brightness = lighting.quantile(found.histogram, HIGHLIGHT_RANK)
    if highlights and max(brightness, highlights[1]) < 254:
        usual = highlights
    else:
        brightness = found.brightness
    if not found.greys.size or usual[0] <= brightness <= usual[1] or brightness >= 254:
        return found
    gain = sum(usual) / 2 / brightness
    if not 1 / MAX_LIGHT_CHANGE <= gain <= MAX_LIGHT_CHANGE:
        return found
    flat = cv2.convertScaleAbs(found.flat, alpha=gain)
    again = cut(flat, found.threshold, found.noise)
    return replace(
        again,
        gain=gain,
        clipped=found.clipped,
        background=found.background,
        headroom=found.headroom,
    )


def without_specks(found: Segmentation, specks: Array) -> Segmentation:
    """Drop the blobs that lie within these boxes."""
    runs, first_run, boxes, areas = found.blobs
    kept = dirt.covering(boxes, specks) < 0
    counts = np.diff(first_run)
    first_run = np.concatenate([first_run[:1], counts[kept].cumsum(dtype=first_run.dtype)])
    left = blobs.Blobs(runs[np.repeat(kept, counts)], first_run, boxes[kept], areas[kept])
    greys, histogram = blobs.gather(found.flat, left.runs, left.areas)
    return replace(found, blobs=left, greys=greys, histogram=histogram)


def background_level(view: View, polarity: Polarity) -> float:
    """Return the mean luminance of the background."""
    plain = view._replace(levels=view.grey)
    if view.mix or view.is_folded:  # The polarity is not that of the luminance.
        return float(
            np.median(lighting.middles(lighting.sample_tiles(with_outside_at(plain, None))))
        )
    flip = _flip(polarity)
    tiles = lighting.sample_tiles(with_outside_at(plain, 255 - flip))
    return abs(flip - float(lighting.background(tiles, flip).mean()))


def speck_free_area(found: Segmentation, min_area: int) -> int:
    """Raise the size floor until lone pixels, at their rate in this frame, cannot add up to it."""
    lone = found.blobs.areas.tolist().count(1)
    growth = min(8 * lone / found.flat.size, 0.7)  # The chance that a speck has one more pixel.
    if lone * growth ** (min_area - 1) < 0.01:
        return min_area
    return 1 + math.ceil(math.log(0.01 / lone) / math.log(growth))


def _flip(polarity: Polarity) -> int:
    return 255 if polarity == "dark" else 0
