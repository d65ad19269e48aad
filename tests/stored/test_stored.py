"""Each numbered folder holds what one format version stored, from the virtual camera.

Never make them again: a change of format adds a folder.
"""

import json
import shutil
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from inspector.calibration import read_calibration
from inspector.grading.dataset import read_data
from inspector.records import history, journal
from tests.support import records, running

VERSIONS = sorted(Path(__file__).parent.glob("[0-9]*"))
pytestmark = pytest.mark.parametrize("stored", VERSIONS, ids=lambda folder: folder.name)

GRADED = {"ok", "unsure"}


def _journal(state_dir, topic):
    return list(history.everything(state_dir, history.Query(topic)))


def test_the_model_replays_the_recording_as_the_journal_has_it(stored, tmp_path):
    shutil.copy(stored / journal.FILE, tmp_path)
    replayed = records("replay", stored / "recording.mcap", "--model", stored / "model")
    changes = []
    for topic in ("decision", "summary"):
        then, now = _journal(tmp_path, topic), [m for m in replayed if m["topic"] == topic]
        assert len(then) >= 2
        for old, new in zip(then, now, strict=True):
            assert new["model"] == old["model"]
            assert new["status"] == old["status"] or {new["status"], old["status"]} == GRADED
            classes = {message["grades"]["label"]["class"] for message in (old, new)}
            assert len(classes - {None}) <= 1
            changes.append(
                np.ptp(
                    [list(m["grades"]["label"]["probabilities"].values()) for m in (old, new)],
                    axis=0,
                ).max()
            )
    # Clumps are not parted as they were, which shows in frames of so few grains.
    assert np.median(changes) < 0.02


def test_a_line_goes_on_with_the_journal_and_the_calibration(stored, tmp_path):
    state_dir, calibration = tmp_path / "state", stored / "calibration.json"
    state_dir.mkdir()
    shutil.copy(stored / journal.FILE, state_dir)
    before = _journal(state_dir, "decision")
    camera = f'{{ kind = "replay", path = "{stored / "recording.mcap"}", loop = true }}'
    with running(
        tmp_path, stored / "model", f'calibration = "{calibration}"\ncamera = {camera}'
    ) as line:
        line.wait(lambda: len(_journal(state_dir, "decision")) > len(before), 20)
    after = _journal(state_dir, "decision")
    assert [each for each in after if each["run"] == before[0]["run"]] == before
    assert len(after) > len(before)
    assert read_calibration(calibration).um_per_px == 30


def test_the_slab_model_replays_its_recording_as_the_journal_has_it(stored, tmp_path):
    slab = shutil.copytree(stored / "slab", tmp_path / "slab")
    replayed = records("replay", slab / "recording.mcap", "--model", slab / "model")
    now = [message for message in replayed if message["topic"] == "decision"]
    then = _journal(slab / "state", "decision")
    assert len({decision["status"] for decision in then}) > 1
    for old, new in zip(then, now, strict=True):
        for key in ("model", "part", "status"):
            assert new[key] == old[key]
        assert new["colour"]["lab"] == pytest.approx(old["colour"]["lab"], abs=0.05)
        for name, grade in old["grades"].items():
            assert new["grades"][name]["class"] == grade["class"]
            assert new["grades"][name]["probabilities"] == pytest.approx(
                grade["probabilities"], abs=1e-3
            )


def test_a_slab_line_shows_the_stored_pictures_and_takes_the_waiting_reviews(stored, tmp_path):
    slab = shutil.copytree(stored / "slab", tmp_path / "slab")
    before = _journal(slab / "state", "decision")
    rest = """
        calibration = "calibration.json"
        camera = { kind = "replay", path = "recording.mcap", rate_hz = 0.01 }
        web.bind = 0
    """
    with running(slab, slab / "model", rest) as line:
        for decision in before:
            picture = _fetch(line, f"/api/pictures/{decision['run']}-{decision['frame']}")
            assert picture.startswith(b"\xff\xd8")
        shown = json.loads(_fetch(line, "/api/reviews"))["shown"]
        waiting = [each["name"] for each in shown if each["run"] == before[0]["run"]]
        assert len(waiting) == 2
        _fetch(line, f"/api/reviews/{waiting[0]}", {"labels": {"colour": "blue", "veins": "none"}})
    labelled = read_data(slab / "state/labels", ["colour", "veins"])
    assert [sample.labels for sample in labelled] == [
        ("beige", "strong"),
        ("white", "none"),
        ("blue", "none"),
    ]
    assert _journal(slab / "state", "decision")[: len(before)] == before


def _fetch(line, path, body=None):
    token = (line.config.state_dir / "token").read_text().strip()
    request = urllib.request.Request(
        f"http://{line.health['endpoints']['web']}{path}",
        body and json.dumps(body).encode(),
        {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as response:
        return response.read()
