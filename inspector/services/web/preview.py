"""The latest frame, with what the line found in it drawn on."""

import json
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import cv2
import numpy as np

from inspector.imaging import pictures
from inspector.services.web.live import Live
from inspector_drivers.frames import Frame
from inspector_models.arrays import Array

if TYPE_CHECKING:
    from inspector.products.base import Product

_SIDE, _PERIOD_S = 700, 0.25
_FOUND, _DIRT = (70, 190, 255), (255, 150, 0)


def _outline(picture: Array, mask: Array, colour: tuple[int, int, int]) -> None:
    small = cv2.resize(
        mask.astype(np.uint8), picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    cv2.drawContours(
        picture, cv2.findContours(small, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, colour
    )


def _draw(picture: Array, frame: Frame, product: "Product") -> None:
    from inspector.products.granular.measurement import GranularMeasurement
    from inspector.products.slab.measurement import SlabMeasurement
    from inspector.products.slab.veins import vein_map

    assert frame.pixels is not None
    scale = picture.shape[1] / frame.pixels.shape[1]
    dirt = np.array((frame.recorded or {}).get("dirt", []), np.int32).reshape(-1, 4)
    found = product.measure(frame.pixels, white_level=frame.white_level, dirt=dirt)
    if isinstance(found, GranularMeasurement):
        _outline(picture, found.labels > 0, _FOUND)
        for left, top, right, bottom in np.rint(dirt * scale).astype(int).tolist():
            cv2.rectangle(picture, (left, top), (right, bottom), _DIRT, 2)
    elif isinstance(found, SlabMeasurement) and not found.empty:
        rows, columns = (
            slice(*(None if end is None else round(end * scale) for end in (s.start, s.stop)))
            for s in found.outline.box
        )
        slab = picture[rows, columns].copy()
        _outline(slab, found.mask, _FOUND)
        _outline(slab, vein_map(*found.reduced), _FOUND)
        picture[rows, columns] = slab


class Preview:
    """One picture serves every open page."""

    def __init__(self, live: Live, product: str) -> None:
        self._live, self._product_name, self._lock = live, product, threading.Lock()
        self._products: dict[str, Product] = {}
        self._index, self._made_s, self._jpeg = -1, 0.0, b""

    def jpeg(self) -> bytes:
        """Return the picture; empty if there has been no frame."""
        with self._lock:
            index = self._live.ring.count - 1
            if index != self._index and time.monotonic() > self._made_s + _PERIOD_S:
                kept = self._live.ring.read(index)
                if kept and kept.frame.pixels is not None:
                    self._jpeg = self._render(kept.frame, json.loads(kept.decision)["model"])
                self._index, self._made_s = index, time.monotonic()
            return self._jpeg

    def _render(self, frame: Frame, model: str) -> bytes:
        from inspector.products.catalogue import make_product  # numba is loaded on first view.

        assert frame.pixels is not None
        with suppress(TimeoutError):
            if model not in self._products:
                cheapest = {
                    "feature_sets": ["colour" if self._product_name == "slab" else "particles"]
                }
                self._products = {
                    model: make_product(
                        self._product_name, self._live.ask("settings")["settings"] | cheapest
                    )
                }
        product = self._products.get(model)
        picture = pictures.shrunk(
            frame.pixels, frame.white_level or (product.white_level if product else None), _SIDE
        )
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture.copy()
        if product:
            with suppress(ValueError):  # A frame that cannot be measured is still shown.
                _draw(picture, frame, product)
        return pictures.jpeg(picture, 85)
