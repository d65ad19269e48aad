"""Find the mix of colour channels that tells grain from the ground, and from its shadow."""

import numpy as np

from inspector.products.granular.field import Field
from inspector.products.granular.kernels import mixing
from inspector.products.granular.kernels.mixing import GRAIN, GROUND
from inspector_models.arrays import Array

Mix = tuple[float, float, float, float]
"""Weights of red, green and blue, and an offset. Grains come out bright."""

_LUMINANCE = np.array([0.299, 0.587, 0.114])
_EVERYWHERE = np.empty((0, 0), np.uint8)
_LEAST_SAMPLES = 8
_CLEAR_MARGIN = 0.6
_COLOURED_GROUND = 50  # Between its strongest channel and its weakest.
_WORTHWHILE = 0.1  # Luminance is the sharpest channel, so a mix must gain this much margin.
_GRAIN_WEIGHT = 0.3
_SHADE = 0.1  # Of the ground's colour: by so much shadows and uneven light may scale it.
_COLOUR_NOISE = 4.0
_GROUND_LEVEL = 32
_GRAIN_LEVEL = 200
_MOST_WEIGHT = 6.0


def samples_of(rgb: Array, field: Field) -> Array:
    inside = _EVERYWHERE if field.inside is None else field.inside
    return mixing.even_samples(rgb, inside, *field.bounds)


def find_mix(samples: Array) -> Mix | None:
    """Return Fisher's discriminant of grain and ground, or None where luminance does as well."""
    ground = mixing.commonest(samples)
    kinds = mixing.sort_out(samples, ground)
    if np.bincount(kinds, minlength=3)[[GROUND, GRAIN]].min() < _LEAST_SAMPLES:
        return None
    plain, _ = mixing.margin(samples, kinds, _LUMINANCE)
    if plain > _CLEAR_MARGIN and np.ptp(ground) < _COLOURED_GROUND:
        return None
    means, scatters = mixing.moments(samples, kinds)
    unseen = _SHADE**2 * np.outer(ground, ground) + _COLOUR_NOISE**2 * np.eye(3)
    scatter = scatters[GROUND] + _GRAIN_WEIGHT * scatters[GRAIN] + unseen
    weights = np.linalg.solve(scatter, means[GRAIN] - means[GROUND])
    margin, grain_level = mixing.margin(samples, kinds, weights)
    rise = grain_level - ground @ weights
    if margin < max(plain + _WORTHWHILE, 0) or rise <= 0:
        return None
    weights *= min((_GRAIN_LEVEL - _GROUND_LEVEL) / rise, _MOST_WEIGHT / np.abs(weights).max())
    red, green, blue, offset = np.round([*weights, _GROUND_LEVEL - ground @ weights], 3).tolist()
    return red, green, blue, offset
