"""Tell a fault of the picture from an empty belt."""

import math

import numpy as np

from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.grading.product import Ranges
from inspector.products.slab.measurement import SlabMeasurement
from inspector.products.slab.settings import SlabSettings

_LIGHT = 1.5
_BELT_LIGHT = 1.2
_FAR_DRIFT = math.log(1.5)
_UNFOLLOWED_LEVEL, _UNFOLLOWED_TINT = 1.04, 0.035  # Besides a grey level of the belt.
_DRIFT_CLIPS = 0.25  # Of the stone.

_NOT_COLOUR = codes.of("not_colour").reason()
_EMPTY = Reason(code="empty", text="No slab is in view; check the trigger")
_DARK = codes.of("dark").reason()
_BRIGHT = codes.of("bright").reason()
_CLIPPED = codes.of("clipped").reason()
_BLURRED = codes.of("blurred").reason()
_CUT_OFF = codes.of("cut_off").reason()
_DRIFT = codes.of("light_drift").reason()
_NO_REFERENCE = codes.of("light_drift").reason("The reference patch is not seen; clean it")


def check_picture(seen: SlabMeasurement, usual: Ranges, settings: SlabSettings) -> Reason | None:
    quality = seen.quality
    if seen.empty:
        unlit = "belt" in usual and quality["brightness"] < usual["belt"][0] / 2
        return _DARK if unlit else _EMPTY
    if quality["clipped"] > min(usual["clipped"][1] + 0.3, 0.98):
        return _CLIPPED
    if not quality["chroma"] and usual["chroma"][0]:
        return _NOT_COLOUR
    return _light(seen, usual, settings) or _focus(seen, usual) or _view(seen, settings)


def _light(seen: SlabMeasurement, usual: Ranges, settings: SlabSettings) -> Reason | None:
    if drift := seen.drift:
        if abs(drift.level) > _FAR_DRIFT and drift.is_beyond:
            return _DARK if drift.level < 0 else _BRIGHT
        if drift.is_beyond:
            level, tint = math.expm1(drift.level), math.expm1(drift.tint)
            text = f"On the {drift.source}, the light is {level:+.0%} off, and its tint {tint:.0%}"
            return Reason(code="light_drift", text=f"{text}; check the lamp and the {drift.source}")
        # What a brighter lamp has saturated cannot be taken back.
        is_lost = seen.quality["saturated"] > usual["saturated"][1] + _DRIFT_CLIPS
        return _CLIPPED if is_lost else None
    if "reference" in settings.light and "belt" not in settings.light:
        return _NO_REFERENCE
    if "belt" in usual and seen.outline.belt:
        return _on_belt_alone(seen.outline.belt, usual["belt"], settings)
    return _DARK if seen.quality["brightness"] < usual["brightness"][0] / _LIGHT else None


def _on_belt_alone(
    belt: tuple[float, float, float], greens: tuple[float, float], settings: SlabSettings
) -> Reason | None:
    """Check the light of a model that knows only the belt's colour, and makes up for nothing."""
    green, (low, high) = belt[1], greens
    if green > 4 * high:  # Another backdrop altogether.
        return None
    if green < low / _BELT_LIGHT - 2:
        return _DARK
    if green > _BELT_LIGHT * high + 2:
        return _BRIGHT
    if settings.standards:  # Training found this belt too dark or too restless to say more.
        return None
    if not low / _UNFOLLOWED_LEVEL - 1 <= green <= _UNFOLLOWED_LEVEL * high + 1:
        return _DRIFT
    trained = np.array(settings.belt or belt)
    expected = trained * sum(belt) / max(trained.sum(), 1)
    return _DRIFT if (np.abs(belt - expected) > _UNFOLLOWED_TINT * expected + 0.7).any() else None


def _focus(seen: SlabMeasurement, usual: Ranges) -> Reason | None:
    on_edge = "edge_sharpness" in usual and not math.isnan(seen.quality["edge_sharpness"])
    name = "edge_sharpness" if on_edge else "sharpness"
    return _BLURRED if seen.quality[name] < 0.75 * usual[name][0] else None


def _view(seen: SlabMeasurement, settings: SlabSettings) -> Reason | None:
    if settings.standards and not settings.standards.formats.may_be_cut:
        return _CUT_OFF if not seen.figure or seen.figure.is_cut else None
    return None
