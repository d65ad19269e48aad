"""Measure a frame of which nothing is known: try the likely ways to see it, and keep the best.

Each further way is tried only on a sign that the first is wrong, so most frames are cut once.
"""

from contextlib import suppress

import numpy as np

from inspector.errors import ImageError
from inspector.products.granular import colours, field, finding, merits, segment
from inspector.products.granular.field import Field
from inspector.products.granular.kernels import lighting
from inspector.products.granular.measurement import GranularMeasurement
from inspector.products.granular.segment import View
from inspector.products.granular.settings import GranularSettings, Polarity
from inspector_models.arrays import Array

_BORDER_LOSS = 0.75
_SMALL = 0.02  # Of the frame. A round view and its parts are larger.
_RESTLESS = 0.35  # Of the grains' level: with more noise, the ground may hold grains too.
_EVEN = 0.25  # Likewise.
_PLAIN_LEAN, _PLAIN_COVER = 0.6, 0.25
_LEAST_GAPS, _GAPS_SHARE, _LEAST_LAYER_CONTRAST = 20, 0.003, 50
_LAYER = 0.4  # Of the frame, in whole grains of one size.
_STRAYS = 0.12  # For each sample of product.
_MORE = 1.2  # Times the grains, and their area, for a second kind to be believed.
_HIGHER_CUTS = (0.5, 0.62, 0.74)
_LEAST_KEPT = 0.85  # Of the cover, by a higher cut.
_SMOOTHINGS = 2
_MOST_SMOOTHED_COVER = 0.6  # Beyond it, smoothing fills what little ground shows.
_SMOOTHING_A_WIDTH, _LEAST_SMOOTHING_PX = 1 / 35, 0.8
_FEW_HOLES = 5
_FLAWLESS, _AS_SOUND = 0.8, 0.04
_OVERLOOKED, _LOST, _SHADOWED = 0.15, 0.05, 0.3
_DIM = 0.2  # Of the threshold.
_CLEAN, _CLEAN_IN_NOISE = 0.93, 0.99
_QUIET = 0.2  # Of the grains' level, in noise.
_SHADES = (0.45, 1.0)
_DEEPEST_SHADE = 0.3
_MOST_CLOSED_COVER, _DENTED, _CREASED = 0.32, 0.012, 0.17
_CLOSING_A_WIDTH = 0.25
_ROUNDER, _WIDER = 0.8, 1.1
_MERGED = 1.5  # Times the width.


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


def side_of(view: View) -> Polarity:
    """Return the likelier polarity."""
    return "bright" if view.mix or view.is_folded or _lean(view) >= 0 else "dark"


def at_best_level(found: GranularMeasurement) -> GranularMeasurement:
    """Cut lower if that finds dim grains, and higher if that opens up a tight layer."""
    with suppress(ImageError):
        if lower := found.segmentation.lower_threshold:
            found = _with_more_grains(found, _cut_at(found, lower))
        if _overlooks(found) or found.view.is_folded:
            lowest = _cut_at(found, int(_DIM * found.segmentation.threshold))
            found = _with_more_grains(found, lowest) if _is_clean(lowest) else found
        found = _without_shadows(found)
    return _opened_up(found) if merits.is_tight(found) else found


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
            outside = merits.grain_area(whole, _SMALL * view.grey.size)
            if found.empty or _BORDER_LOSS * outside > merits.grain_area(found):
                found = whole
    if found.settings.threshold is not None:
        return found
    found = at_best_level(found)
    may_smooth = found.settings.contrast is None and not merits.is_tight(found)
    return _closed_if_better(_smoothed_if_better(found)) if may_smooth else found


