"""Accuracy and doubt, beside scikit-learn's classifiers on the same features."""

from collections import defaultdict
from functools import cache

import cv2
import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import inspector
from inspector.grading import training, window
from inspector.grading.dataset import read_data
from inspector.grading.grader import Grader
from inspector.grading.runner import Runner
from inspector.parallel import in_processes
from inspector.products.granular.product import Granular
from inspector_drivers.frames import Frame
from inspector_models import metrics
from inspector_models.training.encoding import encode_all, fit_encoder
from inspector_models.training.folds import assign_folds
from tests.benchmarks import common
from tests.benchmarks.common import table
from tests.support import REAL_DATA

SEEDS = range(5)
RICE, MARBLE = REAL_DATA / "rice_blends", REAL_DATA / "marble/manifest.csv"
PEERS = {
    "SVM": lambda seed: make_pipeline(StandardScaler(), SVC(C=3, random_state=seed)),
    "Random forest": lambda seed: RandomForestClassifier(300, random_state=seed),
    "Gradient boosting": lambda seed: HistGradientBoostingClassifier(
        max_iter=60, max_features=0.2, min_samples_leaf=5, max_bins=32, random_state=seed
    ),
}


@cache
def _trained(name, data, seed, method="default"):
    kind = getattr(inspector, name)
    product = kind() if method == "default" else kind(kind.PAPER_SETS)
    return training.train(
        product, read_data(data, ["label"]), ["label"], Runner(), method=method, seed=seed
    )


def _labels(samples):
    return np.unique([sample.labels[0] for sample in samples], return_inverse=True)[1]


def _judged(grader, images):
    def judge(image):
        return grader.judge(Frame(0, 0, "", image))

    return list(in_processes(judge, images, 30))


@cache
def _images(data):
    samples = read_data(data, ["label"])
    return [sample.stored.read(0).pixels for sample in samples], _labels(samples)


def _chances(judgements):
    return np.array(
        [
            np.exp(each.evidence[0].log_probabilities) if each.evidence else np.zeros(3)
            for each in judgements
        ]
    )


def _right(judgements, labels):
    chances = _chances(judgements)
    return chances.any(axis=1) & (chances.argmax(axis=1) == labels)


def _peers(sensors, frames, labels, others, seed):
    encoders = [(fit_encoder(sensor, frames, soft=True, seed=seed), sensor) for sensor in sensors]
    known, unknown = (
        np.hstack([encode_all(*pair, each) for pair in encoders]) for each in (frames, others)
    )
    return {name: make(seed).fit(known, labels).predict(unknown) for name, make in PEERS.items()}


def _held_out(train_data, test_data):
    right, (images, labels) = defaultdict(list), _images(test_data)
    for seed in SEEDS:
        for method in ("paper", "default"):
            done = _trained("Granular", train_data(seed), seed, method)
            grader = Grader(done.model)
            right[method].append(_right(_judged(grader, images), labels))
        others = [grader.product.measure(image).features for image in images]
        frames = [each.features for each in done.measured]
        for name, chosen in _peers(
            grader.product.sensors(), frames, done.grades[0].labels, others, seed
        ).items():
            right[name].append(chosen == labels)
    return right, np.arange(len(labels))


def _marble():
    right = defaultdict(list)
    groups = np.unique(
        [sample.group for sample in read_data(MARBLE, ["label"])], return_inverse=True
    )[1]
    for seed in SEEDS:
        for method in ("paper", "default"):
            done = _trained("Slab", MARBLE, seed, method)
            labels = done.grades[0].labels
            right[method].append(done.grades[0].log_probabilities.argmax(axis=1) == labels)
        folds, frames = (
            assign_folds(labels, groups, seed),
            np.array([each.features for each in done.measured]),
        )

        def fold(k, folds=folds, frames=frames, labels=labels, seed=seed):
            return _peers(
                inspector.Slab().sensors(),
                frames[folds != k],
                labels[folds != k],
                frames[folds == k],
                seed,
            )

        parts, order = (
            list(in_processes(fold, range(5))),
            np.argsort(np.argsort(folds, kind="stable")),
        )
        for name in PEERS:
            right[name].append(np.concatenate([part[name] for part in parts])[order] == labels)
    return right, groups


