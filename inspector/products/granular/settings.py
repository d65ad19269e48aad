"""How frames of particles are measured, and what a mill passes in with each."""

import math
from typing import Annotated, Literal

from pydantic import AfterValidator

from inspector.grading.product import Context, ProductSettings

Polarity = Literal["bright", "dark"]
PAPER_SETS = ("particles", "texture", "openings")


def _grey_level(level: float) -> int:
    if not 0 <= level <= 255:
        raise ValueError("it runs from 0 to 255 at any bit depth")
    return int(level)


def _above_zero(scale: float) -> float:
    if not 0 < scale < math.inf:
        raise ValueError("it must be above 0")
    return scale


GreyLevel = Annotated[int | float, AfterValidator(_grey_level)]


class GranularSettings(ProductSettings):
    """Whatever is left as None is found from each frame."""

    feature_sets: tuple[str, ...] = (*PAPER_SETS, "grains")
    um_per_px: Annotated[float, AfterValidator(_above_zero)] | None = None
    particles: Polarity | None = None
    """Whether particles are `bright` or `dark` against the background."""
    threshold: GreyLevel | None = None
    """A fixed grey level between particles and background."""
    contrast: int | None = None
    """Without `threshold`: how far particles stand out of the local background, from 0 to 255."""
    brightness: tuple[float, float] | None = None
    """The particles' usual level; a frame outside this range is rescaled into it."""
    min_area_px: int = 4


class GranularContext(Context):
    dirt: tuple[tuple[int, int, int, int], ...] = ()
    """The boxes of specks on the camera's glass, which are no product."""
