"""Lay frames over each other, to see their product as it would look at a higher feed."""

from collections.abc import Sequence

import cv2
import numpy as np

from inspector.products.granular.measurement import GranularMeasurement
from inspector_models.arrays import Array

_OPAQUE = 0.7  # Of the particles' level.
_BLURRED_RIM = np.ones((5, 5), np.uint8)


def piled(images: Sequence[Array], seen: Sequence[GranularMeasurement]) -> Array:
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