def _row(name, right, groups):
    """The interval resamples whole groups, with each frame's mean over the seeds."""
    means = {method: np.mean(each, axis=0) for method, each in right.items()}
    gains = np.bincount(
        groups, means["default"] - max((means[peer] for peer in PEERS), key=np.mean)
    )
    draws = np.random.default_rng(0).integers(gains.size, size=(4000, gains.size))
    low, high = np.quantile(
        gains[draws].sum(axis=1) / np.bincount(groups)[draws].sum(axis=1), (0.025, 0.975)
    )
    shares = (f"{means[method].mean():.3f}" for method in ("default", "paper", *PEERS))
    return [name, *shares, f"{gains.sum() / groups.size:+.3f} ({low:+.3f} to {high:+.3f})"]


def _simulated(scratch, seed, count=30):
    return common.made(
        scratch / f"semolina-{seed}-{count}",
        "simulate",
        "granular",
        "--seed",
        seed,
        "--count",
        count,
    )


def against_peers(scratch):
    rows = [
        _row("Rice blends, 90 → 300 frames", *_held_out(lambda _: RICE / "train", RICE / "test")),
        _row("Marble, five folds by group", *_marble()),
        _row(
            "Simulated semolina, 90 → 1,500",
            *_held_out(lambda seed: _simulated(scratch, seed), _simulated(scratch, 99, 500)),
        ),
    ]
    return table(["Data", "Ours", "The paper's", *PEERS, "Ours less the best peer (95%)"], rows)


def _enlarged(image, rng):
    """Return the frame with a fifth of its particles 30% larger."""
    found, result = Granular(["particles"]).measure(image), image.copy()
    for index in np.flatnonzero(rng.random(found.particles) < 0.2):
        left, top, right, bottom = found.boxes[index]
        box = np.s_[max(top - 16, 0) : bottom + 16, max(left - 16, 0) : right + 16]
        grain = image[box] * cv2.dilate(
            (found.labels[box] == index + 1).astype(np.uint8), np.ones((3, 3))
        )
        grow = cv2.getRotationMatrix2D((grain.shape[1] / 2, grain.shape[0] / 2), 0, 1.3)
        result[box] = np.maximum(
            result[box], cv2.warpAffine(grain, grow, grain.shape[::-1], flags=cv2.INTER_NEAREST)
        )
    return result


def _windows(grader, judgements, labels, rng):
    classes = np.arange(1000) % 3
    picks = (rng.choice(np.flatnonzero(labels == label), 10, replace=False) for label in classes)
    return [window.pool(grader, [judgements[index] for index in pick]) for pick in picks], classes


def _share(judgements, status):
    return np.mean([each.status == status for each in judgements])


