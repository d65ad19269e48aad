"""Train a model on labelled frames."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from inspector import parallel
from inspector.errors import UsageError
from inspector.grading.copies import grouped
from inspector.grading.dataset import MAX_CLASSES, Sample, class_key, classes_of, merged_numbers
from inspector.grading.measuring import TrainingFrame, freeze, measure_all
from inspector.grading.piles import measure_piles
from inspector.grading.product import FEED, MADE_UP_FEED, AnyProduct, TrainingSet
from inspector.grading.runner import Runner
from inspector_drivers.stored_frames import printable
from inspector_models.arrays import Array
from inspector_models.grade import Grade
from inspector_models.metrics import summarise
from inspector_models.sensors import Sensor
from inspector_models.store import Model
from inspector_models.training.folds import contiguous_folds
from inspector_models.training.grades import Trained, train_grade
from inspector_models.training.methods import Task

LEAST_FRAMES = 3
_MOST_FRAME_SIZES = 4
_MOST_FINGERPRINTS = 20_000


@dataclass(frozen=True)
class Training:
    model: Model
    samples: list[Sample]
    """The frames that it learnt from."""
    measured: list[TrainingFrame]
    grades: list[Trained]
    passed: Array
    """Whether each frame meets the product's standards, by a fit that had not seen it."""


def train(
    product: AnyProduct,
    samples: Sequence[Sample],
    grade_names: Sequence[str],
    runner: Runner,
    *,
    method: str = "default",
    seed: int = 0,
    earlier: Model | None = None,
) -> Training:
    """Measure and learn. With `earlier`, `product` is frozen already and its tables are kept."""
    classes = [
        _classes(name, [sample.labels[index] for sample in samples], product.LEAST_CLASSES)
        for index, name in enumerate(grade_names)
    ]
    for labels_of_grade in zip(*(sample.labels for sample in samples), strict=True):
        for first, second in merged_numbers(labels_of_grade):
            runner.note(f"The labels '{first}' and '{second}' are one class")
    if earlier:
        classes = [_as_known(*pair) for pair in zip(classes, earlier.grades, strict=True)]
    stored_frames = [sample.stored for sample in samples]
    product = product if earlier else freeze(product, stored_frames)
    by_index = measure_all(product, stored_frames, runner, method == "default", seed)
    samples = [samples[index] for index in by_index]
    measured = list(by_index.values())
    frames = [each.features for each in measured]
    fingerprints = [each.fingerprint for each in measured]
    group_names = grouped(samples, fingerprints, runner)
    groups = np.unique(np.array(group_names, object), return_inverse=True)[1]
    shown = [
        (printable(Path(*sample.stored.path.parts[-2:])), each.thumbnail)
        for sample, each in zip(samples, measured, strict=True)
    ]
    copies = {index: each.disturbed for index, each in enumerate(measured) if each.disturbed}
    sensors = _sensors(product, method)
    piles = []
    if method == "default" and (not earlier or earlier.grades[0].classifier.drift):
        kinds = [tuple(map(class_key, sample.labels)) for sample in samples]
        piles = measure_piles(
            product, [sample.stored for sample in samples], measured, kinds, runner
        )
    trained: list[Trained] = []
    for index, name in enumerate(grade_names):
        labels = _numbered([sample.labels[index] for sample in samples], classes[index])
        task = Task(
            frames,
            labels,
            groups,
            len(classes[index]),
            sensors,
            method,
            seed,
            copies=copies,
            piles=piles,
        )
        parent = trained[0] if trained else None
        kept = earlier.grades[index] if earlier else None
        # The same seed then gives the same model on any number of cores.
        with threadpool_limits(1):
            trained.append(
                train_grade(task, name, classes[index], shown, parent, kept, parallel.in_processes)
            )
    # In data that names no groups, neighbours are often of one lot.
    is_grouped = any(sample.group for sample in samples) or len(set(fingerprints)) < len(samples)
    known = TrainingSet(
        [each.traits for each in measured],
        [each.labels for each in trained],
        [np.exp(each.log_probabilities) for each in trained],
        trained[0].folds if is_grouped else contiguous_folds(trained[0].labels),
    )
    product, passed = product.with_standards(known)
    trained = [_held_to_standards(each, passed) for each in trained]
    sizes = sorted({each.size for each in measured})
    usual = _usual([each.quality for each in measured])
    if piles:
        usual[MADE_UP_FEED] = usual[FEED]
    model = Model(
        product=product.name,
        settings=product.settings.model_dump(mode="json"),
        usual=usual,
        frame_sizes=sizes if len(sizes) <= _MOST_FRAME_SIZES else [],
        grades=[each.grade for each in trained],
        references=_references(product, trained, measured),
        feature_versions={each.name: each.version for each in product.feature_sets},
        assets={name: value for name, value in product.settings if isinstance(value, bytes)},
        fingerprints=sorted(set(fingerprints))[:_MOST_FINGERPRINTS],
    )
    return Training(model, samples, measured, trained, passed)


