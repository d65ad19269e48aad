"""Plots, as PNG bytes."""

import io
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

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
