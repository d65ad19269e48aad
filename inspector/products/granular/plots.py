"""The size curve, as a PNG."""

import numpy as np
from matplotlib.figure import Figure

from inspector.products.granular.sizes import Size
from inspector.reports.plots import INK, png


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
        if sieve["share"] is not None:
            axes.plot(sieve["sieve_um"] or 0, 100 * sieve["share"], "s", color="#c2571a")
    axes.set(
        xlabel=f"{kind} diameter ({unit})",
        ylabel="Volume passing (%)",
        ylim=(0, 100),
        title=f"{size.grains:,} grains, with 95% intervals",
    )
    axes.margins(x=0.22)
    axes.grid(color="0.92")
    return png(figure)
