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


def _write_report(
    page: str, asked_for: Path | None, model: Path, runner: console.ConsoleRunner
) -> Path | None:
    """Return where the page went. Only a report that was asked for can fail the command."""
    path = asked_for or model.with_name(f"{model.name}-evaluation.html")
    try:
        path.write_text(page, "utf-8")
    except OSError as error:
        complain = runner.failed if asked_for else runner.left_out
        complain(str(path), f"no report: {error.strerror}")
        return None
    return path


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
    all_scores = evaluation.evaluate(grader, read_data(data, columns), runner)
    model = model.resolve()
    page = model_report(
        f"Evaluation of {printable(Path(model.name))}",
        f"Model {grader.model.id} on {printable(data)}. Accuracy takes the most probable class of "
        "every frame, doubtful or not.",
        all_scores,
        grader.product.settings.white_level,
    )
    written = _write_report(page, report, model, runner)
    if as_json:
        record = {"model": grader.model.id, "report": printable(written) if written else None}
        console.print_json(record | scores.as_record(all_scores))
    else:
        for grade_scores in all_scores:
            scores.print_scores(grade_scores, "accuracy")
        if written:
            console.out.print(console.plain(f"Report: {printable(written)}"))
    runner.finish()
