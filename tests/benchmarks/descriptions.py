"""Line files against the descriptions of real cameras, by the driver's own set-up code."""

import tarfile
from collections import defaultdict

from inspector_drivers.genicam.description import DescribedNodes
from inspector_drivers.genicam.set_up import Setup
from inspector_drivers.genicam.settings import GenicamSettings
from tests.benchmarks.common import table
from tests.support import REAL_DATA

MAKERS = {"Prosilica": "Allied Vision", "Allied": "Allied Vision", "Point": "Point Grey"}
MILL = {"rate_hz": 25, "exposure_us": 100, "pixel_format": "Mono8"}


def _names_of_lines(nodes):
    """Return an input and an output."""
    if nodes.exists("SyncOutSelector"):
        return "Line1", "SyncOut1"
    return ("Line1", "Out1") if nodes.vendor == "Basler" else ("Line0", "Line1")


def _fits(path, **settings):
    nodes = DescribedNodes(path)
    setup = Setup(nodes, GenicamSettings(**settings), nodes.vendor)
    return None if setup.configure() else setup


def fits(scratch):
    with tarfile.open(REAL_DATA / "cameras.tar.xz") as archive:
        archive.extractall(scratch / "cameras", filter="data")
    by_maker = defaultdict(list)
    for path in sorted((scratch / "cameras").rglob("*.xml")):
        nodes = DescribedNodes(path)
        trigger, line = _names_of_lines(nodes)
        slab = _fits(path, trigger="line", trigger_line=trigger, exposure_us=2000)
        found = (
            _fits(path, **MILL, strobe={"line": line, "length_us": 100}),
            _fits(path, **MILL, strobe={"line": line, "delay_us": 10, "length_us": 20}),
            slab,
            slab and slab.counter,
        )
        maker = next((to for of, to in MAKERS.items() if nodes.vendor.startswith(of)), nodes.vendor)
        model = path.stem.replace("-", "_").removeprefix("Allied_").partition("_")[2]
        by_maker[maker].append((model.removeprefix("Vision_").replace("_", " "), found))
    rows = []
    for maker, cameras in by_maker.items():
        models, found = zip(*cameras, strict=True)
        counts = [sum(map(bool, column)) for column in zip(*found, strict=True)]
        rows.append([maker, len(models), *counts, ", ".join(models)])
    return table(
        ["Maker", "Checked", "Mill", "Timed flash", "Slab line", "Counts triggers", "Models"], rows
    )
