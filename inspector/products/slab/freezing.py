"""Fix, from some training frames, what a slab model leaves to no single frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from inspector.errors import UsageError
from inspector.products.slab import encoder, light
from inspector.products.slab.measurement import SlabMeasurement
from inspector.products.slab.settings import SlabSettings

_ON_BELT, _FILLING = 0.8, 0.3  # Of the frames, with an outline.


def settings_from(slabs: Sequence[SlabMeasurement], settings: SlabSettings) -> dict[str, Any]:
    darkest = min(slab.quality["brightness"] for slab in slabs)
    slabs = [slab for slab in slabs if not slab.empty] or slabs
    on_belt = [slab for slab in slabs if slab.outline.belt]
    belts = np.array([slab.outline.belt for slab in on_belt])
    belt = np.median(belts, axis=0).tolist() if 2 * len(belts) > len(slabs) else None
    outlined = sum(slab.outline.mask is not None for slab in slabs) / len(slabs)
    readings = {}
    reference = settings.reference
    if belt:
        arounds = [slab.outline.around for slab in on_belt]
        readings["belt"] = [light.reading(each) for each in arounds if each is not None]
        plans = [slab.outline.plan for slab in on_belt if slab.outline.plan is not None]
        if not (reference or settings.region):
            reference = light.find_patch([slab.frame for slab in on_belt], plans, belt)
    if reference:
        patches = [light.patch_reading(slab.whole_frame, reference) for slab in slabs]
        readings["reference"] = [each for each in patches if each]
    usual = {source: light.usual_of(each) for source, each in readings.items() if each}
    if settings.reference and not usual.get("reference"):
        raise UsageError("the reference patch lies outside the frames, or is black or saturated")
    return {
        "belt": settings.belt or belt,
        "on_belt": None if _FILLING < outlined < _ON_BELT else outlined >= _ON_BELT,
        "empty_below": round(min(settings.empty_below, 0.6 * darkest), 1),
        "shrink": int(np.median([slab.shrink for slab in slabs])),
        "encoder_scale": encoder.scale_for(np.median([slab.rgb.size / 3 for slab in slabs])),
        "reference": reference if usual.get("reference") else None,
        "light": {source: each for source, each in usual.items() if each},
    }
