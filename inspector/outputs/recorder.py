"""Take the recent frames to disk, continuously or as clips, and look after the room there."""

import math
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from inspector.contracts import codes
from inspector.contracts.commands import AskSetup, ClipSaved, ClipsFinished, Loss
from inspector.contracts.messages import Decision
from inspector.errors import UsageError
from inspector.records.quota import Quota, new_name
from inspector.records.reviews import Reviews
from inspector.runtime.recent_frames import KeptFrame, RecentFrames
from inspector.runtime.service import Output, Service
from inspector_drivers.recording import Recorder

_AFTER_S = 2.0
_ALARM_CLIP_PERIOD_S = 60.0
_SYNC_S = 1.0
_RETRY_S = 2.0
_DROPS_CLEAR_S = 5.0
_REPORT_S = 0.5
_PRUNE_PICTURES_S = 600.0
_LARGEST_FILE = 512e6
_LONGEST_FILE_S = 600.0
_LEAST_FREE_BYTES = 500e6
_FULL = codes.of("recording_disk").text


class Folder:
    """The folder of recordings, and why it cannot be written, if so."""

    def __init__(self, service: Service) -> None:
        self._service = service
        config = service.config
        self.quota = Quota(config.state_dir / "recordings", config.recording.quota_mb * 1e6)
        self.problem: str | None = None

    def open(self, kind: str, first: KeptFrame, room_bytes: float) -> Recorder | None:
        """Start a file. What a person saves is kept for good, and is written past the quota too."""
        rotates = kind != "saved"
        fits = self.quota.make_room(room_bytes)
        self.problem = None if fits else _FULL
        if rotates and not fits:
            return None
        recorder = Recorder(new_name(self.quota.folder, kind), self._about(first))
        self.quota.open.add(recorder.path)
        if rotates:
            self.quota.mark(recorder.path)
        return recorder

    def close(self, recorder: Recorder) -> None:
        recorder.close()
        self.quota.open.discard(recorder.path)

    def fail(self, recorder: Recorder | None, error: OSError) -> None:
        self.problem = f"Recordings cannot be written ({error.strerror}); free some disk space"
        if recorder:
            recorder.abandon()
            self.quota.open.discard(recorder.path)

    def _about(self, first: KeptFrame) -> dict[str, Any]:
        config = self._service.config
        about = {
            "line": config.name,
            "product": self._service.orders.product,
            "model": Decision.model_validate_json(first.decision).model,
            "window": config.window,
            "camera": config.camera.model_dump(mode="json", exclude={"path", "producer"}),
        }
        with suppress(TimeoutError, UsageError):  # The line is stalled.
            about |= self._service.ask(AskSetup()).model_dump()
        return about


class Continuous:
    def __init__(self, service: Service, folder: Folder, frames: RecentFrames) -> None:
        self._service = service
        self._folder = folder
        self._frames = frames
        self._file_bytes = min(service.config.recording.quota_mb * 1e6 / 8, _LARGEST_FILE)
        self._recorder: Recorder | None = None
        self._index = frames.count
        self._retry_at = self._opened_s = self._synced_s = 0.0
        self.dropped_s = -math.inf

    def write_next(self) -> bool:
        """Return False if there is no new frame."""
        if self._index >= self._frames.count:
            return False
        if kept := self._frames.read(self._index):
            self._write(kept)
            self._index += 1
            return True
        # Overtaken. Going on from the oldest frame would only be overtaken again.
        newest = self._frames.count
        self._service.tell(Loss("recording", newest - self._index))
        self._index = newest
        self.dropped_s = time.monotonic()
        return True

    def close(self) -> None:
        if self._recorder:
            self._folder.close(self._recorder)
            self._recorder = None

    def _write(self, kept: KeptFrame) -> None:
        now = time.monotonic()
        try:
            if recorder := self._file_for(kept, now):
                recorder.write(*kept)
                if now > self._synced_s + _SYNC_S:
                    self._synced_s = now
                    threading.Thread(target=_sync, args=(recorder,)).start()
                return
        except OSError as error:
            self._folder.fail(self._recorder, error)
            self._recorder = None
            self._retry_at = now + _RETRY_S
        self._service.tell(Loss("recording", 1))

    def _file_for(self, kept: KeptFrame, now: float) -> Recorder | None:
        too_old = now > self._opened_s + _LONGEST_FILE_S
        if self._recorder and (too_old or self._recorder.size >= self._file_bytes):
            self.close()
        if not self._recorder and now >= self._retry_at:
            self._recorder = self._folder.open("continuous", kept, self._file_bytes + _size(kept))
            self._opened_s = now
            if not self._recorder:
                self._retry_at = now + _RETRY_S
        return self._recorder


