"""`inspector cameras`."""

import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from inspector.cli import console
from inspector.imaging import pixels
from inspector.runtime.line_file import read_camera
from inspector_drivers import images
from inspector_drivers.clock import SystemClock
from inspector_drivers.frames import CameraError
from inspector_drivers.genicam.camera import GenicamCamera, describe_camera, list_cameras
from inspector_drivers.genicam.description import DescribedNodes
from inspector_drivers.genicam.set_up import Setup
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
    with closing(GenicamCamera(settings, SystemClock(), is_uncut=True)) as camera:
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
    settings = read_camera(line_file) if line_file else GenicamSettings()
    if settings.kind != "genicam":
        raise CameraError(f"the camera in {line_file} is no GenICam camera")
    given: dict[str, Path | int | str] = {}
    if producer is not None:
        given["producer"] = producer
    if device is not None:
        is_index = device.isdecimal() and len(device) < 3  # A longer number is a serial.
        given["device"] = int(device) if is_index else device
    return settings.model_copy(update=given)


def _describe(settings: GenicamSettings, path: Path, as_json: bool) -> None:
    xml, lines = describe_camera(settings)
    path.write_bytes(xml)
    if as_json:
        record = {"description": printable(path), "lines": [each._asdict() for each in lines]}
        console.print_json(record)
        return
    console.print_table(
        ("Line", "Mode", "Source"), ([cell or "" for cell in each] for each in lines)
    )
    console.out.print(console.plain(f"Saved {printable(path)}"))


def _how_it_fits(setup: Setup, settings: GenicamSettings) -> list[str]:
    lines = []
    if settings.strobe:
        lines.append(f"The flash {'is timed' if setup.flash_is_timed else 'follows the exposure'}.")
    if setup.counter:
        when = "within a second" if setup.counter.reading else "with the next frame"
        lines.append(f"Lost triggers are counted, and reported {when}.")
    elif settings.trigger == "line":
        lines.append("Lost triggers cannot be counted; have the PLC match results by part id.")
    else:
        lines.append("Lost frames are found by their ids or their times.")
    return lines


def _given(settings: GenicamSettings) -> list[object]:
    values = [*settings.model_dump(exclude_defaults=True).values(), *settings.nodes.values()]
    values += [settings.trigger_line] * (settings.trigger == "line") + list(settings.region or ())
    for part in (settings.strobe, settings.line_scan):
        values += [value for _, value in part or ()]
    return [each for each in values if each] + ["LineStart"] * bool(settings.line_scan)


def check(line_file: Path | None, description: Path, as_json: bool) -> None:
    if not line_file:
        raise CameraError("--check needs --line LINE.toml")
    settings = _settings(line_file, None, None)
    nodes = DescribedNodes(description)
    setup = Setup(nodes, settings, nodes.vendor)
    causes = setup.configure()
    if not causes:
        setup.before_frames()
        setup.strobe_off()
    name = f"{nodes.vendor} {nodes.model}".replace("_", " ")
    unconfirmed = nodes.unconfirmed(_given(settings))
    if as_json:
        record = {"camera": name, "fits": not causes, "causes": causes, "unconfirmed": unconfirmed}
        console.print_json(record | {"counts_triggers": bool(setup.counter)})
    if causes:
        raise CameraError(
            "\n  ".join([f"{printable(line_file)} does not fit the {name}:", *causes])
        )
    if not as_json:
        for text in (f"{printable(line_file)} fits the {name}.", *_how_it_fits(setup, settings)):
            console.out.print(console.plain(text))
        if unconfirmed:
            text = f"The description leaves these to the camera: {', '.join(unconfirmed)}."
            console.out.print(console.plain(f"{text} Check them in its data sheet."))


def cameras(
    producer: Path | None,
    device: str | None,
    line_file: Path | None,
    snapshot: Path | None,
    description: Path | None,
    virtual: Path | None,
    as_json: bool,
) -> None:
    if virtual:
        from inspector_simulators.virtual_camera.build import build

        producer = build(virtual)
        advice = f"Built {printable(producer)}; name it as `producer` in a line file."
        console.err.print(console.plain(advice))
    settings = _settings(line_file, producer, device)
    if description:
        _describe(settings, description, as_json)
    if snapshot:
        _snapshot(settings, snapshot, as_json)
    elif not description:
        _print_cameras(settings.producer, as_json)
