"""Tell a fault of the picture from an empty belt."""

import math

from inspector.products.base import Fault, Ranges
from inspector.products.slab.measurement import SlabMeasurement

_LIGHT, _BELT_LIGHT = 1.5, 1.2

NOT_COLOUR = Fault(
    "bad_image", "not_colour", "The image is grey, and the model was trained on colour"
)
_EMPTY = Fault("no_product", "empty", "No slab is in view; check the trigger")
_DARK = Fault("bad_image", "dark", "The frame is too dark; check the lamp and the strobe")
_BRIGHT = Fault("bad_image", "bright", "The frame is too bright; check the lamp and the exposure")
_CLIPPED = Fault("bad_image", "clipped", "The slab is saturated; lower the exposure or the gain")
_BLURRED = Fault("bad_image", "blurred", "The slab is blurred; check the focus and the exposure")


def diagnose(seen: SlabMeasurement, usual: Ranges) -> Fault | None:
    quality = seen.quality
    if seen.empty:
        unlit = "belt" in usual and quality["brightness"] < usual["belt"][0] / 2
        return _DARK if unlit else _EMPTY
    if quality["clipped"] > min(usual["clipped"][1] + 0.3, 0.98):
        return _CLIPPED
    # The belt does not change with the stone, so where it shows, it tells the light.
    if "belt" in usual and not math.isnan(quality["belt"]):
        if quality["belt"] < usual["belt"][0] / _BELT_LIGHT - 2:
            return _DARK
        if _BELT_LIGHT * usual["belt"][1] + 2 < quality["belt"] < 4 * usual["belt"][1]:
            return _BRIGHT
    elif quality["brightness"] < usual["brightness"][0] / _LIGHT:
        return _DARK
    if not quality["chroma"] and usual["chroma"][0]:
        return NOT_COLOUR
    on_edge = "edge_sharpness" in usual and not math.isnan(quality["edge_sharpness"])
    name = "edge_sharpness" if on_edge else "sharpness"
    return _BLURRED if quality[name] < 0.75 * usual[name][0] else None
