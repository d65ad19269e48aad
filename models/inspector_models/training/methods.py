"""The ways to fit tables and networks to a set of frames."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from inspector_models.arrays import Array
from inspector_models.classifier import Channel
from inspector_models.drift import Pile
from inspector_models.sensors import Features, Sensor
from inspector_models.tables import Table
from inspector_models.training import clustering, fusion, lvq
from inspector_models.training.drifts import fit_drift, steady_vectors
from inspector_models.training.encoding import fit_encoder
from inspector_models.training.folds import assign_folds


@dataclass(frozen=True)
class Method:
    table: Callable[[Array, Array, int], Table]
    networks: Callable[[Array, Array, int], list[fusion.Network]]
    refined: bool
    """Soft intervals, and networks that learn from tables which have not seen the frame."""


METHODS = {
    "default": Method(clustering.supervised_table, fusion.pooling_networks, refined=True),
    "paper": Method(clustering.paper_table, fusion.paper_networks, refined=False),
    "lvq": Method(lvq.lvq_table, lvq.passing_networks, refined=False),
}


@dataclass(frozen=True)
class Task:
    """Labelled frames, and how to learn from them."""

    frames: Sequence[Features]
    labels: Array
    groups: Array
    classes: int
    sensors: Sequence[Sensor]
    method: str = "default"
    seed: int = 0
    kept: Mapping[str, Channel] = field(default_factory=dict)
    """Channels of an earlier model, by their sensors' names, which stay as they are."""

    copies: Mapping[int, Features] = field(default_factory=dict)
    """For some frames, the features of a slightly disturbed picture: learnt from, never scored."""
    piles: Sequence[Pile] = ()
    """They show how each sensor drifts with the load, and nothing of the classes."""

    def with_copies(self) -> "Task":
        rows = np.array([*range(len(self.frames)), *self.copies])
        frames = [*self.frames, *self.copies.values()]
        return replace(
            self, frames=frames, labels=self.labels[rows], groups=self.groups[rows], copies={}
        )

    def part(self, chosen: Array) -> "Task":
        rows = np.flatnonzero(chosen).tolist()
        return replace(
            self,
            frames=[self.frames[row] for row in rows],
            labels=self.labels[chosen],
            groups=self.groups[chosen],
            copies={new: self.copies[old] for new, old in enumerate(rows) if old in self.copies},
        )


@dataclass(frozen=True)
class Fitted:
    channels: list[Channel]
    networks: list[fusion.Network]

    def votes(self, frames: Sequence[Features]) -> Array:
        votes = [c.table.look_up(vectors_of(c, frames)) for c in self.channels]
        return np.stack(votes, axis=1)


def vectors_of(channel: Channel, frames: Sequence[Features]) -> Array:
    return steady_vectors(channel.encoder, channel.sensor, channel.drift, frames)


def fit(task: Task) -> Fitted:
    task = task.with_copies()
    method = METHODS[task.method]
    folds = assign_folds(task.labels, task.groups, task.seed)
    channels = []
    votes = np.empty((len(task.labels), len(task.sensors), task.classes))
    for index, sensor in enumerate(task.sensors):
        if channel := task.kept.get(sensor.name):
            vectors = vectors_of(channel, task.frames)
        else:
            encoder = fit_encoder(sensor, task.frames, soft=method.refined, seed=task.seed)
            drift = fit_drift(encoder, sensor, task.piles) if task.piles else None
            vectors = steady_vectors(encoder, sensor, drift, task.frames)
            table = method.table(vectors, task.labels, task.classes)
            channel = Channel(sensor, encoder, table, drift)
        channels.append(channel)
        votes[:, index] = channel.table.look_up(vectors)
        if method.refined:
            _replace_by_unseen(votes[:, index], vectors, task, folds)
    return Fitted(channels, method.networks(votes, task.labels, task.seed))


def _replace_by_unseen(votes: Array, vectors: Array, task: Task, folds: Array) -> None:
    """Overwrite each fold's votes with those of a table made from the other folds."""
    for fold in range(folds.max() + 1):
        held = folds == fold
        # A table that never saw a class would teach the networks that tables lie.
        if np.isin(task.labels[held], task.labels[~held]).all():
            table = METHODS[task.method].table(vectors[~held], task.labels[~held], task.classes)
            votes[held] = table.look_up(vectors[held])
