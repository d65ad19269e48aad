"""What keeps a slab from being `ok`: on real tiles, and on the simulator."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from inspector import Slab
from inspector.grading import training
from inspector.grading.dataset import read_data
from inspector.grading.grader import Grader
from inspector.grading.runner import Runner
from inspector.parallel import in_processes
from inspector_models import resnet
from inspector_simulators import stone, stone_faults
from tests.benchmarks.common import table
from tests.support import REAL_DATA

COLOURS = list(stone.COLOURS)
SLABS = 360


def _trained(samples, encoded=False, seed=0):
    sets = [*Slab().settings.feature_sets, "encoder"]
    product = Slab(sets, encoder=resnet.fetch()) if encoded else Slab()
    return Grader(training.train(product, samples, ["label"], Runner(), seed=seed).model)


def _ok(decisions):
    return np.array([each["status"] == "ok" for each in decisions])


def real_defects(_scratch):
    rows = []
    for name in ("hairline", "magnetic"):
        folder = REAL_DATA / "defects" / name
        tests = read_data(folder / "test", ["label"])
        is_sound = np.array([each.labels == ("sound",) for each in tests])
        for encoded in (False, True):
            grader = _trained(read_data(folder / "train", ["label"]), encoded)
            images = (each.stored.read(0).pixels for each in tests)
            decisions = list(in_processes(grader.inspect, images, 16))
            scores = [(each["defects"] or {"score": 1e9})["score"] for each in decisions]
            shares = (f"{_ok(decisions)[part].mean():.1%}" for part in (is_sound, ~is_sound))
            title = f"`{name}`" + ", with `resnet18`" * encoded
            rows.append([title, f"{roc_auc_score(~is_sound, scores):.3f}", *shares])
    return table(["Tiles", "AUROC", "Sound and `ok`", "Defective and `ok`"], rows)


def encoded_marble(_scratch):
    samples, rows = read_data(REAL_DATA / "marble/manifest.csv", ["label"]), []
    for encoded, name in ((False, "Default"), (True, "With `resnet18`")):
        graders = (_trained(samples, encoded, seed) for seed in range(5))
        right = [each.model.grades[0].validation["accuracy"] for each in graders]
        rows.append([name, f"{np.mean(right):.3f}", f"{min(right):.3f} to {max(right):.3f}"])
    return table(["Marble, five folds by group", "Mean of five seeds", "Range"], rows)


def _slab(number, fault=None, **line):
    rng = np.random.default_rng([141, number])
    veins = list(stone.VEINS)[number // 6 % 3]
    return stone.render(replace(stone.StoneLine(), **line), COLOURS[number % 6], veins, rng, fault)


def _decided(grader, count=SLABS, **how):
    return list(in_processes(lambda n: grader.inspect(_slab(n, **how)[0]), range(count), 12))


@cache
def _samples(scratch, reference):
    folder = scratch / f"slabs-{reference}"
    for number in range(180):
        (folder / COLOURS[number % 6]).mkdir(parents=True, exist_ok=True)
        image = _slab(1200 + number, reference=reference)[0]
        cv2.imwrite(str(folder / COLOURS[number % 6] / f"{number}.png"), image[..., ::-1])
    return read_data(folder, ["label"])


@cache
def _grader(scratch, reference):
    return _trained(_samples(scratch, reference))


def faults(scratch):
    grader, rows = _grader(scratch, True), []
    for fault in (None, *stone_faults.FAULTS):
        decisions = _decided(grader, 120 if fault else SLABS, fault=fault, reference=True)
        flagged = np.mean([each["status"] == "defective" for each in decisions])
        rows.append([fault or "none", f"{_ok(decisions).mean():.1%}", f"{flagged:.1%}"])
    return table(["Fault", "`ok`", "`defective`"], rows)


def sizes(scratch):
    def errors(number):
        image, mask = _slab(number, reference=True)
        if not (shape := grader.inspect(image)["shape"]):
            return [np.nan] * 3
        width, length = sorted(cv2.minAreaRect(cv2.findNonZero(mask.view(np.uint8)))[1])
        return np.divide(
            [shape[k] for k in ("length", "width", "area")], [length, width, mask.sum()]
        )

    grader = _grader(scratch, True)
    found = np.abs(np.array(list(in_processes(errors, range(SLABS), 12))) - 1)
    rows = [
        [name, *(f"{x:.2%}" for x in pick(found, axis=0))]
        for name, pick in (("Median", np.nanmedian), ("Worst", np.nanmax))
    ]
    return table(["Error", "Length", "Width", "Area"], rows)


def drifts(scratch):
    lamps = {"None": (1, 1, 1)}
    lamps |= {f"{each - 1:+.0%}": (each,) * 3 for each in (0.75, 0.86, 0.9, 0.95, 1.08, 1.15, 1.25)}
    lamps |= {"Red +2%, blue −2%": (1.02, 1, 0.98), "Red +5%, blue −7%": (1.05, 1, 0.93)}
    lamps |= {"Red −10%, blue +10%": (0.9, 1, 1.1)}
    rows = []
    for name, tint in lamps.items():
        cells = []
        for reference in (True, False):
            decisions = _decided(_grader(scratch, reference), 240, tint=tint, reference=reference)
            chosen = [each["grades"]["label"]["class"] for each in decisions]
            wrong = np.mean([each not in (None, COLOURS[n % 6]) for n, each in enumerate(chosen)])
            cells += [f"{_ok(decisions).mean():.0%}", f"{wrong:.1%}"]
        rows.append([name, *cells])
    return table(
        ["Drift", "With a patch: `ok`", "Wrong `ok`", "On the belt: `ok`", "Wrong `ok`"], rows
    )


def left_out(scratch):
    rows = []
    for place, colour in enumerate(COLOURS):
        grader = _trained([each for each in _samples(scratch, True) if each.labels != (colour,)])
        decisions = _decided(grader, reference=True)
        is_own, ok = np.arange(SLABS) % 6 == place, _ok(decisions)
        apart = [
            each["colour"]["delta_e"]["label"][each["grades"]["label"]["class"]]
            if is_ok
            else np.nan
            for each, is_ok in zip(decisions, ok, strict=True)
        ]
        own, others = (np.array(apart)[part & ok] for part in (is_own, ~is_own))
        cells = [f"{own.max():.1f}" if own.size else "", f"{others.max():.1f}"]
        rows.append([colour, f"{ok[is_own].mean():.0%}", f"{ok[~is_own].mean():.0%}", *cells])
    header = ["Left out", "Of it, `ok`", "Of the others", "Its largest ΔE as `ok`", "Theirs"]
    return table(header, rows)