def rice_doubt(scratch):
    (images, labels), rng, found = (
        _images(RICE / "test"),
        np.random.default_rng(0),
        defaultdict(list),
    )
    larger = [_enlarged(image, rng) for image in images]
    for seed in SEEDS:
        grader = Grader(_trained("Granular", RICE / "train", seed).model)
        frames = _judged(grader, images)
        scores = metrics.summarise(
            _chances(frames), labels, np.array([each.status == "ok" for each in frames])
        )
        windows, classes = _windows(grader, frames, labels, rng)
        for name, value in {
            "Expected calibration error": scores["calibration_error"],
            "Frames marked `ok`": scores["ok_share"],
            "Of those, right": scores["ok_accuracy"],
            "Windows of ten, right": _right(windows, classes).mean(),
            "Familiar frames marked `unfamiliar`": _share(frames, "unfamiliar"),
            "Familiar windows marked `unfamiliar`": _share(windows, "unfamiliar"),
            "Coffee frames marked `unfamiliar`": _share(
                _judged(grader, _images(REAL_DATA / "coffee")[0]), "unfamiliar"
            ),
            "Simulated semolina frames marked `unfamiliar`": _share(
                _judged(grader, _images(_simulated(scratch, 0))[0]), "unfamiliar"
            ),
            "Windows with a fifth of the grains 30% larger marked `unfamiliar`": _share(
                _windows(grader, _judged(grader, larger), labels, rng)[0], "unfamiliar"
            ),
        }.items():
            found[name].append(value)
    return table(
        ["The rice model", "Mean of five seeds", "Range"],
        [[k, f"{np.mean(v):.3f}", f"{min(v):.3f} to {max(v):.3f}"] for k, v in found.items()],
    )


def training_sizes(scratch):
    rows = []
    for count in (10, 30, 300, 5000):
        images, labels = _images(_simulated(scratch, 99, 500))
        judged = _judged(
            inspector.load(
                common.made(
                    scratch / f"sized-{count}", "train", "granular", _simulated(scratch, 7, count)
                )
            ),
            images,
        )
        rows.append(
            [
                f"{count:,}",
                120,
                f"{_right(judged, labels).mean():.3f}",
                f"{_share(judged, 'unfamiliar'):.1%}",
            ]
        )
    for particles, side in ((1.5, 160), (3000, 2860)):
        data = common.write_frames(
            scratch / f"loading-{side}",
            300 if side < 999 else 25,
            particles=particles,
            width=side,
            height=side,
        )
        samples = read_data(data, ["label"])
        grader = Grader(training.train(Granular(), samples[::2], ["label"], Runner()).model)
        judged = _judged(grader, [sample.stored.read(0).pixels for sample in samples[1::2]])
        shown = np.array([each.status != "no_product" for each in judged])
        rows.append(
            [
                len(samples) // 6,
                f"{particles:,}",
                f"{_right(judged, _labels(samples[1::2]))[shown].mean():.3f}",
                f"{_share(judged, 'unfamiliar'):.1%}",
            ]
        )
    return table(
        ["Training frames a class", "Particles a frame", "Right", "Marked `unfamiliar`"], rows
    )


def other_real_data(_scratch):
    coffee = [
        _trained("Granular", REAL_DATA / "coffee", seed).grades[0].grade.validation["accuracy"]
        for seed in SEEDS
    ]
    grader, images = Grader(_trained("Slab", MARBLE, 0).model), _images(MARBLE)[0]
    upright = _chances(_judged(grader, images)).argmax(axis=1)
    turned = [
        _chances(_judged(grader, map(turn, images))).argmax(axis=1) == upright
        for turn in (np.rot90, np.fliplr)
    ]
    samples = read_data(MARBLE, ["label"])
    folds, strange = (
        assign_folds(_labels(samples), np.array([sample.group for sample in samples]), 0),
        [],
    )
    for fold in range(5):
        model = training.train(
            inspector.Slab(),
            [s for s, k in zip(samples, folds, strict=True) if k != fold],
            ["label"],
            Runner(),
        ).model
        strange += _judged(
            Grader(model), [image for image, k in zip(images, folds, strict=True) if k == fold]
        )
    rows = [
        ["Coffee, cross-validated by group, mean of five seeds", f"{np.mean(coffee):.3f}"],
        ["Marble tiles that keep their top class when turned by 90°", f"{turned[0].mean():.3f}"],
        ["And when mirrored", f"{turned[1].mean():.3f}"],
        ["Held-out marble tiles marked `unfamiliar`", f"{_share(strange, 'unfamiliar'):.3f}"],
        ["Marked `bad_image`", f"{_share(strange, 'bad_image'):.3f}"],
    ]
    return table(["", "Share"], rows)
