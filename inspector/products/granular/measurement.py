"""What is known about one frame of particles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inspector.calibration import Diameter, Sizing
from inspector.grading.product import Measurement
from inspector.products.granular import segment, sizes
from inspector.products.granular.kernels import edges, grains, packed_masks, particles
from inspector.products.granular.settings import Polarity
from inspector_models.arrays import Array

_UNSEEN_OVERLAP = 0.2  # Found on the simulator, from 1 to 16% of the frame covered.


@dataclass
class GranularMeasurement(Measurement):
    """Features, and further views that are worked out from the frame when first asked for."""

    grey: Array
    polarity: Polarity
    segmentation: segment.Segmentation
    chosen: Array
    """The blobs that count as particles: whole, large enough, and no dirt."""
    masks: packed_masks.PackedMasks
    table: Array
    """A row for each of `particles.NAMES` and a few more, with a column a particle."""
    dirt: Array
    """The boxes of the specks that were left out."""
    um_per_px: float | None

    @property
    def particles(self) -> int:
        return self.chosen.size

    @property
    def empty(self) -> bool:
        return not self.chosen.size

    @property
    def boxes(self) -> Array:
        """Each particle's left, top, past-right and past-bottom."""
        return self.segmentation.blobs.boxes[self.chosen]

    @cached_property
    def labels(self) -> Array:
        """An image with i + 1 on the pixels of particle i, and 0 elsewhere."""
        found = self.segmentation.blobs
        numbers = np.zeros(found.areas.size, np.int32)
        numbers[self.chosen] = np.arange(1, self.particles + 1)
        y, start, stop = found.runs.T
        of_run = np.repeat(numbers, np.diff(found.first_run))
        steps = np.zeros((self.grey.shape[0], self.grey.shape[1] + 1), np.int32)
        steps[y, start] = of_run
        steps[y, stop] = -of_run
        return steps.cumsum(axis=1, dtype=np.int32)[:, :-1]

    @cached_property
    def grains(self) -> tuple[Array, Array]:
        """Rows of `grains.NAMES` with a column a grain, and the particle that each is part of."""
        return self._separate(feret=False)

    def _separate(self, feret: bool) -> tuple[Array, Array]:
        found = self.segmentation
        starts = found.blobs.runs[found.blobs.first_run[self.chosen]]
        whole = self.table[particles.WHOLE_GRAIN_ROWS]
        return grains.separate(found.flat, found.threshold, starts, whole, feret)

    def sized(self, diameter: Diameter = "area") -> sizes.Grains:
        """Return the grains' diameters, with their edges at half height, and their weights."""
        found = self.segmentation
        table, parents = self._separate(feret=True) if diameter == "feret" else self.grains
        areas = table[0]
        if found.background is not None:
            shares = sizes.half_height_shares(found.greys, found.blobs.areas, self.chosen)
            areas = areas * shares[parents]
        # For the overlaps that showed a notch, there were others that showed none.
        parted = np.bincount(parents)[parents] > 1
        overlap = _UNSEEN_OVERLAP * parted.sum() / max(parted.size, 1)
        areas = np.where(parted, areas, areas * (1 - overlap))
        diameters = np.sqrt(areas * 4 / np.pi)
        if diameter == "feret":
            diameters = np.maximum(table[2] + diameters - np.sqrt(table[0] * 4 / np.pi), 1)
        weights = sizes.border_weights(self.boxes, *self.grey.shape)
        return sizes.Grains(diameters, weights[parents], int(np.sum(weights == 0)))

    @cached_property
    def size(self) -> sizes.Size | None:
        """The volume-weighted distribution of area-equivalent diameters."""
        return sizes.size_of([self.sized()], Sizing(self.um_per_px))

    @cached_property
    def quality(self) -> dict[str, float]:
        found = self.segmentation
        across, along, probed = edges.sharpness(
            found.flat, found.blobs.runs, found.blobs.first_run, self.chosen
        )
        table = self.grains[0]
        background = found.background
        if background is None:
            background = segment.background_level(self.grey, self.polarity)
        lengths, widths = table[1:3] @ table[0] / max(table[0].sum(), 1)  # Means by area.
        return {
            "background": background,
            "noise": found.noise,
            "brightness": found.brightness,
            "clipped": found.clipped,
            "amount": self.particles,
            "grain_length_px": lengths,
            "grain_width_px": widths,
            "sharpness_across": across,
            "sharpness_along": along,
            "probed": probed,
        }
