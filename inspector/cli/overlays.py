"""`--overlay`: each frame's picture, with what was found drawn on it."""

import re
from pathlib import Path

import cv2

from inspector.contracts.messages import Decision
from inspector.grading.product import AnyProduct, Measurement
from inspector_drivers import images
from inspector_drivers.frames import Frame

_LONGEST_NAME = 100


def drawn(
    product: AnyProduct, frame: Frame, found: Measurement | None, decision: Decision | None = None
) -> bytes:
    """Return a PNG of the frame's own size. A frame that could not be measured has no marks."""
    assert frame.pixels is not None
    picture = product.as_8_bits(frame.pixels, frame.white_level or product.settings.white_level)
    if picture.ndim == 3 and picture.shape[2] > 1:
        picture = picture[..., :3].copy()
    else:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    if found:
        product.overlay(picture, found)
    if decision:
        product.mark(picture, 1, decision.model_dump())
    return images.encode(picture, ".png")


class OverlayFolder:
    """Names each picture after its source, and overwrites none of the same run."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._taken: dict[str, int] = {}

    def save(self, source: str, png: bytes) -> None:
        stem = re.sub(r"[^\w.-]+", "_", Path(source).stem)[:_LONGEST_NAME].lstrip(".")
        count = self._taken[stem.casefold()] = self._taken.get(stem.casefold(), 0) + 1
        name = stem if count == 1 else f"{stem} ({count})"
        (self._folder / f"{name}{images.OVERLAY_SUFFIX}").write_bytes(png)
