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
from inspector.products.slab.features import SUBSETS
from inspector.products.slab.product import Slab
from inspector.reports.contact_sheet import contact_sheet
from inspector.text import as_cell
from inspector_drivers import images
from inspector_drivers.stored_frames import Page, StoredFrame, list_frames, printable
from inspector_models import annealing
from inspector_models.arrays import Array

LABELS, SHEET = "labels.csv", "contact-sheet.png"


def points_of(measured: Sequence[measuring.TrainingFrame], feature_sets: Sequence[str]) -> Array:
    sets = Slab(feature_sets).feature_sets
    names = dict.fromkeys(name for each in sets for name in each.feature_names)
    return annealing.standardised(
        np.array([np.concatenate([m.features[n] for n in names]) for m in measured])
    )


def _own_file(stored: StoredFrame, index: int, out: Path) -> Path:
    """Return a file that holds this frame alone, as a row of the CSV must name one."""
    if isinstance(stored, Page) and images.count_pages(stored.path) == 1:
        return stored.path
    path, pixels = out / "frames" / f"{stored.path.stem}-{index:06d}.png", stored.read(index).pixels
    assert pixels is not None
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(images.encode(pixels, ".png"))
    return path


def cluster(
    product: AnyProduct, paths: Sequence[Path], classes: int, out: Path, seed: int, as_json: bool
) -> None:
    if (out / LABELS).exists():
        raise UsageError(f"{out / LABELS} exists, and may hold corrections; choose another --out")
    runner, stored_frames, by = (
        console.ConsoleRunner(),
        list(list_frames(paths)),
        product.settings.feature_sets,
    )
    product = product.changed(feature_sets=[*by, *SUBSETS])
    found = measuring.measure_all(measuring.freeze(product, stored_frames), stored_frames, runner)
    if len(found) < classes:
        raise UsageError(f"{len(found)} slabs are too few for {classes} classes")
    measured = list(found.values())
    points = points_of(measured, by)
    labels = annealing.anneal(points, classes, seed)
    out.mkdir(parents=True, exist_ok=True)
    files = [_own_file(stored_frames[index], index, out) for index in found]
    names = [printable(Path(os.path.relpath(file.resolve(), out.resolve()))) for file in files]
    members = {f"grade_{label + 1}": np.flatnonzero(labels == label) for label in range(classes)}
    with (out / LABELS).open("w", encoding="utf-8-sig", newline="") as file:
        rows = ((as_cell(names[index]), label) for label, each in members.items() for index in each)
        csv.writer(file).writerows([("file", "label"), *rows])
    sheet = contact_sheet(
        {k: [(names[i], measured[i].thumbnail) for i in each] for k, each in members.items()}
    )
    (out / SHEET).write_bytes(images.encode(sheet, ".png"))
    quality = {
        name: asdict(annealing.distances(points_of(measured, [name]), labels))
        for name in dict.fromkeys([*by, *SUBSETS])
    }
    if as_json:
        places = {"labels": printable(out / LABELS), "contact_sheet": printable(out / SHEET)}
        sizes = {label: each.size for label, each in members.items()}
        console.print_json(
            places | {"sizes": sizes, "cost": annealing.cost(points, labels), "distances": quality}
        )
    else:
        header = ("Features", "Intraset mean", "largest", "Interset mean", "smallest", "Combined")
        console.print_table(
            header, ([k, *(f"{v:.4g}" for v in row.values())] for k, row in quality.items())
        )
        console.out.print(
            console.plain(f"Look at {out / SHEET}, correct {out / LABELS}, then train on it.")
        )
    runner.finish()
