"""Choose each sensor's encoder from the training set."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from inspector_models import encoders
from inspector_models.arrays import Array
from inspector_models.sensors import Features, Sensor

_MOST_PARTICLES = 12_000
_MOST_FRAMES = 1_000
_KNOTS = np.array([0.01, 0.06, 0.16, 0.3, 0.5, 0.7, 0.84, 0.94, 0.99])
_COMPONENTS = 16


def fit_encoder(
    sensor: Sensor, frames: Sequence[Features], *, soft: bool, seed: int
) -> encoders.Encoder:
    if sensor.kind != "particles":
        values = np.array([encoders.joined(frame, sensor.features) for frame in frames], float)
        gains = 1 / _scales(values, common=sensor.kind == "shares")
        if soft:
            gains[list(sensor.loading)] = 0
        return encoders.Values(gains)
    rng = np.random.default_rng(seed)
    frames = [frames[index] for index in rng.permutation(len(frames))[:_MOST_FRAMES]]
    if len(sensor.features) > 1:
        points = np.hstack([encoders.log_points(frame, sensor.features) for frame in frames]).T
        return _fit_mixture(rng.permutation(points)[:_MOST_PARTICLES].astype(float), seed)
    values = np.concatenate([frame[sensor.features[0]] for frame in frames])
    if soft:
        return encoders.SoftIntervals(np.unique(np.quantile(values, _KNOTS)))
    intervals = int(np.clip(round(np.sqrt(values.size / len(frames))), 4, 16))
    return encoders.Intervals(np.unique(np.quantile(values, np.arange(1, intervals) / intervals)))


def encode_all(encoder: encoders.Encoder, sensor: Sensor, frames: Sequence[Features]) -> Array:
    return np.array([encoder.encode(frame, sensor.features) for frame in frames])


def _scales(values: Array, *, common: bool) -> Array:
    deviations = values.std(axis=0)
    typical = max(float(np.sqrt(np.mean(deviations**2))), 1e-9)
    if common:
        return np.full(deviations.size, max(typical, 1e-3))
    # A value that never moved in training must not look infinitely strange when it first does.
    still = deviations <= 1e-9 * np.abs(values).max(axis=0)
    return np.asarray(np.where(still, np.maximum(typical, 0.05 * np.abs(values[0])), deviations))


def _fit_mixture(points: Array, seed: int) -> encoders.Mixture:
    centre = points.mean(axis=0)
    scale = points.std(axis=0) + 1e-3
    components = int(np.clip(len(points) // 15, 2, _COMPONENTS))
    mixture = GaussianMixture(components, reg_covar=3e-3, max_iter=40, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit((points - centre) / scale)
    whiteners = mixture.precisions_cholesky_ / scale[:, None]
    volumes = np.log(np.diagonal(whiteners, axis1=1, axis2=2)).sum(axis=1)
    means = mixture.means_ * scale + centre
    return encoders.Mixture(means, whiteners, np.log(mixture.weights_) + volumes)
