"""Commands that run a line, or read what it has kept."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from inspector.cli import options as o
from inspector.cli.streams import prints_to_stderr
from inspector.errors import need_linux

app = Typer()


@app.command()
def demo(
    product: o.Product = "granular",
    seconds: o.Seconds = None,
    browser: Annotated[bool, Option(help="Open the operator page.")] = True,
    as_json: o.Json = False,
) -> None:
    """Run a whole simulated line."""
    need_linux()
    from inspector.cli.demo import demo

    demo(product, seconds, browser, as_json)


@app.command()
def run(line_file: o.LineFile, seconds: o.Seconds = None) -> None:
    """Run a line: the daemon."""
    need_linux()
    from inspector.runtime.launch import run

    run(line_file, seconds)


@app.command()
def watch(
    endpoint: Annotated[str, Argument(help="The line's stream.")] = "tcp://127.0.0.1:5555",
    topic: o.Topics = None,
    from_start: Annotated[
        bool, Option("--from-start", help="Begin with what the line still holds.")
    ] = False,
    count: Annotated[int | None, Option(min=1, help="Stop after this many messages.")] = None,
    seconds: o.Seconds = None,
    as_json: o.Json = False,
) -> None:
    """Follow a line's stream."""
    from inspector.cli.watch import watch

    watch(endpoint, topic, from_start, count, seconds, as_json)


@app.command()
def record(
    line_file: o.LineFile,
    out: Annotated[Path, Option(help="The folder; each recording is a new file in it.")],
    label: Annotated[list[str] | None, Option(help="CLASS, or GRADE=CLASS for each grade.")] = None,
    frames: Annotated[
        int | None, Option("--frames", "--count", min=1, help="Stop after this many frames.")
    ] = None,
    seconds: o.Seconds = None,
    as_json: o.Json = False,
) -> None:
    """Record the camera, for training or replay."""
    from inspector.cli.record import record

    record(line_file, out, label or [], frames, seconds, as_json)


@app.command()
@prints_to_stderr()
def replay(
    paths: o.Paths,
    model: Annotated[Path, Option(help="The model that decides.")],
    against: Annotated[
        Path | None, Option(metavar="MODEL", help="List what this candidate would change.")
    ] = None,
    window: Annotated[
        int | None,
        Option(min=1, max=5000, help="Frames in a window.  [default: as recorded, or 50]"),
    ] = None,
    speed: Annotated[
        float | None, Option(min=0, help="1 is as recorded.  [default: flat out]")
    ] = None,
    start: Annotated[
        str | None, Option("--from", help="Seconds from the first frame, or an ISO time.")
    ] = None,
    end: Annotated[str | None, Option("--to", help="Likewise.")] = None,
    publish: Annotated[
        str | None, Option(metavar="ENDPOINT", help="Also publish on this ZeroMQ endpoint.")
    ] = None,
    calibration: o.CalibrationFile = None,
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
) -> None:
    """Run the whole line logic on stored frames."""
    from inspector.cli.console import ConsoleRunner
    from inspector.cli.replay import replay

    span = (o.moment(start), o.moment(end))
    runner = ConsoleRunner(streaming=True, scheduler=scheduler)
    replay(paths, model, against, calibration, window, speed, span, publish, runner, as_json)


@app.command()
def export(
    line_file: o.LineFile,
    topic: o.Topics = None,
    start: Annotated[
        str | None, Option("--from", help="An ISO time; local unless it says otherwise.")
    ] = None,
    end: Annotated[str | None, Option("--to", help="Likewise.")] = None,
    status: Annotated[str | None, Option(help="Only this status, or this kind of event.")] = None,
    part: Annotated[str | None, Option(help="Only this part.")] = None,
    out: Annotated[Path | None, Option(help="A file, in place of standard output.")] = None,
    as_json: o.Json = False,
) -> None:
    """Print the journal as CSV, or as JSON Lines."""
    from inspector.cli.export import export
    from inspector.records.history import Query

    since_ms = round(1000 * (o.moment(start) or 0))
    until_ms = round(1000 * (o.moment(end) or 0))
    query = Query("decision", since_ms, until_ms, status, part)
    export(line_file, topic or [], query, out, as_json)
