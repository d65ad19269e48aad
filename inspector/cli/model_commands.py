"""Commands that measure images, and train and use models."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option, Typer

from inspector.cli import options as o
from inspector.cli.streams import prints_to_stderr

app = Typer()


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

    simulate(product, out, count, seed, gaps, as_json)


@app.command()
@prints_to_stderr()
def measure(
    product: o.Product,
    paths: o.Paths,
    features: o.FeatureSets = None,
    particles: o.Particles = None,
    threshold: o.Threshold = None,
    region: o.Region = None,
    mask: o.Mask = None,
    fills_frame: o.FillsFrame = False,
    white_level: o.WhiteLevel = None,
    um_per_px: o.UmPerPx = None,
    calibration: o.CalibrationFile = None,
    sieves: Annotated[
        list[str] | None, Option(help="Sieve openings in µm, such as 250,500.")
    ] = None,
    diameter: o.DiameterKind = o.Diameter.AREA,
    plot: Annotated[
        Path | None, Option(help="Write a PNG: the size curve, or each slab's signature.")
    ] = None,
    csv: Annotated[Path | None, Option(help="Write a row for each grain, as it was sized.")] = None,
    overlay: o.Overlay = None,
    as_json: o.Json = False,
) -> None:
    """Print features, and the sizes of particles."""
    from inspector.cli import measure, products

    given = products.given(particles, threshold, um_per_px, region, mask, white_level, fills_frame)
    made = products.from_options(product, features, given, calibration)
    sizing = products.sizing(made, diameter, sieves, calibration)
    measure.measure(made, paths, sizing, measure.Outputs(plot, csv, overlay, as_json))


@app.command()
@prints_to_stderr()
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
    region: o.Region = None,
    mask: o.Mask = None,
    fills_frame: o.FillsFrame = False,
    white_level: o.WhiteLevel = None,
    reference: Annotated[
        str | None,
        Option(metavar=o.BOX, help="A patch in view that tells the light. Found if left out."),
    ] = None,
    encoder: Annotated[
        str | None,
        Option(metavar="resnet18|FILE.onnx", help="Add a pretrained network's features of slabs."),
    ] = None,
    defective: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Defective slabs, to show what is caught; never learnt from."),
    ] = None,
    um_per_px: o.UmPerPx = None,
    calibration: o.CalibrationFile = None,
    seed: o.Seed = 0,
    overwrite: Annotated[
        bool, Option("--overwrite", "--force", help="Replace a model at --out.")
    ] = False,
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
) -> None:
    """Train a model, and report its cross-validated score."""
    from inspector.cli import console, products, train

    runner = console.ConsoleRunner(scheduler=scheduler)
    if defective and product != "slab":
        raise BadParameter("--defective is for slabs only")
    given = products.given(
        particles, threshold, um_per_px, region, mask, white_level, fills_frame, reference, encoder
    )
    job = train.Job(data, out, seed, overwrite, defective or [], runner, as_json)
    if extend:
        network = given.pop("encoder", None)
        if given or calibration or grade or method != o.Method.DEFAULT:
            raise BadParameter("a model that is extended keeps its settings, method and grades")
        train.extend(product, extend, features or [], network, job)
        return
    made = products.from_options(product, features, given, calibration, method)
    train.train(made, method.value, grade or [], job)


@app.command()
@prints_to_stderr()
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
    calibration: o.CalibrationFile = None,
    as_json: o.Json = False,
) -> None:
    """Score a model: accuracy, confusion, calibration."""
    from inspector.cli.evaluate import evaluate
    from inspector.grading.grader import load

    evaluate(load(model, calibration), model, data, grade, report, as_json)


@app.command()
@prints_to_stderr()
def classify(
    model: o.ModelFolder,
    paths: o.Paths,
    explain: Annotated[
        bool, Option("--explain", help="Add each feature's vote and the nearest training images.")
    ] = False,
    report: Annotated[
        Path | None, Option(help="Write the explanations, with pictures, as HTML.")
    ] = None,
    overlay: o.Overlay = None,
    calibration: o.CalibrationFile = None,
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
) -> None:
    """Give one decision for each frame."""
    from inspector.cli.classify import classify
    from inspector.cli.console import ConsoleRunner
    from inspector.grading.grader import load

    grader = load(model, calibration)
    runner = ConsoleRunner(streaming=True, scheduler=scheduler)
    classify(grader, paths, explain, report, overlay, runner, as_json)


@app.command()
@prints_to_stderr()
def cluster(
    product: o.Product,
    paths: o.Paths,
    classes: Annotated[int, Option(min=2, max=100, help="How many grades to propose.")],
    out: Annotated[Path, Option(help="The folder for the contact sheet and the label CSV.")] = Path(
        "clusters"
    ),
    features: Annotated[
        list[str] | None,
        Option(metavar="SET", help="What to group by; repeatable.  [default: the colour]"),
    ] = None,
    calibration: o.CalibrationFile = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Propose grades for unlabelled slabs."""
    if product != "slab":
        raise BadParameter("only slabs can be clustered")
    from inspector.cli import cluster, products

    made = products.from_options(product, features or ["colour"], {}, calibration)
    cluster.cluster(made, not features, paths, classes, out, seed, as_json)
