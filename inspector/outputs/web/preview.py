"""The latest frame, with what the line found in it drawn on."""

import json
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import cv2

from inspector.catalogue import PRODUCTS
from inspector.contracts.commands import AskSetup
from inspector.imaging import pictures
from inspector.runtime.recent_frames import RecentFrames
from inspector.runtime.service import Service
from inspector_drivers.frames import Frame

if TYPE_CHECKING:
    from inspector.grading.product import AnyProduct

_SIDE = 700
_PERIOD_S = 0.25


class Preview:
    """One picture serves every open page."""

    def __init__(self, service: Service, frames: RecentFrames) -> None:
        self._service = service
        self._frames = frames
        self._lock = threading.Lock()
        self._model_id = ""
        self._product: AnyProduct | None = None
        self._index = -1
        self._made_s = 0.0
        self._jpeg = b""

    def jpeg(self) -> bytes:
        """Return the picture; empty if there has been no frame."""
        with self._lock:
            index = self._frames.count - 1
            if index != self._index and time.monotonic() > self._made_s + _PERIOD_S:
                kept = self._frames.read(index)
                if kept and kept.frame.pixels is not None:
                    decision = json.loads(kept.decision)
                    self._follow_model(decision["model"])
                    self._jpeg = self._render(kept.frame, decision)
                self._index = index
                self._made_s = time.monotonic()
            return self._jpeg

    def _follow_model(self, model_id: str) -> None:
        if model_id == self._model_id:
            return
        kind = PRODUCTS[self._service.orders.product]  # numba is loaded on first view.
        with suppress(TimeoutError, ValueError):
            settings = self._service.ask(AskSetup()).settings
            self._product = kind(**settings)
            self._model_id = model_id

    def _render(self, frame: Frame, decision: dict[str, Any]) -> bytes:
        assert frame.pixels is not None
        product = self._product
        white_level = frame.white_level or (product.settings.white_level if product else None)
        picture = pictures.shrunk(frame.pixels, white_level, _SIDE)
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture.copy()
        if product:
            with suppress(ValueError):  # A frame that cannot be measured is still shown.
                context = product.Context.model_validate(frame.recorded or {})
                product.overlay(picture, product.find(frame.pixels, context, white_level))
            product.mark(picture, picture.shape[1] / frame.pixels.shape[1], decision)
        return pictures.jpeg(picture, 85)
