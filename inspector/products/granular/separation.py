"""The grains of a frame, once those that touch or overlap have been told apart."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from inspector.products.granular.field import Field
from inspector.products.granular.kernels import fates, grains, painting, splitter
from inspector.products.granular.segment import Segmentation
from inspector_models.arrays import Array


@dataclass
class Separation:
    """Every grain, those that the border cuts among them."""

    table: Array
    """A row for each of the columns named in `kernels.grains`, with a column a grain."""
    blobs: Array
    """The blob that each is part of."""
    outline: Array
    """Rows of x, y and whether the point is seen, grain after grain."""
    first_point: Array
    whole: Array
    """Whether each is clear of the border."""
    holes: int
    """How many the blobs have: gaps between grains, or dark spots on them."""

    @cached_property
    def parted(self) -> Array:
        """Whether each shares its blob."""
        return np.asarray(np.bincount(self.blobs)[self.blobs] > 1)

    @property
    def count(self) -> float:
        """How many grains of the typical area they add up to."""
        areas = self.table[grains.AREA]
        return float(areas.sum() / max(fates.weighted_rank(areas, areas * self.whole, 0.5), 1))

    @cached_property
    def typical_width(self) -> float:
        table = self.table
        return fates.weighted_rank(table[grains.WIDTH], table[grains.AREA] * self.whole, 0.6)

    @property
    def extents(self) -> tuple[Array, Array]:
        """The width and the height of each one's box."""
        table = self.table
        return table[grains.RIGHT] - table[grains.LEFT], table[grains.BOTTOM] - table[grains.TOP]

    def polygon(self, grain: int) -> Array:
        return self.outline[:2, self.first_point[grain] : self.first_point[grain + 1]].T

    def labels(self, found: Segmentation, numbers: Array) -> Array:
        """Return an image with each grain's number on its pixels. The smaller lies on top."""
        places = np.zeros(found.flat.shape, np.int32)
        parted = np.flatnonzero(self.parted)
        for grain in parted[np.argsort(-self.table[grains.AREA, parted])].tolist():
            corners = np.rint(16 * self.polygon(grain)).astype(np.int32)
            cv2.fillPoly(places, [corners], int(numbers[grain]), shift=4)
        owners = np.zeros(found.blobs.areas.size, np.int32)
        owners[self.blobs] = np.where(self.parted, -1, numbers)
        height, width = found.flat.shape
        labels = painting.paint(found.blobs.runs, found.blobs.first_run, owners, height, width)
        np.copyto(labels, places, where=labels < 0)
        return labels


def separate(
    found: Segmentation,
    field: Field,
    min_area: int,
    chosen: Array,
    solidities: Array,
    boldness: float,
) -> Separation:
    """The `solidities` of the `chosen` blobs spare the convex ones a search for notches."""
    runs, first_run, _, areas = found.blobs
    blobs = (runs, first_run, areas)
    parts = Separation(
        *splitter.split(
            found.flat,
            found.threshold,
            found.histogram,
            blobs,
            min_area,
            chosen,
            solidities,
            field.bounds,
            boldness,
        )
    )
    if field.inside is not None:
        parts.whole &= grains.clear_of_rim(parts.outline, parts.first_point, field.rim)
    return parts
