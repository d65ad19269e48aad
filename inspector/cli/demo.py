"""`inspector demo`: the real daemon on a simulated line."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import typer

import inspector
import inspector_models
import inspector_simulators
from inspector.cli import console
from inspector.cli.watch import watch
from inspector.parallel import die_with_parent


def _cache_folder(scratch: Path) -> Path:
    folder = Path(
        os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "inline-inspector"
    )  # noqa: PTH111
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
    from inspector.cli.simulate import write_set
    from inspector.grading import training
    from inspector.grading.dataset import read_data
    from inspector.products.catalogue import make_product
    from inspector_models import store
    from inspector_simulators import datasets, mill

    runner = console.ConsoleRunner()
    console.err.print(
        "First use: compiling kernels and training on simulated images, about a minute."
    )
    pictures, settings = datasets.mill_set(60, seed=0), {"um_per_px": mill.Mill.um_per_px}
    console.err.print(f"1/2 Simulating {len(pictures)} images")
    write_set(pictures, scratch / "data", runner)
    console.err.print("2/2 Measuring them and training")
    grades = list(pictures[0].labels)
    samples = read_data(scratch / "data" / "manifest.csv", grades)
    trained = training.train(make_product(product, settings), samples, grades, runner).model
    store.save(trained, model, overwrite=True)
    for grade in trained.grades:
        console.err.print(
            f"    {grade.name}: cross-validated accuracy {grade.validation['accuracy']:.2f}"
        )


def _free_port(preferred: int) -> int:
    try:
        listener = socket.create_server(("127.0.0.1", preferred))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return int(listener.getsockname()[1])


def demo(product: str, seconds: float | None, as_json: bool) -> None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="inspector-demo-")))
        model = _cache_folder(scratch) / f"demo-{product}-{_source_digest()}"
        if not model.exists():
            _train(product, model, scratch)
        endpoint, line_file = f"tcp://127.0.0.1:{_free_port(5555)}", scratch / "line.toml"
        line_file.write_text(
            f'name = "demo"\nmodel = {json.dumps(str(model))}\n'
            f'camera.kind = "simulator"\nstream.bind = "{endpoint}"\n'
        )
        command = [sys.executable, "-m", "inspector", "run", str(line_file)]
        daemon = stack.enter_context(subprocess.Popen(command, preexec_fn=die_with_parent))
        stack.callback(daemon.terminate)
        console.err.print(f"A simulated line publishes on {endpoint}. Ctrl-C stops it.")
        watch(endpoint, None, True, None, seconds, as_json, lambda: daemon.poll() is None)
        if daemon.poll():
            raise typer.Exit(daemon.returncode)
