"""Tell a fault of the picture from an empty belt."""

import math

from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.grading.product import Ranges
from inspector.products.slab.measurement import SlabMeasurement

_LIGHT = 1.5
_BELT_LIGHT = 1.2

_NOT_COLOUR = codes.of("not_colour").reason()
_EMPTY = Reason(code="empty", text="No slab is in view; check the trigger")
_DARK = codes.of("dark").reason()
_BRIGHT = codes.of("bright").reason()
_CLIPPED = codes.of("clipped").reason()
_BLURRED = codes.of("blurred").reason()


def check_picture(seen: SlabMeasurement, usual: Ranges) -> Reason | None:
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
        return _NOT_COLOUR
    on_edge = "edge_sharpness" in usual and not math.isnan(quality["edge_sharpness"])
    name = "edge_sharpness" if on_edge else "sharpness"
    return _BLURRED if quality[name] < 0.75 * usual[name][0] else None
