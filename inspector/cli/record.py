"""`inspector record`."""

import math
import queue
import signal
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from inspector.cli import console
from inspector.errors import UsageError
from inspector.records.quota import new_name
from inspector.runtime.cameras import open_camera
from inspector.runtime.line_file import LineConfig, read_line_file
from inspector_drivers.clock import SystemClock
from inspector_drivers.frames import Frame
from inspector_drivers.recording import Recorder
from inspector_drivers.stored_frames import printable

_QUEUE_BYTES, _QUEUE_FRAMES, _SILENCE_S = 1 << 29, 4096, 3.0


def _labels(texts: Sequence[str]) -> dict[str, str]:
    pairs = [text.partition("=")[::2] if "=" in text else ("label", text) for text in texts]
    labels = {grade.strip().casefold(): label.strip() for grade, label in pairs}
    if len(labels) < len(texts) or not all(labels) or not all(labels.values()):
        raise UsageError("give one --label CLASS, or --label GRADE=CLASS for each grade")
    return labels


def _product(config: LineConfig) -> str:
    """Say what a simulator should show. The model need not exist yet."""
    if config.camera.kind != "simulator" or config.camera.product:
        return getattr(config.camera, "product", "")
    from inspector_models import store

    return store.load(config.model).product if config.model.exists() else "granular"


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
        raise OSError(
            f"{recorder.path}: {error.strerror}; the frames before that are kept"
        ) from error


def record(
    line_file: Path,
    out: Path,
    labels: Sequence[str],
    count: int | None,
    seconds: float | None,
    as_json: bool,
) -> None:
    config, given, counts, stopped = (
        read_line_file(line_file),
        _labels(labels),
        Counter[str](),
        list[bool](),
    )
    frames: queue.Queue[Frame | None] = queue.Queue()
    about = {
        "line": config.name,
        "labels": given,
        "camera": config.camera.model_dump(mode="json", exclude={"path", "producer"}),
    }
    out.mkdir(parents=True, exist_ok=True)
    with (
        closing(open_camera(config.camera, _product(config), SystemClock())) as camera,
        ThreadPoolExecutor(1) as pool,
    ):
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopped.append(True))
        writing, path, last, end, heard = None, None, None, math.inf, time.monotonic()
        console.err.print("Recording; Ctrl-C stops it.")
        try:
            while (
                not stopped
                and counts["frames"] != count
                and time.monotonic() < end
                and not (writing and writing.done())
            ):
                if not (frame := camera.grab(0.05)):
                    if time.monotonic() > heard + _SILENCE_S:
                        console.err.print(
                            console.plain(camera.problem or "No frames come yet."), style="yellow"
                        )
                        end, heard = min(end, time.monotonic() + (seconds or math.inf)), math.inf
                    continue
                if not writing:
                    path = new_name(out, "labelled" if given else "recorded")
                    writing, end = (
                        pool.submit(
                            _write, Recorder(path, about | {"simulated": camera.simulated}), frames
                        ),
                        time.monotonic() + (seconds or math.inf),
                    )
                counts["skipped"] += 0 if last is None else frame.number - last - 1
                last, heard = frame.number, time.monotonic()
                size = 0 if frame.pixels is None else frame.pixels.nbytes
                if (
                    frame.skipped
                    or frames.qsize() * size > _QUEUE_BYTES
                    or frames.qsize() > _QUEUE_FRAMES
                ):
                    counts["skipped"] += 1
                    continue
                counts["frames" if size else "missed"] += 1
                frames.put(
                    replace(frame, pixels=None if frame.pixels is None else frame.pixels.copy())
                )
        except EOFError:
            pass
        finally:
            frames.put(None)
    if not (writing and path):
        raise UsageError(f"no frame came: {camera.problem or 'check the trigger'}")
    writing.result()
    totals = {name: counts[name] for name in ("frames", "missed", "skipped")}
    if as_json:
        console.print_json({"path": printable(path), "labels": given} | totals)
    else:
        console.out.print(
            console.plain(
                "{frames} frames, {missed} missed, {skipped} skipped, in ".format(**totals)
                + printable(path)
            )
        )
