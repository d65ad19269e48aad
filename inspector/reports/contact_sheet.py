"""Thumbnails in rows, one block a cluster."""

from collections.abc import Sequence

import cv2
import numpy as np

from inspector_models.arrays import Array

_CELL, _COLUMNS, _CAPTION, _TITLE = 160, 10, 16, 30
MOST_A_CLUSTER = 60


def _write(sheet: Array, text: str, x: int, y: int, scale: float) -> None:
    cv2.putText(sheet, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, (20, 20, 20), 1, cv2.LINE_AA)


def contact_sheet(clusters: dict[str, Sequence[tuple[str, bytes]]]) -> Array:
    """Return an RGB picture of each cluster's captioned JPEGs, evenly thinned if they are many."""
    blocks = []
    for name, members in clusters.items():
        shown = members[:: -(-len(members) // MOST_A_CLUSTER)]
        rows = -(-len(shown) // _COLUMNS)
        block = np.full((_TITLE + rows * (_CELL + _CAPTION), _COLUMNS * _CELL, 3), 255, np.uint8)
        thinned = f", {len(shown)} shown" if len(shown) < len(members) else ""
        _write(block, f"{name}: {len(members)} slabs{thinned}", 4, 22, 0.65)
        for index, (caption, jpeg) in enumerate(shown):
            picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
            assert picture is not None
            scale = (_CELL - 6) / max(picture.shape[:2])
            height, width = (max(round(side * scale), 1) for side in picture.shape[:2])
            x, bottom = (
                index % _COLUMNS * _CELL + 3,
                _TITLE + index // _COLUMNS * (_CELL + _CAPTION) + _CELL,
            )
            block[bottom - height - 3 : bottom - 3, x : x + width] = cv2.resize(
                picture, (width, height), interpolation=cv2.INTER_AREA
            )
            _write(block, caption[-24:], x, bottom + 10, 0.38)
        blocks.append(block)
    return np.vstack(blocks)
