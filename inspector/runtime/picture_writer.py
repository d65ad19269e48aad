"""Keep every part's picture, and doubtful frames for review, straight from the inspection."""

import threading
import time
from collections.abc import Callable
from functools import partial

from inspector.contracts.messages import Status
from inspector.imaging import pictures
from inspector.line.config import Delivery
from inspector.records.reviews import Reviews
from inspector.runtime.disk_writer import DiskWriter
from inspector_drivers import images
from inspector_models.arrays import Array

_DOUBTFUL = ("unsure", "unfamiliar")
_SAMPLE_PERIOD_S = 20.0
_MOST_SAMPLES = 60
_MOST_PARTS_FOR_REVIEW = 2000
_RECOUNT_S = 5.0
_PICTURE_SIDE = 480
_MOST_WAITING = 2000
_MOST_WAITING_BYTES = 1 << 30


class PictureWriter:
    """Pictures wait in memory for a slow or full disk, up to a limit; the rest are counted."""

    def __init__(
        self, reviews: Reviews, delivery: Delivery, tell_waiting: Callable[[int], None]
    ) -> None:
        """`tell_waiting` gets each new count of unwritten pictures, from any thread."""
        self._tell_waiting = tell_waiting
        self._waiting = 0
        self._counting = threading.Lock()
        self._reviews = reviews
        self._every = delivery == "every"
        self._writer = DiskWriter()
        self._next_sample_s = self._recount_s = 0.0
        self._review_is_full = False
        self._overflowed = False
        self.lost = 0

    @property
    def problem(self) -> str | None:
        lost = f" {self.lost} are lost so far." if self.lost else ""
        if error := self._writer.error:
            return f"Pictures cannot be written ({error.strerror}); free some disk space.{lost}"
        if self._overflowed:
            return f"The disk is too slow for the pictures.{lost}"
        if self._review_is_full:
            return "Too many parts wait for review, and no more are added; review or dismiss some"
        return None

    def wants_review(self, status: Status) -> bool:
        if status not in _DOUBTFUL or self._review_is_full or self._is_full():
            return False
        return self._every or time.monotonic() >= self._next_sample_s

    def keep(self, name: str, pixels: Array, white_level: int | None, for_review: bool) -> None:
        if not (self._every or for_review):
            return
        self._overflowed = not for_review and self._is_full()
        if self._overflowed:
            self.lost += 1
            return
        self._next_sample_s = time.monotonic() + _SAMPLE_PERIOD_S
        jpeg = pictures.thumbnail(pixels, white_level, _PICTURE_SIDE)
        whole = pixels.copy() if for_review else None  # The camera takes its buffer back.
        size = len(jpeg) + (0 if whole is None else whole.nbytes)
        self._count_waiting(1)
        self._writer.submit(name, partial(self._write, name, jpeg, whole), size)

    def tick(self, now: float) -> None:
        if self._every and now >= self._recount_s:
            self._recount_s = now + _RECOUNT_S
            self._writer.submit("recount", self._recount)

    def finish(self, timeout_s: float) -> None:
        self._writer.finish(timeout_s)

    def _is_full(self) -> bool:
        writer = self._writer
        return writer.waiting >= _MOST_WAITING or writer.waiting_bytes >= _MOST_WAITING_BYTES

    def _write(self, name: str, jpeg: bytes, whole: Array | None) -> None:
        self._reviews.keep_picture(name, jpeg)
        if whole is not None:
            self._reviews.keep_frame(name, images.encode(whole, ".png"))
        if not self._every:
            for oldest in self._reviews.names()[:-_MOST_SAMPLES]:
                self._reviews.dismiss(oldest)
                self._reviews.delete_picture(oldest)
        self._count_waiting(-1)

    def _count_waiting(self, change: int) -> None:
        with self._counting:
            self._waiting += change
            self._tell_waiting(self._waiting)

    def _recount(self) -> None:
        self._review_is_full = len(self._reviews.names()) >= _MOST_PARTS_FOR_REVIEW
