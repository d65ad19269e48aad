"""Draw the slab's outline and its veins, and box what is wrong with it."""

from collections.abc import Mapping
from typing import Any

import cv2

from inspector.imaging import pictures
from inspector.products.slab.measurement import SlabMeasurement
from inspector.products.slab.veins import vein_map
from inspector_models.arrays import Array

_RED, _AMBER = (235, 40, 40), (255, 170, 0)
_CLEARANCE = 4


def draw(picture: Array, slab: SlabMeasurement) -> None:
    if slab.empty:
        return
    scale = picture.shape[1] / slab.whole_frame.shape[1]
    rows, columns = (
        slice(*(round(scale * (start + end)) for end in span.indices(side)[:2]))
        for span, start, side in zip(
            slab.outline.box, slab.origin[::-1], slab.frame.shape, strict=False
        )
    )
    stone = picture[rows, columns].copy()
    if stone.size:
        pictures.outline(stone, slab.mask)
        pictures.outline(stone, vein_map(*slab.reduced))
        picture[rows, columns] = stone


def mark(picture: Array, scale: float, decision: Mapping[str, Any]) -> None:
    is_broken = (decision["reason"] or {}).get("code") == "broken"
    for gap in (decision.get("shape") or {}).get("missing", ()):
        _box(picture, scale, gap, _RED if is_broken else _AMBER)
    for defect in (decision.get("defects") or {}).get("found", ()):
        _box(picture, scale, defect, _RED)


def _box(picture: Array, scale: float, thing: Mapping[str, Any], ink: tuple[int, ...]) -> None:
    left, top, width, height = (round(scale * each) for each in thing["box"])
    size = max(max(picture.shape) / 700, 0.8)
    stroke = round(1.5 * size)
    start = (left - _CLEARANCE, top - _CLEARANCE)
    cv2.rectangle(
        picture, start, (left + width + _CLEARANCE, top + height + _CLEARANCE), ink, stroke
    )
    place = (
        max(min(start[0], picture.shape[1] - round(55 * size)), 0),
        max(start[1] - 4, round(12 * size)),
    )
    cv2.putText(
        picture, thing["kind"], place, cv2.FONT_HERSHEY_SIMPLEX, 0.5 * size, ink, 1, cv2.LINE_AA
    )
