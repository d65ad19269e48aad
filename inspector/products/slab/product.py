"""The slab product: from a picture of stone to named features."""

import math
from collections.abc import Sequence
from typing import Any, Self

import cv2
import numpy as np

from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.errors import ImageError
from inspector.grading.feature_sets import Features
from inspector.grading.grader import Grader, Judgement
from inspector.grading.product import Context, Product, Ranges
from inspector.imaging import pixels
from inspector.products.slab import checks, finding, overlay
from inspector.products.slab.features import FEATURE_SETS
from inspector.products.slab.findings import SlabFindings, findings_of
from inspector.products.slab.flat_field import FlatField
from inspector.products.slab.measurement import SlabMeasurement
from inspector.products.slab.settings import PAPER_SETS, SlabSettings
from inspector.products.slab.sorter.process import Sorter
from inspector_models.arrays import Array
from inspector_simulators.rig import SlabRig

_WORKING_PIXELS = 700_000  # Veins are measured on a slab shrunk to about this, and then halved.
_FLAT_BELT = 6.0  # The deviation of grey levels, after shading is taken off.


class Slab(Product[SlabSettings, SlabMeasurement]):
    """Measures slabs; transparent pixels are no stone. It takes the fields of `SlabSettings`."""

    name = "slab"
    Settings = SlabSettings
    FEATURE_SETS = FEATURE_SETS
    PAPER_SETS = PAPER_SETS
    METHODS = ("default", "paper", "lvq")
    PROCESS = Sorter
    SIMULATOR = SlabRig

    def __init__(self, feature_sets: Sequence[str] | None = None, **settings: Any) -> None:
        super().__init__(feature_sets, **settings)
        gains = self.settings.flat_field
        self._flat_field = FlatField(gains.size, gains.gains) if gains else None

    def find(
        self, image: Array, context: Context | None, white_level: int | None
    ) -> SlabMeasurement:
        settings = self.settings
        pixels.check(image)
        channels = image.shape[2] if image.ndim == 3 else 1
        if channels == 1 and settings.in_colour:
            raise ImageError("not_colour", codes.of("not_colour").text)
        if channels == 1 or settings.in_colour is False:
            rgb = cv2.cvtColor(pixels.to_grey(image, white_level), cv2.COLOR_GRAY2RGB)
        else:
            rgb = np.ascontiguousarray(pixels.to_8_bits(image[..., :3], white_level))
        if self._flat_field:
            rgb = self._flat_field.apply(rgb)
        opaque = image[..., 3] > image[..., 3].max() // 2 if channels == 4 else None
        if opaque is not None and not opaque.all():
            outline = finding.outline_of(opaque)
        else:
            outline = finding.find_slab(rgb, settings.belt)
        if bare := self._is_bare(rgb, outline):
            outline = finding.Outline(np.s_[:, :], None, None)
        area = rgb[outline.box].size / 3
        shrink = settings.shrink or max(round(math.sqrt(area / _WORKING_PIXELS) + 0.2), 1)
        return SlabMeasurement({}, rgb, outline, shrink, bare, settings.distance == "manhattan")

    def sample_image(self) -> Array:
        width, height = self._flat_field.size if self._flat_field else (128, 96)
        frame = np.full((height, width, 3), self.settings.belt or 20, np.uint8)
        top, left = height // 3, width // 3
        frame[top : top + 40, left : left + 50] += np.array([130, 125, 120], np.uint8)
        return frame

    def disturbed(self, image: Array, rng: np.random.Generator) -> Array:
        if not self._flat_field:  # That belongs to the frame's own sides.
            image = np.rot90(image, int(rng.integers(4)))[:: rng.choice([-1, 1])]
        image = cv2.GaussianBlur(np.ascontiguousarray(image), (5, 5), rng.uniform(0.2, 0.6))
        tint = rng.uniform(0.995, 1.005, 3) if self.settings.in_colour else np.ones(3)
        return cv2.multiply(image, np.array([*(rng.uniform(0.98, 1.02) * tint), 1]))

    def frozen_on(self, images: Sequence[Array], white_level: int | None) -> Self:
        settings = self.settings
        white = settings.white_level or white_level or pixels.find_white_level(images) or 65535
        in_colour = settings.in_colour
        if in_colour is None:
            coloured = sum(image.ndim == 3 and image.shape[2] > 1 for image in images)
            in_colour = coloured > len(images) / 2
        loose = self.changed(in_colour=None, empty_below=0)
        slabs = [loose.find(image, None, white) for image in images]
        belts = [slab.outline.belt for slab in slabs if slab.outline.belt]
        usual_belt = np.median(belts, axis=0).tolist() if 2 * len(belts) > len(slabs) else None
        darkest = min(slab.quality["brightness"] for slab in slabs)
        return self.changed(
            white_level=white,
            in_colour=in_colour,
            belt=settings.belt or usual_belt,
            empty_below=round(min(settings.empty_below, 0.6 * darkest), 1),
            shrink=int(np.median([slab.shrink for slab in slabs])),
        )

    def class_reference(self, frames: Sequence[Features], usual: Ranges) -> list[float] | None:
        if "lab" not in frames[0]:
            return None
        return list(np.median([frame["lab"] for frame in frames], axis=0).round(2).tolist())

    def check_picture(self, measurement: SlabMeasurement, usual: Ranges) -> Reason | None:
        return checks.check_picture(measurement, usual)

    def findings(
        self, measurement: SlabMeasurement, judgement: Judgement, grader: Grader, on_line: bool
    ) -> SlabFindings | None:
        if judgement.evidence and grader.model.references:
            return findings_of(measurement, grader.model)
        return None

    def overlay(self, picture: Array, measurement: SlabMeasurement) -> None:
        overlay.draw(picture, measurement)

    def _is_bare(self, rgb: Array, outline: finding.Outline) -> bool:
        if outline.mask is not None:
            return not outline.mask.size
        stride = max(max(rgb.shape[:2]) // 24, 1)
        mean = np.array(cv2.mean(rgb[::stride, ::stride])[:3])
        dim = mean.max() < self.settings.empty_below
        if belt := self.settings.belt:
            # A belt is its own colour in any light; stone that fills the frame is not.
            light = mean.sum() / max(sum(belt), 1)
            if light < 1.3 and np.abs(mean - light * np.array(belt)).max() < 6:
                return bool(light > 0.75 or dim)
        if not dim:
            return False
        grey = finding.overview(rgb)[..., 1].astype(np.float32)
        return bool((grey - cv2.GaussianBlur(grey, (0, 0), 12)).std() < _FLAT_BELT)
