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


class _Result(NamedTuple):
    source: str
    problem: str | None = None
    printed: bytes = b""
    grains: sizes.Grains | None = None
    rows: str = ""
    signature: bytes = b""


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
    lab = (
        "  L*a*b* {:.1f} {:.1f} {:.1f}".format(*found.features["lab"])
        if "lab" in found.features
        else ""
    )
    return f"{len(found.features)} features, {values} values{lab}"


def _measure(
    product: AnyProduct,
    sizing: Sizing,
    as_json: bool,
    rows: bool,
    plot: bool,
    item: tuple[int, StoredFrame],
) -> _Result | None:
    frame = item[1].read(item[0])
    if frame.pixels is None:
        return _Result(frame.source, frame.problem) if frame.unreadable else None
    try:
        found = product.measure(frame.pixels, white_level=frame.white_level)
    except ImageError as error:
        return _Result(frame.source, str(error))
    record = {"source": frame.source, "frame": frame.number, "features": found.features}
    text, grains, table = _describe(found), None, ""
    if isinstance(found, GranularMeasurement):
        grains = found.sized(sizing.diameter)
        size = sizes.size_of([grains], sizing)
        record |= {"particles": found.particles, "size": size}
        text = f"{found.particles:5} particles  {wording.sizes(asdict(size)) if size else ''}"
        table = _particle_rows(frame.source, frame.number, found) if rows else ""
    printed = (
        console.to_json(record) if as_json else console.plain(f"{frame.source}  {text}").encode()
    )
    signature = b""
    if plot and isinstance(found, SlabMeasurement) and not found.empty:
        signature = images.encode(found.signature(), ".png")
    return _Result(frame.source, None, printed, grains, table, signature)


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
    runner, pooled = console.ConsoleRunner(streaming=True), sizes.Pool()
    work = partial(_measure, product, sizing, as_json, table is not None, plot is not None)
    signatures = 0
    with ExitStack() as stack:
        file = stack.enter_context(table.open("w", encoding="utf-8", newline="")) if table else None
        if file:
            csv.writer(file).writerow([*_PLACE, *particles.NAMES])
        for result in filter(None, runner.map(work, enumerate(list_frames(paths)), "Measuring")):
            if result.problem:
                runner.failed(result.source, result.problem)
                continue
            console.print_json(result.printed, flush=console.out.is_terminal)
            if result.grains:
                pooled.add(result.grains)
            if file:
                file.write(result.rows)
            if plot and result.signature:
                signatures += 1
                numbered = plot.with_stem(f"{plot.stem}-{signatures}") if signatures > 1 else plot
                numbered.write_bytes(result.signature)
    size = pooled.size(sizing)
    if size and not as_json:
        _print_pooled(size, pooled.frames)
    if plot and size:
        from inspector.products.granular.plots import size_curve

        plot.write_bytes(size_curve(size))
    elif plot and not signatures:
        runner.note("There is no product to plot.")
    runner.finish()
