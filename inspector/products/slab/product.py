"""The slab product: from a picture of stone to named features."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Literal, Self

import cv2
import numpy as np

from inspector.errors import ImageError, UsageError
from inspector.imaging import pixels
from inspector.parallel import side_by_side
from inspector.products import plugins
from inspector.products.base import Fault, Ranges
from inspector.products.slab import checks, colour, finding, morphology, veins
from inspector.products.slab.flat_field import FlatField
from inspector.products.slab.kernels import homogeneity
from inspector.products.slab.measurement import SlabMeasurement
from inspector_models.arrays import Array
from inspector_models.sensors import Sensor

Features = dict[str, Array]
_WORKING_PIXELS = 700_000  # Veins are measured on a slab shrunk to about this, and then halved.
_FLAT_BELT = 6.0  # The deviation of grey levels, after shading is taken off.


def _each(*names: str) -> list[Sensor]:
    return [Sensor(name, (name,)) for name in names]


def _homogeneity(slab: SlabMeasurement) -> Features:
    found = homogeneity.homogeneity(slab.regions)
    colours = np.array([found[name] for name in homogeneity.NAMES[:-1]])
    return found | {
        "main_colour": colours[0, [2, 3, 4, 5, 7, 9]],
        "fragmentation": np.r_[colours[:, :2].ravel(), found["regions_left_over"]],
    }


_Measure = Callable[[SlabMeasurement], Features]
_MEASURES: dict[str, _Measure] = {
    "homogeneity": _homogeneity,
    "morphology": lambda slab: morphology.morphology(slab.rgb, slab.outline.mask),
    "colour": lambda slab: colour.colour(slab.stone_pixels),
    "veins": lambda slab: veins.veins(*slab.reduced),
}
_HOMOGENEITY = [*_each("colour_1"), Sensor("minor_colours", homogeneity.NAMES[1:])]
_OCTILES = [
    Sensor("octiles_rgb", morphology.NAMES[:3]),
    Sensor("octiles_hsv", morphology.NAMES[3:6]),
]
_OPENINGS, _CLOSINGS = _each(*morphology.NAMES[6:])
_SETS = {
    "homogeneity": ("homogeneity", _HOMOGENEITY),
    "morphology": ("morphology", [*_OCTILES, _OPENINGS, _CLOSINGS]),
    "colour": ("colour", _each(*colour.NAMES)),
    "veins": ("veins", _each(*veins.NAMES)),
    "HF_A": ("homogeneity", _HOMOGENEITY),
    "HF_B": ("homogeneity", _each("main_colour")),
    "HF_C": ("homogeneity", _each("fragmentation")),
    "MF_A": ("morphology", [*_OCTILES, _OPENINGS, _CLOSINGS]),
    "MF_B": ("morphology", [*_OCTILES, _OPENINGS]),
    "MF_C": ("morphology", [_CLOSINGS]),
}
SUBSETS = tuple(name for name in _SETS if name[2] == "_")
"""The paper's named subsets."""


def feature_names(feature_set: str) -> list[str]:
    if feature_set not in _SETS:
        return [feature_set]
    return [name for sensor in _SETS[feature_set][1] for name in sensor.features]


