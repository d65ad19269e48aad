"""How frames of particles are measured, and what a mill passes in with each."""

import math
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from inspector.grading.product import Context, ProductSettings, Region
from inspector.products.granular import field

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
    region: Region | None = None
    """Left, top, width and height of what is measured."""
    mask: Annotated[str | None, BeforeValidator(field.packed)] = None
    """A picture, or its path, that is bright where the frame is measured."""
    particles: Polarity | None = None
    """Whether particles are `bright` or `dark` against the background."""
    threshold: GreyLevel | None = None
    """A fixed grey level between particles and background."""
    contrast: int | None = None
    """Without `threshold`: how far particles stand out of the local background, from 0 to 255.

    With either, nothing more is searched for: no dead border, mix of channels or smoothing.
    """
    channels: tuple[float, float, float, float] | None = None
    """Weights of red, green and blue, and an offset, in place of the luminance."""
    both_sides: bool = False
    """Whether grains differ from the ground in several ways: some brighter, others darker."""
    shade: float = 1.0
    """With `both_sides`, the share of its light that the ground keeps in a shadow."""
    smoothing_px: float = 0.0
    """The σ by which speckled grains are smoothed."""
    closing_px: int = 0
    """The width up to which creases and stripes are closed."""
    used_levels: tuple[int, int] | None = None
    """The black and the white of 16-bit frames that fill little of their range."""
    brightness: tuple[float, float] | None = None
    """The particles' usual level; a frame outside this range is rescaled into it."""
    highlights: tuple[float, float] | None = None
    """Likewise for their brightest pixels, which follow the lamp and not the share of bran."""
    focus_spread_px: float = 0.0
    """The σ by which the sharpest training frames differ from the softest."""
    min_area_px: int = 4
    overlapping: bool | None = None
    """Whether grains hide each other, as falling ones do, or lie in one layer."""
    of_format_1: bool = False
    """Whether the tables were learnt on clumps that were parted less, and on less blur."""
    packed_bed: bool = False
    """Whether the product fills the frame, and has a texture but no sizes."""

    @property
    def searches(self) -> bool:
        return self.threshold is None and self.contrast is None


class GranularContext(Context):
    dirt: tuple[tuple[int, int, int, int], ...] = ()
    """The boxes of specks on the camera's glass, which are no product."""
