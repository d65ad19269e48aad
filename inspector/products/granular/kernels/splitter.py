"""Tell apart the grains of a frame, however many touch or overlap.

An outline is cut at its notches into arcs. Each arc is then given the arc with which its grain
goes on, over a hidden stretch or through the notch, so that the whole costs least.
"""

import numpy as np

from inspector.products.granular.kernels import bridges, grains, matching, notches, outlines
from inspector_models.arrays import Array
from inspector_models.jit import joining

_CONVEX_ENOUGH = 0.975
_RETRIES = 3


@joining(bridges, grains, matching, notches, outlines)
def split(
    flat: Array,
    threshold: int,
    histogram: Array,
    blobs: tuple[Array, Array, Array],
    min_area: int,
    chosen: Array,
    solidities: Array,
    bounds: tuple[int, int, int, int],
    boldness: float,
) -> tuple[Array, Array, Array, Array, Array, int]:
    """Return the fields of a `Separation`. `solidities` are those of the `chosen` blobs."""
    runs, first_run, areas = blobs
    convex = np.zeros(areas.size, np.bool_)
    convex[chosen] = solidities >= _CONVEX_ENOUGH
    wanted = np.flatnonzero(areas >= min_area)
    crisp = outlines.is_crisp(histogram, threshold, len(runs))
    points, first_point, first_loop = outlines.trace(
        flat, threshold, runs, first_run, areas, wanted, crisp
    )
    thicknesses = outlines.thicknesses(first_point, first_loop, areas[wanted], convex[wanted])
    ends, shapes, first_notch = notches.find(points, first_point, first_loop, thicknesses, crisp)
    shapes[:, notches.STRENGTH] *= boldness
    targets, costs = bridges.candidates(
        flat, threshold, points, ends, shapes, first_notch[first_loop], thicknesses
    )
    onwards = matching.cheapest(targets, costs)
    for _ in range(_RETRIES):
        if not bridges.strike_out_futile(targets, costs, onwards, first_notch):
            break
        onwards = matching.cheapest(targets, costs)
    table, parents, outline, starts = grains.assemble(
        flat,
        threshold,
        points,
        first_point,
        first_loop,
        ends,
        shapes,
        first_notch,
        onwards,
        areas[wanted],
    )
    holes = first_point.size - 1 - wanted.size
    return table, wanted[parents], outline, starts, grains.clear_of(table, *bounds), holes