def _in_best_channels(
    image: Array, view: View, settings: GranularSettings, dirt: Array
) -> GranularMeasurement:
    mixed = view
    # A mix makes the grains bright, so it cannot stand in for what a user calls dark.
    may_mix = image.ndim == 3 and not settings.channels and settings.particles != "dark"
    if may_mix and (mix := colours.find_mix(colours.samples_of(image, view.field))):
        mixed = finding.view_of(image, view.field, settings.model_copy(update={"channels": mix}))
    if settings.particles:
        return finding.measured(mixed, settings.particles, settings, dirt)
    found = _on_better_side(mixed, settings, dirt)
    is_restless = found.segmentation.noise > _RESTLESS * found.segmentation.brightness
    with suppress(ImageError):
        if mixed is not view and is_restless:
            plain = finding.measured(view, side_of(view), settings, dirt)
            if plain.segmentation.is_packed:
                return plain
        in_doubt = is_restless or not merits.is_convincing(found) or _has_strays(found)
        if (in_doubt or _overlooks(found)) and not view.is_folded:
            return _in_any_colour(view, found)
    return found


def _in_any_colour(view: View, first: GranularMeasurement) -> GranularMeasurement:
    """Take whatever differs from the ground: but for its shadows, and then with them."""
    found = first
    for shade in _SHADES:
        with suppress(ImageError):
            other = finding.measured(view.folded(shade), "bright", first.settings, first.dirt)
            other = at_best_level(other)
            found = _with_more_grains(found, other) if _is_clean(other) else found
        if found is not first and not _overlooks(found):
            break
    return found


def _overlooks(found: GranularMeasurement) -> bool:
    return found.doubts.overlooked > _OVERLOOKED or found.doubts.lost > _LOST


def _is_clean(found: GranularMeasurement) -> bool:
    """A second guess must explain the frame well, or it only turns a refusal into a wrong size."""
    noise, level = found.segmentation.noise, found.segmentation.brightness
    return merits.soundness(found) > (_CLEAN if noise < _QUIET * level else _CLEAN_IN_NOISE)


def _lean(view: View) -> float:
    """Return from -1 to 1 whether what stands out of the background is dark or bright."""
    return lighting.lean(lighting.sample_tiles(segment.with_outside_at(view, None)))


def _on_better_side(view: View, settings: GranularSettings, dirt: Array) -> GranularMeasurement:
    """In a well-filled frame only shape tells the grains from the gaps between them."""
    first = side_of(view)
    found = finding.measured(view, first, settings, dirt)
    if merits.is_convincing(found):
        return found
    needed = merits.grain_area(found)
    is_plain = found.cover < _PLAIN_COVER and abs(_lean(view)) > _PLAIN_LEAN
    if is_plain:
        needed = 2 * needed + found.segmentation.greys.size / 2
    with suppress(ImageError):
        other = finding.measured(view, "dark" if first == "bright" else "bright", settings, dirt)
        if other.segmentation.greys.size > needed and merits.grain_area(other) > needed:
            # An even ground between ragged particles can be cut up too, but not into a size.
            is_even = found.segmentation.noise < _EVEN * found.segmentation.brightness
            if other.size or not (is_plain and is_even):
                return other
    return _as_full_layer(found, "dark" if first == "bright" else "bright") or found


def _as_full_layer(gaps: GranularMeasurement, polarity: Polarity) -> GranularMeasurement | None:
    """A layer that fills the frame shows too little ground to follow, so take it as even."""
    if gaps.cover > _PLAIN_COVER or gaps.separation.blobs.size < _LEAST_GAPS:
        return None
    tiles = lighting.sample_tiles(segment.with_outside_at(gaps.view, None))
    shares = (_GAPS_SHARE, 0.6) if polarity == "bright" else (1 - _GAPS_SHARE, 0.4)
    ground, grains = np.quantile(tiles, shares)
    if abs(grains - ground) < _LEAST_LAYER_CONTRAST:
        return None
    layers = []
    for share in _HIGHER_CUTS[:2]:
        update = {"threshold": int(ground + share * (grains - ground))}
        with suppress(ImageError):
            settings = gaps.settings.model_copy(update=update)
            layers.append(finding.measured(gaps.view, polarity, settings, gaps.dirt))
    best = max(layers, key=merits.regularity, default=None)
    return best if best and merits.regularity(best) > _LAYER * gaps.view.field.area else None


