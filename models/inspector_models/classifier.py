"""Tables and class networks together: from features to a probability for each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inspector_models.arrays import Array
from inspector_models.drift import LOAD, Drift
from inspector_models.encoders import Encoder, Encoders
from inspector_models.runtime import Networks
from inspector_models.sensors import Features, Sensor
from inspector_models.tables import Table, Tables


def normalise(scores: Array) -> Array:
    """Return log probabilities in proportion to the exponentials of the last axis."""
    logs: Array = scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True)
    return logs


@dataclass(frozen=True)
class Channel:
    """One sensor's way from features to votes."""

    sensor: Sensor
    encoder: Encoder
    table: Table
    drift: Drift | None = None

    def __post_init__(self) -> None:
        if self.encoder.size != self.table.centre.size:
            raise ValueError(f"the table of {self.sensor.name} does not fit its encoder")
        if self.drift and self.drift.slopes.shape[1] != self.encoder.size:
            raise ValueError(f"the drift of {self.sensor.name} does not fit its encoder")


@dataclass(frozen=True)
class Classifier:
    channels: Sequence[Channel]
    networks: Networks
    temperature: float
    """What the scores are divided by, so that the probabilities come true."""

    def __post_init__(self) -> None:
        if {channel.table.rows.shape[1] for channel in self.channels} != {len(self.networks.files)}:
            raise ValueError("the tables and the networks differ in their number of classes")

    @cached_property
    def _tables(self) -> Tables:
        return Tables([channel.table for channel in self.channels])

    @cached_property
    def _encoders(self) -> Encoders:
        return Encoders([(each.encoder, each.sensor.features) for each in self.channels])

    @cached_property
    def drift(self) -> Drift | None:
        """Of all sensors, end to end; None unless each has one."""
        drifts = [channel.drift for channel in self.channels if channel.drift]
        if len(drifts) < len(self.channels):
            return None
        return Drift(np.hstack([each.slopes for each in drifts]), drifts[0].reference)

    def encode(self, features: Features) -> Array:
        """Return every sensor's vector, end to end, as it would be at the load of training."""
        vector = self._encoders.encode(features)
        return vector - self.drift.at(features[LOAD][0]) if self.drift else vector

    def votes(self, vector: Array) -> Array:
        """Return a row for each table, with its probability for each class."""
        return self._tables.votes(vector)

    def fuse(self, votes: Array) -> Array:
        """Return the calibrated log probability of each class."""
        return normalise(self.networks.scores(votes[None])[0] / self.temperature)
