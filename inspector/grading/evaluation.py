"""Score a model on labelled frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from inspector.errors import UsageError
from inspector.grading.copies import fingerprint
from inspector.grading.dataset import Sample, class_key
from inspector.grading.grader import Grader, Judgement
from inspector.grading.runner import Runner
from inspector_drivers.stored_frames import StoredFrame, printable
from inspector_models.arrays import Array
from inspector_models.grade import Grade
from inspector_models.metrics import summarise


@dataclass(frozen=True)
class GradeScores:
    """One grade's results on a set of frames."""

    grade: Grade
    frames: Sequence[StoredFrame]
    labels: Array
    probabilities: Array
    scores: dict[str, Any]
    may_pass: Array
    """Whether each frame would be `ok`, were its class sure enough."""


def _judge(grader: Grader, stored: StoredFrame) -> tuple[Judgement, str | None]:
    frame = stored.read(0)
    judgement = grader.judge(frame)
    judgement.evidence = [each._replace(vector=np.empty(0)) for each in judgement.evidence]
    return judgement, fingerprint(
        frame.pixels
    ) if frame.pixels is not None and not judgement.bad_input else None


def evaluate(grader: Grader, samples: Sequence[Sample], runner: Runner) -> list[GradeScores]:
    grades = grader.model.grades
    labels = [
        np.array(_class_numbers(grade, [sample.labels[index] for sample in samples]))
        for index, grade in enumerate(grades)
    ]
    judged = _judge_all(grader, [sample.stored for sample in samples], runner)
    if not judged:
        raise UsageError("none of the images can be graded; any that failed is named above")
    places = list(judged)
    stored_frames = [samples[place].stored for place in places]
    judgements = list(judged.values())
    return [
        _scores(grade, index, stored_frames, labels[index][places], judgements)
        for index, grade in enumerate(grades)
    ]


def _judge_all(
    grader: Grader, stored_frames: Sequence[StoredFrame], runner: Runner
) -> dict[int, Judgement]:
    """Return, by their places in `stored_frames`, the judgements of the frames that can be read."""
    judged = {}
    judgements = runner.map(partial(_judge, grader), stored_frames, "Grading", len(stored_frames))
    trained_on, known = set(grader.model.fingerprints), []
    for index, (judgement, seen) in enumerate(judgements):
        if seen in trained_on:
            known.append(printable(stored_frames[index].path))
        if problem := judgement.bad_input:
            runner.failed(printable(stored_frames[index].path), problem)
        elif judgement.status != "missed":
            judged[index] = judgement
    if known:
        runner.note(
            f"{len(known)} of {len(stored_frames)} images are training images of this model, so "
            f"the scores are too high; such as {known[0]}"
        )
    return judged


def _class_numbers(grade: Grade, labels: Sequence[str]) -> list[int]:
    numbers = {class_key(name): number for number, name in enumerate(grade.classes)}
    for label in dict.fromkeys(labels):
        if class_key(label) not in numbers:
            raise UsageError(f"the model has no class '{label}'; it has {', '.join(grade.classes)}")
    return [numbers[class_key(label)] for label in labels]


def _scores(
    grade: Grade,
    index: int,
    stored_frames: Sequence[StoredFrame],
    labels: Array,
    judgements: Sequence[Judgement],
) -> GradeScores:
    probabilities = np.zeros((len(labels), len(grade.classes)))
    right = np.zeros(len(grade.classifier.channels))
    for row, judgement in enumerate(judgements):
        if judgement.evidence:
            probabilities[row] = np.exp(judgement.evidence[index].log_probabilities)
            right += judgement.evidence[index].votes.argmax(axis=1) == labels[row]
    statuses = [judgement.grades[grade.name].status for judgement in judgements]
    names = [channel.sensor.name for channel in grade.classifier.channels]
    scores = summarise(probabilities, labels, np.array(statuses) == "ok") | {
        "statuses": {status: statuses.count(status) for status in dict.fromkeys(statuses)},
        "table_accuracies": dict(zip(names, (right / len(labels)).tolist(), strict=True)),
    }
    may_pass = np.array([not each.reason or each.reason.code == "too_close" for each in judgements])
    return GradeScores(grade, stored_frames, labels, probabilities, scores, may_pass)
