"""`inspector evaluate`."""

from collections.abc import Sequence
from pathlib import Path

from inspector.cli import console, scores
from inspector.errors import UsageError
from inspector.grading import evaluation
from inspector.grading.dataset import read_data
from inspector.grading.grader import Grader
from inspector.reports.model_report import model_report
from inspector_drivers.stored_frames import printable


def evaluate(
    grader: Grader,
    model: Path,
    data: Path,
    columns: Sequence[str] | None,
    report: Path | None,
    as_json: bool,
) -> None:
    runner = console.ConsoleRunner()
    grades = [grade.name for grade in grader.model.grades]
    if columns and len(columns) != len(grades):
        raise UsageError(f"give --grade once for each of the model's: {', '.join(grades)}")
    if not columns or sorted(columns) == sorted(grades):
        columns = grades
    outcomes = evaluation.evaluate(grader, read_data(data, columns), runner)
    model = model.resolve()
    page = model_report(
        f"Evaluation of {printable(Path(model.name))}",
        f"Model {grader.model.id} on {printable(data)}. Accuracy takes the most probable class of "
        "every frame, doubtful or not.",
        outcomes,
        grader.product.settings.white_level,
    )
    target: Path | None = report or model.with_name(f"{model.name}-evaluation.html")
    try:
        assert target is not None
        target.write_text(page, "utf-8")
    except OSError as error:
        (runner.failed if report else runner.left_out)(str(target), f"no report: {error.strerror}")
        target = None
    if as_json:
        record = {"model": grader.model.id, "report": target and printable(target)}
        console.print_json(record | scores.as_record(outcomes))
    else:
        for outcome in outcomes:
            scores.print_scores(outcome, "accuracy")
        if target:
            console.out.print(console.plain(f"Report: {printable(target)}"))
    runner.finish()
