"""Train a model on labelled frames."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from inspector import parallel
from inspector.errors import ImageError, UsageError
from inspector.grading.dataset import MAX_CLASSES, Sample, class_key, classes_of
from inspector.grading.runner import Runner
from inspector.products import pictures, pixels
from inspector.products.base import Product
from inspector_drivers.shots import Shot, printable
from inspector_models.jit import Array
from inspector_models.store import Model
from inspector_models.training.grades import Trained, train_grade
from inspector_models.training.methods import Task

LEAST_FRAMES = 3
_SURVEYED_FRAMES, _SURVEYED_BYTES = 30, 1 << 28
_MOST_FRAME_SIZES = 4
_DISTURB_EVERY, _MOST_DISTURBED = 4, 1000


class Measured(NamedTuple):
    features: dict[str, Array]
    quality: dict[str, float]
    size: tuple[int, int]
    thumbnail: bytes
    disturbed: dict[str, Array] | None


@dataclass(frozen=True)
class Training:
    model: Model
    samples: list[Sample]
    """The frames that it learnt from."""
    measured: list[Measured]
    grades: list[Trained]


def freeze(product: Product, shots: Sequence[Shot]) -> Product:
    """Fix the settings that were left open, from frames spread over the whole set."""
    images: list[Array] = []
    white_levels = set()
    for index in np.random.default_rng(0).permutation(len(shots))[: 4 * _SURVEYED_FRAMES]:
        frame = shots[index].read(0)
        try:
            if frame.pixels is not None:
                pixels.check(frame.pixels)
                images.append(frame.pixels)
                white_levels.add(frame.white_level or 0)
        except ImageError:
            continue  # Named when every frame is measured.
        if len(images) == _SURVEYED_FRAMES or sum(i.nbytes for i in images) > _SURVEYED_BYTES:
            break
    if not images:
        raise UsageError(
            f"none of the images can be read; {frame.source}: {frame.problem or 'its pixel format is not supported'}"
        )
    return product.frozen_on(images, max(white_levels) if max(white_levels) > 255 else None)


def _measure(product: Product, seed: int, item: tuple[int, Shot, bool]) -> Measured | str | None:
    """Return the frame's features, why it has none, or None if it is empty."""
    index, shot, disturb = item
    frame = shot.read(0)
    if frame.pixels is None:
        return frame.problem if frame.unreadable else None
    try:
        found = product.measure(frame.pixels, white_level=frame.white_level)
    except ImageError as error:
        return str(error)
    if found.empty:
        return None
    for name in product.unchecked:
        if not np.isfinite(found.features[name]).all():
            return f"the feature '{name}' gave a value that is not a number"
    picture = pictures.thumbnail(frame.pixels, frame.white_level or product.white_level)
    height, width = frame.pixels.shape[:2]
    copy = None
    if disturb:
        image = pixels.to_8_bits(frame.pixels, frame.white_level or product.white_level)
        with suppress(ImageError):
            again = product.measure(product.disturbed(image, np.random.default_rng([seed, index])))
            copy = None if again.empty else again.features
    return Measured(found.features, found.quality, (width, height), picture, copy)


def measure_all(
    product: Product, shots: Sequence[Shot], runner: Runner, disturb: bool = False, seed: int = 0
) -> dict[int, Measured]:
    """Return, by their places in `shots`, the frames that show product."""
    measured, empty = {}, []
    every = max(_DISTURB_EVERY, len(shots) // _MOST_DISTURBED)
    items = [(i, shot, disturb and (i + seed) % every == 0) for i, shot in enumerate(shots)]
    results = runner.map(partial(_measure, product, seed), items, "Measuring", len(shots))
    for index, result in enumerate(results):
        if isinstance(result, Measured):
            measured[index] = result
        elif result is None:
            empty.append(printable(shots[index].path))
        else:
            runner.failed(printable(shots[index].path), result)
    if empty:
        runner.note(
            f"{len(empty)} of {len(shots)} frames show no product and are left out, such as {empty[0]}"
        )
    return measured


def train(
    product: Product,
    samples: Sequence[Sample],
    grade_names: Sequence[str],
    runner: Runner,
    *,
    method: str = "default",
    seed: int = 0,
    earlier: Model | None = None,
) -> Training:
    """Measure and learn. With `earlier`, `product` is frozen already and its tables are kept."""
    classes = [_classes(name, samples, index, earlier) for index, name in enumerate(grade_names)]
    shots = [sample.shot for sample in samples]
    product = product if earlier else freeze(product, shots)
    by_index = measure_all(product, shots, runner, method == "default", seed)
    samples, measured = [samples[index] for index in by_index], list(by_index.values())
    names = [s.group or f"\0{s.shot.path}" for s in samples]
    groups = np.unique(np.array(names, object), return_inverse=True)[1]
    shown = [
        (printable(s.shot.path.relative_to(s.shot.path.parent.parent)), m.thumbnail)
        for s, m in zip(samples, measured, strict=True)
    ]
    copies = {index: each.disturbed for index, each in enumerate(measured) if each.disturbed}
    trained: list[Trained] = []
    for index, name in enumerate(grade_names):
        labels = _numbered([sample.labels[index] for sample in samples], classes[index])
        frames = [each.features for each in measured]
        task = Task(
            frames,
            labels,
            groups,
            len(classes[index]),
            product.sensors(method),
            method,
            seed,
            copies=copies,
        )
        parent, kept = trained[0] if trained else None, earlier.grades[index] if earlier else None
        with threadpool_limits(
            1
        ):  # The same seed then gives the same model on any number of cores.
            trained.append(
                train_grade(task, name, classes[index], shown, parent, kept, parallel.in_processes)
            )
    sizes = sorted({each.size for each in measured})
    model = Model(
        product.name,
        product.settings(),
        _usual([each.quality for each in measured]),
        sizes if len(sizes) <= _MOST_FRAME_SIZES else [],
        [each.grade for each in trained],
    )
    return Training(model, samples, measured, trained)


def _classes(name: str, samples: Sequence[Sample], index: int, earlier: Model | None) -> list[str]:
    classes = classes_of([sample.labels[index] for sample in samples])
    if len(classes) < 2:
        raise UsageError(f"training needs two classes or more; '{name}' has only '{classes[0]}'")
    if len(classes) > MAX_CLASSES:
        raise UsageError(f"'{name}' has {len(classes)} classes, past the limit of {MAX_CLASSES}")
    known = list(earlier.grades[index].classes) if earlier else classes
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
