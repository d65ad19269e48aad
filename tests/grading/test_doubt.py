from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest

from inspector.grading import window
from inspector_drivers.frames import Frame
from inspector_simulators import stone
from inspector_simulators.mill import Mill, render
from tests.shapes import disc_grid, lit


def frames(count=10, seed=100, **settings):
    rng = np.random.default_rng(seed)
    return [render(Mill(**settings), rng)[0] for _ in range(count)]


def outcome(decision):
    return decision["status"], decision["reason"] and decision["reason"]["code"]


def pooled(grader, images):
    return window.pool(grader, [grader.judge(Frame(0, 0, "", image)) for image in images])


def test_familiar_frames_are_graded_with_honest_confidence(mill):
    decisions = [
        (f"{gap:.2f}", mill.inspect(frame))
        for gap in (0.3, 0.4, 0.5)
        for frame in frames(120, gap_mm=gap)
    ]
    statuses = Counter(decision["status"] for _, decision in decisions)
    grades = [(truth, decision["grades"]["label"]) for truth, decision in decisions]
    assert statuses["ok"] > 0.6 * len(grades)
    assert statuses["ok"] + statuses["unsure"] >= 0.98 * len(grades)
    assert all((grade["class"] is None) == (grade["status"] != "ok") for _, grade in grades)
    assert np.mean([grade["class"] == truth for truth, grade in grades if grade["class"]]) > 0.89
    chances = [grade["probabilities"] for _, grade in grades]
    right = np.mean(
        [max(p, key=p.get) == truth for p, (truth, _) in zip(chances, grades, strict=True)]
    )
    assert np.mean([max(p.values()) for p in chances]) == pytest.approx(right, abs=0.06)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"particles": 0}, ("no_product", "empty")),
        ({"light": 0}, ("no_product", "unlit")),
        ({"light": 0.25}, ("bad_image", "dark")),
        ({"light": 2.5}, ("bad_image", "clipped")),
        ({"defocus_px": 2}, ("bad_image", "blurred")),
        ({"strobe_us": 200}, ("bad_image", "blurred")),
        ({"read_noise": 25}, ("bad_image", "noisy")),
        ({"bran_share": 0.7}, ("unfamiliar", "unfamiliar")),
    ],
)
def test_faults_of_the_picture_are_told_from_a_change_of_product(mill, settings, expected):
    assert {outcome(mill.inspect(frame)) for frame in frames(5, **settings)} == {expected}


def test_odd_frames(mill):
    frame = frames(1)[0]
    assert outcome(mill.inspect(np.full_like(frame, 255))) == ("bad_image", "clipped")
    assert outcome(mill.inspect(np.zeros_like(frame))) == ("no_product", "unlit")
    assert outcome(mill.inspect(255 - frame)) == ("unfamiliar", "other_product")
    assert mill.inspect(lit(disc_grid()[0], 180))["reason"]["features"]
    assert (
        mill.judge(Frame(0, 0, "", frame[:400]), mill.product.Context()).reason.code == "wrong_size"
    )
    assert mill.inspect(frame.astype(np.uint16) * 257)["grades"] == mill.inspect(frame)["grades"]


@pytest.mark.parametrize(
    "settings", [{"light": 0.75}, {"light": 1.12}, {"black_level": 30}, {"particles": 70}]
)
def test_drift_of_lamp_or_feed_does_not_move_the_reading(mill, settings):
    found = pooled(mill, frames(40, **settings))
    assert found.grades["label"].class_ == "0.40"
    assert mill.model.grades[0].scale.read(found.evidence[0].vector) == pytest.approx(0.4, abs=0.02)


@pytest.mark.parametrize("gap", [0.2, 0.35, 0.45, 0.6])
def test_product_between_and_a_step_beyond_is_read_and_not_unfamiliar(mill, gap):
    found = pooled(mill, frames(50, gap_mm=gap))
    assert found.status in ("ok", "unsure")
    assert mill.model.grades[0].scale.read(found.evidence[0].vector) == pytest.approx(
        gap, abs=0.02 if 0.3 < gap < 0.5 else 0.05
    )


def test_a_window_shows_what_a_frame_cannot(mill):
    assert pooled(mill, frames(30, gap_mm=0.9)).status == "unfamiliar"
    shifted = frames(30, bran_share=0.2)
    assert np.mean([mill.inspect(frame)["status"] == "unfamiliar" for frame in shifted]) < 0.25
    assert pooled(mill, shifted).status == "unfamiliar"


def test_confidence_does_not_run_away(mill):
    close = next(f for f in frames(60, gap_mm=0.45) if mill.inspect(f)["status"] == "unsure")
    once, often = mill.inspect(close)["grades"]["label"], pooled(mill, [close] * 50).grades["label"]
    assert often.probabilities == pytest.approx(once["probabilities"], abs=1e-3)
    rng = np.random.default_rng(0)
    assert 8 < window.independent_frames(rng.normal(size=(1000, 3))) <= 10
    assert window.independent_frames(rng.normal(size=(50, 3)).cumsum(axis=0)) < 5


def test_two_products_in_a_window_are_not_taken_for_the_one_between(mill):
    assert pooled(mill, frames(25, gap_mm=0.3) + frames(25, gap_mm=0.5)).reason.code == "changing"


def slab(seed=0, colour="beige", veins="strong", **settings):
    return stone.render(
        replace(stone.StoneLine(), **settings), colour, veins, np.random.default_rng([77, seed])
    )[0]


def test_slabs_get_both_grades_and_their_colour(slabs):
    pairs = [(colour, veins) for colour in stone.COLOURS for veins in stone.VEINS] * 2
    decisions = [slabs.inspect(slab(seed, *pair)) for seed, pair in enumerate(pairs)]
    for index, name in enumerate(("colour", "veins")):
        chances = [decision["grades"][name]["probabilities"] for decision in decisions]
        assert (
            np.mean(
                [max(p, key=p.get) == pair[index] for p, pair in zip(chances, pairs, strict=True)]
            )
            > 0.75
        )
    differences = decisions[0]["colour"]["delta_e"]["colour"]
    assert differences["white"] < 4 < 10 < differences["blue"]


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (slab(empty=True), ("no_product", "empty")),
        (slab(light=0), ("bad_image", "dark")),
        (slab(light=0.6), ("bad_image", "dark")),
        (slab(light=1.7), ("bad_image", "clipped")),
        (slab(defocus_px=3), ("bad_image", "blurred")),
        (slab()[..., 1], ("bad_image", "not_colour")),
        (np.dstack([slab()[..., 1]] * 3), ("bad_image", "not_colour")),
        (slab(tint=(0.7, 1, 0.75)), ("bad_image", "light_drift")),
    ],
)
def test_faults_of_a_slab(slabs, image, expected):
    assert outcome(slabs.inspect(image)) == expected


def test_a_slab_in_other_formats(slabs):
    image = slab()
    for other in (image.astype(np.uint16) * 257, cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)):
        assert slabs.inspect(other)["grades"] == slabs.inspect(image)["grades"]
