"""Whatever a user's feature does, the line answers its PLC, and every slab gets its decision."""

import os
import time
from contextlib import closing
from pathlib import Path

import pytest

from inspector.contracts import registers
from inspector.contracts.registers import Status
from tests.support import inspector, running

pytestmark = pytest.mark.xdist_group("users-feature")
LINE = 'inspection_limit_s = 5\ncamera = { kind = "simulator", rate_hz = 1 }\nmodbus.bind = 0'


@pytest.fixture(scope="module")
def model(slab_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("moody") / "model"
    installed = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    inspector(
        "train", "slab", slab_data, "--features", "colour,moody", "--out", folder, env=installed
    )
    return folder


@pytest.fixture
def mood(tmp_path, monkeypatch):
    monkeypatch.setenv("MOOD", str(tmp_path / "mood"))

    def become(name):
        (tmp_path / "new").write_text(name)
        (tmp_path / "new").rename(tmp_path / "mood")

    become.is_pending = (tmp_path / "mood").exists
    return become


def codes_of(line):
    return [each["reason"] and each["reason"]["code"] for each in line.of("decision")]


def test_a_failure_is_a_bad_image_with_an_alarm(model, mood, tmp_path):
    with running(tmp_path, model, LINE.replace("= 1 }", "= 8 }")) as line:
        for count, name in enumerate(("raise", "exit", "miscount"), 1):
            mood(name)
            line.wait(lambda count=count: codes_of(line).count("feature_failed") == count, 20)
            line.wait(lambda: "feature_failed" not in line.alarms and line.events("alarm"), 20)
    failed = [each for each in line.of("decision") if each["status"] == "bad_image"]
    assert "'moody' failed (KeyError: 'no such pixel')" in failed[0]["reason"]["text"]
    assert "feature_failed" in [each["code"] for each in line.events("alarm")]


def test_the_plc_is_served_throughout_a_long_inspection(model, mood, tmp_path):
    with running(tmp_path, model, LINE) as line, closing(line.modbus()) as plc:
        mood("dawdle")
        line.wait(lambda: not mood.is_pending(), 20)
        decided = line.outputs()["triggers"]
        plc.write_registers(0, [1, 0, 0, 0, 0, 4711])
        reads = []
        while (read := line.outputs())["triggers"] == decided:
            reads.append(read)
            time.sleep(0.05)
        line.wait(lambda: "4711" in [each["part"] for each in line.of("decision")], 20)
    assert len({read["heartbeat"] for read in reads}) >= 8
    assert any(read["status"] & Status.PLC_ALIVE for read in reads)
    assert not any(read["status"] & Status.FAULT for read in reads)
    assert "camera" not in [each["code"] for each in line.events("alarm")]


@pytest.mark.parametrize("name", [pytest.param("hang", marks=pytest.mark.long), "crash"])
def test_an_inspection_that_never_ends_is_a_fault_and_is_begun_anew(model, mood, tmp_path, name):
    with running(tmp_path, model, LINE) as line:
        mood(name)
        line.wait(lambda: "inspection_down" in line.alarms, 30)
        assert line.health["state"] == "fault"
        assert registers.STATES[line.outputs()["state"]] == "fault"
        line.wait(
            lambda: codes_of(line)[-1] in (None, "too_close") and "not_inspected" in codes_of(line),
            60,
        )
        line.wait(lambda: "inspection_down" not in line.alarms, 5)
    assert codes_of(line).count("not_inspected") == 1
    assert [each["frame"] for each in line.of("decision")] == list(range(len(codes_of(line))))


def test_a_model_is_refused_once_its_users_feature_has_changed_its_version(model, slab_data):
    image = slab_data / "rose/slab-0000.png"
    inspector("classify", model, image)
    changed = os.environ | {"MOODY_VERSION": "2"}
    refusal = inspector("classify", model, image, status=2, env=changed).stderr
    assert "version 1 of the feature 'moody', and version 2 is installed" in refusal
