"""Learn each sensor's drift from training frames that were laid over each other."""

from collections.abc import Sequence

import numpy as np

from inspector_models.arrays import Array
from inspector_models.drift import LOAD, Drift, Pile, powers
from inspector_models.encoders import Encoder
from inspector_models.sensors import Features, Sensor
from inspector_models.training.encoding import encode_all


def loads_of(frames: Sequence[Features]) -> Array:
    return np.array([frame[LOAD][0] for frame in frames])


def fit_drift(encoder: Encoder, sensor: Sensor, piles: Sequence[Pile]) -> Drift:
    """A pile has the very particles of its parts, so all that differs comes from the load."""
    reference = float(np.mean([loads_of(pile.parts).mean() for pile in piles]))
    steps, shifts = [], []
    for parts, together in piles:
        loads = loads_of(parts)
        shares = loads / loads.sum()
        before = shares @ [powers(load, reference) for load in loads]
        steps.append(powers(together[LOAD][0], reference) - before)
        vectors = encode_all(encoder, sensor, [together, *parts])
        shifts.append(vectors[0] - shares @ vectors[1:])
    return Drift(np.linalg.lstsq(np.array(steps), np.array(shifts))[0], reference)


def steady_vectors(
    encoder: Encoder, sensor: Sensor, drift: Drift | None, frames: Sequence[Features]
) -> Array:
    """Return the frames' vectors as they would be at the reference load."""
    vectors = encode_all(encoder, sensor, frames)
    if drift:
        vectors = vectors - np.array([drift.at(load) for load in loads_of(frames)])
    return vectors
