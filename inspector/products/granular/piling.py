"""Lay frames over each other, to see their product as it would look at a higher feed."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from inspector.products.granular.kernels import grain_features
from inspector.products.granular.measurement import GranularMeasurement
from inspector_models.arrays import Array
from inspector_models.drift import Pile
from inspector_models.sensors import Features

_CLINGING = 0.06  # With more in clumps, grains cling, and do not scatter as piled frames do.
_MOST_COVER = 0.48
_OPAQUE = 0.7  # Of the particles' level.
_BLURRED_RIM = np.ones((5, 5), np.uint8)


def piles(measure: Callable[[Array], GranularMeasurement], images: Sequence[Array]) -> list[Pile]:
    """Measure the first two images as one, then three; none if that is unlike a higher feed."""
    seen = [measure(image) for image in images]
    if np.mean([each.verdict.grains.in_clumps for each in seen]) > _CLINGING:
        return []
    found = []
    for count in range(2, len(images) + 1):
        together = measure(_piled(images[:count], seen[:count]))
        features = together.features
        is_finite = all(np.isfinite(values).all() for values in features.values())
        if together.empty or together.cover > _MOST_COVER or not is_finite:
            return []
        parts = [each.features for each in seen[:count]]
        if not together.settings.overlapping:
            features |= _side_by_side(parts)
        found.append(Pile(parts, features))
    return found


def _side_by_side(parts: Sequence[Features]) -> dict[str, Array]:
    """Return the grains' features in a fuller layer, where more touch and none is hidden."""
    joined = {name: np.concatenate([part[name] for part in parts]) for name in grain_features.NAMES}
    return joined | {grain_features.MEANS: grain_features.mean_diameters(joined["grain_area_px"])}


def _piled(images: Sequence[Array], seen: Sequence[GranularMeasurement]) -> Array:
    """Return the first 8-bit image with the particles of the others in front."""
    pile = np.atleast_3d(images[0])[..., :3].astype(np.float32)
    for image, each in zip(images[1:], seen[1:], strict=True):
        found = each.segmentation
        front = np.atleast_3d(image)[..., :3]
        near = cv2.dilate((found.flat > found.threshold).view(np.uint8), _BLURRED_RIM) > 0
        ground = cv2.mean(front, (~near).view(np.uint8))[: front.shape[2]]
        level = max(_OPAQUE * found.brightness * found.gain, 1)
        clear = np.maximum(1 - found.flat[near] / level, 0)[:, None]
        pile[near] = front[near] + clear * (pile[near] - ground)
    return np.clip(np.rint(pile), 0, 255).astype(np.uint8)