def _has_strays(found: GranularMeasurement) -> bool:
    """Say whether much of what was left as ground is far brighter, or darker than shade."""
    view, cut = found.view, found.segmentation
    greys = lighting.sample_tiles(segment.with_outside_at(view._replace(levels=view.grey), None))
    flats = lighting.sample_tiles(np.ascontiguousarray(cut.flat[view.field.window]))
    return lighting.strays(greys, flats, cut.threshold // 2) > _STRAYS


def _with_more_grains(
    first: GranularMeasurement, second: GranularMeasurement
) -> GranularMeasurement:
    """Shadows that are taken for product add to its area, but not to its count."""
    finds_lost = first.doubts.lost > _LOST and second.doubts.lost < first.doubts.lost / 2
    more = min(1 + first.doubts.lost / 3, _MORE) if finds_lost else _MORE
    gains = (
        merits.grain_count(second) > more * merits.grain_count(first),
        merits.grain_area(second) > more * merits.grain_area(first),
    )
    return second if all(gains) and merits.is_convincing(second) else first


def _cut_at(found: GranularMeasurement, contrast: int) -> GranularMeasurement:
    settings = found.settings.model_copy(update={"contrast": contrast})
    return finding.measured(found.view, found.polarity, settings, found.dirt)


def _without_shadows(found: GranularMeasurement) -> GranularMeasurement:
    """Cut between a hard shadow and its grain, by level or by tint, if the grain stays whole."""
    share, contrast = found.doubts.shadow
    if share < _SHADOWED:
        return found

    def is_better(other: GranularMeasurement) -> bool:
        keeps_grains = merits.grain_count(other) > _LEAST_KEPT * merits.grain_count(found)
        return keeps_grains and other.doubts.shadow[0] < _SHADOWED and _is_clean(other)

    if is_better(higher := _cut_at(found, contrast)):
        return higher
    if not found.settings.searches or found.view.image.ndim == 2:
        return found
    view = found.view.folded(_DEEPEST_SHADE)
    tinted = finding.measured(view, "bright", found.settings, found.dirt)
    return tinted if is_better(tinted) else found


def _opened_up(low: GranularMeasurement) -> GranularMeasurement:
    """The narrow gaps of a tight layer are shallow, and only a higher threshold finds them all."""
    best = low
    for share in _HIGHER_CUTS:
        with suppress(ImageError):
            found = _cut_at(low, int(share * low.segmentation.brightness))
            if found.cover < _LEAST_KEPT * low.cover:
                break
            best = max(best, found, key=merits.regularity)
    return best


def _closed_if_better(found: GranularMeasurement) -> GranularMeasurement:
    """A crease or a stripe as bright as the ground cuts a grain into dented parts."""
    entries, narrow = found.doubts.gaps
    if found.cover > _MOST_CLOSED_COVER or narrow <= _CREASED * entries:
        return found
    width, dent = found.separation.typical_width, merits.dent(found)
    if dent < _DENTED:
        return found
    view = found.view.closed(int(_CLOSING_A_WIDTH * width + 2) | 1, found.polarity)
    closed = finding.measured(view, found.polarity, found.settings, found.dirt)
    is_rounder = merits.dent(closed) < _ROUNDER * dent
    is_wider = closed.separation.typical_width > _WIDER * width
    return closed if is_rounder and is_wider and closed.size else found


def _smoothed_if_better(sharp: GranularMeasurement) -> GranularMeasurement:
    """Speckles on a large grain look like gaps between small ones, until they are smoothed away."""
    if sharp.cover > _MOST_SMOOTHED_COVER:
        return sharp
    best = found = sharp
    for _ in range(_SMOOTHINGS):
        width = found.separation.typical_width
        sigma = round(_SMOOTHING_A_WIDTH * width, 1)
        if sigma < max(_LEAST_SMOOTHING_PX, 1.3 * found.view.smoothing_px):
            break
        parts = found.separation
        if parts.holes < _FEW_HOLES + parts.count / 2 and merits.soundness(best) > _FLAWLESS:
            break
        view = sharp.view.smoothed(sigma)
        found = finding.measured(view, sharp.polarity, sharp.settings, sharp.dirt)
        if found.separation.typical_width > _MERGED * width:
            break
        if merits.soundness(found) > merits.soundness(best) - _AS_SOUND:
            best = found
    return best
