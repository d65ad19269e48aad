"""Fix, from a model's training images, the settings that were left to be found."""

import statistics
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from inspector.errors import ImageError, UsageError
from inspector.imaging import pixels
from inspector.products.granular import checks, colours, depth, finding, search, segment
from inspector.products.granular.features import FEATURE_SETS
from inspector.products.granular.field import Field
from inspector.products.granular.kernels import lighting
from inspector.products.granular.measurement import GranularMeasurement
from inspector.products.granular.settings import GranularSettings
from inspector_models.arrays import Array

_STEADY_LIGHT = 1.12  # Training frames this alike in brightness say that brightness is no cue.
_BORDER_TOLERANCE_PX = 4


def frozen(
    settings: GranularSettings, images: Sequence[Array], white_level: int | None
) -> GranularSettings:
    white = settings.white_level or white_level or pixels.find_white_level(images) or 65535
    settings = _with(settings, white_level=white)
    if settings.threshold is None and not settings.used_levels:
        settings = _with(settings, used_levels=depth.used_levels(images, white))
    images = [depth.as_8_bits(image, settings, white) for image in images]
    seen = _measured(images, settings)
    if settings.overlapping is None:
        settings = _with(settings, overlapping=_most([each.verdict.falling > 0.5 for each in seen]))
    settings = _with(settings, focus_spread_px=_focus_spread(seen))
    if not settings.searches:
        return _with(settings, particles=statistics.mode(each.polarity for each in seen))
    by_texture = FEATURE_SETS.keys() & settings.feature_sets == {"texture"}
    if _most([each.is_packed or (by_texture and not each.size) for each in seen]):
        return _for_a_bed(settings, by_texture)
    seen = [each for each in seen if not each.empty]
    if not seen:
        raise UsageError("no particles were found in the images; set --particles or --threshold")
    settings = _with(settings, **_within_border(seen))
    layers = [each for each in seen if each.settings.threshold is not None]
    if 2 * len(layers) > len(seen):
        layer = sorted(layers, key=lambda each: each.settings.threshold or 0)[len(layers) // 2]
        return _with(
            settings,
            particles=layer.polarity,
            threshold=layer.settings.threshold,
            channels=layer.view.mix,
        )
    settings = _with(
        settings,
        smoothing_px=statistics.median_low(each.view.smoothing_px for each in seen),
        closing_px=statistics.median_low(each.view.closing_px for each in seen),
    )
    if _most([each.view.is_folded for each in seen]):
        shade = statistics.mode(each.view.shade for each in seen if each.view.is_folded)
        settings = _with(settings, both_sides=True, shade=shade, particles="bright")
        return _with_levels(settings, images)
    settings = _with(settings, channels=settings.channels or _mix(images, seen, settings))
    polarities = [each.polarity for each in seen if bool(each.view.mix) == bool(settings.channels)]
    settings = _with(
        settings,
        particles=statistics.mode(polarities) if polarities else search.side_of(seen[0].view),
    )
    return _with_levels(settings, images)


def _with(settings: GranularSettings, **changes: Any) -> GranularSettings:
    return GranularSettings(**dict(settings) | changes)


def _most(answers: Sequence[bool]) -> bool:
    return 2 * sum(answers) > len(answers)


def _measured(images: Sequence[Array], settings: GranularSettings) -> list[GranularMeasurement]:
    seen = []
    failure = None
    for image in images:
        try:
            seen.append(search.find(image, settings))
        except ImageError as error:  # Each is named when every frame is measured.
            failure = error
    if not seen:
        raise UsageError(f"none of the images can be measured: {failure}")
    return seen


def _focus_spread(seen: Sequence[GranularMeasurement]) -> float:
    names = ("sharpness_across", "sharpness_along")
    sharpness = [each.quality[name] for each in seen if each.quality["probed"] for name in names]
    if not sharpness:
        return 0.0
    softest, sharpest = checks.SIGMA_A_SHARPNESS / np.maximum(
        np.quantile(sharpness, (0.03, 0.97)), 0.1
    )
    return round(float(np.sqrt(softest**2 - sharpest**2)), 2)


def _for_a_bed(settings: GranularSettings, by_texture: bool) -> GranularSettings:
    if not by_texture:
        raise UsageError(
            "the images show a packed bed, in which no particle can be told from the next; "
            "grade it by texture with --features texture"
        )
    return _with(settings, particles="bright", threshold=0, packed_bed=True)


def _within_border(seen: Sequence[GranularMeasurement]) -> dict[str, Any]:
    """Return the region and the mask of a dead border that most frames have in the same place."""
    bounds = np.array([each.view.field.bounds for each in seen])
    agree = np.abs(bounds - np.median(bounds, axis=0)).max(axis=1) <= _BORDER_TOLERANCE_PX
    if len({each.grey.shape for each in seen}) > 1 or not _most(agree.tolist()):
        return {}
    fields = [each.view.field for each, agrees in zip(seen, agree, strict=True) if agrees]
    field: Field = sorted(fields, key=lambda each: each.area)[len(fields) // 2]
    if field.area == seen[0].grey.size:
        return {}
    region = (field.left, field.top, field.right - field.left, field.bottom - field.top)
    return {"region": region, "mask": field.inside}


def _mix(
    images: Sequence[Array], seen: Sequence[GranularMeasurement], settings: GranularSettings
) -> colours.Mix | None:
    """Return one mix for all the images, if enough of them need one and none is grey."""
    needed = sum(bool(each.view.mix) for each in seen)
    if 4 * needed < len(seen) or any(image.ndim == 2 for image in images):
        return None
    samples = []
    for image in images:
        with suppress(ImageError):
            rgb, field = finding.in_field(image, settings)
            samples += [colours.samples_of(rgb, field)] if rgb.ndim == 3 else []
    return colours.find_mix(np.concatenate(samples))


def _with_levels(settings: GranularSettings, images: Sequence[Array]) -> GranularSettings:
    assert settings.particles
    cuts = []
    for image in images:
        with suppress(ImageError):
            view = finding.view_of(*finding.in_field(image, settings), settings)
            found = finding.measured(view, settings.particles, settings, finding.NO_DIRT)
            cuts.append(search.at_best_level(found).segmentation)
    cuts = [found for found in cuts if found.greys.size]
    if not cuts:
        raise UsageError("no particles were found in the images; set --particles or --threshold")
    settings = _with(settings, contrast=_contrast([found.threshold for found in cuts]))
    low, high = _range_of(cuts, segment.BRIGHTNESS_RANK)
    if settings.particles == "dark" or high >= _STEADY_LIGHT * low or high >= 254:
        return settings
    highlights = _range_of(cuts, segment.HIGHLIGHT_RANK)
    return _with(settings, brightness=_widened(low, high), highlights=_widened(*highlights))


def _contrast(thresholds: Sequence[int]) -> int:
    """Return the lower quartile, which keeps a dimmer class, but not the odd frame cut for dust."""
    ranked = sorted(thresholds)
    least = ranked[len(ranked) // 4] / 2
    usual = [each for each in ranked if each >= least]
    return usual[len(usual) // 4]


def _range_of(cuts: Sequence[segment.Segmentation], rank: float) -> tuple[float, float]:
    levels = [lighting.quantile(found.histogram, rank) for found in cuts]
    return min(levels), max(levels)


def _widened(low: float, high: float) -> tuple[float, float]:
    return round(0.98 * low, 1), round(1.02 * high, 1)
