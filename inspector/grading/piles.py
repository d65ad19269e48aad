"""Measure training frames two and three at a time, for what a higher feed does to the features."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from inspector.errors import ImageError
from inspector.grading.measuring import TrainingFrame
from inspector.grading.product import AnyProduct
from inspector.grading.runner import Runner
from inspector_drivers.stored_frames import StoredFrame
from inspector_models.drift import LOAD, Pile

_DEPTH = 3
_PILES = 150
_MOST_PIXELS = 100_000_000
_LEAST_PILES = 12


def _measure(product: AnyProduct, stored_frames: Sequence[StoredFrame]) -> list[Pile]:
    frames = [stored.read(0) for stored in stored_frames]
    with suppress(ImageError):
        images = [
            product.as_8_bits(frame.pixels, frame.white_level or product.settings.white_level)
            for frame in frames
            if frame.pixels is not None
        ]
        if len({image.shape for image in images}) == 1:
            return product.piles(images)
    return []


def measure_piles(
    product: AnyProduct,
    stored_frames: Sequence[StoredFrame],
    measured: Sequence[TrainingFrame],
    labels: Sequence[object],
    runner: Runner,
) -> list[Pile]:
    """Return none where the product's frames cannot be piled, or too few can."""
    if not measured or LOAD not in measured[0].features:
        return []
    alike: dict[object, list[int]] = {}
    for index, (frame, label) in enumerate(zip(measured, labels, strict=True)):
        alike.setdefault((label, frame.size), []).append(index)
    groups = [group for group in alike.values() if len(group) >= _DEPTH]
    width, height = measured[0].size
    count = int(np.clip(_MOST_PIXELS // (width * height), _LEAST_PILES, _PILES)) if groups else 0
    rng = np.random.default_rng(0)
    chosen = [
        rng.choice(groups[pile % len(groups)], _DEPTH, replace=False) for pile in range(count)
    ]
    items = [[stored_frames[index] for index in indices] for indices in chosen]
    results = runner.map(partial(_measure, product), items, "Raising the feed", count)
    found = [some for some in results if some]
    return [pile for some in found for pile in some] if 2 * len(found) > count else []
