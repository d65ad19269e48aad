"""The granular product: from a frame of falling particles to named features."""

import statistics
from collections.abc import Iterable, Sequence
from typing import Self

import cv2
import numpy as np

from inspector.contracts.messages import Reason
from inspector.errors import ImageError, UsageError
from inspector.grading.grader import Grader, Judgement
from inspector.grading.product import Product, Ranges
from inspector.imaging import pixels
from inspector.products.granular import checks, overlay, segment
from inspector.products.granular.features import FEATURE_SETS
from inspector.products.granular.findings import GranularFindings
from inspector.products.granular.kernels import blobs, packed_masks, particles
from inspector.products.granular.measurement import GranularMeasurement
from inspector.products.granular.mill.process import Mill
from inspector.products.granular.mill.settings import GapSettings
from inspector.products.granular.settings import (
    PAPER_SETS,
    GranularContext,
    GranularSettings,
    Polarity,
)
from inspector_models.arrays import Array
from inspector_simulators.rig import MillRig

MAX_PARTICLES = 100_000
_STEADY_LIGHT = 1.12  # Training frames this alike in brightness say that brightness is no cue.
_NO_DIRT = np.empty((0, 4), np.int32)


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

    def find(
        self, image: Array, context: GranularContext | None, white_level: int | None
    ) -> GranularMeasurement:
        dirt = np.array(context.dirt, np.int32) if context and context.dirt else _NO_DIRT
        return _find(pixels.to_grey(image, white_level), self.settings, dirt)

    def sample_image(self) -> Array:
        frame = np.full((96, 128), 10, np.uint8)
        frame[20:40, 20:40] = frame[36:56, 36:56] = frame[60:70, 80:90] = 200
        return ~frame if self.settings.particles == "dark" else frame

    def disturbed(self, image: Array, rng: np.random.Generator) -> Array:
        grey = pixels.to_grey(image, None).astype(np.float32)
        kind = rng.random()
        if kind < 0.7:
            across, along = rng.uniform(0.3, 0.8, 2)
            grey = cv2.GaussianBlur(grey, (5, 5), across, sigmaY=along).astype(np.float32)
        if kind > 0.5:
            grey += rng.uniform(1, 4) * rng.standard_normal(grey.shape, np.float32)
        return cv2.convertScaleAbs(np.maximum(grey, 0))

    def frozen_on(self, images: Sequence[Array], white_level: int | None) -> Self:
        settings = self.settings
        white = settings.white_level or white_level or pixels.find_white_level(images) or 65535
        greys = [pixels.to_grey(image, white) for image in images]
        sides: Iterable[Polarity] = map(segment.find_polarity, greys)
        polarity = settings.particles or statistics.mode(sides)
        frozen = self.changed(white_level=white, particles=polarity)
        if settings.threshold is not None or settings.contrast is not None:
            return frozen
        cuts = (segment.over_background(grey, polarity, None) for grey in greys)
        levels = [(found.threshold, found.brightness) for found in cuts if found.greys.size]
        if not levels:
            raise UsageError(
                "no particles were found in the images; set --particles or --threshold"
            )
        thresholds, brightnesses = zip(*levels, strict=True)
        # The lower quartile, so that a class of dimmer particles is not lost.
        frozen = frozen.changed(contrast=sorted(thresholds)[len(levels) // 4])
        low, high = min(brightnesses), max(brightnesses)
        if polarity == "bright" and high < _STEADY_LIGHT * low and high < 254:
            return frozen.changed(brightness=(round(0.98 * low, 1), round(1.02 * high, 1)))
        return frozen

    def check_picture(self, measurement: GranularMeasurement, usual: Ranges) -> Reason | None:
        def remeasure(polarity: Polarity | None) -> GranularMeasurement:
            return _find(measurement.grey, GranularSettings(particles=polarity), measurement.dirt)

        return checks.check_picture(measurement, usual, remeasure)

    def findings(
        self, measurement: GranularMeasurement, judgement: Judgement, grader: Grader, on_line: bool
    ) -> GranularFindings | None:
        if not on_line or judgement.status == "bad_image":
            return None
        return GranularFindings(
            boxes=measurement.segmentation.boxes_seen,
            shape=(len(measurement.grey), measurement.grey.shape[1]),
            gain=measurement.segmentation.gain,
            grains=measurement.sized(grader.sizing.diameter) if judgement.evidence else None,
        )

    def overlay(self, picture: Array, measurement: GranularMeasurement) -> None:
        overlay.draw(picture, measurement)


def _find(grey: Array, settings: GranularSettings, dirt: Array) -> GranularMeasurement:
    polarity = settings.particles or segment.find_polarity(grey)
    min_area = settings.min_area_px
    if settings.threshold is not None:
        found = segment.at_grey_level(grey, polarity, int(settings.threshold))
    else:
        found = segment.over_background(grey, polarity, settings.contrast)
        if settings.brightness:
            found = segment.relit(found, settings.brightness)
        min_area = segment.speck_free_area(found, min_area)
    if dirt.size:
        found = segment.without_specks(found, dirt)

    runs, first_run, boxes, areas = found.blobs
    height, width = grey.shape
    chosen = blobs.whole_particles(boxes, areas, height, width, min_area)
    if chosen.size > MAX_PARTICLES:
        text = f"{chosen.size:,} particles are past the limit of {MAX_PARTICLES:,}"
        raise ImageError("too_intricate", text)
    first_word = packed_masks.lay_out(boxes)
    if first_word[-1] > 1_000_000 + grey.size // 4:
        raise ImageError("too_intricate", "the frame is stripes or noise, not particles")
    masks = packed_masks.paint(runs, first_run, boxes, first_word, width)
    table = particles.describe(
        chosen, runs, first_run, boxes, areas, found.greys, masks.mask, masks.owned, first_word
    )
    return GranularMeasurement(
        {}, grey, polarity, found, chosen, masks, table, dirt, settings.um_per_px
    )
