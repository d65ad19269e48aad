"""Keep every slab's picture, and doubtful frames for review."""

import json
import threading
import time

from inspector.imaging import pictures
from inspector.line.ring import Ring
from inspector.records.reviews import Reviews, name_of
from inspector.services.service import Service
from inspector_drivers import images

_DOUBTFUL = ("unsure", "unfamiliar")
_MILL_PERIOD_S, _MILL_WAITING, _SLABS_WAITING = 20.0, 60, 2000
_PICTURE_SIDE = 480


class PictureKeeper(threading.Thread):
    def __init__(self, service: Service, frames: Ring) -> None:
        super().__init__()
        self._service, self._frames, self._reviews = (
            service,
            frames,
            Reviews(service.config.state_dir),
        )
        self._slabs = service.orders.product == "slab"
        self.problem: str | None = None
        self.start()

    def run(self) -> None:
        index, rest_until = self._frames.count, 0.0
        while self._service.going or (self._slabs and index < self._frames.count):
            if index >= self._frames.count or time.monotonic() < rest_until:
                time.sleep(0.05)
                continue
            index = index if self._slabs else self._frames.count - 1  # A mill is only sampled.
            try:
                if self._keep(index) and not self._slabs:
                    rest_until = time.monotonic() + _MILL_PERIOD_S
            except OSError as error:
                self.problem = (
                    f"Pictures cannot be written ({error.strerror}); free some disk space"
                )
            index += 1
            time.sleep(0 if self._slabs else 0.05)

    def _keep(self, index: int) -> bool:
        noted = self._frames.read(index, pixels=False)
        decision = json.loads(noted.decision) if noted else {"status": None}
        doubtful = decision["status"] in _DOUBTFUL
        kept = self._frames.read(index) if doubtful or self._slabs else None
        if not kept or kept.frame.pixels is None:
            return False
        pixels, white = kept.frame.pixels, kept.frame.white_level
        self._reviews.keep_picture(
            name_of(decision), pictures.thumbnail(pixels, white, _PICTURE_SIDE)
        )
        self.problem = None
        waiting = self._reviews.names() if doubtful else []
        if self._slabs and len(waiting) >= _SLABS_WAITING:
            self.problem = (
                f"{len(waiting)} slabs wait for review, and no more are added; review or "
                "dismiss some"
            )
        elif doubtful:
            self._reviews.add(decision, images.encode(pixels, ".png"))
        for name in [] if self._slabs else waiting[:-_MILL_WAITING]:
            self._reviews.dismiss(name)
            self._reviews.picture(name).unlink(missing_ok=True)
        return True
