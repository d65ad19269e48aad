"""The granular product: from a frame of falling particles to named features."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import cv2
import numpy as np

from inspector.errors import ImageError, UsageError
from inspector.imaging import pixels
from inspector.products import plugins
from inspector.products.base import Fault, Ranges
from inspector.products.granular import checks, segment
from inspector.products.granular.kernels import (
    blobs,
    grains,
    openings,
    packed_masks,
    particles,
    texture,
)
from inspector.products.granular.measurement import GranularMeasurement
from inspector_models.arrays import Array
from inspector_models.sensors import Sensor

MAX_PARTICLES = 100_000
_STEADY_LIGHT = 1.12  # Training frames this alike in brightness say that brightness is no cue.

_SETS = {
    "particles": [Sensor(name, (name,), "particles") for name in particles.NAMES],
    "texture": [
        Sensor(name, (name,), "shares" if "histogram" in name else "values", loading)
        for name, loading in zip(texture.NAMES, ((), (), texture.ENTROPIES, ()), strict=True)
    ],
    "openings": [Sensor(openings.NAME, (openings.NAME,), "shares")],
    "grains": [
        *(Sensor(name, (name,), "particles") for name in grains.NAMES),
        Sensor("grain_extents", grains.NAMES[1:3], "particles"),
        Sensor("grain_kinds", grains.NAMES[1:3] + grains.NAMES[4:], "particles"),
    ],
}


@dataclass
class Granular:
    """Measures frames of particles. Whatever is left as None is found from each frame."""

    name: ClassVar[str] = "granular"
    PAPER_SETS: ClassVar[tuple[str, ...]] = ("particles", "texture", "openings")

    feature_sets: Sequence[str] = (*PAPER_SETS, "grains")
    particles: segment.Polarity | None = None
    """Whether particles are `bright` or `dark` against the background."""
    threshold: int | None = None
    """A fixed grey level between particles and background, from 0 to 255 at any bit depth."""
    um_per_px: float | None = None
    contrast: int | None = None
    """Without `threshold`: how far particles stand out of the local background, from 0 to 255."""
    brightness: tuple[float, float] | None = None
    """The particles' usual level; a frame outside this range is rescaled into it."""
    white_level: int | None = None
    """The value of white in 16-bit frames."""
    min_area_px: int = 4

    def __post_init__(self) -> None:
        self.feature_sets = tuple(dict.fromkeys(self.feature_sets))
        self._plugins = plugins.resolve(self.name, self.feature_sets, _SETS)
        if self.particles not in (None, "bright", "dark"):
            raise UsageError(f"particles is {self.particles!r}; use 'bright' or 'dark'")
        for name, level in (("threshold", self.threshold), ("contrast", self.contrast)):
            if level is not None and not 0 <= level <= 255:
                raise UsageError(f"{name} is {level}; it runs from 0 to 255 at any bit depth")
        if self.um_per_px is not None and not 0 < self.um_per_px < math.inf:
            raise UsageError(f"um_per_px is {self.um_per_px}; it must be above 0")

    @property
    def unchecked(self) -> list[str]:
        return [plugin.name for plugin in self._plugins]

    def settings(self) -> dict[str, Any]:
        return asdict(self)

    def sample_image(self) -> Array:
        frame = np.full((96, 128), 10, np.uint8)
        frame[20:40, 20:40] = frame[36:56, 36:56] = frame[60:70, 80:90] = 200
        return ~frame if self.particles == "dark" else frame

    def disturbed(self, image: Array, rng: np.random.Generator) -> Array:
        grey, kind = pixels.to_grey(image, None).astype(np.float32), rng.random()
        if kind < 0.7:
            across, along = rng.uniform(0.3, 0.8, 2)
            grey = cv2.GaussianBlur(grey, (5, 5), across, sigmaY=along).astype(np.float32)
        if kind > 0.5:
            grey += rng.uniform(1, 4) * rng.standard_normal(grey.shape, np.float32)
        return cv2.convertScaleAbs(np.maximum(grey, 0))

    def sensors(self, method: str = "default") -> list[Sensor]:
        known = _SETS | {plugin.name: [plugin.sensor] for plugin in self._plugins}
        return [sensor for name in self.feature_sets for sensor in known[name]]

    def frozen_on(self, images: Sequence[Array], white_level: int | None) -> Self:
        white = self.white_level or white_level or pixels.find_white_level(images) or 65535
        greys = [pixels.to_grey(image, white) for image in images]
        sides: Iterable[segment.Polarity] = map(segment.find_polarity, greys)
        polarity = self.particles or statistics.mode(sides)
        frozen = replace(self, white_level=white, particles=polarity)
        if self.threshold is not None or self.contrast is not None:
            return frozen
        cuts = (segment.over_background(grey, polarity, None) for grey in greys)
        levels = [(found.threshold, found.brightness) for found in cuts if found.greys.size]
        if not levels:
            raise UsageError(
                "no particles were found in the images; set --particles or --threshold"
            )
        thresholds, brightnesses = zip(*levels, strict=True)
        # The lower quartile, so that a class of dimmer particles is not lost.
        frozen = replace(frozen, contrast=sorted(thresholds)[len(levels) // 4])
        low, high = min(brightnesses), max(brightnesses)
        if polarity == "bright" and high < _STEADY_LIGHT * low and high < 254:
            return replace(frozen, brightness=(round(0.98 * low, 1), round(1.02 * high, 1)))
        return frozen

    def measure(
        self, image: Array, *, white_level: int | None = None, dirt: Array | None = None
    ) -> GranularMeasurement:
        """Measure a grey or RGB image of 8 or 16 bits."""
        grey = pixels.to_grey(image, white_level or self.white_level)
        polarity = self.particles or segment.find_polarity(grey)
        min_area = self.min_area_px
        if self.threshold is not None:
            found = segment.at_grey_level(grey, polarity, int(self.threshold))
        else:
            found = segment.over_background(grey, polarity, self.contrast)
            if self.brightness:
                found = segment.relit(found, self.brightness)
            min_area = segment.speck_free_area(found, min_area)
        if dirt is not None and dirt.size:
            found = segment.without_specks(found, dirt)
        chosen = blobs.whole_particles(
            found.blobs.boxes, found.blobs.areas, len(grey), grey.shape[1], min_area
        )
        if chosen.size > MAX_PARTICLES:
            raise ImageError(
                "too_intricate",
                f"{chosen.size:,} particles are past the limit of {MAX_PARTICLES:,}",
            )
        features, table = self._features(found, chosen)
        measurement = GranularMeasurement(
            features, grey, polarity, found, chosen, table, self.um_per_px
        )
        if "grains" in self.feature_sets:
            features.update(zip(grains.NAMES, measurement.grains[0], strict=True))
        for plugin in self._plugins:
            features[plugin.name] = plugin.values(measurement, chosen.size)
        return measurement

    def diagnose(
        self, measurement: GranularMeasurement, usual: Ranges, dirt: Array | None = None
    ) -> Fault | None:
        def remeasure(polarity: segment.Polarity | None) -> GranularMeasurement:
            return Granular(["grains"], polarity).measure(measurement.grey, dirt=dirt)

        return checks.diagnose(measurement, usual, remeasure)

    def _features(
        self, found: segment.Segmentation, chosen: Array
    ) -> tuple[dict[str, Array], Array]:
        runs, first_run, boxes, areas = found.blobs
        first_word = packed_masks.lay_out(boxes)
        if first_word[-1] > 1_000_000 + found.flat.size // 4:
            raise ImageError("too_intricate", "the frame is stripes or noise, not particles")
        mask, owned, offsets, _ = packed_masks.paint(
            runs, first_run, boxes, first_word, found.flat.shape[1]
        )
        features: dict[str, Array] = {}
        table = particles.describe(
            chosen, runs, first_run, boxes, areas, found.greys, mask, owned, first_word
        )
        if "particles" in self.feature_sets:
            features.update(zip(particles.NAMES, table, strict=False))
        if "texture" in self.feature_sets:
            vectors = texture.texture(found.flat, found.histogram, mask, owned, offsets)
            features.update(zip(texture.NAMES, vectors, strict=True))
        if "openings" in self.feature_sets:
            features[openings.NAME] = openings.opening_area_fractions(mask, owned, found.greys.size)
        return features, table
