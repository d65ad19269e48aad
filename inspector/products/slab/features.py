"""The feature sets of slabs."""

from collections.abc import Callable
from operator import attrgetter

from inspector.grading.feature_sets import Features, FeatureSet
from inspector.products.slab import colour, encoder, morphology, veins
from inspector.products.slab.kernels import homogeneity
from inspector.products.slab.measurement import SlabMeasurement
from inspector_models.sensors import Sensor

Measure = Callable[[SlabMeasurement], Features]


def _one_each(*names: str) -> list[Sensor]:
    return [Sensor(name, (name,)) for name in names]


def _set(name: str, measure: Measure, sensors: list[Sensor]) -> FeatureSet:
    """Return a set that takes its sensors' features from those of `measure`."""
    wanted = [feature for sensor in sensors for feature in sensor.features]

    def compute(slab: SlabMeasurement) -> Features:
        if slab.empty:
            return {}
        found = measure(slab)
        return {feature: found[feature] for feature in wanted}

    return FeatureSet(name, sensors, compute)


# Cached in the measurement, since several sets may take from each.
_homogeneity: Measure = attrgetter("homogeneity_features")
_morphology: Measure = attrgetter("morphology_features")

_COLOURS = [*_one_each("colour_1"), Sensor("minor_colours", homogeneity.NAMES[1:])]
_OCTILES = [
    Sensor("octiles_rgb", morphology.NAMES[:3]),
    Sensor("octiles_hsv", morphology.NAMES[3:6]),
]
_OPENINGS, _CLOSINGS = _one_each(*morphology.NAMES[6:])
_WHOLE_SETS = (
    _set("homogeneity", _homogeneity, _COLOURS),
    _set("morphology", _morphology, [*_OCTILES, _OPENINGS, _CLOSINGS]),
    _set("colour", attrgetter("colour"), _one_each(*colour.NAMES)),
    _set("veins", lambda slab: veins.veins(*slab.reduced), _one_each(*veins.NAMES)),
    _set("encoder", attrgetter("encoded.features"), _one_each(*encoder.NAMES)),
)
_PAPERS_SUBSETS = (
    _set("HF_A", _homogeneity, _COLOURS),
    _set("HF_B", _homogeneity, _one_each("main_colour")),
    _set("HF_C", _homogeneity, _one_each("fragmentation")),
    _set("MF_A", _morphology, [*_OCTILES, _OPENINGS, _CLOSINGS]),
    _set("MF_B", _morphology, [*_OCTILES, _OPENINGS]),
    _set("MF_C", _morphology, [_CLOSINGS]),
)
FEATURE_SETS = {each.name: each for each in (*_WHOLE_SETS, *_PAPERS_SUBSETS)}
SUBSETS = tuple(each.name for each in _PAPERS_SUBSETS)
