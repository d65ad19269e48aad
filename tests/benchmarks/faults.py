"""Control and sorting in imperfect plants, and the PLC's service during a long inspection."""

import os
import time
from collections import Counter
from contextlib import closing
from functools import partial
from itertools import pairwise
from unittest import mock

import numpy as np

import inspector
from inspector.contracts import registers
from inspector.parallel import in_processes
from tests.benchmarks import common
from tests.benchmarks.common import table
from tests.imperfect_mills import trial
from tests.imperfect_sorter import EVERY_FAULT, Faults, ImperfectSorter
from tests.support import ROOT, running

MILLS = range(20_000, 21_000)
SORTERS = range(20_000, 20_020)
SLABS_A_SORTER = 5000


def imperfect_mills(_scratch):
    trials = list(in_processes(trial, MILLS, 4))
    away = [each for each in trials if not each.back]
    rows = [
        ["Changes of the setpoint without an event", sum(t.unreported_changes for t in trials)],
        ["Mills that passed `trim_um`", sum(each.past_trim_um > 0 for each in trials)],
        [
            "The farthest that rolls moved in the hour, µm",
            f"{max(t.wander_um for t in trials):.0f}",
        ],
        ["Back within 20 µm ten minutes after the disturbance", f"{len(trials) - len(away):,}"],
        ["Not back, with an alarm", sum(bool(each.alarm) for each in away)],
        ["Not back, without one", sum(not each.alarm for each in away)],
    ]
    return table([f"Over {len(trials):,} mills", ""], rows)


def _sort(grader, faults, seed):
    return ImperfectSorter(grader, seed, faults).run(SLABS_A_SORTER)


def imperfect_sorter(scratch):
    grader = inspector.load(common.slab_model(scratch))
    totals = [
        sum(in_processes(partial(_sort, grader, faults), SORTERS), Counter())
        for faults in (Faults(), EVERY_FAULT)
    ]
    names = {
        "triggers": "Triggers that the camera counted while the line ran",
        "decisions": "Decisions",
        "with_their_id": "With their own id",
        "wrong_id": "`ok` under another slab's id",
        "hidden_swap": "The same, where no trigger came for that id and no id for this trigger",
        "taken": "Results that the PLC took",
        "results_lost": "Counted in `results_lost`",
        "valid": "Valid",
        "wrong_bin": "Valid, with a wrong class number for that id",
    }
    rows = [[text, *(f"{total[key]:,}" for total in totals)] for key, text in names.items()]
    slabs = len(SORTERS) * SLABS_A_SORTER
    return table([f"Of {slabs:,} slabs", "Without faults", "With faults"], rows)


# Logs how long after a write was sent its stamp lies. The PLC sends its own time as the part id.
_STAMP_LOG = """
import os, sys
if sys.orig_argv[-1] == "modbus":
    from inspector.runtime.arrivals import Arrivals
    stamped, log = Arrivals.stamped, open(os.environ["STAMPS"], "a", buffering=1)
    def logged(self, values):
        write = stamped(self, values)
        print((round(1e6 * write.arrived_s) - values["part_id"]) % 2**32, file=log)
        return write
    Arrivals.stamped = logged
"""


def long_inspection(scratch):
    folder = scratch / "long-inspection"
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(_STAMP_LOG)
    mood = folder / "mood"
    environment = {
        "PYTHONPATH": f"{ROOT / 'tests/extension'}:{folder}",
        "MOOD": str(mood),
        "STAMPS": str(folder / "stamps"),
    }
    with mock.patch.dict(os.environ, environment):
        data = common.made(scratch / "slab-data", "simulate", "slab")
        model = common.made(folder / "model", "train", "slab", data, "--features", "colour,moody")
        rest = 'camera = { kind = "simulator", rate_hz = 0.75 }\nmodbus.bind = 0\nweb.bind = 0'
        with running(folder, model, rest) as line, closing(line.modbus()) as plc:
            beats = {}
            for _ in range(10):
                mood.write_text("dawdle")
                end = time.monotonic() + 4
                while time.monotonic() < end:
                    words = plc.read_input_registers(0, count=registers.length(registers.OUTPUTS))
                    beats.setdefault(words.registers[2], time.monotonic())
                    sent_us = round(1e6 * time.monotonic()) % 2**32
                    plc.write_registers(4, list(divmod(sent_us, 1 << 16)))
                    line.listen(0.005)
    slow = sum(each["latency_ms"] > 3000 for each in line.of("decision"))
    delays_ms = np.loadtxt(folder / "stamps") / 1000
    pause_s = max(later - earlier for earlier, later in pairwise(beats.values()))
    rows = [
        ["Slabs that took over 3 s", slow],
        ["The heartbeat's longest pause", f"{pause_s:.2f} s"],
        [
            f"From sending a write to its stamp, median of {delays_ms.size:,}",
            f"{np.median(delays_ms):.2f} ms",
        ],
        ["The longest", f"{delays_ms.max():.2f} ms"],
    ]
    return table(["", "Result"], rows)
