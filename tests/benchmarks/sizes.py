"""Sizes on photographs, and how sizes and readings follow the feed."""

import json
from functools import partial

import cv2
import numpy as np

import inspector
from inspector.calibration import Sizing
from inspector.parallel import in_processes
from inspector.products.granular.sizes import Grains, size_of
from inspector_drivers.frames import Frame
from inspector_simulators.mill import Mill, render
from tests.benchmarks import common
from tests.benchmarks.common import table
from tests.products.granular import scenes
from tests.support import REAL_DATA

FEEDS = (0.5, 1, 2, 3)
PARTICLES = 120_000


def _true_size(truth, height, width):
    areas, left, top, right, bottom = np.array(truth["grains"]).T
    whole = (left > 1) & (top > 1) & (right < width - 1) & (bottom < height - 1)
    weights = whole / ((width - right + left) * (height - bottom + top))
    return size_of([Grains(np.sqrt(4 / np.pi * areas), weights)], Sizing())


def _errors(path):
    truth = json.loads(path.with_suffix(".json").read_text())
    rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    found = inspector.Granular().measure(rgb)
    if not found.size:
        return None
    count = found.size.grains
    if "grains" not in truth:  # Such a count is of seeds, without chaff and dust.
        diameters = found.verdict.grains.diameters_px
        count = np.count_nonzero(diameters > 0.4 * found.size.d50)
        return np.nan, np.nan, abs(count / truth["count"] - 1)
    true = _true_size(truth, *rgb.shape[:2])
    ratios = (found.size.d50 / true.d50, found.size.d90 / true.d90, count / truth["count"])
    return np.abs(np.array(ratios) - 1)


def photographs(_scratch):
    rows = []
    for folder in sorted((REAL_DATA / "grains").iterdir()):
        errors = [_errors(path) for path in sorted(folder.glob("*.jpg"))]
        sized = np.array([each for each in errors if each is not None]).reshape(-1, 3)
        cells = [
            f"{np.median(column):.1%}, {column.max():.1%}" if np.isfinite(column).any() else ""
            for column in sized.T
        ]
        rows.append([f"`{folder.name}`", len(errors), len(errors) - len(sized), *cells])
    return table(["Set", "Frames", "Refused", "Error of D50: median, worst", "D90", "Count"], rows)


def _at_feed(grader, gap_mm, feed):
    """Return the reading's error in µm, the share of frames right, and the error of D50."""
    rng = np.random.default_rng([52, round(100 * gap_mm), round(10 * feed)])
    mill = Mill(gap_mm, particles=feed * Mill.particles)
    grade = grader.model.grades[0]
    evidence, found, drawn = [], [], []
    for _ in range(int(PARTICLES / mill.particles)):
        image, truth = render(mill, rng)
        judgement = grader.judge(Frame(0, 0, "", image), grader.product.Context())
        evidence += judgement.evidence
        found.append(judgement.findings.grains)
        drawn.append(Grains(truth.diameters_um, np.ones(truth.diameters_um.size)))
    reading = grade.scale.read(np.mean([each.vector for each in evidence], axis=0))
    chosen = [float(grade.classes[each.log_probabilities.argmax()]) for each in evidence]
    d50 = size_of(found, grader.sizing).d50 / size_of(drawn, Sizing()).d50
    return 1000 * (reading - gap_mm), np.mean(np.array(chosen) == gap_mm), d50 - 1


def feed(scratch):
    grader, rows = inspector.load(common.mill_model(scratch)), []
    for gap_mm in (0.3, 0.4, 0.5):
        results = in_processes(partial(_at_feed, grader, gap_mm), FEEDS)
        cells = [f"{off:+.0f} µm, {right:.0%}, {d50:+.1%}" for off, right, d50 in results]
        rows.append([f"{gap_mm:.2f}", *cells])
    return table(["Gap, mm", *(f"{each:g} × the feed" for each in FEEDS)], rows)


def _fallen(rng, shape, cover, side=600):
    """Return a frame of grains that fell independently, and their diameters."""
    fine = np.zeros((scenes.FINE * side,) * 2, np.uint8)
    diameters = 20 * rng.lognormal(0, 0.15, int(-np.log(1 - cover) * side**2 / (np.pi * 105)))
    for diameter in diameters:
        corners = scenes.outline(rng, shape, scenes.FINE * diameter) * np.exp(7j * rng.random())
        corners += complex(*rng.uniform(0, len(fine), 2))
        polygon = np.rint(np.c_[corners.real, corners.imag]).astype(np.int32)
        cv2.fillPoly(fine, [polygon], int(rng.integers(170, 210)))
    return cv2.GaussianBlur(
        cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA), (0, 0), 0.7
    ), diameters


def other_shapes(_scratch):
    rows = []
    for shape in ("round", "oval", "long", "ragged"):
        rng, cells = np.random.default_rng(53), []
        for cover in (0.05, 0.15, 0.25):
            frames = [_fallen(rng, shape, cover) for _ in range(20)]
            seen = [inspector.Granular().measure(image) for image, _ in frames]
            sized = [each.verdict.grains for each in seen if each.size]
            true = size_of([Grains(each, np.ones(each.size)) for _, each in frames], Sizing())
            error = f"{size_of(sized, Sizing()).d50 / true.d50 - 1:+.1%}" if sized else ""
            refused = f"{len(seen) - len(sized)} refused" if len(sized) < len(seen) else ""
            cells.append(", ".join(filter(None, (error, refused))))
        rows.append([shape.capitalize(), *cells])
    return table(["Error of D50 in 20 frames", "5% covered", "15%", "25%"], rows)
