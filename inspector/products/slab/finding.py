"""Find the slab on its belt, or say that the frame is all stone, all belt, or in doubt."""

import cv2
import numpy as np

from inspector.products.slab import conveyor, light, outline, rectangles, rims, silhouettes
from inspector.products.slab.outline import Colour, Outline
from inspector.products.slab.silhouettes import CLEAR_CONTRAST, LEAST_CONTRAST
from inspector_models.arrays import Array

_WITH_RAIL = (1.04, 1.3)  # Times the slab's area.
_FLAWLESS = 0.96  # Of an outline.
_STRAYS = 0.04  # Of the frame: a reference patch, and dirt.
_LEAST_LIGHT = 0.75
_LEAST_SURROUND = 0.25
_MANY_THINGS = 15
_LEAST_THING, _LEAST_RAGGED_THING = 0.008, 0.08  # Of the frame.
_FLAT_BELT = 6.0  # The deviation of grey levels, after shading is taken off.
_EMPTY = Outline(shows_conveyor=True)
_IN_DOUBT = Outline(in_doubt=True, shows_something=True)


def _is_mixed(plan: Array, small: Array) -> bool:
    """Say whether what was found may be a rail, or a conveyor with the slab somewhere on it."""
    green = small[::2, ::2, 1][plan[::2, ::2] > 0]
    low, high = np.quantile(green, (0.25, 0.99)) + LEAST_CONTRAST
    is_strip = plan.mean() < silhouettes.RAIL
    return bool((is_strip or high > rims.UNLIKE * low) and outline.border_share(plan))


def _is_conveyor(plan: Array, small: Array) -> bool:
    """Say whether what was found is dark, runs through the view, and has bright things on it."""
    middle, high = np.quantile(small[::2, ::2, 1][plan[::2, ::2] > 0], (0.5, 0.99))
    return bool(outline.border_share(plan) > 0.3 and middle < rims.DARK and high > 2 * rims.DARK)


def _is_same(plan: Array, other: Array) -> bool:
    return bool((plan & other).sum() > 0.75 * other.sum())


def _is_bulky(contour: Array, frame_area: int) -> bool:
    least = _LEAST_THING if outline.fill_of(contour) > 0.6 else _LEAST_RAGGED_THING
    return cv2.contourArea(contour) > least * frame_area


def _has_dark_surround(small: Array) -> bool:
    """Say whether a few solid things lie in the dark: no veins, and no chips all over."""
    green = cv2.blur(small[..., 1], (5, 5))
    is_dark = green < 0.4 * np.quantile(green[::2, ::2], 0.993) - LEAST_CONTRAST
    if is_dark.mean() < _LEAST_SURROUND or outline.border_share(is_dark) < _LEAST_SURROUND:
        return False
    bright = cv2.morphologyEx((~is_dark).view(np.uint8), cv2.MORPH_OPEN, outline.square(7))
    things = outline.regions(bright)
    return len(things) < _MANY_THINGS and any(_is_bulky(each, bright.size) for each in things)


def _seen_as(
    seen: conveyor.Conveyor, rgb: Array, small: Array, known_belt: Colour | None
) -> Outline | None:
    """Look between the rails, and past the rollers. None says that they may be neither."""
    view = np.ascontiguousarray(small[seen.window])
    if seen.ground is not None:
        belts = [np.ascontiguousarray(seen.ground[seen.window])]
    elif known_belt or rims.is_even(rims.sampled(view)):
        belts = rims.belt_candidates(rims.sampled(view), known_belt)
    else:
        return None
    found = silhouettes.find(view, belts, bool(known_belt))
    if found and found.is_crisp and not outline.is_across(outline.regions(found.plan)[0], view):
        if seen.hides_an_end(found.plan, view):
            return _IN_DOUBT
        is_clear = found.is_square or seen.ground is None or found.crispness > _FLAWLESS
        if is_clear and (known_belt or found.is_plain(view)):
            pieces = [each for each in found.plans(view)[1:] if not outline.border_share(each)]
            stone, *plans = (
                seen.placed(each, small) for each in (found.stone, found.plan, *pieces)
            )
            slab = outline.of_plans(stone, plans, small, rgb, seen.window)
            return slab._replace(is_among_edges=seen.is_last_resort)
    if seen.ground is not None:
        unlike = np.mean(cv2.absdiff(view, belts[0]).max(axis=2) > CLEAR_CONTRAST)
        if unlike > _STRAYS or (found and found.contrast > CLEAR_CONTRAST):
            return _IN_DOUBT if seen.has_rollers else None
        is_bare = known_belt and (seen.has_rollers or not rectangles.find(view))
        return _EMPTY if is_bare else None
    if belts and not known_belt and seen.has_two_rails(small):
        inner = rectangles.find(view)
        if not (inner and inner.is_sure):
            return _IN_DOUBT  # Or else the belt between the rails would pass for a slab.
        plan = seen.placed(inner.plan, small)
        return outline.of_plans(plan, [plan], small, rgb, seen.window)
    if known_belt and not found and _is_belt(light.reading(view[::4, ::4]).rgb, known_belt):
        return _EMPTY if _is_flat(view) and not rectangles.find(view) else None
    return None


