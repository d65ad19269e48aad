"""`inspector drill`."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import typer

from inspector.cli import console
from inspector.cli.demo_model import demo_model
from inspector.drills.faults import DRILLS
from inspector.drills.trials import run_drills
from inspector.errors import UsageError
from inspector.reports.html import render
from inspector_drivers.names import unknown

_STYLES = {"passed": "green", "failed": "bold red", "not run": "yellow"}


def drill(
    out: Path, short: bool, only: Sequence[str], sabotaged: Sequence[str], as_json: bool
) -> None:
    names = [each.name for each in DRILLS]
    for name in (*only, *sabotaged):
        if name not in names:
            raise UsageError(unknown("drill", name, names))
    wanted = only or [each.name for each in DRILLS if each.short or not short]
    chosen = [each for each in DRILLS if each.name in (*wanted, *sabotaged)]
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="inspector-drill-") as scratch:
        model_for = partial(demo_model, scratch=Path(scratch))
        for outcome in run_drills(chosen, sabotaged, model_for, Path(scratch)):
            outcomes.append(outcome)
            if as_json:
                console.print_json(asdict(outcome), flush=True)
            else:
                console.out.print(f"{outcome.result:8}", style=_STYLES[outcome.result], end="")
                console.out.print(f"{outcome.name:20} {'; '.join(outcome.seen)}")
    out.write_text(render("drill.html", title="Acceptance report", outcomes=outcomes), "utf-8")
    console.err.print(console.plain(f"Report: {out}"))
    if any(outcome.result == "failed" for outcome in outcomes):
        raise typer.Exit(1)
