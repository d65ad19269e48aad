"""One question that a model answers, such as the roll gap or the colour."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from inspector_models.arrays import Array
from inspector_models.classifier import Classifier, normalise
from inspector_models.drift import DOUBT, LOAD, powers
from inspector_models.familiarity import Region, Regions
from inspector_models.ordinal_scale import OrdinalScale
from inspector_models.sensors import Features


def class_values(classes: Sequence[str]) -> list[float] | None:
    """Return the classes as numbers, if they all are, as roll gaps are."""
    try:
        numbers = [float(name.replace(",", ".")) for name in classes]
    except ValueError:
        return None
    if all(map(math.isfinite, numbers)) and len(set(numbers)) == len(numbers):
        return numbers
    return None


def within_parent(general: Array, special: Mapping[int, Array], parent: Array) -> Array:
    """Mix log probabilities by how likely each class of the parent grade is."""
    parts = [
        special.get(label, general) + parent[..., [label]] for label in range(parent.shape[-1])
    ]
    mixed: Array = np.logaddexp.reduce(parts, axis=0)
    return mixed


class Evidence(NamedTuple):
    """What one frame, or the mean of several, says about a grade."""

    log_probabilities: Array
    votes: Array
    vector: Array
    """Every sensor's encoding, end to end."""
    frames: float
    """How many frames of the training set's loading this is worth."""
    load: float = 0.0
    """Where the model makes up for it."""


class Example(NamedTuple):
    name: str
    label: int
    thumbnail: bytes


@dataclass(frozen=True)
class Grade:
    name: str
    classes: Sequence[str]
    method: str
    classifier: Classifier
    regions: Sequence[Region]
    """One for each of the classifier's channels."""
    least_confidence: float
    """A most probable class under this probability is too close to call."""
    examples: Sequence[Example]
    example_votes: Array
    validation: dict[str, Any]
    scale: OrdinalScale | None = None
    specialists: Mapping[int, Classifier] = field(default_factory=dict)
    """Classifiers for this grade within one class of the model's first grade."""

    def __post_init__(self) -> None:
        sizes = [channel.encoder.size for channel in self.classifier.channels]
        if sizes != [len(region.whitener) for region in self.regions]:
            raise ValueError("the limits of familiarity do not fit the tables")
        if {len(region.means) for region in self.regions} != {len(self.classes)}:
            raise ValueError("the limits of familiarity do not fit the classes")
        if self.scale and self.scale.direction.size != sum(sizes):
            raise ValueError("the scale does not fit the tables")
        for classifier in (self.classifier, *self.specialists.values()):
            if len(classifier.networks.files) != len(self.classes):
                raise ValueError("there must be one network a class")

    @cached_property
    def _regions(self) -> Regions:
        return Regions(self.regions, ordered=self.scale is not None)

    @cached_property
    def _drift_lengths(self) -> Array:
        """For each sensor, what gives the length of its whitened drift from a load's powers."""
        pairs = zip(self.classifier.channels, self.regions, strict=True)
        whitened = [
            channel.drift.slopes @ region.whitener for channel, region in pairs if channel.drift
        ]
        return np.array([each @ each.T for each in whitened])

    @cached_property
    def _no_slacks(self) -> Array:
        return np.zeros(len(self.regions))

    def _slacks(self, steps: Array) -> Array:
        """Return by how much each sensor's vector may be off, having been moved to another load."""
        return np.asarray(DOUBT * np.sqrt(np.abs(self._drift_lengths @ steps @ steps)))

    def weigh(self, features: Features, parent: Array | None, frames: float = 1.0) -> Evidence:
        """Judge one frame. `parent` has the first grade's log probabilities."""
        vector = self.classifier.encode(features)
        votes = self.classifier.votes(vector)
        logs = self.classifier.fuse(votes)
        if self.specialists and parent is not None:
            special = {
                label: specialist.fuse(specialist.votes(specialist.encode(features)))
                for label, specialist in self.specialists.items()
            }
            logs = within_parent(logs, special, parent)
        if frames < 1:
            logs = normalise(logs * frames)
        load = float(features[LOAD][0]) if self.classifier.drift else 0.0
        return Evidence(logs, votes, vector, frames, load)

    def strange_sensors(self, evidence: Evidence) -> list[str]:
        """Name the sensors that find the evidence unlike the training set, the strangest first."""
        vector, frames = evidence.vector, evidence.frames
        ratios = self._regions.strangeness(vector, frames, self._no_slacks).tolist()
        if max(ratios) > 1 and self.classifier.drift:
            slacks = self._slacks(powers(evidence.load, self.classifier.drift.reference))
            ratios = self._regions.strangeness(vector, frames, slacks).tolist()
        strange = sorted((-ratio, index) for index, ratio in enumerate(ratios) if ratio > 1)
        return [self.classifier.channels[index].sensor.name for _, index in strange]

    def nearest_examples(self, votes: Array, count: int) -> list[int]:
        """Return the training examples on which the tables voted most alike."""
        distances = ((np.sqrt(self.example_votes) - np.sqrt(votes)) ** 2).sum(axis=(1, 2))
        return [int(index) for index in np.argsort(distances)[:count]]
