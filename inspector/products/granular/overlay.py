"""Draw the particles, and the specks that were left out."""

import cv2
import numpy as np

from inspector.imaging import pictures
from inspector.products.granular.measurement import GranularMeasurement
from inspector_models.arrays import Array

_DIRT = (255, 150, 0)


def draw(picture: Array, seen: GranularMeasurement) -> None:
    pictures.outline(picture, seen.labels > 0)
    scale = picture.shape[1] / seen.grey.shape[1]
    for left, top, right, bottom in np.rint(seen.dirt * scale).astype(int).tolist():
        cv2.rectangle(picture, (left, top), (right, bottom), _DIRT, 2)
