"""Plots, as PNG bytes."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from inspector.products.granular.sizes import Size

INK = "#2b5d8a"


def png(figure: Figure) -> bytes:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=120)
    return buffer.getvalue()


def reliability(bins: Sequence[dict[str, Any]], least_confidence: float) -> bytes:
    figure = Figure((3.8, 3.4), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "Stated confidence", "ylabel": "Share right"})
    axes.axvspan(0, least_confidence, color="0.94")
    axes.text(least_confidence - 0.02, 0.03, "unsure", color="0.4", ha="right")
    axes.plot([0, 1], [0, 1], color="0.6", linestyle=":")
    axes.plot([b["confidence"] for b in bins], [b["accuracy"] for b in bins], "o-", color=INK)
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
    return png(figure)


def size_curve(size: Size) -> bytes:
    unit = "µm" if size.unit == "um" else "px"
    kind = "Area-equivalent" if size.diameter == "area" else "Minimum Feret"
    figure = Figure((6.4, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(size.curve, np.arange(5, 100, 5), color=INK)
    for name, share, value in (("d10", 10, size.d10), ("d50", 50, size.d50), ("d90", 90, size.d90)):
        axes.plot(size.intervals[name], [share, share], "|-", color="black")
        text, end = f"{name.upper()} {value:.4g} {unit}", size.intervals[name][1]
        axes.annotate(text, (end, share), (6, -4), textcoords="offset points")
    for sieve in size.passing:
        axes.plot(sieve["sieve_um"], 100 * sieve["share"], "s", color="#c2571a")
    axes.set(
        xlabel=f"{kind} diameter ({unit})",
        ylabel="Volume passing (%)",
        ylim=(0, 100),
        title=f"{size.grains:,} grains, with 95% intervals",
    )
    axes.margins(x=0.22)
    axes.grid(color="0.92")
    return png(figure)