def _size(kept: KeptFrame) -> int:
    return 0 if kept.frame.pixels is None else kept.frame.pixels.nbytes


def _sync(recorder: Recorder) -> None:
    with suppress(OSError, ValueError):  # The next write reports it; or the file was closed.
        recorder.sync()


class Clips:
    """One of each kind may be under way, so that a person's and an alarm's never cost the other."""

    def __init__(self, service: Service, folder: Folder, frames: RecentFrames) -> None:
        self._service = service
        self._folder = folder
        self._frames = frames
        self._wanted: set[str] = set()
        self._threads: dict[str, threading.Thread] = {}
        self._next_alarm_s = 0.0
        self._requests_taken = 0

    def begin_wanted(self) -> bool:
        """Return whether any clip is unfinished."""
        requests = self._service.clip_requests
        while not requests.empty():
            self._want(requests.get().kind)
            self._requests_taken += 1
        self._threads = {kind: each for kind, each in self._threads.items() if each.is_alive()}
        for kind in self._wanted - self._threads.keys():
            self._wanted.remove(kind)
            self._threads[kind] = threading.Thread(target=self._save, args=(kind,))
            self._threads[kind].start()
        if self._requests_taken and not self._threads:
            self._service.tell(ClipsFinished(self._requests_taken))
            self._requests_taken = 0
        return bool(self._threads)

    def _want(self, kind: str) -> None:
        now = time.monotonic()
        if kind == "alarm":
            if self._service.config.recording.continuous or now < self._next_alarm_s:
                return
            self._next_alarm_s = now + _ALARM_CLIP_PERIOD_S
        self._wanted.add(kind)

    def _around_now(self) -> Iterator[KeptFrame]:
        """Copy what the ring holds, and what comes in the next moments, while it is there."""
        frames = self._frames
        first = frames.oldest
        end = time.monotonic() + _AFTER_S
        for index in range(first, frames.count + max((frames.count - first) // 2, 50)):
            while index >= frames.count:
                if self._service.stopping or time.monotonic() > end:
                    return
                time.sleep(0.01)
            if kept := frames.read(index):
                yield kept

    def _save(self, kind: str) -> None:
        clip = list(self._around_now())
        recorder = None
        try:
            if clip and (recorder := self._folder.open(kind, clip[0], sum(map(_size, clip)))):
                while clip:
                    recorder.write(*clip.pop(0))
                self._folder.close(recorder)
                self._service.tell(ClipSaved(recorder.path.name))
        except OSError as error:
            self._folder.fail(recorder, error)


def _watch_the_disk(service: Service, folder: Folder, continuous: Continuous | None) -> None:
    config = service.config
    room_for_a_clip = config.recording.ring_mb * 1e6
    if folder.problem == _FULL and not continuous and folder.quota.make_room(room_for_a_clip):
        folder.problem = None
    service.alarm("recording_disk", bool(folder.problem), folder.problem)
    dropping = continuous and time.monotonic() < continuous.dropped_s + _DROPS_CLEAR_S
    service.alarm("recording_drops", bool(dropping))
    if service.orders.delivery == "every":  # Its pictures and records grow outside any quota.
        service.alarm("disk_low", shutil.disk_usage(config.state_dir).free < _LEAST_FREE_BYTES)


def _prune_pictures(reviews: Reviews, days: float) -> None:
    while True:
        with suppress(OSError):  # Someone else is clearing up too.
            reviews.delete_pictures_before(time.time_ns() - round(days * 86_400e9))
        time.sleep(_PRUNE_PICTURES_S)


def serve(service: Service) -> None:
    config = service.config
    frames = RecentFrames(service.orders.rings)
    folder = Folder(service)
    continuous = Continuous(service, folder, frames) if config.recording.continuous else None
    clips = Clips(service, folder, frames)
    if days := config.recording.picture_days:
        arguments = (Reviews(config.state_dir), days)
        threading.Thread(target=_prune_pictures, args=arguments, daemon=True).start()
    service.ready()
    report_due = 0.0
    while True:
        running = service.keep_running()
        saving = clips.begin_wanted()
        wrote = continuous and continuous.write_next()
        if not (running or saving or wrote):
            break
        if time.monotonic() >= report_due:
            report_due = time.monotonic() + _REPORT_S
            _watch_the_disk(service, folder, continuous)
        if not wrote:
            time.sleep(0.005 if continuous else 0.02)
    if continuous:
        with suppress(OSError):
            continuous.close()


OUTPUT = Output(serve, wanted=lambda _config: True, records_clips=True, niceness=10)
