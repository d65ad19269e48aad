"""The slab product: from a picture of stone to named features."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import cv2
import numpy as np

from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.errors import ImageError
from inspector.grading.feature_sets import Features
from inspector.grading.grader import Grader, Judgement
from inspector.grading.product import Product, Ranges, Summary, TrainingSet
from inspector.imaging import pixels
from inspector.products.slab import (
    checks,
    finding,
    freezing,
    light,
    outline,
    overlay,
    standards,
    training_summary,
)
from inspector.products.slab.encoder import Encoder
from inspector.products.slab.features import FEATURE_SETS
from inspector.products.slab.flat_field import FlatField
from inspector.products.slab.measurement import SlabMeasurement
from inspector.products.slab.outline import Outline
from inspector.products.slab.settings import PAPER_SETS, Limits, SlabContext, SlabSettings
from inspector.products.slab.sorter.process import Sorter
from inspector.products.slab.verdict import Verdict
from inspector_drivers.stored_frames import StoredFrame
from inspector_models.arrays import Array
from inspector_models.grade import Evidence
from inspector_simulators.rig import SlabRig

if TYPE_CHECKING:
    from inspector.grading.runner import Runner
    from inspector.grading.training import Training

_WORKING_PIXELS = 700_000  # Veins are measured on a slab shrunk to about this, and then halved.
_NO_MODEL = ". If all of the picture is stone, add --fills-frame"


class Slab(Product[SlabSettings, SlabMeasurement]):
    """Measures slabs; transparent pixels are no stone. It takes the fields of `SlabSettings`."""

    name = "slab"
    Settings = SlabSettings
    Context = SlabContext
    FEATURE_SETS = FEATURE_SETS
    PAPER_SETS = PAPER_SETS
    METHODS = ("default", "paper", "lvq")
    LEAST_CLASSES = 1
    LINE_SETTINGS = {"limits": Limits}  # noqa: RUF012
    PROCESS = Sorter
    SIMULATOR = SlabRig

    def __init__(self, feature_sets: Sequence[str] | None = None, **settings: Any) -> None:
        super().__init__(feature_sets, **settings)
        gains = self.settings.flat_field
        self._flat_field = FlatField(gains.size, gains.gains) if gains else None
        file = self.settings.encoder
        self._encoder = Encoder(file, self.settings.encoder_scale) if file else None

    @property
    def unchecked(self) -> list[str]:
        settings = self.settings
        known = {
            "defects": settings.standards,
            "shape": settings.standards and settings.on_belt is not False,
            "light": settings.light,
        }
        return [name for name, learnt in known.items() if not learnt]

    def find(
        self, image: Array, context: SlabContext | None, white_level: int | None
    ) -> SlabMeasurement:
        slab = self._as_seen(image, white_level)
        settings, found = self.settings, slab.outline
        if slab.bare:
            return slab
        if settings.on_belt is False:
            # Where stone fills the frame, a dark side or a band is a mark on it, and no belt.
            if found.belt and not outline.is_whole_tile(found):
                slab = replace(slab, outline=Outline())
        elif found.in_doubt or (settings.on_belt and found.mask is None):
            advice = _NO_MODEL if settings.shrink is None else ""  # Any model has frozen it.
            raise ImageError("no_outline", codes.of("no_outline").text + advice)
        slab.drift = self._drift(slab.whole_frame, slab.outline)
        return slab

    def sample_image(self) -> Array:
        left, top, width, height = self.settings.region or (0, 0, 128, 96)
        size = self._flat_field.size if self._flat_field else (left + width, top + height)
        size = (size[0], max(size[1], top + height)) if size[1] == 1 else size
        frame = np.full((size[1], size[0], 3), self.settings.belt or 20, np.uint8)
        width, height = (width, height) if self.settings.region else size
        top, left = top + height // 3, left + width // 3
        frame[top : top + height // 2, left : left + width // 2] += np.array(
            [130, 125, 120], np.uint8
        )
        return frame

    def warm_up(self, measurement: SlabMeasurement) -> None:
        measurement.traits()

    def disturbed(self, image: Array, rng: np.random.Generator) -> Array:
        settings = self.settings
        if not (settings.flat_field or settings.region or settings.reference):  # These have sides.
            image = np.rot90(image, int(rng.integers(4)))[:: rng.choice([-1, 1])]
        image = cv2.GaussianBlur(np.ascontiguousarray(image), (5, 5), rng.uniform(0.2, 0.6))
        tint = rng.uniform(0.995, 1.005, 3) if settings.in_colour else np.ones(3)
        return cv2.multiply(image, np.array([*(rng.uniform(0.98, 1.02) * tint), 1]))

    def frozen_on(self, images: Sequence[Array], white_level: int | None) -> Self:
        settings = self.settings
        white = settings.white_level or white_level or pixels.find_white_level(images) or 65535
        in_colour = settings.in_colour
        if in_colour is None:
            coloured = sum(image.ndim == 3 and image.shape[2] > 1 for image in images)
            in_colour = coloured > len(images) / 2
        loose = self.changed(in_colour=None, empty_below=0)
        slabs = [loose._as_seen(image, white) for image in images]
        if belt := freezing.glimpsed_belt(slabs):
            told = loose.changed(belt=belt)
            slabs = [told._as_seen(image, white) for image in images]
        found = freezing.settings_from(slabs, settings)
        return self.changed(white_level=white, in_colour=in_colour, **found)

    def with_standards(self, known: TrainingSet) -> tuple[Self, Array]:
        learnt, passed = standards.learn(known)
        return self.changed(standards=learnt), passed

    def training_summary(
        self, trained: "Training", defective: Sequence[StoredFrame], runner: "Runner"
    ) -> Summary:
        return training_summary.summary(trained, defective, runner)

    def class_reference(self, frames: Sequence[Features], usual: Ranges) -> list[float] | None:
        if "lab" not in frames[0]:
            return None
        return list(np.median([frame["lab"] for frame in frames], axis=0).round(2).tolist())

    def check_picture(self, measurement: SlabMeasurement, usual: Ranges) -> Reason | None:
        return checks.check_picture(measurement, usual, self.settings)

    def conclude(
        self,
        measurement: SlabMeasurement,
        evidence: Sequence[Evidence],
        grader: Grader,
        context: SlabContext | None,
    ) -> Judgement:
        limits = (context and context.limits) or Limits()
        return Verdict(measurement, evidence, grader, self.settings.standards, limits).judgement()

    def overlay(self, picture: Array, measurement: SlabMeasurement) -> None:
        overlay.draw(picture, measurement)

    def mark(self, picture: Array, scale: float, decision: Mapping[str, Any]) -> None:
        overlay.mark(picture, scale, decision)

    def _as_seen(self, image: Array, white_level: int | None) -> SlabMeasurement:
        settings = self.settings
        whole = self._as_rgb(image, white_level)
        view = self._view(whole)
        rgb = np.ascontiguousarray(whole[view])
        alpha = image[view][..., 3] if image.ndim == 3 and image.shape[2] == 4 else None
        opaque = None if alpha is None else alpha > alpha.max() // 2
        if opaque is not None and not opaque.all():
            found = outline.of_mask(opaque)
        else:
            found = Outline() if settings.fills_frame else finding.find_slab(rgb, settings.belt)
        empty_below = settings.empty_below * (not settings.fills_frame or bool(settings.standards))
        if bare := finding.is_bare(rgb, found, settings.belt, empty_below):
            found = Outline()
        area = rgb[found.box].size / 3
        return SlabMeasurement(
            features={},
            frame=rgb,
            outline=found,
            shrink=settings.shrink or max(round(math.sqrt(area / _WORKING_PIXELS) + 0.2), 1),
            bare=bare,
            whole_frame=whole,
            origin=(view[1].start or 0, view[0].start or 0),
            manhattan=settings.distance == "manhattan",
            encoder=self._encoder,
        )

    def _as_rgb(self, image: Array, white_level: int | None) -> Array:
        pixels.check(image)
        if self.settings.shrink is None:  # A model takes what it was trained on.
            pixels.refuse_mosaic(image)
        white_level = pixels.sure_white_level(image, white_level)
        is_grey = image.ndim == 2 or image.shape[2] == 1
        if is_grey and self.settings.in_colour:
            raise ImageError("not_colour", codes.of("not_colour").text)
        if is_grey or self.settings.in_colour is False:
            rgb = cv2.cvtColor(pixels.to_grey(image, white_level), cv2.COLOR_GRAY2RGB)
        else:
            rgb = np.ascontiguousarray(pixels.to_8_bits(image[..., :3], white_level))
        return self._flat_field.apply(rgb) if self._flat_field else rgb

    def _view(self, frame: Array) -> tuple[slice, slice]:
        if not self.settings.region:
            return np.s_[:, :]
        left, top, width, height = self.settings.region
        if top + height > frame.shape[0] or left + width > frame.shape[1]:
            text = f"The region does not fit a frame of {frame.shape[1]}×{frame.shape[0]}"
            raise ImageError("wrong_size", text)
        return np.s_[top : top + height, left : left + width]

    def _drift(self, whole: Array, found: Outline) -> light.Drift | None:
        usual, box = self.settings.light, self.settings.reference
        on_belt = None
        if "belt" in usual and found.around is not None:
            on_belt = light.drift_of("belt", light.reading(found.around), usual["belt"])
        if box and "reference" in usual and (now := light.patch_reading(whole, box)):
            is_covered = not self.settings.region and outline.covers(found, box)
            if light.shows_patch(now, usual["reference"]) and not is_covered:
                return light.seconded(light.drift_of("reference", now, usual["reference"]), on_belt)
        return on_belt
