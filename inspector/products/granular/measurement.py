"""What is known about one frame of particles."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inspector.calibration import Diameter, Sizing
from inspector.contracts.messages import Reason
from inspector.grading.product import FEED, Measurement
from inspector.products.granular import segment, sizes, verdict
from inspector.products.granular.doubts import Doubts
from inspector.products.granular.kernels import (
    blobs,
    edges,
    fates,
    grain_features,
    packed_masks,
    painting,
    particles,
)
from inspector.products.granular.segment import View
from inspector.products.granular.separation import Separation, separate
from inspector.products.granular.settings import GranularSettings, Polarity
from inspector.products.granular.verdict import Verdict
from inspector_models.arrays import Array

_A_BED = Reason(code="too_crowded", text="A packed bed has no size")
_BOLDNESS_OF_FORMAT_1 = 0.5  # It gives about as many grains as such a model was trained on.
_FULL = 0.4  # Of the field.
_HIDDEN_A_COVER = 0.9  # The share of falling grains that others hide, over the cover.


@dataclass
class GranularMeasurement(Measurement):
    """Features, and further views that are worked out from the frame when first asked for."""

    view: View
    polarity: Polarity
    segmentation: segment.Segmentation
    chosen: Array
    """The blobs that count as particles: whole, large enough, and no dirt."""
    masks: packed_masks.PackedMasks
    table: Array
    """A row for each of `particles.NAMES` and a few more, with a column a particle."""
    dirt: Array
    """The boxes of the specks that were left out."""
    min_area: int
    settings: GranularSettings

    @property
    def grey(self) -> Array:
        return self.view.grey

    @property
    def particles(self) -> int:
        return self.chosen.size

    @property
    def empty(self) -> bool:
        if self.settings.packed_bed:
            return not self.segmentation.greys.size
        return not (self.chosen.size or self.separation.whole.any())

    @property
    def cover(self) -> float:
        """The share of the field that the product covers."""
        return self.segmentation.greys.size / self.view.field.area

    @property
    def boxes(self) -> Array:
        """Each particle's left, top, past-right and past-bottom."""
        return self.segmentation.blobs.boxes[self.chosen]

    @cached_property
    def labels(self) -> Array:
        """An image with i + 1 on the pixels of particle i, and 0 elsewhere."""
        found = self.segmentation.blobs
        owners = np.zeros(found.areas.size, np.int32)
        owners[self.chosen] = np.arange(1, self.particles + 1)
        return painting.paint(found.runs, found.first_run, owners, *self.grey.shape)

    @cached_property
    def separation(self) -> Separation:
        solidities = self.table[particles.SOLIDITY]
        boldness = _BOLDNESS_OF_FORMAT_1 if self.settings.of_format_1 else 1.0
        return separate(
            self.segmentation, self.view.field, self.min_area, self.chosen, solidities, boldness
        )

    @cached_property
    def grains(self) -> Array:
        """Rows of `grain_features.NAMES`, with a column for each grain clear of the border."""
        found, parts = self.segmentation, self.separation
        greys = blobs.mean_greys(found.greys, found.blobs.areas)
        alone = self.table.take(particles.WHOLE_GRAIN_ROWS, axis=0)
        return grain_features.describe(
            parts.table, parts.blobs, parts.whole, self.chosen, alone, greys
        )

    def judged(self, diameter: Diameter = "area", largest_px: float = math.inf) -> Verdict:
        """Return what becomes of each grain. One past `largest_px` is a lump."""
        field, overlaps = self.view.field, self.settings.overlapping
        found = verdict.judge(
            self.segmentation, self.separation, field, overlaps, diameter, largest_px
        )
        if self.settings.packed_bed:
            return found._replace(reason=_A_BED)
        return found if found.reason else found._replace(reason=self.doubts.reason)

    @cached_property
    def doubts(self) -> Doubts:
        was_searched = self.settings.searches
        return Doubts(self.view, self.polarity, self.segmentation, self.separation, was_searched)

    @cached_property
    def verdict(self) -> Verdict:
        return self.judged()

    @cached_property
    def size(self) -> sizes.Size | None:
        """The volume-weighted distribution of area-equivalent diameters, if it can be trusted."""
        if self.size_reason:
            return None
        return sizes.size_of([self.verdict.grains], Sizing(self.settings.um_per_px))

    @property
    def size_reason(self) -> Reason | None:
        """Why there is no size."""
        return self.verdict.reason

    @property
    def is_packed(self) -> bool:
        """Whether the product fills the view, so that no grain can be told from the next."""
        if self.segmentation.is_packed:
            return True
        return self.cover > _FULL and self.size_reason is not None

    @cached_property
    def grain_labels(self) -> Array:
        """An image with i + 1 on the pixels of the i-th grain that is sized, and 0 elsewhere."""
        sized = self.verdict.fates == fates.SIZED
        return self.separation.labels(self.segmentation, sized * sized.cumsum())

    @cached_property
    def quality(self) -> dict[str, float]:
        found = self.segmentation
        across, along, probed = edges.sharpness(
            found.flat, found.blobs.runs, found.blobs.first_run, self.chosen
        )
        table = self.grains
        background = found.background
        if background is None or self.view.mix or self.view.is_folded:
            background = segment.background_level(self.view, self.polarity)
        lengths, widths = grain_features.mean_extents(table)
        amount = max(self.particles, 1)
        grains = table.shape[1] * math.exp(_HIDDEN_A_COVER * self.cover)
        if self.settings.packed_bed:  # It has no count.
            amount = grains = 1
        return {
            "background": background,
            "noise": found.noise,
            "brightness": found.brightness,
            "clipped": found.clipped,
            "amount": amount,
            FEED: grains,
            "grain_length_px": lengths,
            "grain_width_px": widths,
            "sharpness_across": across,
            "sharpness_along": along,
            "probed": probed,
            "overlooked": self.doubts.overlooked,
        }
