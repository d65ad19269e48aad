"""What the feed, lumps, bran and a dead strobe do to a mill's windows."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from pytest import approx

from inspector.contracts.registers import Status
from inspector.grading.grader import Grader, load
from inspector_drivers.frames import Frame
from inspector_simulators.mill import Mill, render
from tests.lines import LineUnderTest
from tests.support import inspector

FRAMES = 40


def frames(count=FRAMES, **settings):
    rng = np.random.default_rng(7)
    return [render(Mill(**settings), rng)[0] for _ in range(count)]


def after(grader, images):
    """Return a line that has seen these frames as one window, and their summary."""
    line = LineUnderTest(grader, window=len(images))
    for number, image in enumerate(images):
        line.clock.sleep(0.04)
        line.inspect(Frame(number, 0, "", image))
    (summary,) = line.of("summary")
    return line, summary


def reading_um(line):
    return 1000 * line.grader.model.grades[0].scale.read(
        line.line.process.latest.evidence[0].vector
    )


@pytest.mark.parametrize(("particles", "count"), [(60, 300), (360, 60)])
def test_half_and_three_times_the_feed_read_as_the_trained_feed(mill, particles, count):
    usual_line, usual = after(mill, frames(150))
    line, summary = after(mill, frames(count, particles=particles))
    assert summary.grades["label"].class_ == "0.40"
    assert reading_um(line) == approx(reading_um(usual_line), abs=10)
    assert summary.size.d50 == approx(usual.size.d50, rel=0.02)
    assert not line.alarms


@pytest.mark.parametrize(("particles", "code"), [(30, "feed_low"), (520, "feed_high")])
def test_a_feed_beyond_that_is_named(mill, particles, code):
    line, summary = after(mill, frames(particles=particles))
    assert (summary.status, summary.reason.code) == ("unfamiliar", code)
    assert list(line.alarms) == ["feed"]
    assert not line.outputs()["status"] & Status.VALID


def test_a_chute_that_is_full_is_never_empty(mill):
    for particles in (1500, 3000, 8000):
        reason = mill.inspect(frames(1, particles=particles)[0])["reason"]
        assert reason["code"] in ("feed_high", "too_crowded")


def test_a_model_that_cannot_make_up_for_the_feed_holds_outside_its_own(mill):
    usual = {name: bounds for name, bounds in mill.model.usual.items() if "feed" not in name}
    bound = Grader(replace(mill.model, usual=usual, references={}))
    codes = [after(bound, frames(particles=n))[1].reason for n in (80, 120, 170)]
    assert [reason and reason.code for reason in codes] == ["feed_low", None, "feed_high"]


def test_such_a_model_holds_outside_the_feed_of_the_class_of_that_size(tmp_path):
    for gap, particles in ((0.3, 240), (0.4, 130), (0.5, 70)):
        (tmp_path / f"data/{gap}").mkdir(parents=True)
        for number, image in enumerate(frames(20, gap_mm=gap, particles=particles)):
            cv2.imwrite(tmp_path / f"data/{gap}/{number}.bmp", image)
    inspector("train", "granular", tmp_path / "data", "--method", "paper", "--out", tmp_path / "m")
    grader = load(tmp_path / "m")
    assert after(grader, frames(gap_mm=0.5, particles=70))[1].status == "ok"
    assert after(grader, frames(gap_mm=0.5, particles=130))[1].reason.code == "feed_high"
    assert after(grader, frames(gap_mm=0.3, particles=130))[1].reason.code == "feed_low"


@pytest.mark.parametrize("radius", [40, 100])
def test_a_lump_in_one_frame_of_twenty_is_counted_and_moves_nothing(mill, radius):
    images = frames()
    clean_line, clean = after(mill, images)
    for image in images[::20]:
        cv2.circle(image, (300, 250), radius, 180, -1, cv2.LINE_AA)
    line, summary = after(mill, images)
    assert (summary.status, summary.size.oversize, clean.size.oversize) == ("ok", 2, 0)
    assert summary.size.d90 == approx(clean.size.d90, rel=0.01)
    assert reading_um(line) == approx(reading_um(clean_line), abs=4)
    assert list(line.alarms) == ["oversize"]


@pytest.mark.parametrize(
    ("settings", "blamed"),
    [
        ({"bran_share": 0.24}, False),
        ({"bran_share": 0.6}, False),
        ({"light": 0.75}, True),
        ({"light": 1.28}, True),
    ],
)
def test_only_the_lamp_is_blamed_on_the_lamp(mill, settings, blamed):
    assert ("light_drift" in after(mill, frames(**settings))[0].alarms) == blamed


@pytest.mark.parametrize(
    ("settings", "state"), [({"light": 0}, "fault"), ({"particles": 0}, "degraded")]
)
def test_a_dead_strobe_is_a_fault_and_an_empty_chute_is_not(mill, settings, state):
    line, summary = after(mill, frames(**settings))
    assert (summary.status, line.line.status().health.state) == ("no_product", state)


def test_product_that_has_coarsened_is_no_lumps(mill):
    size = after(mill, frames(gap_mm=2.6, particles=30))[1].size
    assert size.oversize < 3
    assert size.d50 == approx(583 * (2.6 / 0.4) ** 0.42, rel=0.08)


def test_a_few_frames_do_not_give_the_size_of_a_window_of_bad_ones(mill):
    summary = after(mill, frames(30, defocus_px=3) + frames(10))[1]
    assert (summary.size, summary.size_reason.code) == (None, "blurred")
