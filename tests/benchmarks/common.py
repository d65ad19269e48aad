"""Models, frames and tables for the benchmarks."""

import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from inspector_simulators.mill import Mill, render
from tests.support import command, inspector

MEGAPIXEL_MILL = {"width": 1280, "height": 1024, "um_per_px": 19.0}
SMALL_MILL = {"width": 192, "height": 160, "particles": 14}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def made(path, *arguments):
    if not path.exists():
        inspector(*arguments, "--out", path)
    return path


def write_frames(folder, count, **settings):
    if not folder.exists():
        rng = np.random.default_rng(11)
        for gap in (0.3, 0.4, 0.5):
            (folder / f"{gap:.2f}").mkdir(parents=True)
            for index in range(count):
                cv2.imwrite(
                    str(folder / f"{gap:.2f}/{index}.png"), render(Mill(gap, **settings), rng)[0]
                )
    return folder


def mill_model(scratch):
    return made(
        scratch / "mill",
        "train",
        "granular",
        made(scratch / "mill-data", "simulate", "granular"),
        "--um-per-px",
        30,
    )


def megapixel_model(scratch):
    data = write_frames(scratch / "megapixel-data", 30, **MEGAPIXEL_MILL)
    return made(scratch / "megapixel", "train", "granular", data, "--um-per-px", 19)


def small_model(scratch):
    data = write_frames(scratch / "small-data", 60, **SMALL_MILL)
    return made(scratch / "small", "train", "granular", data)


def slab_model(scratch):
    data = made(scratch / "slab-data", "simulate", "slab")
    return made(scratch / "slab", "train", "slab", data, "--grade", "colour", "--grade", "veins")


@contextmanager
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def milliseconds(call, image, budget_s=0.5):
    """Return the median time on fresh copies, without the first call unless it is slow."""
    times = []
    while sum(times[1:]) < budget_s and sum(times) < 6 * budget_s and len(times) < 60:
        fresh, start = image.copy(), time.perf_counter()
        call(fresh)
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times[1:] or times))


def timed(*arguments, status=0):
    """Run a command; return its seconds and the peak memory, in MB, of its largest process."""
    start = time.perf_counter()
    # GNU time, because a child forked from here would start with our own peak.
    done = subprocess.run(
        ["time", "-f", "%M", *command(*arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def resident_mb(pid):
    return (
        int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    )


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
