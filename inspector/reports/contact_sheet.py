"""Thumbnails in rows, one block a cluster."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from inspector_models.arrays import Array

_COLUMNS = 10
_CELL_PX = 160
_CAPTION_PX = 16
_TITLE_PX = 30
_ROW_PX = _CELL_PX + _CAPTION_PX
MOST_A_CLUSTER = 60


def _write(sheet: Array, text: str, x: int, y: int, scale: float) -> None:
    cv2.putText(sheet, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, (20, 20, 20), 1, cv2.LINE_AA)


def contact_sheet(clusters: dict[str, Sequence[tuple[str, bytes]]]) -> Array:
    """Return an RGB picture of each cluster's captioned JPEGs, evenly thinned if they are many."""
    blocks = []
    for name, members in clusters.items():
        shown = members[:: math.ceil(len(members) / MOST_A_CLUSTER)]
        rows = math.ceil(len(shown) / _COLUMNS)
        block = np.full((_TITLE_PX + rows * _ROW_PX, _COLUMNS * _CELL_PX, 3), 255, np.uint8)
        thinned = f", {len(shown)} shown" if len(shown) < len(members) else ""
        _write(block, f"{name}: {len(members)} slabs{thinned}", 4, 22, 0.65)
        for index, (caption, jpeg) in enumerate(shown):
            picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
            assert picture is not None
            scale = (_CELL_PX - 6) / max(picture.shape[:2])
            height, width = (max(round(side * scale), 1) for side in picture.shape[:2])
            row, column = divmod(index, _COLUMNS)
            x = column * _CELL_PX + 3
            bottom = _TITLE_PX + row * _ROW_PX + _CELL_PX
            block[bottom - height - 3 : bottom - 3, x : x + width] = cv2.resize(
                picture, (width, height), interpolation=cv2.INTER_AREA
            )
            _write(block, caption[-24:], x, bottom + 10, 0.38)
        blocks.append(block)
    return np.vstack(blocks)
