"""Samples of the formats that have changed alone. Never make them again."""

from pathlib import Path

import numpy as np
import pytest

import inspector
from inspector_drivers.stored_frames import list_frames
from inspector_simulators import stone
from inspector_simulators.mill import Mill, render


@pytest.mark.parametrize("gap", ["0.20", "0.80"])
def test_a_model_of_format_2_has_its_mask_and_its_drift(gap):
    grader = inspector.load(Path(__file__).parent / "model-2")
    assert grader.product.settings.mask
    assert grader.model.grades[0].classifier.drift.slopes.any()
    rng = np.random.default_rng(1)
    mill = Mill(float(gap), width=192, height=144, particles=20)
    decisions = [grader.inspect(render(mill, rng)[0]) for _ in range(20)]
    classes = [each["grades"]["label"]["class"] for each in decisions]
    assert classes.count(gap) >= 12


def test_a_model_of_format_3_has_its_standards_and_its_encoder():
    grader = inspector.load(Path(__file__).parent / "model-3")
    assert grader.product.settings.encoder
    assert grader.product.unchecked == []
    line, rng = stone.StoneLine(320, 240, reference=True), np.random.default_rng(1)
    for fault, status in ((None, "ok"), ("crack", "defective"), ("halved", "defective")):
        slabs = (stone.render(line, "blue", "none", rng, fault)[0] for _ in range(10))
        assert [grader.inspect(each)["status"] for each in slabs].count(status) >= 6


@pytest.mark.parametrize("name", ["recording-1-rgb16.mcap", "recording-2.mcap"])
def test_colour_of_16_bits_in_either_format_of_recording(name):
    (stored,) = list_frames([Path(__file__).parent / name])
    np.testing.assert_array_equal(stored.read(0).pixels, 28 * np.arange(144).reshape(8, 6, 3))
