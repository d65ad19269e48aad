"""Fix, from some training frames, what a slab model leaves to no single frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from inspector.errors import UsageError
from inspector.products.slab import encoder, light
from inspector.products.slab.measurement import SlabMeasurement
from inspector.products.slab.outline import (
    Box,
    Colour,
    border_share,
    covers,
    fill_of,
    is_across,
    is_whole_tile,
    regions,
    resized,
)
from inspector.products.slab.settings import SlabSettings
from inspector_models.arrays import Array

_ON_BELT, _FILLING = 0.8, 0.6  # Of the frames, with an outline.
_GLIMPSED, _EDGED = 0.1, 0.5  # Of the frames.
_FEW = 3
_STEADY_RIM = 5  # Grey levels.
_SAME_BELT = 40  # Grey levels.
_SAME_AREA = 1.2
_SOLID = 0.85


def _is_solid(plan: Array) -> bool:
    """Say whether it has much of a rectangle, with three sides or four in view."""
    contour = regions(plan)[0]
    is_in_view = border_share(plan) < 0.25 and not is_across(contour, plan)
    return is_in_view and fill_of(contour) > _SOLID


def _on_one_belt(slabs: Sequence[SlabMeasurement]) -> list[SlabMeasurement]:
    """Return those whose outlines agree. Bands and clasts of stone that fills the frame do not."""
    found = [(each, each.outline.belt, each.outline.plan) for each in slabs if each.outline.belt]
    if not found:
        return []
    usual_belt = np.median(np.array([belt for _, belt, _ in found]), axis=0)
    usual_area = np.median([np.mean(plan) for _, _, plan in found if plan is not None])
    return [
        slab
        for slab, belt, plan in found
        if plan is not None
        and np.abs(usual_belt - belt).max() < _SAME_BELT
        and (_is_solid(plan) or abs(np.log(plan.mean() / usual_area)) < np.log(_SAME_AREA))
    ]


def glimpsed_belt(slabs: Sequence[SlabMeasurement]) -> Colour | None:
    """Return the belt that only some frames show a whole slab on. Told it, the others may too."""
    belts = [slab.outline.belt for slab in _on_one_belt(slabs) if is_whole_tile(slab.outline)]
    if not max(_GLIMPSED * len(slabs), 2) < len(belts) < len(slabs):
        return None
    red, green, blue = np.median(np.array(belts), axis=0).tolist()
    return red, green, blue


def _share_a_backdrop(slabs: Sequence[SlabMeasurement]) -> bool:
    """Say whether the frames have the same rim, as those of figured stone have not."""
    if len(slabs) < _FEW or len({slab.frame.shape for slab in slabs}) > 1:
        return False
    coarse = np.array([resized(slab.frame, (8, 8)) for slab in slabs], float)
    scatter = np.median(np.abs(coarse - np.median(coarse, axis=0)), axis=0).max(axis=2)
    scatter[1:-1, 1:-1] = np.nan
    return bool(np.nanmedian(scatter) < _STEADY_RIM)


def settings_from(slabs: Sequence[SlabMeasurement], settings: SlabSettings) -> dict[str, Any]:
    darkest = min(slab.quality["brightness"] for slab in slabs)
    slabs = [slab for slab in slabs if not slab.empty] or slabs
    on_belt = _on_one_belt(slabs)
    outlined = (len(on_belt) + sum(slab.outline.is_cut_out for slab in slabs)) / len(slabs)
    # In these, something shows that is not all stone.
    edged = np.mean([slab.outline.in_doubt or is_whole_tile(slab.outline) for slab in slabs])
    if outlined <= _FILLING and edged > _EDGED and _share_a_backdrop(slabs):
        raise UsageError(
            "the slabs' outlines cannot be told from what is around them; clear the view, give "
            "--region, or add --fills-frame if all of each picture is stone"
        )
    belts = np.array([slab.outline.belt for slab in on_belt])
    belt = np.median(belts, axis=0).tolist() if len(belts) > _FILLING * len(slabs) else None
    reference = settings.reference
    if belt and not (reference or settings.region):
        plans = [slab.outline.plan for slab in on_belt if slab.outline.plan is not None]
        reference = light.find_patch([slab.frame for slab in on_belt], plans, belt)
    elif (
        reference
        and not settings.region
        and 2 * sum(covers(each.outline, reference) for each in on_belt) > len(slabs)
    ):
        raise UsageError("the reference patch lies on the slabs; give one beside them")
    usual = _usual_light(slabs, reference, bool(belt))
    if settings.reference and "reference" not in usual:
        raise UsageError("the reference patch lies outside the frames, or is black or saturated")
    return {
        "belt": settings.belt or belt,
        "on_belt": None if _FILLING < outlined < _ON_BELT else outlined >= _ON_BELT,
        "empty_below": round(min(settings.empty_below, 0.6 * darkest), 1),
        "shrink": int(np.median([slab.shrink for slab in slabs])),
        "encoder_scale": encoder.scale_for(np.median([slab.rgb.size / 3 for slab in slabs])),
        "reference": reference if "reference" in usual else None,
        "light": usual,
    }


def _usual_light(
    slabs: Sequence[SlabMeasurement], reference: Box | None, has_belt: bool
) -> dict[light.Source, light.Usual]:
    usual: dict[light.Source, light.Usual] = {}
    patches = [reference and light.patch_reading(slab.whole_frame, reference) for slab in slabs]
    if any(patches) and (patch := light.usual_of([each for each in patches if each])):
        # What a patch reads is the lamp itself, however much that scatters.
        usual["reference"] = patch.model_copy(update={"level_scatter": 0.0, "tint_scatter": 0.0})
    belts = []
    for slab, seen in zip(slabs, patches, strict=True):
        if has_belt and slab.outline.around is not None:
            belt = light.reading(slab.outline.around)
            lamp = seen.rgb / usual["reference"].rgb if seen and usual else 1
            belts.append(belt._replace(rgb=belt.rgb / lamp))
    if belts and (of_belt := light.usual_of(belts)) and of_belt.is_steady:
        usual["belt"] = of_belt
    return usual
