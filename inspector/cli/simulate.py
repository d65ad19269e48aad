"""`inspector simulate`."""

import csv
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from inspector.cli import console
from inspector.cli.products import numbers
from inspector.errors import UsageError
from inspector.grading.runner import Runner
from inspector_drivers import images
from inspector_drivers.names import unknown
from inspector_drivers.stored_frames import printable
from inspector_simulators import datasets

SIMULATED = ("granular", "slab")
_WIDEST_GAP_MM = 5


def _write(folder: Path, picture: datasets.Picture) -> None:
    path = folder / picture.file
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(images.encode(picture.render(), ".png"))


def write_set(pictures: Sequence[datasets.Picture], folder: Path, runner: Runner) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for _ in runner.map(partial(_write, folder), pictures, "Simulating", len(pictures)):
        pass
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["file", *pictures[0].labels])
        writer.writeheader()
        writer.writerows({"file": picture.file} | picture.labels for picture in pictures)


def simulate(
    product: str, out: Path, count: int, seed: int, gaps: list[str] | None, as_json: bool
) -> None:
    if product not in SIMULATED:
        raise UsageError(unknown("simulated product", product, SIMULATED))
    if gaps and product == "slab":
        raise UsageError("--gaps is for granular product only")
    gaps_mm = numbers("--gaps", gaps) or datasets.GAPS_MM
    if max(gaps_mm) > _WIDEST_GAP_MM:
        raise UsageError(f"--gaps are in mm, up to {_WIDEST_GAP_MM}")
    if out.exists() and any(not images.is_hidden(path.name) for path in out.iterdir()):
        raise UsageError(f"{out} is not empty; choose a new folder")
    if product == "slab":
        pictures = datasets.slab_set(count, seed)
    else:
        pictures = datasets.mill_set(count, seed, gaps_mm)
    write_set(pictures, out, console.ConsoleRunner())
    if as_json:
        console.print_json({"path": printable(out), "images": len(pictures), "simulated": True})
    else:
        text = f"Wrote {len(pictures)} simulated images to {printable(out)}"
        console.out.print(console.plain(text))