def _held_to_standards(trained: Trained, passed: Array) -> Trained:
    grade, probabilities = trained.grade, np.exp(trained.log_probabilities)
    ok = passed & (probabilities.max(axis=1) >= grade.least_confidence)
    validation = grade.validation | summarise(probabilities, trained.labels, ok)
    return replace(trained, grade=replace(grade, validation=validation))


def _sensors(product: AnyProduct, method: str) -> list[Sensor]:
    sensors = product.sensors()
    if method != "lvq":
        return sensors
    # Its prototypes span all features at once, in a single table.
    return [Sensor("prototypes", tuple(name for each in sensors for name in each.features))]


def _classes(name: str, labels: Sequence[str], least: int) -> list[str]:
    classes = classes_of(labels)
    if len(classes) < least:
        raise UsageError(f"training needs two classes or more; '{name}' has only '{classes[0]}'")
    if len(classes) > MAX_CLASSES:
        raise UsageError(f"'{name}' has {len(classes)} classes, past the limit of {MAX_CLASSES}")
    return classes


def _as_known(classes: Sequence[str], earlier: Grade) -> list[str]:
    known = list(earlier.classes)
    if set(map(class_key, known)) != set(map(class_key, classes)):
        raise UsageError(
            f"the model's classes are {', '.join(known)}; the data's {', '.join(classes)}"
        )
    return known


def _numbered(labels: Sequence[str], classes: Sequence[str]) -> Array:
    numbers = {class_key(name): number for number, name in enumerate(classes)}
    numbered = [numbers[class_key(label)] for label in labels]
    counts = Counter(numbered)
    for number, name in enumerate(classes):
        if counts[number] < LEAST_FRAMES:
            raise UsageError(
                f"class '{name}' has {counts[number]} usable frames; it needs {LEAST_FRAMES}, "
                "and 30 are better"
            )
    return np.array(numbered)


def _references(
    product: AnyProduct, trained: Sequence[Trained], measured: Sequence[TrainingFrame]
) -> dict[str, list[list[float]]]:
    references: dict[str, list[list[float]]] = {}
    for each in trained:
        for label in range(len(each.grade.classes)):
            members = [measured[index] for index in np.flatnonzero(each.labels == label).tolist()]
            usual = _usual([member.quality for member in members])
            if reference := product.class_reference([member.features for member in members], usual):
                references.setdefault(each.grade.name, []).append(reference)
    return references


def _usual(qualities: Sequence[dict[str, float]]) -> dict[str, tuple[float, float]]:
    """Return each figure's range, without the odd frame that slipped into the training set."""
    ranges = {}
    for name in qualities[0]:
        values = np.array([quality[name] for quality in qualities], float)
        if np.isfinite(values).any():
            ranges[name] = (
                float(np.nanquantile(values, 0.02)),
                float(np.nanquantile(values, 0.98)),
            )
    return ranges