def _is_belt(colour: Array, belt: Colour, least_light: float = _LEAST_LIGHT) -> bool:
    """A belt is its own colour in any light; stone that fills the frame is not."""
    lamp = colour.sum() / max(sum(belt), 1)
    return bool(least_light < lamp < 1.3 and np.abs(colour - lamp * np.array(belt)).max() < 6)


def _is_flat(small: Array) -> bool:
    grey = small[..., 1].astype(np.float32)
    return bool((grey - cv2.GaussianBlur(grey, (0, 0), 12)).std() < _FLAT_BELT)


def find_slab(rgb: Array, known_belt: Colour | None) -> Outline:
    """Return the slab's outline; the whole frame where no edge of a slab shows."""
    if min(rgb.shape[:2]) < 32:
        return Outline()
    samples = rims.sampled(rgb)
    belts = rims.belt_candidates(samples, known_belt)
    may_hide = rims.may_hide_a_slab(samples, known_belt)
    if not (belts or may_hide or rims.may_show_conveyor(samples)):
        return Outline()
    small = outline.overview(rgb)
    ways = conveyor.find(small)
    for seen in ways:
        if not seen.is_last_resort and (sure := _seen_as(seen, rgb, small, known_belt)):
            break
    else:
        sure = _on_plain_belt(rgb, small, belts, may_hide, known_belt)
    for seen in ways:
        other = _seen_as(seen, rgb, small, known_belt) if seen.is_last_resort else None
        if other and _is_without_rail(other, sure):
            return other
    return sure


def _is_without_rail(found: Outline, first: Outline) -> bool:
    """Say whether the first outline is a rail, or the slab with some of one."""
    if found.plan is None or first.plan is None:
        return found.shows_conveyor and not outline.is_whole_tile(first)
    return (
        outline.is_whole_tile(found)
        and _WITH_RAIL[0] < first.plan.sum() / found.plan.sum() < _WITH_RAIL[1]
    )


def _on_plain_belt(
    rgb: Array, small: Array, belts: list[Array], may_hide: bool, known_belt: Colour | None
) -> Outline:
    if not (belts or may_hide):
        return Outline()
    found = silhouettes.find(small, belts, bool(known_belt))
    is_sharp = found and found.is_crisp
    is_crisp = found and is_sharp and (known_belt or found.is_plain(small))
    if (not is_crisp and (may_hide or is_sharp)) or (found and _is_mixed(found.plan, small)):
        inner = rectangles.find(small)
        if (
            inner
            and inner.is_sure
            and not (found and is_crisp and _is_same(inner.plan, found.plan))
        ):
            return outline.of_plans(inner.plan, [inner.plan], small, rgb)
        if inner and not is_crisp and (known_belt or inner.clear_sides > 2):
            return _IN_DOUBT
    if found and not known_belt and _is_conveyor(found.plan, small):
        return _IN_DOUBT
    if found and is_crisp:
        return outline.of_plans(found.stone, found.plans(small), small, rgb)
    is_stark = found and not outline.border_share(found.plan) and found.contrast > CLEAR_CONTRAST
    if is_sharp or is_stark:
        return _IN_DOUBT
    return Outline(in_doubt=_has_dark_surround(small))


def is_bare(rgb: Array, found: Outline, belt: Colour | None, empty_below: float) -> bool:
    if found.mask is not None:
        return not found.mask.size
    if found.shows_something or found.shows_conveyor:
        return found.shows_conveyor
    stride = max(max(rgb.shape[:2]) // 24, 1)
    mean = light.reading(rgb[::stride, ::stride]).rgb
    dim = mean.max() < empty_below
    if belt and _is_belt(mean, belt, 0 if dim else _LEAST_LIGHT):
        green = rgb[::stride, ::stride, 1].astype(float)
        for axis in (0, 1):  # Rails and rollers run right through.
            green -= np.median(green, axis=axis, keepdims=True)
        return bool(np.mean(np.abs(green) > CLEAR_CONTRAST) < 2 * _STRAYS)
    return bool(dim and _is_flat(outline.overview(rgb)))
