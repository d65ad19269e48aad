"""Draw each grain in the colour of its fate, and what was not measured."""

import cv2
import numpy as np

from inspector.products.granular.kernels import fates
from inspector.products.granular.measurement import GranularMeasurement
from inspector.products.granular.verdict import Verdict
from inspector_models.arrays import Array

_COLOURS = {
    fates.SIZED: (70, 190, 255),
    fates.CUT: (150, 150, 150),
    fates.CLUMP: (255, 40, 40),
    fates.BLURRED: (230, 70, 255),
    fates.OVERSIZE: (255, 230, 0),
}
_DIRT = (255, 150, 0)
_SHIFT = 4  # Bits of a coordinate that are fractions of a pixel.
_BANNER_PX = 26


def draw(picture: Array, seen: GranularMeasurement, verdict: Verdict) -> None:
    scale = picture.shape[1] / seen.grey.shape[1]
    _dim_outside(picture, seen)
    if not seen.settings.packed_bed:
        _draw_grains(picture, seen, verdict, scale)
    for left, top, right, bottom in np.rint(seen.dirt * scale).astype(int).tolist():
        cv2.rectangle(picture, (left, top), (right, bottom), _DIRT, 2)
    if verdict.reason and verdict.reason.code != "empty":
        picture[:_BANNER_PX] = 0
        text = f"No size: {verdict.reason.code}"
        cv2.putText(picture, text, (6, _BANNER_PX - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3)


def _dim_outside(picture: Array, seen: GranularMeasurement) -> None:
    field = seen.view.field
    if field.area < seen.grey.size:
        inside = field.painted(seen.grey.shape)
        shown = cv2.resize(inside, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        picture[shown == 0] = picture[shown == 0] // 3 + 40


def _draw_grains(picture: Array, seen: GranularMeasurement, verdict: Verdict, scale: float) -> None:
    parts = seen.separation
    points = (parts.outline[:2, : parts.first_point[-1]].T + 0.5) * scale - 0.5
    corners = np.rint(points * (1 << _SHIFT)).astype(np.int32, order="C")
    polygons = np.split(corners, parts.first_point[1:-1])
    for fate, colour in _COLOURS.items():
        own = [polygons[grain] for grain in np.flatnonzero(verdict.fates == fate)]
        thickness = 1 + max(picture.shape) // 1400 + (fate == fates.OVERSIZE)
        cv2.polylines(picture, own, True, colour, thickness, cv2.LINE_AA, _SHIFT)
