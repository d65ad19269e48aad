"""The feature sets of granular product."""

import numpy as np

from inspector.grading.feature_sets import Features, FeatureSet
from inspector.products.granular.kernels import grain_features, openings, particles, texture
from inspector.products.granular.measurement import GranularMeasurement
from inspector_models.drift import LOAD
from inspector_models.sensors import Sensor


def _particles(seen: GranularMeasurement) -> Features:
    return dict(zip(particles.NAMES, seen.table, strict=False))


def _texture(seen: GranularMeasurement) -> Features:
    found = seen.segmentation
    mask, owned, offsets, _ = seen.masks
    vectors = texture.texture(found.flat, found.histogram, mask, owned, offsets)
    return dict(zip(texture.NAMES, vectors, strict=True))


def _openings(seen: GranularMeasurement) -> Features:
    area = seen.segmentation.greys.size
    return {openings.NAME: openings.opening_area_fractions(seen.masks.mask, seen.masks.owned, area)}


def _grains(seen: GranularMeasurement) -> Features:
    features = dict(zip(grain_features.NAMES, seen.grains, strict=True))
    features[grain_features.MEANS] = grain_features.mean_diameters(seen.grains[0])
    features[LOAD] = np.array([seen.cover])
    return features


def _one_each(names: tuple[str, ...]) -> list[Sensor]:
    return [Sensor(name, (name,), "particles") for name in names]


_TEXTURE_SENSORS = [
    Sensor(name, (name,), "shares" if "histogram" in name else "values", loading)
    for name, loading in zip(texture.NAMES, ((), (), texture.ENTROPIES, ()), strict=True)
]
_GRAIN_SENSORS = [
    *_one_each(grain_features.NAMES),
    Sensor(grain_features.MEANS, (grain_features.MEANS,)),
    Sensor("grain_extents", grain_features.NAMES[1:3], "particles"),
    Sensor("grain_kinds", grain_features.NAMES[1:3] + grain_features.NAMES[4:], "particles"),
]
_SETS = (
    FeatureSet("particles", _one_each(particles.NAMES), _particles),
    FeatureSet("texture", _TEXTURE_SENSORS, _texture),
    FeatureSet("openings", [Sensor(openings.NAME, (openings.NAME,), "shares")], _openings),
    FeatureSet("grains", _GRAIN_SENSORS, _grains),
)
FEATURE_SETS = {each.name: each for each in _SETS}
