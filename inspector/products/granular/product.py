"""The granular product: from a frame of falling particles to named features."""

import math
from collections.abc import Sequence
from typing import Any, Self

import cv2
import numpy as np

from inspector.contracts.messages import Reason
from inspector.grading.feature_sets import Features
from inspector.grading.grader import Grader, Judgement
from inspector.grading.product import Product, Ranges
from inspector.products.granular import (
    checks,
    depth,
    feed,
    finding,
    freezing,
    overlay,
    piling,
    sample,
    search,
)
from inspector.products.granular.features import FEATURE_SETS
from inspector.products.granular.findings import GranularFindings
from inspector.products.granular.kernels import fates
from inspector.products.granular.measurement import GranularMeasurement
from inspector.products.granular.mill.process import Mill
from inspector.products.granular.mill.settings import GapSettings
from inspector.products.granular.settings import PAPER_SETS, GranularContext, GranularSettings
from inspector_models.arrays import Array
from inspector_models.drift import Pile
from inspector_simulators.rig import MillRig

_COARSE_END = 1.5  # Times the median length.
_LUMP = 2.5  # Times the mean length of the coarsest grains of training.


class Granular(Product[GranularSettings, GranularMeasurement]):
    """Measures frames of particles. It takes the fields of `GranularSettings` by name."""

    name = "granular"
    Settings = GranularSettings
    Context = GranularContext
    FEATURE_SETS = FEATURE_SETS
    PAPER_SETS = PAPER_SETS
    LINE_SETTINGS = {"gap": GapSettings}  # noqa: RUF012
    PROCESS = Mill
    SIMULATOR = MillRig
    NUMBERS_ARE_A_SCALE = True
    NEEDS_TRAINED_SIZE = True

    @classmethod
    def stored(cls, settings: dict[str, Any]) -> Self:
        is_first = "focus_spread_px" not in settings
        return super().stored({"of_format_1": is_first} | settings)

    def find(
        self, image: Array, context: GranularContext | None, white_level: int | None
    ) -> GranularMeasurement:
        dirt = np.array(context.dirt, np.int32) if context and context.dirt else finding.NO_DIRT
        return search.find(depth.as_8_bits(image, self.settings, white_level), self.settings, dirt)

    def as_8_bits(self, image: Array, white_level: int | None) -> Array:
        return depth.as_8_bits(image, self.settings, white_level)

    def sample_image(self) -> Array:
        return sample.image_for(self.settings)

    def warm_up(self, measurement: GranularMeasurement) -> None:
        search.afresh(measurement, None).judged()

    def disturbed(self, image: Array, rng: np.random.Generator) -> Array:
        levels = image.astype(np.float32)
        kind = rng.random()
        if kind < 0.7:
            # As much as the check of focus lets the sharpest frames pass with, and a little more.
            most = 0.2 + math.hypot(self.settings.focus_spread_px, checks.TOLERATED_BLUR_PX)
            across = rng.uniform(0.3, most)
            along = across * rng.uniform(0.8, 1.2)
            levels = cv2.GaussianBlur(levels, (0, 0), across, sigmaY=along).astype(np.float32)
        if kind > 0.5:
            noise = rng.uniform(1, 4) * rng.standard_normal(levels.shape[:2], np.float32)
            levels += noise if levels.ndim == 2 else noise[..., None]
        return cv2.convertScaleAbs(np.maximum(levels, 0))

    def piles(self, images: Sequence[Array]) -> list[Pile]:
        return piling.piles(self.measure, images)

    def frozen_on(self, images: Sequence[Array], white_level: int | None) -> Self:
        return self.changed(**dict(freezing.frozen(self.settings, images, white_level)))

    def class_reference(self, frames: Sequence[Features], usual: Ranges) -> list[float] | None:
        return feed.class_reference(usual)

    def check_picture(self, measurement: GranularMeasurement, usual: Ranges) -> Reason | None:
        return checks.check_picture(measurement, usual)

    def findings(
        self, measurement: GranularMeasurement, judgement: Judgement, grader: Grader, on_line: bool
    ) -> GranularFindings | None:
        if not on_line or judgement.status == "bad_image":
            return None
        usual = grader.model.usual
        verdict = None
        if judgement.status != "no_product":
            verdict = measurement.judged(grader.sizing.diameter, _least_lump(measurement, usual))
        return GranularFindings(
            boxes=measurement.segmentation.boxes_seen,
            shape=(len(measurement.grey), measurement.grey.shape[1]),
            gain=_light_gain(measurement, usual),
            feed=feed.of_frame(measurement.quality, usual),
            grains=verdict.grains if verdict else None,
            size_reason=verdict.reason if verdict else None,
        )

    def overlay(self, picture: Array, measurement: GranularMeasurement) -> None:
        overlay.draw(picture, measurement, measurement.verdict)


def _least_lump(seen: GranularMeasurement, usual: Ranges) -> float:
    """Where the whole product has coarsened, its grains are no lumps."""
    lengths = seen.grains[1]
    own = _COARSE_END * fates.weighted_rank(lengths, np.ones(lengths.size), 0.5)
    return _LUMP * max(usual["grain_length_px"][1], own) or math.inf


def _light_gain(seen: GranularMeasurement, usual: Ranges) -> float:
    """Behind dark particles, the background is the lamp itself."""
    if seen.polarity == "bright":
        return seen.segmentation.gain
    level = max(seen.quality["background"], 1)
    low, high = usual["background"]
    return min(max(level, low), high) / level
