"""Tell a fault of the picture from an empty chute and from another product."""

import math

from inspector.contracts import codes
from inspector.contracts.messages import Reason
from inspector.grading.product import Ranges
from inspector.products.granular import feed, search, segment
from inspector.products.granular.measurement import GranularMeasurement

_LIGHT = segment.MAX_LIGHT_CHANGE
_SIZE_TOLERANCE = 1.35
SIGMA_A_SHARPNESS = 0.4
TOLERATED_BLUR_PX = 0.5  # Training has seen copies with more.
_BLUR_OF_FORMAT_1_PX = 0.8
_SPARSE = 1 / 8
_BLACK = 30
_FOREIGN = 0.12  # Of the outlines, in edges that no grain explains.
_ANY = (0, math.inf)
_STRAY_LIGHT = 1.5  # Grey levels.

_NO_PRODUCT = Reason(code="empty", text="No particles in view; check the chute and the strobe")
_DARK = codes.of("dark").reason()
_OVERFILLED = Reason(code="too_crowded", text="The product fills the view; lower the feed")
_FOREIGN_GRAINS = Reason(
    code="other_product", text="Grains of another colour are in view", features=["overlooked"]
)
_UNLIT = codes.of("unlit").reason()
_BRIGHT = codes.of("bright").reason()
_CLIPPED = codes.of("clipped").reason()
_NOISY = codes.of("noisy").reason()
_DEFOCUS = codes.of("blurred").reason()
_STREAK = Reason(code="blurred", text="Particles are streaked; shorten the strobe")


def check_picture(seen: GranularMeasurement, usual: Ranges) -> Reason | None:
    if seen.settings.packed_bed:
        return _bed_fault(seen, usual)
    backdrop = _backdrop_fault(seen, usual)
    if not (backdrop or seen.empty or _particle_fault(seen, usual)):
        # At a very high feed there are few particles too: they have run together.
        if seen.particles < usual["amount"][0] / 2 and seen.is_packed:
            return _OVERFILLED
        if seen.quality["overlooked"] > usual.get("overlooked", _ANY)[1] + _FOREIGN:
            return _FOREIGN_GRAINS
        if max(seen.particles, seen.grains.shape[1]) < _SPARSE * usual["amount"][0]:
            return Reason(code="sparse", text=f"Only {seen.particles} particles are in view")
        return feed.fault(feed.of_frame(seen.quality, usual), 1)
    # The model's threshold means little in such a frame, so look again without it.
    again = search.afresh(seen, None if backdrop else seen.polarity)
    if backdrop in (None, _BRIGHT) and again.is_packed:  # A bright backdrop may be product.
        return _OVERFILLED
    if again.particles < max(1, _SPARSE * min(usual["amount"][0], 32)):
        return backdrop or (_why_empty(seen, usual) if seen.empty else _particle_fault(seen, usual))
    if again.polarity != seen.polarity:
        text = f"The particles are {again.polarity}, and the model knows {seen.polarity} ones"
        return Reason(code="other_product", text=text, features=["polarity"])
    if differing := _sizes_past_any_fault(again, usual):
        text = "Both the product and its picture differ"
        return Reason(code="other_product", text=text, features=list(differing))
    return backdrop or _particle_fault(again, usual) or _particle_fault(seen, usual) or _NO_PRODUCT


def _why_empty(seen: GranularMeasurement, usual: Ranges) -> Reason:
    """An empty chute still shows the stray light of the strobe."""
    low, high = usual["background"]
    unlit = seen.quality["background"] < low - max(_STRAY_LIGHT, high - low)
    on_black = seen.polarity == "bright" and low < _BLACK
    return _UNLIT if unlit and on_black else _NO_PRODUCT


def _bed_fault(seen: GranularMeasurement, usual: Ranges) -> Reason | None:
    quality = seen.quality
    if quality["clipped"] > usual["clipped"][1] + 0.15:
        return _CLIPPED
    if seen.empty or quality["brightness"] < usual["brightness"][0] / _LIGHT:
        return _DARK
    return _BRIGHT if quality["brightness"] > usual["brightness"][1] * _LIGHT else None


def _backdrop_fault(seen: GranularMeasurement, usual: Ranges) -> Reason | None:
    level = seen.quality["background"]
    low, high = usual["background"]
    if level > 254 and high < 250:
        return _CLIPPED
    if level > _LIGHT * high + 25:
        return _BRIGHT
    # Behind bright particles the background is black anyway, unless something lights it.
    return _DARK if low > _BLACK and level < low / _LIGHT**1.5 else None


def _relative_sharpness(name: str, seen: GranularMeasurement, usual: Ranges) -> float:
    """Under 1 is blurred. Training has seen copies of its sharpest frames with so much blur."""
    softest, sharpest = (SIGMA_A_SHARPNESS / max(each, 0.01) for each in usual[name])
    sigma = math.hypot(softest, TOLERATED_BLUR_PX)
    if seen.settings.of_format_1:
        sigma = max(min(sigma, math.hypot(sharpest, _BLUR_OF_FORMAT_1_PX)), softest)
    least = SIGMA_A_SHARPNESS / sigma * (1 - 0.25 / math.sqrt(seen.quality["probed"]))
    return seen.quality[name] / least


def _particle_fault(seen: GranularMeasurement, usual: Ranges) -> Reason | None:
    quality = seen.quality
    if seen.polarity == "bright" and quality["clipped"] > usual["clipped"][1] + 0.15:
        return _CLIPPED
    if quality["probed"] and "sharpness_along" in usual:
        across = _relative_sharpness("sharpness_across", seen, usual)
        along = _relative_sharpness("sharpness_along", seen, usual)
        if min(across, along) < 1:
            return _STREAK if along < 0.8 * across else _DEFOCUS
    if seen.polarity == "bright" and quality["brightness"] < usual["brightness"][0] / _LIGHT * 1.05:
        return _DARK
    if seen.polarity == "bright" and quality["brightness"] > usual["brightness"][1] * _LIGHT / 1.05:
        return _BRIGHT
    if quality["noise"] > max(2 * usual["noise"][1], 0.4 * quality["brightness"]):
        return _NOISY
    return None


def _sizes_past_any_fault(seen: GranularMeasurement, usual: Ranges) -> tuple[str, ...]:
    """Name the sizes that differ from the training set by more than blur or glare explains."""
    quality = seen.quality
    sharpness = min(quality["sharpness_across"], quality["sharpness_along"])
    smear = 2 + (2.5 / max(sharpness, 0.02) if quality["probed"] else 0)
    length = "grain_length_px"
    width = "grain_width_px"
    # Blur adds to length and width alike, so it cannot make long grains round.
    least_difference = (usual[length][0] - usual[width][1]) / _SIZE_TOLERANCE - smear
    if quality[length] - quality[width] < least_difference:
        return (length, width)
    differing = []
    for name in (length, width):
        low, high = usual[name]
        if not low / _SIZE_TOLERANCE <= quality[name] <= high * _SIZE_TOLERANCE + smear:
            differing.append(name)
    return tuple(differing)
