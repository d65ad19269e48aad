"""`inspector replay`."""

from collections.abc import Sequence
from pathlib import Path

from inspector.cli import console
from inspector.cli.watch import Printer
from inspector.grading.grader import load
from inspector.line import config
from inspector.line import replay as offline
from inspector.line.setup import sizing_for
from inspector.stream.messages import as_dict
from inspector_drivers.shots import list_shots


def replay(paths: Sequence[Path], model: Path, window: int, as_json: bool) -> None:
    grader, runner = load(model), console.ConsoleRunner(streaming=True)
    show, sizing = Printer(as_json, live=False), sizing_for(config.Sizes(), grader)
    offline.replay(grader, list_shots(paths), lambda m: show(as_dict(m)), runner, window, sizing)
    runner.finish()
