"""`inspector measure`."""

import csv
import io
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

from inspector.calibration import Sizing
from inspector.cli import console, wording
from inspector.errors import ImageError, UsageError
from inspector.grading.product import AnyProduct, Measurement
from inspector.products.granular import sizes
from inspector.products.granular.kernels import particles
from inspector.products.granular.measurement import GranularMeasurement
from inspector.products.slab.measurement import SlabMeasurement
from inspector.text import as_cell
from inspector_drivers import images
from inspector_drivers.stored_frames import StoredFrame, list_frames

_PLACE = ("source", "frame", "particle", "x_px", "y_px", "grains")


class _FrameOutput(NamedTuple):
    """What one frame adds to the screen, the pooled sizes, the CSV and the plots."""

    source: str
    problem: str | None = None
    line: bytes = b""
    grains: sizes.Grains | None = None
    csv_rows: str = ""
    signature_png: bytes = b""


def _particle_rows(source: str, frame: int, found: GranularMeasurement) -> str:
    centres = (found.boxes[:, :2] + found.boxes[:, 2:] - 1).T / 2
    grains = found.grains[1].searchsorted(range(found.particles + 1))
    columns = [*centres, grains[1:] - grains[:-1], *found.table[: len(particles.NAMES)]]
    text = io.StringIO()
    csv.writer(text).writerows(
        [as_cell(source), frame, number, *(f"{value:.6g}" for value in row)]
        for number, row in enumerate(zip(*columns, strict=True))
    )
    return text.getvalue()


def _describe(found: Measurement) -> str:
    if found.empty:
        return "no product"
    values = sum(each.size for each in found.features.values())
    text = f"{len(found.features)} features, {values} values"
    if "lab" in found.features:
        text += "  L*a*b* {:.1f} {:.1f} {:.1f}".format(*found.features["lab"])
    return text


def _measure(
    product: AnyProduct,
    sizing: Sizing,
    as_json: bool,
    with_rows: bool,
    with_signature: bool,
    item: tuple[int, StoredFrame],
) -> _FrameOutput | None:
    index, stored = item
    frame = stored.read(index)
    if frame.pixels is None:
        return _FrameOutput(frame.source, frame.problem) if frame.unreadable else None
    try:
        found = product.measure(frame.pixels, white_level=frame.white_level)
    except ImageError as error:
        return _FrameOutput(frame.source, str(error))
    record = {"source": frame.source, "frame": frame.number, "features": found.features}
    text = _describe(found)
    grains = None
    csv_rows = ""
    if isinstance(found, GranularMeasurement):
        grains = found.sized(sizing.diameter)
        size = sizes.size_of([grains], sizing)
        record |= {"particles": found.particles, "size": size}
        text = f"{found.particles:5} particles  {wording.sizes(asdict(size)) if size else ''}"
        if with_rows:
            csv_rows = _particle_rows(frame.source, frame.number, found)
    line = console.to_json(record) if as_json else console.plain(f"{frame.source}  {text}").encode()
    signature_png = b""
    if with_signature and isinstance(found, SlabMeasurement) and not found.empty:
        signature_png = images.encode(found.signature(), ".png")
    return _FrameOutput(frame.source, None, line, grains, csv_rows, signature_png)


def _print_pooled(size: sizes.Size, frames: int) -> None:
    unit = "µm" if size.unit == "um" else "px"
    console.out.print(f"\n{size.grains:,} grains in {frames} frames, by volume:", style="bold")
    rows = [
        (name.upper(), f"{getattr(size, name):.4g} {unit}", f"{low:.4g} to {high:.4g}")
        for name, (low, high) in size.intervals.items()
    ]
    rows.append(("Span", f"{size.span:.3g}", ""))
    rows += [
        (f"Through {s['sieve_um']:g} µm", f"{s['share']:.1%}", f"{s['low']:.1%} to {s['high']:.1%}")
        for s in size.passing
    ]
    console.print_table(("", "", "95% interval"), rows)
    if size.oversize:
        console.out.print(f"{size.oversize} particles over half the frame are left out.")


def measure(
    product: AnyProduct,
    paths: Sequence[Path],
    sizing: Sizing,
    plot: Path | None,
    table: Path | None,
    as_json: bool,
) -> None:
    if table and product.name != "granular":
        raise UsageError("--csv is for granular product only")
    runner = console.ConsoleRunner(streaming=True)
    pooled = sizes.Pool()
    work = partial(_measure, product, sizing, as_json, table is not None, plot is not None)
    signatures = 0
    with ExitStack() as stack:
        file = None
        if table:
            file = stack.enter_context(table.open("w", encoding="utf-8", newline=""))
            csv.writer(file).writerow([*_PLACE, *particles.NAMES])
        for output in filter(None, runner.map(work, enumerate(list_frames(paths)), "Measuring")):
            if output.problem:
                runner.failed(output.source, output.problem)
                continue
            console.print_json(output.line, flush=console.out.is_terminal)
            if output.grains:
                pooled.add(output.grains)
            if file:
                file.write(output.csv_rows)
            if plot and output.signature_png:
                signatures += 1
                numbered = plot.with_stem(f"{plot.stem}-{signatures}") if signatures > 1 else plot
                numbered.write_bytes(output.signature_png)
    size = pooled.size(sizing)
    if size and not as_json:
        _print_pooled(size, pooled.frames)
    if plot and size:
        from inspector.products.granular.plots import size_curve

        plot.write_bytes(size_curve(size))
    elif plot and not signatures:
        runner.note("There is no product to plot.")
    runner.finish()
