"""`inspector record`."""

import math
import queue
import signal
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from inspector.cli import console
from inspector.errors import UsageError
from inspector.records.quota import new_name
from inspector.runtime.cameras import open_camera
from inspector.runtime.line_file import LineConfig, read_line_file
from inspector_drivers.clock import SystemClock
from inspector_drivers.frames import Camera, Frame
from inspector_drivers.recording import Recorder
from inspector_drivers.stored_frames import printable

_QUEUE_BYTES = 1 << 29
_QUEUE_FRAMES = 4096
_SILENCE_S = 3.0


def _labels(texts: Sequence[str]) -> dict[str, str]:
    labels = {}
    for text in texts:
        grade, label = text.split("=", 1) if "=" in text else ("label", text)
        labels[grade.strip().casefold()] = label.strip()
    if len(labels) < len(texts) or not all(labels) or not all(labels.values()):
        raise UsageError("give one --label CLASS, or --label GRADE=CLASS for each grade")
    return labels


def _product(config: LineConfig) -> str:
    """Say what a simulator should show. The model need not exist yet."""
    if config.camera.kind != "simulator":
        return ""
    if config.camera.product:
        return config.camera.product
    if not config.model.exists():
        return "granular"
    from inspector_models import store

    return store.load(config.model).product


def _write(recorder: Recorder, frames: queue.Queue[Frame | None]) -> None:
    synced = time.monotonic()
    try:
        while frame := frames.get():
            recorder.write(frame)
            if time.monotonic() > synced + 1:
                recorder.sync()
                synced = time.monotonic()
        recorder.close()
    except OSError as error:
        recorder.abandon()
        text = f"{recorder.path}: {error.strerror}; the frames before that are kept"
        raise OSError(text) from error


class _Recording:
    """One file, written by a thread so that a slow disk never holds up the camera."""

    def __init__(self, folder: Path, about: dict[str, Any]) -> None:
        self.path: Path | None = None
        """None until the first frame, so that a silent camera leaves no file."""
        self.totals = {"frames": 0, "missed": 0, "skipped": 0}
        self._folder = folder
        self._about = about
        self._queue: queue.Queue[Frame | None] = queue.Queue()
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._last_number: int | None = None

    @property
    def failed(self) -> bool:
        """Before `close`, only an error ends the writing."""
        return self._writing is not None and self._writing.done()

    def start(self, simulated: bool) -> None:
        self.path = new_name(self._folder, "labelled" if self._about["labels"] else "recorded")
        recorder = Recorder(self.path, self._about | {"simulated": simulated})
        self._writing = self._thread.submit(_write, recorder, self._queue)

    def add(self, frame: Frame) -> None:
        if self._last_number is not None:
            self.totals["skipped"] += frame.number - self._last_number - 1
        self._last_number = frame.number
        size = 0 if frame.pixels is None else frame.pixels.nbytes
        waiting = self._queue.qsize()
        if frame.skipped or waiting * size > _QUEUE_BYTES or waiting > _QUEUE_FRAMES:
            self.totals["skipped"] += 1
            return
        self.totals["frames" if size else "missed"] += 1
        if frame.pixels is not None:  # The camera takes its buffer back.
            frame = replace(frame, pixels=frame.pixels.copy())
        self._queue.put(frame)

    def close(self) -> None:
        """Wait until all that is queued has been written, and raise the writer's error."""
        self._queue.put(None)
        self._thread.shutdown()
        if self._writing:
            self._writing.result()


class _StopSignals:
    """Notes Ctrl-C and SIGTERM, where an exception could cut the file short."""

    def __init__(self) -> None:
        self.received = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._note)

    def _note(self, *_: object) -> None:
        self.received = True


def _capture(camera: Camera, recording: _Recording, count: int | None, seconds: float) -> None:
    """`seconds` count from the first frame, or from the warning that none comes."""
    stop = _StopSignals()
    end = math.inf
    warn_at = time.monotonic() + _SILENCE_S
    console.err.print("Recording; Ctrl-C stops it.")
    while not (stop.received or recording.failed):
        if recording.totals["frames"] == count or time.monotonic() >= end:
            return
        if frame := camera.grab(0.05):
            if recording.path is None:
                recording.start(camera.simulated)
                end = time.monotonic() + seconds
            recording.add(frame)
            warn_at = time.monotonic() + _SILENCE_S
        elif time.monotonic() > warn_at:
            warning = camera.problem or "No frames come yet."
            console.err.print(console.plain(warning), style="yellow")
            end = min(end, time.monotonic() + seconds)
            warn_at = math.inf


def record(
    line_file: Path,
    out: Path,
    labels: Sequence[str],
    count: int | None,
    seconds: float | None,
    as_json: bool,
) -> None:
    config = read_line_file(line_file)
    by_grade = _labels(labels)
    about = {
        "line": config.name,
        "labels": by_grade,
        "camera": config.camera.model_dump(mode="json", exclude={"path", "producer"}),
    }
    out.mkdir(parents=True, exist_ok=True)
    with (
        closing(open_camera(config.camera, _product(config), SystemClock())) as camera,
        closing(_Recording(out, about)) as recording,
        suppress(EOFError),  # A replay has run out.
    ):
        _capture(camera, recording, count, seconds or math.inf)
    if recording.path is None:
        raise UsageError(f"no frame came: {camera.problem or 'check the trigger'}")
    path = printable(recording.path)
    if as_json:
        console.print_json({"path": path, "labels": by_grade} | recording.totals)
    else:
        totals = "{frames} frames, {missed} missed, {skipped} skipped".format(**recording.totals)
        console.out.print(console.plain(f"{totals}, in {path}"))
