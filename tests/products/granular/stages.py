"""A frame on its way through the kernels that part clumps."""

from functools import cached_property
from itertools import pairwise, starmap

import numpy as np

from inspector.products.granular import segment
from inspector.products.granular.kernels import (
    bridges,
    grains,
    matching,
    notches,
    outlines,
)
from tests.products.granular import separation_twins as twins
from tests.products.granular.twins import blobs as blob_masks

THRESHOLD = 100


def spans(firsts):
    return list(starmap(range, pairwise(firsts)))


def as_complex(rows):
    return rows[0].astype(float) + 1j * rows[1].astype(float)


class Stages:
    """What each kernel makes of a frame, joined up as in `separation.separate`."""

    def __init__(self, flat, threshold=THRESHOLD, min_area=1, convex=()):
        self.flat = flat
        self.threshold = threshold
        self.min_area = min_area
        self.blobs = segment.cut(flat, threshold).blobs
        runs, first_run, _, areas = self.blobs
        self.wanted = np.flatnonzero(areas >= min_area)
        self.areas = areas[self.wanted]
        self.traced = outlines.trace(flat, threshold, runs, first_run, areas, self.wanted, False)
        is_convex = np.isin(self.wanted, convex)
        self.thicknesses = outlines.thicknesses(*self.traced[1:], self.areas, is_convex)
        self.points = as_complex(self.traced.points[:, : self.traced.first_point[-1]])
        self.notched = notches.find(*self.traced, self.thicknesses, False)
        ends, shapes, first_notch = self.notched
        self.first_of_blob = first_notch[self.traced.first_loop]
        self.targets, self.costs = bridges.candidates(
            flat, threshold, self.traced.points, ends, shapes, self.first_of_blob, self.thicknesses
        )
        self.onwards = matching.cheapest(self.targets, self.costs)
        self.table, self.parents, self.outline, self.first_point = grains.assemble(
            flat, threshold, *self.traced, *self.notched, self.onwards, self.areas
        )

    @cached_property
    def masks(self):
        return blob_masks(self.flat > self.threshold)

    @cached_property
    def loops(self):
        """A list of loops for each blob."""
        every = [self.points[span] for span in spans(self.traced.first_point)]
        return [every[first:past] for first, past in pairwise(self.traced.first_loop)]

    @cached_property
    def notches(self):
        return [
            twins.Notch(*ends, complex(*shape[:2]), complex(*shape[2:4]), shape[notches.STRENGTH])
            for ends, shape in zip(self.notched.ends, self.notched.shapes.tolist(), strict=True)
        ]

    @cached_property
    def polygons(self):
        return [as_complex(self.outline[:, span]) for span in spans(self.first_point)]
