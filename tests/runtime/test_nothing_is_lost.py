"""Pictures, reviews, clips and records, through the real daemon."""

import errno
import os
import signal
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from inspector.line.memory import Memory
from inspector.records import history, journal
from inspector.records.reviews import Reviews, frame_name
from inspector.runtime import memory_file
from inspector_drivers import recording
from tests.support import running

MILL = 'camera = { kind = "simulator", rate_hz = 100 }\nwindow = 10\nweb.bind = 0\n'


def test_pictures_and_reviews_need_neither_the_ring_nor_the_recorder(slab_model, tmp_path):
    rest = 'camera = { kind = "simulator", rate_hz = 10 }\nrecording.ring_mb = 0'
    with running(tmp_path, slab_model, rest) as line:
        os.kill(line.pid_of("recorder"), signal.SIGKILL)
        line.wait(lambda: sum(each["status"] == "unsure" for each in line.of("decision")) > 2, 60)
    reviews = Reviews(tmp_path / "state")
    decisions = list(history.everything(tmp_path / "state", history.Query()))
    pictured = {frame_name(d["run"], d["frame"]): d for d in decisions if d["status"] != "missed"}
    assert all(reviews.picture(name).exists() for name in pictured)
    doubtful = {name for name, d in pictured.items() if d["status"] in ("unsure", "unfamiliar")}
    assert set(reviews.names()) == doubtful


def test_a_save_is_whole_after_a_stop_and_costs_no_alarm_its_clip(mill_model, tmp_path):
    with running(tmp_path, mill_model, MILL) as line:
        line.wait(lambda: len(line.of("decision")) > 300, 60)
        line.act("save")
        line.world["defocused"] = True
        line.wait(lambda: "blurred" in line.alarms, 20)
        line.act("save")
        last = line.of("decision")[-1]["frame"]
    folder = tmp_path / "state/recordings"
    assert [len(list(folder.glob(f"{kind}-*"))) for kind in ("saved", "alarm")] == [2, 1]
    newest = max(folder.glob("saved-*"), key=lambda path: path.stat().st_mtime_ns)
    *_, (offset, _) = recording.list_chunks(newest)
    assert recording.read_frame(newest, offset, "").number >= last
    saved = history.search(tmp_path / "state", history.Query("event", status="recording"), 9)
    assert len(saved) == 3


@pytest.mark.long
def test_a_save_outlasts_a_recorder_that_has_hung(mill_model, tmp_path):
    with running(tmp_path, mill_model, MILL) as line:
        os.kill(line.pid_of("recorder"), signal.SIGSTOP)
        line.act("save")
        line.wait(lambda: line.events("recording"), 30)
    assert len(list((tmp_path / "state/recordings").glob("saved-*"))) == 1


def test_a_journal_loses_nothing_when_its_log_is_deleted(mill_model, tmp_path):
    state = tmp_path / "state"
    with running(tmp_path, mill_model, MILL) as line:
        line.wait(lambda: len(line.of("decision")) > 50, 20)
        (state / f"{journal.FILE}-wal").unlink()
        line.wait(lambda: "journal_replaced" in line.alarms, 20)
        seen = len(line.of("decision"))
        line.wait(lambda: len(line.of("decision")) > seen + 100, 20)
        stored = [each["seq"] for each in history.everything(state, history.Query())]
    assert stored[:seen] == list(range(seen))


def test_the_memory_is_saved_on_a_disk_that_takes_no_new_file(tmp_path, monkeypatch):
    file = memory_file.MemoryFile(tmp_path)
    file.write(Memory())
    full = mock.Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
    monkeypatch.setattr(memory_file, "write_atomically", full)
    for results in (32, 1):
        memory = Memory(process={"waiting": ["x" * 600] * results})
        file.write(memory)
        assert file.read() == memory


@pytest.mark.parametrize("damaged", ["by_time", "header"])
def test_a_journal_with_a_corrupt_page_is_set_aside_and_a_new_one_begun(
    mill_model, tmp_path, damaged
):
    path = tmp_path / "state" / journal.FILE
    with running(tmp_path, mill_model, MILL) as line:
        line.daemon.terminate()
        line.daemon.wait()
        with closing(sqlite3.connect(path)) as database:
            query = "SELECT rootpage FROM sqlite_master WHERE name = 'by_time'"
            (page,) = database.execute(query).fetchone()
        with path.open("r+b") as file:
            file.seek(0 if damaged == "header" else 4096 * (page - 1))
            file.write(b"\xff" * 4096)
        line.start()
        line.wait(lambda: "journal_replaced" in line.alarms, 20)
        line.wait(lambda: path.exists() and history.search(path.parent, history.Query(), 1), 20)
        line.act("acknowledge")
        line.wait(lambda: "journal_replaced" not in line.alarms, 5)
    stored = [each["seq"] for each in history.everything(path.parent, history.Query())]
    assert stored == list(range(len(stored)))
    assert len(list(path.parent.glob("journal-damaged-*.sqlite"))) == 1
    assert "journal_down" not in [each["code"] for each in line.events("alarm")]


def test_old_pictures_go_with_their_folders_unless_they_wait_for_review(tmp_path):
    reviews = Reviews(tmp_path)
    names = [frame_name("0" * 16, frame) for frame in (5, 40, 1000, 1001, 2000)]
    for age, name in enumerate(names, 1):
        reviews.keep_picture(name, b"jpeg")
        os.utime(reviews.picture(name), ns=(age, age))
    reviews.keep_frame(names[3], b"png")
    reviews.keep_decision(names[3], b"{}")
    reviews.delete_pictures_before(5)
    left = sorted(path.name for path in (tmp_path / "pictures").glob("*/**/*"))
    assert left == ["1", "1001.jpg", "2", "2000.jpg"]
