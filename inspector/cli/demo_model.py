"""The model of a simulated line: trained on first use, and kept in the user's cache."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import inspector
import inspector_models
import inspector_simulators
from inspector.cli import console

_SLAB_UM_PER_PX = 1200.0


def _cache_folder(scratch: Path) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "inline-inspector")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else scratch


def _source_digest() -> str:
    """Tell installs apart, so that the demo's model is always of the code that runs it."""
    digest = hashlib.sha256()
    for package in (inspector, inspector_models, inspector_simulators):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def _train(product: str, model: Path, scratch: Path) -> None:
    from inspector.catalogue import PRODUCTS
    from inspector.cli.simulate import write_set
    from inspector.grading import training
    from inspector.grading.dataset import read_data
    from inspector_models import store
    from inspector_simulators import datasets, mill

    runner = console.ConsoleRunner()
    console.err.print(
        "First use: compiling kernels and training on simulated images, about a minute."
    )
    if product == "slab":
        pictures = datasets.slab_set(42, 0)
        settings = {"um_per_px": _SLAB_UM_PER_PX}
        grades = ["colour", "veins"]
    else:
        pictures = datasets.mill_set(100, 0)
        settings = {"um_per_px": mill.Mill.um_per_px}
        grades = ["label"]
    console.err.print(f"1/2 Simulating {len(pictures)} images")
    write_set(pictures, scratch / "data", runner)
    console.err.print("2/2 Measuring them and training")
    samples = read_data(scratch / "data" / "manifest.csv", grades)
    trained = training.train(PRODUCTS[product](None, **settings), samples, grades, runner).model
    store.save(trained, model, overwrite=True)
    for grade in trained.grades:
        accuracy = grade.validation["accuracy"]
        console.err.print(f"    {grade.name}: cross-validated accuracy {accuracy:.2f}")


def demo_model(product: str, scratch: Path) -> Path:
    model = _cache_folder(scratch) / f"demo-{product}-{_source_digest()}"
    if not model.exists():
        _train(product, model, scratch)
    return model
