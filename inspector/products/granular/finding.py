"""From an image to its particles, under settings that leave nothing open but the threshold."""

import cv2
import numpy as np

from inspector.errors import ImageError
from inspector.imaging import pixels
from inspector.products.granular import field, segment
from inspector.products.granular.field import Field
from inspector.products.granular.kernels import census, mixing, packed_masks
from inspector.products.granular.measurement import GranularMeasurement
from inspector.products.granular.segment import View
from inspector.products.granular.settings import GranularSettings, Polarity
from inspector_models.arrays import Array

MAX_PARTICLES = 100_000
NO_DIRT = np.empty((0, 4), np.int32)
_LARGEST_CUT_OUT = 0.3  # Of all that is opaque.


def in_field(image: Array, settings: GranularSettings) -> tuple[Array, Field]:
    """Return an 8-bit image as grey or RGB, and the part of it that is to be measured."""
    area = field.given(image.shape[0], image.shape[1], settings.region, settings.mask)
    if image.ndim == 3 and image.shape[2] == 4:
        image, area = _without_alpha(image, area, settings.particles)
    return pixels.grey_or_rgb(image), area


def _without_alpha(image: Array, area: Field, polarity: Polarity | None) -> tuple[Array, Field]:
    """What is transparent is masked, unless the opaque parts are themselves the particles."""
    rgb = np.ascontiguousarray(image[..., :3])
    alpha = np.ascontiguousarray(image[..., 3])
    opaque = (alpha > alpha.max() // 2).view(np.uint8)
    if opaque.all() or not opaque.any():
        return rgb, area
    piece_areas = cv2.connectedComponentsWithStats(opaque)[2][1:, cv2.CC_STAT_AREA]
    is_plain = cv2.meanStdDev(rgb, mask=opaque)[1].max() < 1
    if is_plain or piece_areas.max() < _LARGEST_CUT_OUT * piece_areas.sum():
        return ~alpha if polarity == "dark" else alpha, area
    return rgb, area.within(opaque)


def view_of(image: Array, area: Field, settings: GranularSettings) -> View:
    grey = pixels.luminance(image)
    view = View(image, grey, grey, area, settings.channels)
    if settings.channels:
        if image.ndim == 2:
            raise ImageError("not_colour", "the image is grey, and the model was trained on colour")
        view = view._replace(levels=mixing.mixed(image, *settings.channels))
    if settings.both_sides:
        view = view.folded(settings.shade)
    if settings.smoothing_px:
        view = view.smoothed(settings.smoothing_px)
    if settings.closing_px and settings.particles:
        view = view.closed(settings.closing_px, settings.particles)
    return view


def measured(
    view: View, polarity: Polarity, settings: GranularSettings, dirt: Array
) -> GranularMeasurement:
    min_area = settings.min_area_px
    if settings.threshold is not None:
        found = segment.at_grey_level(view, polarity, int(settings.threshold))
    else:
        found = segment.over_background(view, polarity, settings.contrast)
        if settings.brightness:
            found = segment.relit(found, settings.brightness, settings.highlights)
        min_area = segment.speck_free_area(found, min_area)
    if dirt.size:
        found = segment.without_specks(found, dirt)

    area = view.field
    most_words = 1_000_000 + view.grey.size // 4
    chosen, table, *packed = census.take(
        found.blobs[:], found.greys, area.bounds, area.rim, view.grey.shape[1], min_area, most_words
    )
    if chosen.size > MAX_PARTICLES:
        text = f"{chosen.size:,} particles are past the limit of {MAX_PARTICLES:,}"
        raise ImageError("too_intricate", text)
    masks = packed_masks.PackedMasks(*packed)
    if not masks.mask.size:
        raise ImageError("too_intricate", "the frame is stripes or noise, not particles")
    return GranularMeasurement(
        {}, view, polarity, found, chosen, masks, table, dirt, min_area, settings
    )
