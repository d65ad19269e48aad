"""Measure a frame of which nothing is known: try the likely ways to see it, and keep the best."""

from contextlib import suppress

import numpy as np

from inspector.errors import ImageError
from inspector.products.granular import colours, field, finding, segment
from inspector.products.granular.field import Field
from inspector.products.granular.kernels import fates, lighting
from inspector.products.granular.kernels.grains import AREA, FULLNESS, NOTCHES, SEEN, WIDTH
from inspector.products.granular.measurement import GranularMeasurement
from inspector.products.granular.segment import View
from inspector.products.granular.settings import GranularSettings, Polarity
from inspector_models.arrays import Array

_GRAIN_LIKE = 0.93  # The fullness of most grains, and of few gaps between grains.
_CONVINCING = 0.7  # Of the area of the whole grains.
_PLAIN_LEAN = 0.6
_PLAIN_COVER = 0.25
_FLAWLESS = 0.8
_AS_SOUND = 0.04
_MOST_SMOOTHED_COVER = 0.6  # Beyond it, smoothing fills what little ground shows.
_BORDER_LOSS = 0.75
_SMALL = 0.02  # Of the frame. A round view and its parts are larger.
_FEW_HOLES = 5
_MERGED = 1.5
_TIGHT_BLOB, _TIGHT_SEEN, _TIGHT_SHARE = 0.2, 0.6, 0.4
_HIGHER_CUTS = (0.5, 0.62, 0.74)
_LEAST_KEPT = 0.85
_SMOOTHINGS = 2
_SMOOTHING_A_WIDTH = 1 / 35
_LEAST_SMOOTHING_PX = 0.8


def find(
    image: Array, settings: GranularSettings, dirt: Array = finding.NO_DIRT
) -> GranularMeasurement:
    """Measure an image of 8 bits, and search for as much as the settings leave open."""
    image, area = finding.in_field(image, settings)
    if settings.searches:
        return _unaided(image, area, settings, dirt)
    view = finding.view_of(image, area, settings)
    return finding.measured(view, settings.particles or side_of(view), settings, dirt)


def afresh(seen: GranularMeasurement, polarity: Polarity | None) -> GranularMeasurement:
    """Measure the same view without a model's levels, and with this polarity or the better."""
    settings = GranularSettings()
    if polarity:
        return finding.measured(seen.view, polarity, settings, seen.dirt)
    return _on_better_side(seen.view, settings, seen.dirt)


def at_best_level(
    view: View, polarity: Polarity, settings: GranularSettings
) -> GranularMeasurement:
    found = finding.measured(view, polarity, settings, finding.NO_DIRT)
    return _opened_up(found) if _is_tight(found) else found


def side_of(view: View) -> Polarity:
    """Return the likelier polarity."""
    return "bright" if view.mix or _lean(view) >= 0 else "dark"


def _unaided(
    image: Array, area: Field, settings: GranularSettings, dirt: Array
) -> GranularMeasurement:
    if image.ndim == 2 and image[::8, ::8].max() <= 1 and image.max() == 1:
        image = image * np.uint8(255)  # A mask of 0 and 1.
    view = finding.view_of(image, area, settings)
    inner = field.within_dead_border(view.grey, area)
    found = _in_best_channels(image, view._replace(field=inner), settings, dirt)
    if inner is not area:  # What looks like a border may be the ground about a block of grains.
        with suppress(ImageError):
            whole = _in_best_channels(image, view, settings, dirt)
            if found.empty or _BORDER_LOSS * _grain_like_area(whole, _SMALL) > _grain_like_area(
                found
            ):
                found = whole
    return _opened_up(found) if _is_tight(found) else _smoothed_if_better(found)


def _in_best_channels(
    image: Array, view: View, settings: GranularSettings, dirt: Array
) -> GranularMeasurement:
    # A mix makes the grains bright, so it cannot stand in for what a user calls dark.
    may_mix = image.ndim == 3 and not settings.channels and settings.particles != "dark"
    if may_mix and (mix := colours.find_mix(colours.samples_of(image, view.field))):
        view = finding.view_of(image, view.field, settings.model_copy(update={"channels": mix}))
    if settings.particles:
        return finding.measured(view, settings.particles, settings, dirt)
    return _on_better_side(view, settings, dirt)


def _lean(view: View) -> float:
    """Return from -1 to 1 whether what stands out of the background is dark or bright."""
    return lighting.lean(lighting.sample_tiles(segment.with_outside_at(view, None)))


