"""The commands and their options. Each imports its work when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from inspector.cli import options as o

app = typer.Typer(
    help="Grade falling particles and stone slabs beside the line. Start with `inspector demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.command()
def demo(
    product: o.Product = o.ProductName.GRANULAR, seconds: o.Seconds = None, as_json: o.Json = False
) -> None:
    """Run a whole simulated line."""
    from inspector.cli.demo import demo

    demo(product.value, seconds, as_json)


@app.command()
def init(product: o.Product) -> None:
    """Print a commented line file."""
    from importlib.resources import files

    print(files("inspector.line").joinpath(f"{product.value}.toml").read_text("utf-8"), end="")


@app.command()
def run(line_file: o.LineFile, seconds: o.Seconds = None) -> None:
    """Run a line: the daemon."""
    from inspector.cli.run import run

    run(line_file, seconds)


@app.command()
def watch(
    endpoint: Annotated[str, Argument(help="The line's stream.")] = "tcp://127.0.0.1:5555",
    topic: Annotated[list[str] | None, Option(help="Only this topic; repeatable.")] = None,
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
def simulate(
    product: o.Product,
    out: Annotated[Path, Option(help="A new or empty folder.")],
    count: Annotated[int, Option(min=1, max=1_000_000, help="Images a class.")] = 30,
    seed: o.Seed = 0,
    gaps: Annotated[
        list[str] | None, Option(help="Roll gaps in mm.  [default: 0.30,0.40,0.50]")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Write labelled simulated images."""
    from inspector.cli.simulate import simulate

    simulate(product.value, out, count, seed, gaps, as_json)


@app.command()
def measure(
    product: o.Product,
    paths: o.Paths,
    features: o.FeatureSets = None,
    particles: o.Particles = None,
    threshold: o.Threshold = None,
    um_per_px: o.UmPerPx = None,
    sieves: Annotated[
        list[str] | None, Option(help="Sieve openings in µm, such as 250,500.")
    ] = None,
    diameter: Annotated[
        o.Diameter, Option(help="Area-equivalent, or minimum Feret as sieves see it.")
    ] = o.Diameter.AREA,
    plot: Annotated[
        Path | None, Option(help="Write a PNG: the size curve, or a slab's signature.")
    ] = None,
    csv: Annotated[Path | None, Option(help="Write a row for each particle.")] = None,
    as_json: o.Json = False,
) -> None:
    """Print features, and the sizes of particles."""
    from inspector.cli import measure, products

    made = products.from_options(product, features, particles, threshold, um_per_px)
    measure.measure(made, paths, products.sizing(um_per_px, diameter, sieves), plot, csv, as_json)


@app.command()
def train(
    product: o.Product,
    data: o.Data,
    out: Annotated[Path, Option(help="The model's folder.")],
    method: Annotated[
        o.Method, Option(case_sensitive=False, help="Our best, or a published one.")
    ] = o.Method.DEFAULT,
    grade: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A label column; repeatable.")
    ] = None,
    features: o.FeatureSets = None,
    extend: Annotated[
        Path | None, Option(metavar="MODEL", help="Keep this model's tables, and add --features.")
    ] = None,
    particles: o.Particles = None,
    threshold: o.Threshold = None,
    um_per_px: o.UmPerPx = None,
    seed: o.Seed = 0,
    overwrite: Annotated[
        bool, Option("--overwrite", "--force", help="Replace a model at --out.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Train a model, and report its cross-validated score."""
    from inspector.cli import products, train

    if extend:
        if particles or threshold is not None or um_per_px or grade:
            raise typer.BadParameter("a model that is extended keeps its settings and grades")
        train.extend(product.value, extend, features or [], data, out, seed, overwrite, as_json)
        return
    made = products.from_options(product, features, particles, threshold, um_per_px, method)
    train.train(made, data, out, method.value, grade or [], seed, overwrite, as_json)


@app.command()
def evaluate(
    model: o.ModelFolder,
    data: o.Data,
    grade: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="The label columns, if not named as the grades are."),
    ] = None,
    report: Annotated[
        Path | None, Option(help="The HTML report.  [default: MODEL-evaluation.html]")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Score a model: accuracy, confusion, calibration."""
    from inspector.cli.evaluate import evaluate

    evaluate(model, data, grade, report, as_json)


@app.command()
def classify(
    model: o.ModelFolder,
    paths: o.Paths,
    explain: Annotated[
        bool, Option("--explain", help="Add each feature's vote and the nearest training images.")
    ] = False,
    report: Annotated[
        Path | None, Option(help="Write the explanations, with pictures, as HTML.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Give one decision for each frame."""
    from inspector.cli.classify import classify

    classify(model, paths, explain, report, as_json)


@app.command()
def replay(
    paths: o.Paths,
    model: Annotated[Path, Option(help="The model that decides.")],
    window: Annotated[int, Option(min=1, max=5000, help="Frames in a window.")] = 50,
    as_json: o.Json = False,
) -> None:
    """Run the whole line logic on stored frames."""
    from inspector.cli.replay import replay

    replay(paths, model, window, as_json)


@app.command()
def schema() -> None:
    """Print the JSON Schema of the messages."""
    import json

    from inspector.stream.messages import json_schema

    print(json.dumps(json_schema(), indent=2))
