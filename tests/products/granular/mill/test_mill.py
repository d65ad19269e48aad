"""The whole logic of a mill, on simulated pictures."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from inspector.calibration import Sizing
from inspector.contracts import commands
from inspector.contracts.registers import Status
from inspector.errors import UsageError
from inspector.grading.grader import Grader, load
from inspector.products.granular.mill.settings import GapSettings
from inspector.products.granular.mill.target import target_for
from inspector_simulators.settings import ORDINARY_PLANT, PlantSettings
from tests.closed_loop import Loop
from tests.support import inspector


def relabelled(grader, *classes):
    grade = grader.model.grades[0]
    scale = replace(grade.scale, values=np.array(classes, float))
    return Grader(replace(grader.model, grades=[replace(grade, classes=classes, scale=scale)]))


@pytest.mark.parametrize(
    ("target", "hardness", "plant"),
    [
        ({}, 1, None),
        ({"target_d50_um": 590, "d50_per_gap": 0.6}, -1, None),
        ({}, -1, ORDINARY_PLANT),
    ],
)
def test_the_loop_pulls_a_disturbed_mill_back(mill, target, hardness, plant):
    loop = Loop(mill, plant=plant, **target)
    loop.rig.stand.hardness = hardness
    trace = loop.run(64)
    assert np.abs(trace.errors_um[trace.times > 60]).max() < 20
    assert (hardness * trace.errors_um).min() > -20
    (takeover,) = loop.events("control")
    changes = [event.values for event in (takeover, *loop.events("gap_move"))]
    assert [each["from_um"] for each in changes[1:]] == [each["to_um"] for each in changes[:-1]]
    assert changes[-1]["to_um"] == loop.outputs()["gap_setpoint_um"]


def test_the_readbacks_offset_is_remembered_across_a_restart(mill):
    loop = Loop(mill, plant=PlantSettings(readback_offset_um=9))
    assert np.ptp(loop.run(12).positions_um) == pytest.approx(9, abs=1)
    assert loop.memory.process["readback_offset_um"] == pytest.approx(9, abs=1)


def test_a_dead_position_sensor_alarms_and_a_dropout_only_holds(mill):
    loop = Loop(mill)
    loop.run(3)
    raised = []
    for beat in range(80):
        loop.clock.sleep(0.1)
        loop.write(plc_heartbeat=1000 + beat, gap_readback_um=0)
        raised.append("no_readback" in loop.alarms)
    assert (any(raised[:40]), raised[-1]) == (False, True)


def test_a_change_of_model_holds_the_gap_until_a_whole_new_window(mill):
    loop = Loop(mill, mill, seed=1)
    loop.run(3)
    assert loop.outputs()["status"] & Status.VALID
    loop.handle(commands.SwitchModel("a test", 2))
    loop.run(1.8)
    assert loop.line.process.gap.reason == "model_change"
    assert not loop.outputs()["status"] & Status.VALID
    loop.run(0.4)
    assert loop.line.process.gap.mode == "automatic"


def test_a_model_of_another_scale_is_refused_also_by_way_of_one_without(mill):
    loop = Loop(mill, Grader(mill.model, Sizing(None)), Grader(mill.model, Sizing(45)))
    for number in (2, 3):
        loop.write(model_request=number)
    assert loop.outputs()["model_number"] == 2
    assert "trained at 45 µm a pixel, and the line has 30" in loop.alarms["model_refused"]


def test_a_frozen_camera_gives_bad_images_from_the_second_on(mill):
    loop = Loop(mill)
    loop.rig.world["frozen"] = True
    for _ in range(10):
        loop.inspect(loop.rig.grab(1))
    assert [each.reason.code for each in loop.of("decision")[1:]] == ["frozen"] * 9
    assert loop.of("decision")[0].status in ("ok", "unsure")
    assert "frozen" in loop.alarms


@pytest.mark.parametrize(
    ("labels", "settings", "um_per_label"),
    [
        (("0.3", "0.4", "0.5"), {}, 1000),
        (("300", "400", "500"), {}, 1),
        (("30", "40", "50"), {"um_per_label": 10}, 10),
        (("3", "4", "5"), {"min_um": 1000, "max_um": 8000}, 1000),
    ],
)
def test_the_labels_unit_is_the_one_that_fits_the_line(mill, labels, settings, um_per_label):
    target = target_for(GapSettings(target_class=labels[1], **settings), relabelled(mill, *labels))
    assert target.fits_rolls_at(float(labels[1]) * um_per_label)
    assert not target.fits_rolls_at(float(labels[1]) * um_per_label * 10)


@pytest.mark.parametrize(
    ("labels", "settings", "cause"),
    [
        (("30", "40", "50"), {}, "cannot be the gaps"),
        (("3", "4", "5"), {}, "cannot be the gaps"),
        (("0.3", "0.4", "0.5"), {"um_per_label": 1}, "cannot be the gaps"),
        (("3", "4", "5"), {"min_um": 1, "max_um": 9000}, "may be mm or µm"),
    ],
)
def test_labels_that_cannot_be_the_lines_gaps_are_refused(mill, labels, settings, cause):
    with pytest.raises(UsageError, match=cause):
        target_for(GapSettings(target_class=labels[1], **settings), relabelled(mill, *labels))


def test_rolls_far_from_every_label_are_held(mill):
    loop = Loop(relabelled(mill, "50", "60", "70"), target_class="60")
    assert np.ptp(loop.run(5).positions_um) == 0
    assert "labels_not_gaps" in loop.alarms


@pytest.mark.parametrize("options", [(), ("--method", "paper"), ("--features", "openings")])
def test_labels_that_fall_as_the_product_coarsens_are_refused(
    mill_data, paper_model, tmp_path, options
):
    for gap, label in (("0.30", "0.50"), ("0.50", "0.30")):
        shutil.copytree(mill_data / gap, tmp_path / "data" / label)
    inspector("train", "granular", tmp_path / "data", *options, "--out", tmp_path / "model")
    settings = GapSettings(target_class="0.30")
    with pytest.raises(UsageError, match="does not get coarser"):
        target_for(settings, load(tmp_path / "model"))
    assert target_for(settings, load(paper_model)).fits_rolls_at(400)
