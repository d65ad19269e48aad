"""`inspector measure`."""

import csv
import io
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from inspector.calibration import Sizing
from inspector.cli import console, overlays, wording
from inspector.errors import ImageError, UsageError
from inspector.grading.product import AnyProduct, Measurement
from inspector.products.granular import grain_table, sizes
from inspector.products.granular.measurement import GranularMeasurement
from inspector.products.slab import findings
from inspector.products.slab.measurement import SlabMeasurement
from inspector.text import as_cell
from inspector_drivers import images
from inspector_drivers.frames import Frame
from inspector_drivers.stored_frames import StoredFrame, list_frames


class Outputs(NamedTuple):
    """What is wanted besides the lines on the screen."""

    plot: Path | None
    table: Path | None
    overlays: Path | None
    as_json: bool


@dataclass
class _FrameOutput:
    """What one frame adds to the screen, the pooled sizes, the CSV and the pictures."""

    source: str
    problem: str | None = None
    line: bytes = b""
    grains: sizes.Grains | None = None
    is_refused: bool = False
    csv_rows: str = ""
    signature_png: bytes = b""
    overlay_png: bytes = b""


def _describe(found: Measurement) -> str:
    if found.empty:
        return "no product"
    values = sum(each.size for each in found.features.values())
    text = f"{len(found.features)} features, {values} values"
    if "lab" in found.features:
        text += "  L*a*b* {:.1f} {:.1f} {:.1f}".format(*found.features["lab"])
    return text


def _size(
    found: GranularMeasurement, frame: Frame, sizing: Sizing, wanted: Outputs, output: _FrameOutput
) -> tuple[dict[str, Any], str]:
    """Add the frame's grains to its output; return its fields in JSON, and its words."""
    verdict = found.judged(sizing.diameter)
    reason = verdict.reason
    size = None if reason else sizes.size_of([verdict.grains], sizing)
    fields = {
        "particles": found.particles,
        "size": size,
        "size_reason": reason and reason.model_dump(),
    }
    text = f"{found.particles:5} particles  "
    if not size:
        assert reason
        output.is_refused = reason.code != "empty"
        return fields, f"{text}no size: {reason.text}"
    output.grains = verdict.grains
    if wanted.table:
        rows = grain_table.rows(found, verdict, sizing)
        buffer = io.StringIO()
        csv.writer(buffer).writerows([as_cell(frame.source), frame.number, *row] for row in rows)
        output.csv_rows = buffer.getvalue()
    return fields, f"{text}{size.grains:5} grains  {wording.sizes(asdict(size))}"


def _measure(
    product: AnyProduct, sizing: Sizing, wanted: Outputs, item: tuple[int, StoredFrame]
) -> _FrameOutput | None:
    index, stored = item
    frame = stored.read(index)
    if frame.pixels is None:
        return _FrameOutput(frame.source, frame.problem) if frame.unreadable else None
    try:
        found = product.measure(frame.pixels, white_level=frame.white_level)
    except ImageError as error:
        return _FrameOutput(frame.source, str(error))
    output = _FrameOutput(frame.source)
    record = {"source": frame.source, "frame": frame.number, "features": found.features}
    text = _describe(found)
    if isinstance(found, GranularMeasurement):
        fields, text = _size(found, frame, sizing, wanted, output)
        record |= fields
    if isinstance(found, SlabMeasurement):
        shape = findings.shape_of(found, findings.Units(sizing.um_per_px))
        record["shape"] = shape and shape.model_dump()
        text += f"  {shape.length:.1f} × {shape.width:.1f} {shape.unit}" if shape else ""
    if wanted.as_json:
        output.line = console.to_json(record)
    else:
        output.line = console.plain(f"{frame.source}  {text}").encode()
    if wanted.plot and isinstance(found, SlabMeasurement) and not found.empty:
        output.signature_png = images.encode(found.signature(), ".png")
    if wanted.overlays:
        output.overlay_png = overlays.drawn(product, frame, found)
    return output


def _sieve_row(sieve: dict[str, Any]) -> tuple[str, str, str]:
    name = f"Through {sieve['sieve_um']:g} µm"
    if sieve["share"] is None:
        return name, "out of range", ""
    return name, f"{sieve['share']:.1%}", f"{sieve['low']:.1%} to {sieve['high']:.1%}"


def _print_pooled(size: sizes.Size, frames: int) -> None:
    unit = "µm" if size.unit == "um" else "px"
    console.out.print(f"\n{size.grains:,} grains in {frames} frames, by volume:", style="bold")
    rows = [
        (name.upper(), f"{getattr(size, name):.4g} {unit}", f"{low:.4g} to {high:.4g}")
        for name, (low, high) in size.intervals.items()
    ]
    rows.append(("Span", f"{size.span:.3g}", ""))
    rows += map(_sieve_row, size.passing)
    console.print_table(("", "", "95% interval"), rows)
    least, most = size.range
    console.out.print(
        f"The camera measures from {least:.4g} to {most:.4g} {unit}. Cover is {size.cover:.0%}.\n"
        f"Left out: {size.in_clumps:.0%} of the area in clumps, {size.out_of_focus:.0%} out of "
        f"focus, and {size.oversize} oversize."
    )


def measure(product: AnyProduct, paths: Sequence[Path], sizing: Sizing, wanted: Outputs) -> None:
    plot, table = wanted.plot, wanted.table
    if table and product.name != "granular":
        raise UsageError("--csv is for granular product only")
    folder = overlays.OverlayFolder(wanted.overlays) if wanted.overlays else None
    runner = console.ConsoleRunner(streaming=True)
    pooled = sizes.Pool()
    work = partial(_measure, product, sizing, wanted)
    signatures = refused = 0
    with ExitStack() as stack:
        file = None
        if table:
            file = stack.enter_context(table.open("w", encoding="utf-8", newline=""))
            csv.writer(file).writerow(["source", "frame", *grain_table.COLUMNS])
        for output in filter(None, runner.map(work, enumerate(list_frames(paths)), "Measuring")):
            if output.problem:
                runner.failed(output.source, output.problem)
                continue
            console.print_json(output.line, flush=console.out.is_terminal)
            refused += output.is_refused
            if output.grains:
                pooled.add(output.grains)
            if file:
                file.write(output.csv_rows)
            if folder:
                folder.save(output.source, output.overlay_png)
            if plot and output.signature_png:
                signatures += 1
                numbered = plot.with_stem(f"{plot.stem}-{signatures}") if signatures > 1 else plot
                numbered.write_bytes(output.signature_png)
    size = pooled.size(sizing)
    if size and not wanted.as_json:
        _print_pooled(size, pooled.frames)
    if size and refused:
        runner.note(
            f"{refused} of {refused + pooled.frames} frames have no size, and are left out."
        )
    if plot and size:
        from inspector.products.granular.plots import size_curve

        plot.write_bytes(size_curve(size))
    elif plot and not signatures:
        runner.note("There is no product to plot.")
    runner.finish()
