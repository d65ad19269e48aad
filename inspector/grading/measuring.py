"""Measure a whole set of frames under one set of settings."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from inspector.errors import ImageError, UsageError
from inspector.grading.runner import Runner
from inspector.imaging import pictures, pixels
from inspector.products.base import Product
from inspector_drivers.stored_frames import StoredFrame, printable
from inspector_models.arrays import Array

_SURVEYED_FRAMES, _SURVEYED_BYTES = 30, 1 << 28
_DISTURB_EVERY, _MOST_DISTURBED = 4, 1000


class Measured(NamedTuple):
    features: dict[str, Array]
    quality: dict[str, float]
    size: tuple[int, int]
    thumbnail: bytes
    disturbed: dict[str, Array] | None


def freeze(product: Product, stored_frames: Sequence[StoredFrame]) -> Product:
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
    return product.frozen_on(images, max(white_levels) if max(white_levels) > 255 else None)


def _measure(
    product: Product, seed: int, item: tuple[int, StoredFrame, bool]
) -> Measured | str | None:
    """Return the frame's features, why it has none, or None if it is empty."""
    index, stored, disturb = item
    frame = stored.read(0)
    if frame.pixels is None:
        return frame.problem if frame.unreadable else None
    try:
        found = product.measure(frame.pixels, white_level=frame.white_level)
    except ImageError as error:
        return str(error)
    if found.empty:
        return None
    for name in product.unchecked:
        if not np.isfinite(found.features[name]).all():
            return f"the feature '{name}' gave a value that is not a number"
    picture = pictures.thumbnail(frame.pixels, frame.white_level or product.white_level)
    height, width = frame.pixels.shape[:2]
    copy = None
    if disturb:
        image = pixels.to_8_bits(frame.pixels, frame.white_level or product.white_level)
        with suppress(ImageError):
            again = product.measure(product.disturbed(image, np.random.default_rng([seed, index])))
            copy = None if again.empty else again.features
    return Measured(found.features, found.quality, (width, height), picture, copy)


def measure_all(
    product: Product,
    stored_frames: Sequence[StoredFrame],
    runner: Runner,
    disturb: bool = False,
    seed: int = 0,
) -> dict[int, Measured]:
    """Return, by their places in `stored_frames`, the frames that show product."""
    measured, empty = {}, list[str]()
    every = max(_DISTURB_EVERY, len(stored_frames) // _MOST_DISTURBED)
    items = [
        (i, stored, disturb and (i + seed) % every == 0) for i, stored in enumerate(stored_frames)
    ]
    results = runner.map(partial(_measure, product, seed), items, "Measuring", len(stored_frames))
    for index, result in enumerate(results):
        if isinstance(result, Measured):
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
    return measured
