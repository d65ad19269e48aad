"""Plots, as PNG bytes."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from inspector_models.arrays import Array

INK = "#2b5d8a"


def png(figure: Figure) -> bytes:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=120)
    return buffer.getvalue()


def review_load(confidences: Array, review: Array, wrong: Array, chosen: float) -> bytes:
    """Plot, for each least confidence, the shares of all frames that are not ok, and wrongly ok."""
    figure = Figure((3.8, 3.4), layout="constrained")
    labels = {"xlabel": "Not ok, % of all", "ylabel": "Ok and wrong, % of all"}
    axes = figure.subplots(subplot_kw=labels)
    axes.plot(100 * review, 100 * wrong, color=INK)
    shown: list[float] = []
    for confidence in (chosen, 0.5, 0.95, 0.99):
        at = np.abs(confidences - confidence).argmin()
        if all(abs(review[at] - other) > 0.1 for other in shown):
            point = (100 * review[at], 100 * wrong[at])
            axes.plot(*point, "o", color=INK, fillstyle="full" if confidence == chosen else "none")
            axes.annotate(f"{confidence:.2f}", point, (5, 5), textcoords="offset points")
            shown.append(review[at])
    axes.set(xlim=(0, 102), ylim=(0, max(115 * wrong.max(), 1)))
    return png(figure)


def reliability(bins: Sequence[dict[str, Any]], least_confidence: float) -> bytes:
    figure = Figure((3.8, 3.4), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "Stated confidence", "ylabel": "Share right"})
    axes.axvspan(0, least_confidence, color="0.94")
    axes.text(least_confidence - 0.02, 0.03, "unsure", color="0.4", ha="right")
    axes.plot([0, 1], [0, 1], color="0.6", linestyle=":")
    axes.plot([b["confidence"] for b in bins], [b["accuracy"] for b in bins], "o-", color=INK)
    axes.set(xlim=(0, 1.02), ylim=(0, 1.02))
    return png(figure)