@dataclass
class Slab:
    """Measures slabs. Whatever is left as None is found from each frame."""

    name: ClassVar[str] = "slab"
    PAPER_SETS: ClassVar[tuple[str, ...]] = ("homogeneity", "morphology")

    feature_sets: Sequence[str] = (*PAPER_SETS, "colour", "veins")
    belt: finding.Colour | None = None
    """The belt's RGB."""
    empty_below: float = 50.0
    """A flat frame darker than this is an empty belt."""
    in_colour: bool | None = None
    """True refuses grey images; False turns colour into grey."""
    shrink: int | None = None
    """By how much a slab is reduced for the sets `colour` and `veins`."""
    distance: Literal["euclidean", "manhattan"] = "euclidean"
    """Between the colours of the quadtree's regions."""
    flat_field: dict[str, Any] | None = None
    um_per_px: float | None = None
    white_level: int | None = None
    """The value of white in 16-bit frames."""

    def __post_init__(self) -> None:
        self.feature_sets = tuple(dict.fromkeys(self.feature_sets))
        self._plugins = plugins.resolve(self.name, self.feature_sets, _SETS)
        self._own = [name for name in self.feature_sets if name in _SETS]
        self._flat_field = FlatField(**self.flat_field) if self.flat_field else None
        if self.distance not in ("euclidean", "manhattan"):
            raise UsageError(f"distance is {self.distance!r}; use 'euclidean' or 'manhattan'")

    @property
    def unchecked(self) -> list[str]:
        return [plugin.name for plugin in self._plugins]

    def settings(self) -> dict[str, Any]:
        return asdict(self)

    def sensors(self, method: str = "default") -> list[Sensor]:
        own = (sensor for name in self._own for sensor in _SETS[name][1])
        sensors = list(dict.fromkeys([*own, *(plugin.sensor for plugin in self._plugins)]))
        if method == "lvq":
            return [Sensor("prototypes", tuple(name for each in sensors for name in each.features))]
        return sensors

    def sample_image(self) -> Array:
        height, width = self._flat_field.size[::-1] if self._flat_field else (96, 128)
        frame = np.full((height, width, 3), self.belt or 20, np.uint8)
        frame[height // 3 : height // 3 + 40, width // 3 : width // 3 + 50] += np.array(
            [130, 125, 120], np.uint8
        )
        return frame

    def disturbed(self, image: Array, rng: np.random.Generator) -> Array:
        if not self._flat_field:  # That belongs to the frame's own sides.
            image = np.rot90(image, int(rng.integers(4)))[:: rng.choice([-1, 1])]
        image = cv2.GaussianBlur(np.ascontiguousarray(image), (5, 5), rng.uniform(0.2, 0.6))
        tint = rng.uniform(0.995, 1.005, 3) if self.in_colour else np.ones(3)
        return cv2.multiply(image, np.array([*(rng.uniform(0.98, 1.02) * tint), 1]))

    def frozen_on(self, images: Sequence[Array], white_level: int | None) -> Self:
        white = self.white_level or white_level or pixels.find_white_level(images) or 65535
        in_colour = (
            sum(image.ndim == 3 and image.shape[2] > 1 for image in images) > len(images) / 2
        )
        loose = replace(self, white_level=white, in_colour=None, empty_below=0)
        slabs = [loose._find(image, None) for image in images]
        belts = [slab.outline.belt for slab in slabs if slab.outline.belt]
        darkest = min(slab.quality["brightness"] for slab in slabs)
        red, green, blue = np.median(belts, axis=0).tolist() if belts else (0, 0, 0)
        return replace(
            self,
            white_level=white,
            in_colour=in_colour if self.in_colour is None else self.in_colour,
            belt=self.belt or ((red, green, blue) if 2 * len(belts) > len(slabs) else None),
            empty_below=round(min(self.empty_below, 0.6 * darkest), 1),
            shrink=int(np.median([slab.shrink for slab in slabs])),
        )

    def measure(
        self, image: Array, *, white_level: int | None = None, dirt: Array | None = None
    ) -> SlabMeasurement:
        """Measure a grey, RGB or RGBA image of 8 or 16 bits. Transparent pixels are no stone."""
        slab = self._find(image, white_level)
        if slab.empty:
            return slab
        measures = [_MEASURES[name] for name in dict.fromkeys(_SETS[name][0] for name in self._own)]
        found: Features = {}
        for each in side_by_side(lambda measure: measure(slab), measures, slab.rgb.size // 3):
            found |= each
        slab.features = {name: found[name] for each in self._own for name in feature_names(each)}
        for plugin in self._plugins:
            slab.features[plugin.name] = plugin.values(slab)
        return slab

    def diagnose(
        self, measurement: SlabMeasurement, usual: Ranges, dirt: Array | None = None
    ) -> Fault | None:
        return checks.diagnose(measurement, usual)

    def _find(self, image: Array, white_level: int | None) -> SlabMeasurement:
        pixels.check(image)
        channels = image.shape[2] if image.ndim == 3 else 1
        if channels == 1 and self.in_colour:
            raise ImageError(checks.NOT_COLOUR.code, checks.NOT_COLOUR.text)
        white = white_level or self.white_level
        if channels == 1 or self.in_colour is False:
            rgb = cv2.cvtColor(pixels.to_grey(image, white), cv2.COLOR_GRAY2RGB)
        else:
            rgb = np.ascontiguousarray(pixels.to_8_bits(image[..., :3], white))
        if self._flat_field:
            rgb = self._flat_field.apply(rgb)
        opaque = image[..., 3] > image[..., 3].max() // 2 if channels == 4 else None
        if opaque is not None and not opaque.all():
            outline = finding.outline_of(opaque)
        else:
            outline = finding.find_slab(rgb, self.belt)
        if bare := self._is_bare(rgb, outline):
            outline = finding.Outline(np.s_[:, :], None, None)
        area = rgb[outline.box].size / 3
        shrink = self.shrink or max(round(math.sqrt(area / _WORKING_PIXELS) + 0.2), 1)
        return SlabMeasurement({}, rgb, outline, shrink, bare, self.distance == "manhattan")

    def _is_bare(self, rgb: Array, outline: finding.Outline) -> bool:
        if outline.mask is not None:
            return not outline.mask.size
        stride = max(max(rgb.shape[:2]) // 24, 1)
        mean = np.array(cv2.mean(rgb[::stride, ::stride])[:3])
        if self.belt:
            # A belt is its own colour in any light; stone that fills the frame is not.
            light = mean.sum() / max(sum(self.belt), 1)
            if light < 1.3 and np.abs(mean - light * np.array(self.belt)).max() < 6:
                return bool(light > 0.75 or mean.max() < self.empty_below)
        if mean.max() >= self.empty_below:
            return False
        grey = finding.overview(rgb)[..., 1].astype(np.float32)
        return bool((grey - cv2.GaussianBlur(grey, (0, 0), 12)).std() < _FLAT_BELT)
