"""Whether grains hide each other, as falling ones do, and how much too large that makes them."""

from inspector.products.granular.kernels.grains import AREA, HIDDEN, SEEN
from inspector.products.granular.separation import Separation

MOST_COVER = 0.36
"""Of falling grains. Beyond it too many are hidden."""
_A_COVER, _A_COVER_SQUARED = 0.2, 0.5
HEMMED_IN = 0.62  # Grains with less of their outlines seen lie in a tight layer.
# Grains that only touch seem to hide a little too: more with many neighbours, and when blurred.
_TOUCHING, _A_PARTED_SHARE, _HARMLESS_BLUR = 0.011, 0.026, 0.052
_DOUBT = 0.008


def falling(parts: Separation, blur_a_diameter: float) -> float:
    """Say from 0 to 1 whether the grains that were parted overlap, or only touch."""
    table = parts.table
    areas = table[AREA] * (parts.parted & parts.whole)
    area = areas.sum()
    if table[SEEN] @ areas <= HEMMED_IN * area:
        return 0.0
    hidden = table[HIDDEN] @ (areas > 0) / area
    touching = _TOUCHING + _A_PARTED_SHARE * area / (table[AREA] @ parts.whole)
    touching += max(blur_a_diameter - _HARMLESS_BLUR, 0)
    return float(min(max(0.5 + (hidden - touching) / _DOUBT, 0), 1))


def enlargement(cover: float) -> float:
    """Return the factor by which overlaps that show no notch raise the diameters."""
    return 1 + _A_COVER * cover + _A_COVER_SQUARED * cover**2
