"""`inspector train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from inspector.cli import console, scores
from inspector.errors import UsageError
from inspector.grading import training
from inspector.grading.dataset import DEFAULT_GRADE, Sample, read_data
from inspector.grading.evaluation import GradeScores
from inspector.grading.grader import Grader
from inspector.grading.product import FEED, MADE_UP_FEED, AnyProduct
from inspector.reports.model_report import cautions, model_report
from inspector_drivers.stored_frames import StoredFrame, list_frames, printable
from inspector_models import store

_REPORT = "report.html"
_BOUND_TO_FEED = (
    "This model cannot make up for the feed, and may lean on it. It holds outside the feed of "
    "its training; see docs/sizes.md."
)


class Job(NamedTuple):
    """What a new model and an extended one both need."""

    data: Path
    out: Path
    seed: int
    overwrite: bool
    defective: Sequence[Path]
    runner: console.ConsoleRunner
    as_json: bool


def train(
    product: AnyProduct,
    method: str,
    grades: Sequence[str],
    job: Job,
    earlier: store.Model | None = None,
) -> None:
    data, out, seed, overwrite, defective, runner, as_json = job
    store.refuse_overwrite(out, overwrite)
    defective_frames = list(list_frames(runner.reachable(defective))) if defective else []
    grades = list(dict.fromkeys(grades)) or [DEFAULT_GRADE]
    samples = read_data(runner.reachable([data])[0], grades, product.LEAST_CLASSES == 1)
    samples = _without(samples, defective_frames)
    trained = training.train(
        product, samples, grades, runner, method=method, seed=seed, earlier=earlier
    )
    stored_frames = [sample.stored for sample in trained.samples]
    all_scores = [
        GradeScores(
            each.grade,
            stored_frames,
            each.labels,
            np.exp(each.log_probabilities),
            each.grade.validation,
            trained.passed,
        )
        for each in trained.grades
    ]
    grouped = any(sample.group for sample in samples)
    lines, caught = product.training_summary(trained, defective_frames, runner)
    report = model_report(
        f"Training of {printable(Path(out.resolve().name))}",
        "Every score is cross-validated by group: each frame was judged by a model that had not "
        "seen its group.",
        all_scores,
        trained.model.settings["white_level"],
        grouped,
        caught,
    )
    extras = {_REPORT: report.encode()}
    model_id = store.save(trained.model, out, overwrite=overwrite, extras=extras)
    report_path = printable(out / _REPORT)
    if as_json:
        record = {
            "model": model_id,
            "cross_validated": True,
            "path": printable(out),
            "report": report_path,
            **({"defects": caught} if caught else {}),
        }
        console.print_json(record | scores.as_record(all_scores))
    for grade_scores in all_scores:
        if not as_json:
            scores.print_scores(grade_scores, "cross-validated accuracy")
        for caution in cautions(grade_scores, grouped):
            runner.note(caution)
    if not as_json:
        for text in lines:
            console.out.print(console.plain(text))
    if FEED in trained.model.usual and MADE_UP_FEED not in trained.model.usual:
        runner.note(_BOUND_TO_FEED)
    if not as_json:
        console.out.print(console.plain(f"Saved model {model_id}. Report: {report_path}"))
    runner.finish()


def _without(samples: Sequence[Sample], frames: Sequence[StoredFrame]) -> list[Sample]:
    """The folder of defective slabs may lie among those of the classes."""
    paths = {each.path.resolve() for each in frames}
    kept = [each for each in samples if not paths or each.stored.path.resolve() not in paths]
    if not kept:
        raise UsageError("every slab is among --defective; training needs sound ones")
    return kept


def extend(
    product_name: str, model: Path, feature_sets: Sequence[str], encoder: bytes | None, job: Job
) -> None:
    earlier = store.load(model)
    if earlier.product != product_name:
        raise UsageError(f"{model} is a model for {earlier.product}, not {product_name}")
    method = earlier.grades[0].method
    if method == "lvq":
        raise UsageError(
            f"{model} was trained by LVQ, whose one table spans all features, so none can be "
            "added; train anew with --method lvq and every set in --features"
        )
    old = earlier.settings["feature_sets"]
    new = [name for text in feature_sets for name in text.split(",") if name not in old]
    if encoder and ("encoder" in old or product_name != "slab"):
        raise UsageError("--encoder can be added only to a model for slabs that has none")
    added = {"encoder": encoder} if encoder else {}
    new += added
    if not new:
        raise UsageError(f"--extend needs --features with a set besides {', '.join(old)}")
    # This refuses a user's feature whose version has changed, as its kept table would not fit.
    product = Grader(earlier).product.changed(feature_sets=[*old, *new], **added)
    grades = [grade.name for grade in earlier.grades]
    train(product, method, grades, job, earlier)
