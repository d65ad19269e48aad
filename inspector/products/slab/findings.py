"""What a slab's decision says besides its grades."""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from inspector.contracts import messages
from inspector.products.slab.colour import ciede2000
from inspector.products.slab.defect_finder import Defect
from inspector.products.slab.measurement import SlabMeasurement
from inspector.products.slab.outline import Box
from inspector_models.store import Model


class SlabFindings(BaseModel):
    colour: messages.Colour | None
    shape: messages.Shape | None
    defects: messages.Defects | None
    light: messages.Light | None


class Units:
    """Gives lengths and areas in mm where the scale is known, and else in pixels."""

    def __init__(self, um_per_px: float | None) -> None:
        self.name: messages.SlabUnit = "mm" if um_per_px else "px"
        self.a_pixel = um_per_px / 1000 if um_per_px else 1.0

    def length(self, pixels: float) -> float:
        return round(pixels * self.a_pixel, 2)

    def area(self, pixels: float) -> float:
        return round(pixels * self.a_pixel**2, 2)


def _moved(box: Box, left: int, top: int) -> Box:
    return box[0] + left, box[1] + top, box[2], box[3]


def colour_of(slab: SlabMeasurement, model: Model) -> messages.Colour | None:
    if not model.references:
        return None
    lab = slab.features["lab"].round(2).tolist()
    delta_e = {}
    for grade in model.grades:
        references = zip(grade.classes, model.references[grade.name], strict=True)
        delta_e[grade.name] = {name: round(ciede2000(each, lab), 2) for name, each in references}
    return messages.Colour(lab=lab, delta_e=delta_e)


def shape_of(slab: SlabMeasurement, units: Units) -> messages.Shape | None:
    figure = slab.figure
    if not figure or figure.is_cut:
        return None
    length, width = map(units.length, figure.whole)
    return messages.Shape(
        unit=units.name,
        length=units.length(figure.length),
        width=units.length(figure.width),
        area=units.area(figure.area),
        out_of_square_deg=round(figure.skew_deg, 2),
        whole_rectangle=messages.Rectangle(length=length, width=width),
        missing=[
            messages.Missing(
                kind=gap.kind, box=_moved(gap.box, *slab.origin), area=units.area(gap.area)
            )
            for gap in figure.gaps
        ],
        pieces=slab.outline.pieces,
    )


def defects_of(
    slab: SlabMeasurement, score: float, found: Sequence[Defect], units: Units
) -> messages.Defects:
    rows, columns = slab.outline.box
    corner = slab.origin[0] + (columns.start or 0), slab.origin[1] + (rows.start or 0)
    described = [
        messages.Defect(
            kind=each.kind,
            score=round(each.score, 3),
            box=_moved(each.box, *corner),
            size=units.length(each.length),
            area=units.area(each.area),
        )
        for each in found
    ]
    return messages.Defects(score=round(score, 3), unit=units.name, found=described)


def light_of(slab: SlabMeasurement) -> messages.Light | None:
    if not (drift := slab.drift):
        return None
    level, tint = (round(math.expm1(each), 3) for each in (drift.level, drift.tint))
    return messages.Light(source=drift.source, level=level, tint=tint)
