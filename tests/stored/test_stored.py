"""Each numbered folder holds what one format version stored, from the virtual camera.

Never make them again: a change of format adds a folder.
"""

import shutil
from pathlib import Path

import pytest

from inspector.calibration import read_calibration
from inspector.records import history, journal
from tests.support import records, running

VERSIONS = sorted(Path(__file__).parent.glob("[0-9]*"))
pytestmark = pytest.mark.parametrize("stored", VERSIONS, ids=lambda folder: folder.name)


def _journal(state_dir, topic):
    return list(history.everything(state_dir, history.Query(topic)))


def test_the_model_replays_the_recording_as_the_journal_has_it(stored, tmp_path):
    shutil.copy(stored / journal.FILE, tmp_path)
    replayed = records("replay", stored / "recording.mcap", "--model", stored / "model")
    for topic in ("decision", "summary"):
        then, now = _journal(tmp_path, topic), [m for m in replayed if m["topic"] == topic]
        assert len(then) >= 2
        for old, new in zip(then, now, strict=True):
            assert (new["model"], new["status"]) == (old["model"], old["status"])
            assert new["grades"]["label"]["probabilities"] == pytest.approx(
                old["grades"]["label"]["probabilities"], abs=1e-3
            )


def test_a_line_goes_on_with_the_journal_and_the_calibration(stored, tmp_path):
    state_dir, calibration = tmp_path / "state", stored / "calibration.json"
    state_dir.mkdir()
    shutil.copy(stored / journal.FILE, state_dir)
    before = _journal(state_dir, "decision")
    camera = f'{{ kind = "replay", path = "{stored / "recording.mcap"}", loop = true }}'
    with running(
        tmp_path, stored / "model", f'calibration = "{calibration}"\ncamera = {camera}'
    ) as bench:
        bench.wait(lambda: len(_journal(state_dir, "decision")) > len(before), 20)
    after = _journal(state_dir, "decision")
    assert [each for each in after if each["run"] == before[0]["run"]] == before
    assert len(after) > len(before)
    assert read_calibration(calibration).um_per_px == 30
