"""Draw the slab's outline and its veins."""

from inspector.imaging import pictures
from inspector.products.slab.measurement import SlabMeasurement
from inspector.products.slab.veins import vein_map
from inspector_models.arrays import Array


def draw(picture: Array, slab: SlabMeasurement) -> None:
    if slab.empty:
        return
    scale = picture.shape[1] / slab.frame.shape[1]
    rows, columns = (_scaled(span, scale) for span in slab.outline.box)
    stone = picture[rows, columns].copy()
    pictures.outline(stone, slab.mask)
    pictures.outline(stone, vein_map(*slab.reduced))
    picture[rows, columns] = stone


def _scaled(span: slice, scale: float) -> slice:
    if span.stop is None:
        return span
    return slice(round(span.start * scale), round(span.stop * scale))
