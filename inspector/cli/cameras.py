"""`inspector cameras`."""

import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from inspector.cli import console
from inspector.imaging import pixels
from inspector.runtime.line_file import read_line_file
from inspector_drivers import images
from inspector_drivers.clock import SystemClock
from inspector_drivers.frames import CameraError
from inspector_drivers.genicam.camera import GenicamCamera, list_cameras
from inspector_drivers.genicam.settings import GenicamSettings
from inspector_drivers.stored_frames import printable
from inspector_models.arrays import Array

_WAIT_S = 20


def figures(grey: Array) -> dict[str, float]:
    """Return the focus (the steepest edges' step over the frame's range), and the exposure."""
    low, middle, high = np.quantile(grey, (0.001, 0.5, 0.999)).tolist()
    steps = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((2, 2)))
    return {
        "focus": round(min(float(np.quantile(steps, 0.999)) / max(high - low, 32), 1), 3),
        "median_level": round(middle / 255, 3),
        "highlight_level": round(high / 255, 3),
        "clipped_white": round(float(np.mean(grey == 255)), 5),
        "clipped_black": round(float(np.mean(grey == 0)), 5),
    }


def _snapshot(settings: GenicamSettings, path: Path, as_json: bool) -> None:
    with closing(GenicamCamera(settings, SystemClock())) as camera:
        end = time.monotonic() + _WAIT_S
        while not ((frame := camera.grab(0.1)) and frame.pixels is not None):
            if camera.problem or time.monotonic() > end:
                raise CameraError(
                    camera.problem or f"no frame came in {_WAIT_S} s; check the trigger"
                )
        path.write_bytes(images.encode(frame.pixels, ".png"))
        quality = figures(pixels.to_grey(frame.pixels, frame.white_level))
        nodes = camera.opened.read_back if camera.opened else {}
    if as_json:
        record = {"camera": frame.source, "snapshot": printable(path), "read_back": nodes}
        console.print_json(record | quality)
        return
    rows = [(name.replace("_", " ").capitalize(), f"{each:.1%}") for name, each in quality.items()]
    # The line file's names are in lower case, and the camera's own are not.
    rows += [(name, str(value)) for name, value in nodes.items() if name.islower()]
    console.print_table((frame.source, ""), rows)
    console.out.print(console.plain(f"Saved {printable(path)}"))


def _print_cameras(producer: Path | None, as_json: bool) -> None:
    found = list_cameras(producer)
    if as_json:
        for each in found:
            console.print_json(each)
    elif found:
        header = ("Index", "Serial", "Vendor", "Model", "Transport")
        console.print_table(header, (each.values() for each in found))
    else:
        console.out.print("No camera was found.")


def _settings(line_file: Path | None, producer: Path | None, device: str | None) -> GenicamSettings:
    """Return the line's camera, or the default one, with the options laid over it."""
    settings = read_line_file(line_file).camera if line_file else GenicamSettings()
    if settings.kind != "genicam":
        raise CameraError(f"the camera in {line_file} is no GenICam camera")
    given: dict[str, Path | int | str] = {}
    if producer is not None:
        given["producer"] = producer
    if device is not None:
        is_index = device.isdecimal() and len(device) < 3  # A longer number is a serial.
        given["device"] = int(device) if is_index else device
    return settings.model_copy(update=given)


def cameras(
    producer: Path | None,
    device: str | None,
    line_file: Path | None,
    snapshot: Path | None,
    virtual: Path | None,
    as_json: bool,
) -> None:
    if virtual:
        from inspector_simulators.virtual_camera.build import build

        producer = build(virtual)
        advice = f"Built {printable(producer)}; name it as `producer` in a line file."
        console.err.print(console.plain(advice))
    settings = _settings(line_file, producer, device)
    if snapshot:
        _snapshot(settings, snapshot, as_json)
    else:
        _print_cameras(settings.producer, as_json)
