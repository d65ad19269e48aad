"""`inspector cluster`."""

import csv
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from inspector.cli import console
from inspector.errors import UsageError
from inspector.grading import measuring
from inspector.grading.product import AnyProduct
from inspector.products.slab.colour import evenly_spaced
from inspector.products.slab.features import SUBSETS
from inspector.products.slab.product import Slab
from inspector.reports.contact_sheet import contact_sheet
from inspector.text import as_cell
from inspector_drivers import images
from inspector_drivers.stored_frames import Page, StoredFrame, list_frames, printable
from inspector_models import annealing
from inspector_models.arrays import Array

LABELS = "labels.csv"
SHEET = "contact-sheet.png"


def points_of(measured: Sequence[measuring.TrainingFrame], feature_sets: Sequence[str]) -> Array:
    sets = Slab(feature_sets).feature_sets
    names = dict.fromkeys(name for each in sets for name in each.feature_names)
    rows = [np.concatenate([frame.features[name] for name in names]) for frame in measured]
    return annealing.standardised(np.array(rows))


def _own_file(stored: StoredFrame, index: int, out: Path) -> Path:
    """Return a file that holds this frame alone, as a row of the CSV must name one."""
    if isinstance(stored, Page) and not stored.reader:
        return stored.path
    path = out / "frames" / f"{stored.path.stem}-{index:06d}.png"
    pixels = stored.read(index).pixels
    assert pixels is not None
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(images.encode(pixels, ".png"))
    return path


def _write_labels(path: Path, members: dict[str, Array], names: Sequence[str]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("file", "label"))
        for label, indices in members.items():
            writer.writerows((as_cell(names[index]), label) for index in indices)


def _write_sheet(
    path: Path,
    members: dict[str, Array],
    names: Sequence[str],
    measured: Sequence[measuring.TrainingFrame],
) -> None:
    thumbnails: dict[str, Sequence[tuple[str, bytes]]] = {
        label: [(names[index], measured[index].thumbnail) for index in indices]
        for label, indices in members.items()
    }
    path.write_bytes(images.encode(contact_sheet(thumbnails), ".png"))


def _print_distances(distances: dict[str, dict[str, float]]) -> None:
    header = ("Features", "Intraset mean", "largest", "Interset mean", "smallest", "Combined")
    rows = ([name, *(f"{each:.4g}" for each in row.values())] for name, row in distances.items())
    console.print_table(header, rows)


def cluster(
    product: AnyProduct,
    by_colour: bool,
    paths: Sequence[Path],
    classes: int,
    out: Path,
    seed: int,
    as_json: bool,
) -> None:
    if (out / LABELS).exists():
        raise UsageError(f"{out / LABELS} exists, and may hold corrections; choose another --out")
    runner = console.ConsoleRunner()
    stored_frames = list(list_frames(paths))
    grouped_by = product.settings.feature_sets
    product = product.changed(feature_sets=[*grouped_by, *SUBSETS])
    found = measuring.measure_all(measuring.freeze(product, stored_frames), stored_frames, runner)
    if len(found) < classes:
        raise UsageError(f"{len(found)} slabs are too few for {classes} classes")
    measured = list(found.values())
    if by_colour:
        points = evenly_spaced(np.array([each.features["lab"] for each in measured]))
    else:
        points = points_of(measured, grouped_by)
    labels = annealing.anneal(points, classes, seed)
    out.mkdir(parents=True, exist_ok=True)
    files = [_own_file(stored_frames[index], index, out) for index in found]
    names = [printable(Path(os.path.relpath(file.resolve(), out.resolve()))) for file in files]
    members = {f"grade_{label + 1}": np.flatnonzero(labels == label) for label in range(classes)}
    _write_labels(out / LABELS, members, names)
    _write_sheet(out / SHEET, members, names, measured)
    distances = {
        name: asdict(annealing.distances(points_of(measured, [name]), labels))
        for name in dict.fromkeys([*(["HF_B"] if by_colour else grouped_by), *SUBSETS])
    }
    if as_json:
        record = {
            "labels": printable(out / LABELS),
            "contact_sheet": printable(out / SHEET),
            "sizes": {label: indices.size for label, indices in members.items()},
            "cost": annealing.cost(points, labels),
            "distances": distances,
        }
        console.print_json(record)
    else:
        _print_distances(distances)
        advice = f"Look at {out / SHEET}, correct {out / LABELS}, then train on it."
        console.out.print(console.plain(advice))
    runner.finish()
