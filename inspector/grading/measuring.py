"""Measure a whole set of frames under one set of settings."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from inspector.errors import ImageError, UsageError
from inspector.grading.copies import fingerprint
from inspector.grading.feature_sets import Features
from inspector.grading.product import AnyProduct, Measurement
from inspector.grading.runner import Runner
from inspector.imaging import pictures, pixels
from inspector_drivers.stored_frames import StoredFrame, printable
from inspector_models.arrays import Array

_SURVEYED_FRAMES = 30
_SURVEYED_BYTES = 1 << 28
_DISTURB_EVERY = 4  # But in a small set, every frame.
_LEAST_DISTURBED, _MOST_DISTURBED = 75, 1000


class TrainingFrame(NamedTuple):
    features: Features
    quality: dict[str, float]
    size: tuple[int, int]
    thumbnail: bytes
    disturbed: Features | None
    traits: Features
    fingerprint: str


def freeze(product: AnyProduct, stored_frames: Sequence[StoredFrame]) -> AnyProduct:
    """Fix the settings that were left open, from frames spread over the whole set."""
    images: list[Array] = []
    white_levels = set()
    for index in np.random.default_rng(0).permutation(len(stored_frames))[: 4 * _SURVEYED_FRAMES]:
        frame = stored_frames[index].read(0)
        try:
            if frame.pixels is not None:
                pixels.check(frame.pixels)
                images.append(frame.pixels)
                white_levels.add(frame.white_level or 0)
        except ImageError:
            continue  # Named when every frame is measured.
        if len(images) == _SURVEYED_FRAMES or sum(i.nbytes for i in images) > _SURVEYED_BYTES:
            break
    if not images:
        raise UsageError(
            f"none of the images can be read; {frame.source}: "
            f"{frame.problem or 'its pixel format is not supported'}"
        )
    white_level = max(white_levels)
    return product.frozen_on(images, white_level if white_level > 255 else None)


def _measure(
    product: AnyProduct, seed: int, item: tuple[int, StoredFrame, bool]
) -> TrainingFrame | str | None:
    """Return the frame's features, why it has none, or None if it is empty."""
    index, stored, disturb = item
    frame = stored.read(0)
    if frame.pixels is None:
        return frame.problem if frame.unreadable else None
    try:
        measurement = product.measure(frame.pixels, white_level=frame.white_level)
    except ImageError as error:
        return str(error)
    if measurement.empty:
        return None
    if name := product.not_finite(measurement):
        return f"the feature '{name}' gave a value that is not a number"
    white_level = frame.white_level or product.settings.white_level
    thumbnail = pictures.thumbnail(frame.pixels, white_level)
    height, width = frame.pixels.shape[:2]
    size = (width, height)
    disturbed = None
    if disturb:
        rng = np.random.default_rng([seed, index])
        disturbed = _disturbed_features(product, product.as_8_bits(frame.pixels, white_level), rng)
    features, quality = measurement.features, measurement.quality
    traits = measurement.traits()
    return TrainingFrame(
        features, quality, size, thumbnail, disturbed, traits, fingerprint(frame.pixels)
    )


def _disturbed_features(
    product: AnyProduct, image: Array, rng: np.random.Generator
) -> Features | None:
    if (disturbed := product.disturbed(image, rng)) is None:
        return None
    with suppress(ImageError):
        again: Measurement = product.measure(disturbed)
        if not (again.empty or product.not_finite(again)):
            return again.features
    return None


def measure_all(
    product: AnyProduct,
    stored_frames: Sequence[StoredFrame],
    runner: Runner,
    disturb: bool = False,
    seed: int = 0,
) -> dict[int, TrainingFrame]:
    """Return, by their places in `stored_frames`, the frames that show product."""
    measured = {}
    empty = []
    count = len(stored_frames)
    every = max(min(_DISTURB_EVERY, count // _LEAST_DISTURBED), count // _MOST_DISTURBED, 1)
    items = [
        (i, stored, disturb and (i + seed) % every == 0) for i, stored in enumerate(stored_frames)
    ]
    results = runner.map(partial(_measure, product, seed), items, "Measuring", len(stored_frames))
    for index, result in enumerate(results):
        if isinstance(result, TrainingFrame):
            measured[index] = result
        elif result is None:
            empty.append(printable(stored_frames[index].path))
        else:
            runner.failed(printable(stored_frames[index].path), result)
    if empty:
        runner.note(
            f"{len(empty)} of {len(stored_frames)} frames show no product and are left out, such "
            f"as {empty[0]}"
        )
    _check_counts(product, [each.features for each in measured.values()])
    return measured


def _check_counts(product: AnyProduct, frames: Sequence[Features]) -> None:
    sensors = [sensor for each in product.foreign_sets for sensor in each.sensors]
    for name in [name for each in sensors if each.kind != "particles" for name in each.features]:
        counts = {frame[name].size for frame in frames}
        if len(counts) > 1:
            raise UsageError(
                f"the feature '{name}' gave from {min(counts)} to {max(counts)} values; "
                "give the same count for every frame, or set per_particle"
            )
