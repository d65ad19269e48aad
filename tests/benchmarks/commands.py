"""Whole commands, start-up included."""

import os
import time

import numpy as np

from inspector_drivers.frames import Frame
from inspector_drivers.recording import Recorder
from inspector_simulators.mill import Mill, render
from tests.benchmarks import common
from tests.benchmarks.common import table, timed
from tests.support import line_file


def each(scratch):
    mill, slab, out = common.mill_model(scratch), common.slab_model(scratch), scratch / "each"
    frames, slabs = scratch / "mill-data", scratch / "slab-data"
    out.mkdir()
    line = line_file(out, mill, 'camera = { kind = "simulator", rate_hz = 100 }')
    commands = {
        "`--help`": ["--help"],
        "`init`": ["init", "granular"],
        "`simulate granular`, 90 frames": ["simulate", "granular", "--out", out / "a"],
        "`measure granular --json`, 90": ["measure", "granular", frames, "--json"],
        "`train granular`, 90": ["train", "granular", frames, "--out", out / "b"],
        "`evaluate`, 90": ["evaluate", mill, frames],
        "`classify`, 1": ["classify", mill, frames / "0.30/frame-0000.png"],
        "`replay`, 90": ["replay", frames, "--model", mill],
        "`record`, 100 at 100 a second": ["record", line, "--out", out / "c", "--frames", 100],
        "`run --seconds 1`": ["run", line, "--seconds", 1],
        "`export`": ["export", line],
        "`simulate slab`, 180 slabs": ["simulate", "slab", "--out", out / "d"],
        "`measure slab --json`, 180": ["measure", "slab", slabs, "--json"],
        "`train slab`, 180, two grades": [
            "train",
            "slab",
            slabs,
            "--grade",
            "colour",
            "--grade",
            "veins",
            "--out",
            out / "e",
        ],
        "`classify`, 180 slabs": ["classify", slab, slabs],
        "`cluster slab`, 180": ["cluster", "slab", slabs, "--classes", 6, "--out", out / "f"],
    }
    rows = [[name, *timed(*arguments)] for name, arguments in commands.items()]
    return table(
        ["Command", "Seconds", "Peak MB"], [[name, f"{s:.2f}", f"{mb:.0f}"] for name, s, mb in rows]
    )


def _linked(source, folder, count):
    """Return class folders of this many frames, as links to a smaller set."""
    files = sorted(source.glob("*/*.png"), key=lambda path: (path.name, path.parent))
    for index in range(count):
        file = files[index % len(files)]
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        os.link(file, folder / file.parent.name / f"{index}.png")
    return folder


def scaling(scratch):
    model, rows = common.mill_model(scratch), []
    source = common.made(scratch / "many", "simulate", "granular", "--count", 3334, "--seed", 3)
    few, many = (_linked(source, scratch / f"linked-{count}", count) for count in (1000, 10_000))
    for name, arguments in {
        "classify": lambda data: ["classify", model, data, "--json"],
        "replay": lambda data: ["replay", data, "--model", model, "--json"],
        "train": lambda data: [
            "train",
            "granular",
            data,
            "--out",
            scratch / "scaled",
            "--overwrite",
        ],
    }.items():
        small, large = timed(*arguments(few)), timed(*arguments(many))
        with common.one_core():
            single = timed(*arguments(many))
        times = [f"{each[0]:.1f} s, {each[1]:.0f} MB" for each in (small, large)]
        rows.append(
            [
                f"`{name}`",
                *times,
                f"{large[0] / small[0]:.1f}",
                f"{single[0]:.1f} s",
                f"{single[0] / large[0]:.2f}",
            ]
        )
    return table(
        ["Command", "1,000 frames", "10,000", "Ratio", "10,000 on one core", "Gain from two"], rows
    )


def long_replay(scratch):
    model = common.small_model(scratch)
    rng, rows = np.random.default_rng(31), []
    frames = [render(Mill(**common.SMALL_MILL), rng)[0] for _ in range(500)]
    for minutes in (6, 60):
        recorder, start = Recorder(scratch / f"{minutes}.mcap", {}), time.time_ns()
        for number in range(minutes * 60 * 25):
            recorder.write(Frame(number, start + number * 40_000_000, "", frames[number % 500]))
        recorder.close()
        seconds, memory = timed("replay", recorder.path, "--model", model, "--json")
        rows.append([minutes, f"{minutes * 1500:,}", f"{seconds:.0f}", f"{memory:.0f}"])
        recorder.path.unlink()
    return table(["Minutes recorded", "Frames of 192×160", "Seconds to replay", "Peak MB"], rows)