def _on_better_side(view: View, settings: GranularSettings, dirt: Array) -> GranularMeasurement:
    """In a well-filled frame only shape tells the grains from the gaps between them."""
    first = side_of(view)
    found = finding.measured(view, first, settings, dirt)
    like_area = _grain_like_area(found)
    product_area = found.segmentation.greys.size
    whole_area = found.separation.table[AREA] @ found.separation.whole
    if like_area > max(_CONVINCING * whole_area, 0.1 * product_area):
        return found
    needed = like_area
    if abs(_lean(view)) > _PLAIN_LEAN and product_area < _PLAIN_COVER * view.field.area:
        needed = 2 * like_area + product_area / 2
    with suppress(ImageError):
        other = finding.measured(view, "dark" if first == "bright" else "bright", settings, dirt)
        if other.segmentation.greys.size > needed and _grain_like_area(other) > needed:
            return other
    return found


def _grain_like_area(found: GranularMeasurement, largest_share: float = 1.0) -> float:
    parts = found.separation
    areas = parts.table[AREA]
    small = areas < largest_share * found.grey.size
    return float(areas @ (parts.whole & small & (parts.table[FULLNESS] > _GRAIN_LIKE)))


def _soundness(found: GranularMeasurement) -> float:
    """Return the share of the product in grains that are full, and whose outline is seen."""
    table = found.separation.table[:, found.separation.whole]
    sound = (table[FULLNESS] > _GRAIN_LIKE) * np.minimum(table[SEEN] / 0.7, 1)
    return float(table[AREA] @ sound / max(table[AREA].sum(), 1))


def _typical_width(found: GranularMeasurement) -> float:
    parts = found.separation
    return fates.weighted_rank(parts.table[WIDTH], parts.table[AREA] * parts.whole, 0.6)


def _smoothed_if_better(sharp: GranularMeasurement) -> GranularMeasurement:
    """Speckles on a large grain look like gaps between small ones, until they are smoothed away."""
    best = found = sharp
    for _ in range(_SMOOTHINGS if sharp.cover < _MOST_SMOOTHED_COVER else 0):
        width = _typical_width(found)
        sigma = round(_SMOOTHING_A_WIDTH * width, 1)
        if sigma < max(_LEAST_SMOOTHING_PX, 1.3 * found.view.smoothing_px):
            break
        parts = found.separation
        if parts.holes < _FEW_HOLES + parts.count / 2 and _soundness(best) > _FLAWLESS:
            break
        found = finding.measured(
            sharp.view.smoothed(sigma), sharp.polarity, sharp.settings, sharp.dirt
        )
        if _typical_width(found) > _MERGED * width:
            break
        if _soundness(found) > _soundness(best) - _AS_SOUND:
            best = found
    return best


def _is_tight(found: GranularMeasurement) -> bool:
    """Say whether most of the product lies in a layer in which grains meet along their faces."""
    parts = found.separation
    areas = parts.table[AREA]
    in_large_blob = (
        found.segmentation.blobs.areas[parts.blobs] > _TIGHT_BLOB * found.segmentation.greys.size
    )
    doubtful = (parts.table[SEEN] < _TIGHT_SEEN) | (parts.table[NOTCHES] > fates.MANY_NOTCHES)
    return bool(areas @ (in_large_blob & doubtful) > _TIGHT_SHARE * areas.sum())


def _opened_up(low: GranularMeasurement) -> GranularMeasurement:
    """The narrow gaps of a tight layer are shallow, and only a higher threshold finds them all."""
    best = low
    for share in _HIGHER_CUTS:
        contrast = int(share * low.segmentation.brightness)
        settings = low.settings.model_copy(update={"contrast": contrast})
        found = finding.measured(low.view, low.polarity, settings, low.dirt)
        if found.cover < _LEAST_KEPT * low.cover:
            break
        if _regularity(found) > _regularity(best):
            best = found
    return best


def _regularity(found: GranularMeasurement) -> float:
    """Return the area in full grains of about the typical size: neither shards nor clumps."""
    parts = found.separation
    areas = parts.table[AREA]
    like = parts.whole & (parts.table[FULLNESS] > _GRAIN_LIKE)
    typical = fates.weighted_rank(areas, areas * like, 0.5)
    alike = like & (areas > typical / 1.6) & (areas < 1.6 * typical)
    return (
        float(areas @ (alike * np.minimum(parts.table[SEEN] / 0.3, 1)))
        if np.count_nonzero(alike) >= 5
        else 0.0
    )
