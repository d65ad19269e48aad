import csv
import re
import sqlite3
from contextlib import closing

import pytest

from inspector.contracts.messages import iso_time
from inspector.errors import UsageError
from inspector.records import history, journal
from inspector.records.quota import Quota
from inspector.reports.shift import shift_report

TIME = iso_time(10**18)


def decision(seq, **changes):
    grades = {"label": {"status": "ok", "class": "a", "probabilities": {"a": 0.9}}}
    time = iso_time(10**18 + seq // 3 * 10**6)
    return {
        "topic": "decision",
        "run": "r",
        "seq": seq,
        "time": time,
        "status": "ok",
        "part": str(seq),
        "grades": grades,
    } | changes


def event(seq, kind, code=""):
    return {
        "topic": "event",
        "run": "r",
        "seq": seq,
        "time": TIME,
        "kind": kind,
        "code": code,
        "text": "",
    }


def opened(folder, run="r", max_mb=100, keep_frames=False):
    made = journal.Journal(folder, max_mb, keep_frames)
    made.begin(run, TIME)
    return closing(made)


def seqs(folder, **query):
    return [each["seq"] for each in history.everything(folder, history.Query(**query))]


def test_search_pages_through_equal_times_without_loss(tmp_path):
    with opened(tmp_path) as writer:
        writer.store(
            [decision(seq, status="unsure" if seq % 1000 == 5 else "ok") for seq in range(4500)],
            TIME,
        )
    assert seqs(tmp_path) == list(range(4500))
    assert seqs(tmp_path, status="unsure") == [5, 1005, 2005, 3005, 4005]
    assert seqs(tmp_path, part="77") == [77]
    assert seqs(tmp_path, since_ms=10**12 + 1, until_ms=10**12 + 3) == [3, 4, 5, 6, 7, 8]
    first = history.search(tmp_path, history.Query(), 4)
    assert [
        each["seq"] for each in history.search(tmp_path, history.Query(), 2, first[-1]["place"])
    ] == [4495, 4494]
    assert history.tallies(tmp_path, 10**12, 10**12 + 9000) == [("label", "ok", "a", 4500)]


@pytest.mark.parametrize("stopped", [False, True])
def test_it_resumes_a_run_and_records_the_gap_after_one_that_was_cut(tmp_path, stopped):
    with opened(tmp_path) as writer:
        writer.store(
            [decision(0), decision(1), event(0, "run", "stopped" if stopped else "started")], TIME
        )
    with opened(tmp_path) as writer:
        assert writer.next_seq == {"decision": 2, "summary": 0, "event": 1}
    with opened(tmp_path, "next"):
        gaps = {
            each["of"]: each["first"] for each in history.everything(tmp_path, history.Query("gap"))
        }
    assert gaps == ({} if stopped else {"decision": 2, "summary": 0, "event": 1})


@pytest.mark.parametrize("slabs", [False, True])
def test_mill_frames_are_pruned_and_slabs_and_actions_kept(tmp_path, slabs):
    with opened(tmp_path, max_mb=1, keep_frames=slabs) as writer:
        writer.store([event(0, "action")], TIME)
        for start in range(0, 20_000, 500):
            writer.prune()
            writer.store([decision(seq) for seq in range(start, start + 500)], TIME)
    assert seqs(tmp_path, topic="event") == [0]
    assert (seqs(tmp_path)[0] == 0, seqs(tmp_path)[-1]) == (slabs, 19_999)
    assert slabs or (tmp_path / journal.FILE).stat().st_size < 1.4e6


def test_text_stays_text_in_a_spreadsheet():
    rows = list(
        csv.DictReader(
            "".join(history.as_csv([decision(0, part='=HYPERLINK("x"),1')])).splitlines()
        )
    )
    assert (rows[0]["part"], rows[0]["class"]) == ('\'=HYPERLINK("x"),1', "a")


def test_a_later_journal_refuses_the_line_and_a_damaged_one_its_readers(tmp_path):
    with closing(sqlite3.connect(tmp_path / journal.FILE)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(UsageError, match="later format"):
        journal.check(tmp_path)
    (tmp_path / journal.FILE).write_text("no database" * 100)
    with pytest.raises(UsageError, match="damaged"):
        history.search(tmp_path, history.Query(), 1)


def test_the_quota_deletes_only_what_was_written_to_rotate(tmp_path):
    quota = Quota(tmp_path, 6500)
    names = ["saved-1.mcap", "continuous-0.mcap", *(f"continuous-{n}.mcap" for n in (1, 2, 3, 4))]
    for name in names:
        (tmp_path / name).write_bytes(bytes(1000))
    for name in names[2:]:
        quota.mark(tmp_path / name)
    (tmp_path / names[2]).rename(tmp_path / "complaint.mcap")
    assert not quota.make_room(4000)
    assert len(list(tmp_path.glob("*.mcap"))) == 6
    assert quota.make_room(2000)
    assert {path.name for path in tmp_path.glob("*.mcap")} == {
        *names[:2],
        "complaint.mcap",
        names[5],
    }


@pytest.mark.parametrize("count", [10, 2000])
def test_a_shift_report_weighs_the_windows_of_a_short_run(tmp_path, count):
    windows = [
        decision(seq, topic="summary", simulated=True, size=None)
        | {"gap": {"mode": "holding" if seq >= count * 0.8 else "automatic"}}
        | {"time": iso_time(10**18 + seq * 10**7)}
        for seq in range(count)
    ]
    with opened(tmp_path) as writer:
        writer.store(windows, TIME)
    report = shift_report("line", tmp_path, None, 10**12 + 3_600_000)
    assert float(re.search(r"([\d.]+)%</b>automatic", report)[1]) == pytest.approx(80, abs=1)


def test_alarms_moves_and_a_thinned_trend_outlast_the_frames(tmp_path):
    with opened(tmp_path, max_mb=1) as writer:
        for minute in range(40):
            time = iso_time(10**18 + minute * 60 * 10**9)
            writer.prune()
            writer.store([event(minute, ("alarm", "gap_move")[minute % 2])], TIME)
            status = "bad_image" if minute == 12 else "ok"
            writer.store([decision(minute, topic="summary", time=time, status=status)], TIME)
            writer.store([decision(500 * minute + seq) for seq in range(500)], TIME)
    assert seqs(tmp_path)[0] > 15_000
    assert seqs(tmp_path, topic="event") == list(range(40))
    assert seqs(tmp_path, topic="summary")[:7] == [0, 5, 10, 12, 13, 18, 23]


def test_a_flapping_alarm_cannot_fill_the_disk_or_push_out_an_action(tmp_path):
    with opened(tmp_path, max_mb=1) as writer:
        writer.store([event(0, "action")], TIME)
        for start in range(1, 30_000, 500):
            writer.prune()
            writer.store([event(seq, "alarm") for seq in range(start, start + 500)], TIME)
    assert seqs(tmp_path, topic="event")[:2][0] == 0 < 20_000 < seqs(tmp_path, topic="event")[1]
    assert (tmp_path / journal.FILE).stat().st_size < 1.4e6
