"""What keeps a slab from being `ok`, on a model of simulated slabs."""

from collections import Counter
from functools import cache

import cv2
import numpy as np
import pytest
from pytest import approx

import inspector
from inspector.calibration import Calibration
from inspector.contracts import codes, registers
from inspector.errors import UsageError
from inspector.products.slab import formats, stones
from inspector.products.slab.settings import Limits
from inspector_drivers.frames import Frame
from inspector_drivers.stored_frames import list_frames
from inspector_simulators import stone, stone_faults
from tests.lines import LineUnderTest
from tests.shapes import as_bytes
from tests.support import ROOT

COLOURS = list(stone.COLOURS)


@cache
def slab(number, fault=None, **line):
    rng = np.random.default_rng([78, number])
    line = stone.StoneLine(**{"reference": True} | line)
    return stone.render(line, COLOURS[number % 6], list(stone.VEINS)[number // 6 % 3], rng, fault)


def code(decision):
    return decision["reason"]["code"] if decision["reason"] else "ok"


@pytest.fixture(scope="module")
def sound(slabs):
    """The numbers of some slabs that are `ok`."""
    numbers = [number for number in range(18) if code(slabs.inspect(slab(number)[0])) == "ok"]
    assert len(numbers) >= 7  # A model of so few slabs is often unsure of the veins.
    return numbers


@pytest.mark.parametrize("fault", stone_faults.FAULTS)
def test_no_faulty_slab_is_ok(slabs, fault):
    decisions = [slabs.inspect(slab(number, fault)[0]) for number in range(0, 18, 2)]
    statuses = Counter(each["status"] for each in decisions)
    assert statuses["bad_image" if fault == "cut_off" else "defective"] >= 8
    assert not statuses["ok"]
    for grade in (each["grades"]["colour"] for each in decisions if each["status"] == "defective"):
        assert (grade["class"], len(grade["probabilities"])) == (None, 6)


@pytest.mark.parametrize(
    ("kind", "box", "loss"),
    [
        ("crack", (250, 200, 90, 1), 0.7),
        ("hole", (300, 260, 9, 9), 0.8),
        ("spot", (400, 150, 10, 10), (0, 0.2, 0.5)),
        ("stain", (200, 300, 40, 36), (0.05, 0.15, 0.3)),
    ],
)
def test_a_defect_has_its_kind_its_place_and_its_size(slabs, sound, kind, box, loss):
    image = slab(sound[0])[0].astype(float)
    left, top, width, height = box
    image[top : top + height, left : left + width] *= 1 - np.array(loss)
    defects = slabs.inspect(as_bytes(image))["defects"]
    (found,) = defects["found"]
    assert (found["kind"], found["score"]) == (kind, defects["score"])
    assert found["box"] == approx(box, abs=3)
    assert found["size"] == approx(width, abs=3)


@pytest.mark.parametrize("tint", [(0.87, 0.87, 0.87), (1.05, 1, 0.93), (0.9, 0.93, 0.99)])
def test_a_drift_on_the_patch_is_made_up_for(slabs, sound, tint):
    for number in sound[:5]:
        before, after = (slabs.inspect(slab(number, **each)[0]) for each in ({}, {"tint": tint}))
        assert after["light"]["source"] == "reference"
        assert after["colour"]["lab"] == approx(before["colour"]["lab"], abs=1.2)


def test_without_the_patch_the_belt_tells_the_light(slabs, sound):
    before = slabs.inspect(slab(sound[0])[0])
    after = slabs.inspect(slab(sound[0], reference=False, tint=(0.95, 0.93, 0.9))[0])
    assert after["light"]["source"] == "belt"
    assert after["colour"]["lab"] == approx(before["colour"]["lab"], abs=1.2)


def test_a_dusty_belt_gives_no_wrong_class_and_does_not_matter_with_a_patch(slabs, sound):
    for number in sound:
        for reference in (False, True):
            image, mask = slab(number, reference=reference)
            dusty = as_bytes(image * np.where(mask | (image[..., 1] > 90), 1, 1.1)[..., None])
            if not reference:
                chosen = slabs.inspect(dusty)["grades"]["colour"]["class"]
                assert chosen in (None, slabs.inspect(image)["grades"]["colour"]["class"])
            else:
                assert slabs.inspect(dusty)["colour"]["lab"] == approx(
                    slabs.inspect(image)["colour"]["lab"], abs=0.1
                )


@pytest.mark.parametrize("change", [0.93, 1.07])
def test_a_patch_that_changes_by_itself_gives_no_wrong_class(slabs, sound, change):
    for number in sound:
        image = slab(number)[0].copy()
        chosen = slabs.inspect(image)["grades"]["colour"]["class"]
        image[200:280, :17] = as_bytes(image[200:280, :17] * change)
        assert slabs.inspect(image)["grades"]["colour"]["class"] in (None, chosen)


def test_a_stone_of_another_colour_is_unfamiliar(slabs, sound):
    image, mask = slab(sound[0])
    green = slabs.inspect(as_bytes(image * np.where(mask[..., None], [0.95, 1, 0.96], 1)))
    assert (green["status"], green["reason"]["features"]) == ("unfamiliar", ["colour"])


def test_a_slab_of_another_size_is_out_of_size(slabs, sound):
    image = slab(sound[0], reference=False)[0]
    small = cv2.resize(image, None, fx=0.8, fy=0.8, interpolation=cv2.INTER_AREA)
    assert code(slabs.inspect(small)) == "out_of_size"


def test_odd_slabs_in_training_are_not_usual_and_each_format_is():
    sizes = np.array([(600, 300), (300, 300)] * 30) + np.random.default_rng(0).normal(
        0, 0.5, (60, 2)
    )
    flaws = np.zeros((60, len(formats.FLAWS)))
    flaws[:3, 0], sizes[3], sizes[4] = 0.02, (450, 300), np.nan
    usual, passed = formats.learn(flaws, sizes)
    assert np.flatnonzero(~passed).tolist() == [0, 1, 2, 3, 4]
    assert [usual.fits(np.array([each, 300])) for each in (300, 450, 580, 598)] == [1, 0, 0, 1]
    assert usual.nominal(np.array([590, 300])) == approx((600, 300), abs=0.5)
    assert not usual.may_be_cut


@pytest.mark.parametrize(("apart", "is_tight"), [(12, False), (3.4, True), (0.3, False)])
def test_spreads_tighten_only_where_that_keeps_other_stone_out(apart, is_tight):
    rng, labels = np.random.default_rng(1), np.arange(600) % 4
    colours = 3 * (rng.normal(size=(600, 3)) + apart * labels[:, None] * [1, 0, 0])
    grade = stones.Labelled(labels, labels, 4)
    _, is_known = stones.learn([colours, rng.normal(size=(600, 10))], [grade], np.arange(600) % 5)
    assert (is_known.mean() < 0.93) == is_tight


class Line(LineUnderTest):
    def __init__(self, grader, **limits):
        super().__init__(grader, extensions={"limits": Limits(**limits)})

    def decide(self, image):
        self.inspect(Frame(len(self.of("decision")), 0, "", image))
        return self.of("decision")[-1].model_dump()


@pytest.fixture(scope="module")
def scaled(slab_model):
    return inspector.load(slab_model, Calibration(um_per_px=1000))


def test_the_factorys_limits(scaled, sound):
    image = slab(sound[0])[0]
    plain = Line(scaled).decide(image)
    size = [plain["shape"]["width"], plain["shape"]["length"] + 3]
    for limits, expected in (
        ({"confidence": 1}, "too_close"),
        ({"delta_e": 0.01}, "off_colour"),
        ({"delta_e": 9}, "ok"),
        ({"sizes_mm": [(100, 100), size], "size_tolerance_mm": 4}, "ok"),
        ({"sizes_mm": [(100, 100), size], "size_tolerance_mm": 2}, "out_of_size"),
        ({"size_tolerance_mm": 0.01}, "out_of_size"),
        ({"defect_sensitivity": 1.05 / plain["defects"]["score"]}, "surface"),
    ):
        assert code(Line(scaled, **limits).decide(image)) == expected


def test_a_lower_confidence_lets_a_close_call_pass(scaled):
    images = (slab(number)[0] for number in range(40))
    close = next(each for each in images if code(scaled.inspect(each)) == "too_close")
    assert code(Line(scaled, confidence=0.3).decide(close)) == "ok"


def test_a_replayed_frame_keeps_its_limits_unless_the_line_has_its_own(scaled, sound):
    frame = Frame(0, 0, "", slab(sound[0])[0], recorded={"limits": {"delta_e": 0.01}})
    for line, expected in ((LineUnderTest(scaled), "unsure"), (Line(scaled, delta_e=9), "ok")):
        line.inspect(frame)
        assert line.of("decision")[0].status == expected


def test_limits_that_a_model_cannot_keep_are_refused(slabs):
    with pytest.raises(UsageError, match="need a scale"):
        Line(slabs, size_tolerance_mm=2)


def test_the_plc_gets_the_defects_and_the_shape(scaled):
    line = Line(scaled)
    decision = line.decide(slab(0, "crack")[0])
    read = line.outputs()
    assert (read["result_status"], read["result_reason"]) == (7, codes.of("surface").number)
    assert not read["status"] & registers.Status.VALID
    assert (read["class_1"], read["defect_count"]) == (0, len(decision["defects"]["found"]))
    assert read["defect_score"] > 100
    shape = decision["shape"]
    assert (read["slab_length"], read["slab_area_mm2"]) == approx(
        (10 * shape["length"], shape["area"]), abs=0.5
    )


def test_a_far_drift_is_refused_with_an_alarm_that_clears(slabs):
    line = LineUnderTest(slabs)
    for number in range(6):
        line.inspect(Frame(number, 0, "", slab(number, light=0.75 if number < 3 else 1)[0]))
        if number == 2:
            assert "on the reference" in line.alarms["light_drift"].lower()
    assert [each.status == "bad_image" for each in line.of("decision")] == [1, 1, 1, 0, 0, 0]
    assert not line.alarms


def test_a_stored_model_says_what_it_does_not_check_and_refuses_a_drift(slabs):
    folder = ROOT / "tests/stored/1/slab"
    stored = inspector.load(folder / "model")
    assert LineUnderTest(stored).line.status().health.unchecked == ["defects", "shape", "light"]
    assert LineUnderTest(slabs).line.status().health.unchecked == []
    with pytest.raises(UsageError, match="does not check defects"):
        Line(stored, defect_sensitivity=2)
    image = next(iter(list_frames([folder / "recording.mcap"]))).read(0).pixels
    assert stored.inspect(image)["status"] != "bad_image"
    for gains in ((1.05, 1, 0.93), (0.86,) * 3):
        assert code(stored.inspect(as_bytes(image * np.array(gains)))) == "light_drift"
