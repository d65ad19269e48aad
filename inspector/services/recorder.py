"""Take frames from the ring to disk: continuously, as clips, and for review."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from inspector.line import ring
from inspector.line.private import Client
from inspector.records.quota import Quota, new_name
from inspector.services.pictures import PictureKeeper
from inspector.services.service import Service
from inspector_drivers.recording import Recorder

_AFTER_S, _ALARM_CLIP_PERIOD_S = 2.0, 60.0
_SYNC_S, _RETRY_S, _DROPS_CLEAR_S = 1.0, 2.0, 5.0
_LARGEST_FILE, _LONGEST_FILE_S = 512e6, 600.0
_FULL = "Recordings fill their quota or the disk; move or delete some"


class Store:
    """The folder of recordings, and why it cannot be written, if so."""

    def __init__(self, service: Service) -> None:
        self._service, config = service, service.config
        self.quota = Quota(config.state_dir / "recordings", config.recording.quota_mb * 1e6)
        self.problem: str | None = None

    def open(self, kind: str, first: ring.Kept, room_bytes: float) -> Recorder | None:
        """Start a file. What a person saves is kept for good, and is written past the quota too."""
        config, rotates = self._service.config, kind != "saved"
        fits = self.quota.make_room(room_bytes)
        self.problem = None if fits else _FULL
        if rotates and not fits:
            return None
        about: dict[str, Any] = {
            "line": config.name,
            "product": self._service.orders.product,
            "model": json.loads(first.decision)["model"],
            "window": config.window,
            "camera": config.camera.model_dump(mode="json", exclude={"path", "producer"}),
        }
        with closing(Client(self._service.orders.requests)) as line, suppress(TimeoutError):
            about |= line.ask("settings") if self._service.going else {}
        recorder = Recorder(new_name(self.quota.folder, kind), about)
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


class Continuous:
    def __init__(self, store: Store, quota_mb: float) -> None:
        self._store, self._file_bytes = store, min(quota_mb * 1e6 / 8, _LARGEST_FILE)
        self._recorder: Recorder | None = None
        self._retry_at = self._opened_s = self._synced_s = 0.0

    def write(self, kept: ring.Kept) -> None:
        now = time.monotonic()
        try:
            if self._recorder and (
                self._recorder.size >= self._file_bytes or now > self._opened_s + _LONGEST_FILE_S
            ):
                self.close()
            if not self._recorder and now >= self._retry_at:
                room = self._file_bytes + (
                    0 if kept.frame.pixels is None else kept.frame.pixels.nbytes
                )
                self._recorder = self._store.open("continuous", kept, room)
                self._opened_s, self._retry_at = now, now + _RETRY_S * (not self._recorder)
            if self._recorder:
                self._recorder.write(*kept)
                if now > self._synced_s + _SYNC_S:
                    self._synced_s = now
                    threading.Thread(target=_sync, args=(self._recorder,)).start()
        except OSError as error:
            self._store.fail(self._recorder, error)
            self._recorder, self._retry_at = None, now + _RETRY_S

    def close(self) -> None:
        if self._recorder:
            self._store.close(self._recorder)
            self._recorder = None


def _sync(recorder: Recorder) -> None:
    with suppress(OSError, ValueError):  # The next write reports it; or the file was closed.
        recorder.sync()


def _around_now(frames: ring.Ring, service: Service) -> Iterator[ring.Kept]:
    """Copy what the ring holds, and what comes in the next moments, before it is overwritten."""
    index, end = frames.oldest, time.monotonic() + _AFTER_S
    last = frames.count + max((frames.count - index) // 2, 50)
    while index < last and (index < frames.count or (service.going and time.monotonic() < end)):
        if index == frames.count:
            time.sleep(0.01)
            continue
        if kept := frames.read(index):
            yield kept
        index += 1


def _save_clip(kind: str, frames: ring.Ring, store: Store, service: Service) -> None:
    recorder, clip = None, list(_around_now(frames, service))
    size = sum(kept.frame.pixels.nbytes for kept in clip if kept.frame.pixels is not None)
    try:
        if clip and (recorder := store.open(kind, clip[0], size)):
            while clip:
                recorder.write(*clip.pop(0))
            store.close(recorder)
            with closing(Client(service.orders.requests)) as line:
                line.tell("saved", name=recorder.path.name)
    except OSError as error:
        store.fail(recorder, error)


def serve(service: Service) -> None:
    settings, frames, store = (
        service.config.recording,
        ring.Ring(service.orders.ring),
        Store(service),
    )
    continuous, pictures = Continuous(store, settings.quota_mb), PictureKeeper(service, frames)
    requests = {"saved": ring.SAVED_CLIPS, "alarm": ring.ALARM_CLIPS}
    served = {kind: int(frames.header[place]) for kind, place in requests.items()}
    clip: threading.Thread | None = None
    index, dropped_s, report_at, alarm_clip_at = frames.count, -_DROPS_CLEAR_S, 0.0, 0.0
    service.ready()
    while service.going or (settings.continuous and index < frames.count):
        now = time.monotonic()
        if index >= frames.count:
            time.sleep(0.005 if settings.continuous else 0.05)
        elif not settings.continuous:
            index = frames.count
        elif kept := frames.read(index):
            continuous.write(kept)
            index += 1
        else:  # Overtaken. Going on from the oldest frame would only be overtaken again.
            index, dropped_s = frames.count, now
        if now < alarm_clip_at or settings.continuous:
            served["alarm"] = int(frames.header[ring.ALARM_CLIPS])
        for kind, place in requests.items():
            if served[kind] != frames.header[place] and not (clip and clip.is_alive()):
                served[kind], alarm_clip_at = int(frames.header[place]), now + _ALARM_CLIP_PERIOD_S
                clip = threading.Thread(target=_save_clip, args=(kind, frames, store, service))
                clip.start()
        if now >= report_at:
            report_at = now + 0.5
            if (
                store.problem == _FULL
                and not settings.continuous
                and store.quota.make_room(settings.ring_mb * 1e6)
            ):
                store.problem = None
            dropping = now < dropped_s + _DROPS_CLEAR_S
            service.line.alarm("recording_disk", store.problem or pictures.problem)
            service.line.alarm(
                "recording_drops",
                "The disk is too slow, and recordings lack frames" if dropping else None,
            )
    with suppress(OSError):
        continuous.close()
    for thread in filter(None, (clip, pictures)):
        thread.join()
