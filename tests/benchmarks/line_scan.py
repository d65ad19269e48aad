"""A simulated line scan, through the virtual camera."""

from datetime import datetime

import numpy as np

from inspector import Slab
from inspector_drivers import images
from inspector_simulators.slab_belt import SlabBelt
from inspector_simulators.virtual_camera.build import build
from tests.benchmarks.common import table
from tests.drivers.scans import cut, scan_of
from tests.drivers.test_genicam import camera_on
from tests.support import inspector, running

SLABS = 1000


def _accounted(scratch):
    belt, product, errors, numbers = SlabBelt(400, 0.8), Slab(["colour"]), [], []
    nodes = {
        "SimulatedScene": "Scan",
        "SimulatedLinePitch": 0.8,
        "SimulatedEncoderRate": 9000,
        "SimulatedStopShare": 0.002,
        "SimulatedStopTime": 2e5,
        "SimulatedLossShare": 0.001,
        "SimulatedIncompleteShare": 0.001,
    }
    scan = scan_of(belt, strip_lines=16)
    settings = {"pixel_format": "RGB8", "region": (0, 0, 400, 16), "nodes": nodes}
    with camera_on(build(scratch / "many"), line_scan=scan, **settings) as camera:
        while len(numbers) < SLABS:
            if frame := camera.grab(1):
                numbers.append(frame.number)
                if frame.pixels is not None:
                    length = product.measure(frame.pixels).figure.length
                    errors.append(abs(length / belt.slab(frame.number).length - 1))
    return [
        [
            f"Of {SLABS:,} slabs, those with one outcome, in order",
            sum(np.equal(numbers, range(SLABS))),
        ],
        ["`missed`", SLABS - len(errors)],
        ["Worst error of length, against the slab of the same number", f"{max(errors):.2%}"],
    ]


def _large(scratch):
    belt, folder = SlabBelt(4096, seed=1), scratch / "large" / "grey"
    folder.mkdir(parents=True)
    scan = scan_of(belt, strip_lines=64)
    for number, (_, picture) in enumerate(cut(belt, scan, 4)):
        (folder / f"{number}.bmp").write_bytes(images.encode(picture, ".bmp"))
    inspector("train", "slab", folder, "--out", scratch / "large-model")
    rest = f"""
        [camera]
        kind = "genicam"
        producer = "{build(scratch / "large-camera")}"
        pixel_format = "RGB8"
        region = [0, 0, 4096, 64]
        line_scan.um_per_px = {scan.um_per_px}
        line_scan.um_per_line = {scan.um_per_px}
        line_scan.encoder = "Encoder0"
        nodes = {{ SimulatedScene = "Scan", SimulatedEncoderRate = 1000 }}
    """
    with running(scratch, scratch / "large-model", rest) as line:
        line.wait(lambda: len(line.of("decision")) >= 5, 200)
        decisions = line.of("decision")
    assert all(each["shape"] for each in decisions), decisions
    seconds = [
        (
            datetime.fromisoformat(each["time"]) - datetime.fromisoformat(each["captured"])
        ).total_seconds()
        for each in decisions
    ]
    what = "From the end of a slab in 4,096 × 8,000 px to its decision, worst of five"
    return [[what, f"{max(seconds):.2f} s"]]


def slabs(scratch):
    return table(["", "Result"], _accounted(scratch) + _large(scratch))
