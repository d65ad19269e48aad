"""The closed loop and the sizes, on the simulated mill."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

import inspector
from inspector.calibration import Sizing
from inspector.parallel import in_processes
from inspector.products.granular import sizes
from inspector.reports import plots
from inspector_drivers.clock import VirtualClock
from inspector_drivers.frames import Bookmark
from inspector_simulators.mill import Mill, draw_sizes, render
from inspector_simulators.rig import MillRig
from inspector_simulators.settings import SimulatorSettings
from inspector_simulators.world import World
from tests.benchmarks import common
from tests.benchmarks.common import table
from tests.closed_loop import Loop
from tests.support import REAL_DATA, ROOT, records

SEEDS, QUIET_S, DISTURBED_S = 20, 600, 90


def _trial(grader, seed):
    """Run undisturbed, then make the wheat harder or softer by as much as 0.10 mm of gap."""
    loop, sign = Loop(grader, seed=seed), 1 - 2 * (seed % 2)
    quiet = loop.run(QUIET_S)
    loop.rig.stand.hardness = sign
    disturbed = loop.run(DISTURBED_S)
    return quiet.moves, disturbed.times, sign * disturbed.errors_um


def _other_way(grader, by_frames):
    """Leave the rolls alone, or step them after every frame that is graded off target."""
    clock, errors = VirtualClock(), []
    rig = MillRig(SimulatorSettings(), World(), clock, Bookmark())
    rig.stand.advance(0)
    rig.stand.hardness = 1
    for _ in range(25 * DISTURBED_S):
        chosen = grader.inspect(rig.grab(1).pixels)["grades"]["label"]["class"]
        if by_frames and chosen in ("0.30", "0.50"):
            rig.stand.setpoint_um = rig.stand.position_um + (20 if chosen == "0.30" else -20)
        errors.append(rig.stand.advance(clock.seconds) - 400)
    return errors


def closed_loop(scratch):
    grader = inspector.load(common.mill_model(scratch))
    Loop(grader).run(3)
    moves, times, errors = map(
        np.array, zip(*in_processes(partial(_trial, grader), range(SEEDS)), strict=True)
    )
    settled = [times[0][np.flatnonzero(np.abs(trace) >= 20).max()] for trace in errors]
    figure = Figure((8, 3.8), layout="constrained")
    axes = figure.subplots(
        subplot_kw={
            "xlabel": "Seconds after the wheat changes",
            "ylabel": "Product off target (µm of gap)",
        }
    )
    axes.axhspan(-20, 20, color="0.92")
    axes.plot(times[0], _other_way(grader, False), "--", color="0.35", label="No control")
    axes.plot(times[0], _other_way(grader, True), color="#c2571a", label="Acting on single frames")
    axes.plot(times[0], errors.T, color=plots.INK, linewidth=0.7, alpha=0.6)[0].set_label(
        f"Windows, {SEEDS} seeds"
    )
    axes.set_title("Simulated mill, 25 frames a second, 3 s delay", loc="left")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    (ROOT / "docs/images/control.png").write_bytes(plots.png(figure))
    rows = [
        ["Seconds until within 20 µm for good", f"{np.median(settled):.0f}", f"{max(settled):.0f}"],
        [
            "Overshoot, µm",
            *(f"{max(pick(-errors.min(axis=1)), 0):.0f}" for pick in (np.median, max)),
        ],
        ["Moves in ten undisturbed minutes", f"{np.median(moves):.0f}", max(moves)],
    ]
    return table([f"Over {SEEDS} seeds", "Median", "Worst"], rows)


def _window(product, gap_mm, seed):
    rng = np.random.default_rng([51, seed, round(100 * gap_mm)])
    return sizes.size_of(
        (product.measure(render(Mill(gap_mm), rng)[0]).verdict.grains for _ in range(100)),
        Sizing(30),
    )


def size_errors(scratch):
    product, rows = inspector.load(common.mill_model(scratch)).product, []
    for gap_mm in (0.3, 0.4, 0.5):
        rng = np.random.default_rng(50)
        drawn = (draw_sizes(Mill(gap_mm), rng, 500)[0] for _ in range(20_000))
        truth = sizes.size_of(
            (sizes.Grains(each, np.ones(each.size), 0) for each in drawn), Sizing()
        )
        windows = list(in_processes(partial(_window, product, gap_mm), range(60)))
        errors = {
            d: np.median([abs(getattr(w, d) / getattr(truth, d) - 1) for w in windows])
            for d in ("d10", "d50", "d90")
        }
        covered = np.mean(
            [w.intervals["d50"][0] <= truth.d50 <= w.intervals["d50"][1] for w in windows]
        )
        rows.append(
            [
                f"{gap_mm:.2f}",
                f"{truth.d50:.0f}",
                *(f"{error:.1%}" for error in errors.values()),
                f"{covered:.0%}",
            ]
        )
    return table(
        ["Gap, mm", "True D50, µm", "Median error of D10", "D50", "D90", "D50 within its interval"],
        rows,
    )


def iso_discs(_scratch):
    rows = []
    for name in ("3.5", "5", "10", "30", "90"):
        pages = records(
            "measure", "granular", REAL_DATA / f"iso_discs/Monodisperse_n100_{name}px.tif"
        )
        rows.append(
            [
                name,
                f"{max((page['size']['d50'] / float(name) - 1 for page in pages), key=abs):+.2%}",
            ]
        )
    return table(["Diameter, px", "Error of D50 on the worst of five pages"], rows)
