"""Long runs, kills, and a large journal."""

import os
import signal
import sqlite3
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np

from inspector.contracts.messages import iso_time
from inspector.records import history, journal
from inspector.reports.shift import shift_report
from tests.benchmarks import common
from tests.benchmarks.common import table
from tests.support import running


def million_frames(scratch):
    model = common.small_model(scratch)
    (scratch / "million").mkdir()
    rest = (
        "camera = "
        f'{{ kind = "replay", path = "{scratch}/small-data/0.40", rate_hz = 2000, loop = true }}\n'
    )
    with running(
        scratch / "million", model, rest + "modbus.bind = 0\nweb.bind = 0\njournal.max_mb = 50"
    ) as line:
        rows, decisions = [], 0
        for frames in (100_000, 550_000, 1_000_000):
            while line.health["counters"]["inspected"] < frames:
                line.listen(0.5)
                decisions, line.messages = decisions + len(line.of("decision")), []
            pids, counters = [line.daemon.pid, *line.descendants()], line.health["counters"]
            files = sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in pids)
            stored = (line.config.state_dir / journal.FILE).stat().st_size / 1e6
            memory = [common.resident_mb(pid) for pid in pids]
            rows.append(
                [
                    f"{counters['inspected']:,}",
                    f"{memory[0]:.1f}",
                    f"{sum(memory):.1f}",
                    files,
                    f"{stored:.0f}",
                ]
            )
        line.daemon.terminate()
        line.wait(lambda: line.health["state"] == "stopping", 20)
        decisions, counters = decisions + len(line.of("decision")), line.health["counters"]
    account = (
        f"At the end: {counters['triggers']:,} triggers, {decisions:,} decisions received, "
        f"{counters['skipped']:,} counted as skipped."
    )
    return (
        table(
            [
                "Frames inspected",
                "Line process, MB",
                "All processes, MB",
                "Open files",
                "Journal, MB",
            ],
            rows,
        )
        + "\n\n"
        + account
    )


def kills(scratch):
    (scratch / "kills").mkdir()
    rng = np.random.default_rng(41)
    with running(
        scratch / "kills",
        common.mill_model(scratch),
        'camera = { kind = "simulator", rate_hz = 150 }',
    ) as line:
        for _ in range(20):
            line.listen(rng.uniform(0, 0.5))
            os.kill(line.pid_of("journal"), signal.SIGKILL)
            line.listen(rng.uniform(0, 1.2))
            line.daemon.kill()
            line.daemon.wait()
            with closing(sqlite3.connect(line.config.state_dir / journal.FILE)) as database:
                assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            line.start()
    stored, published = defaultdict(list), defaultdict(int)
    for each in history.everything(line.config.state_dir, history.Query()):
        stored[each["run"]].append(each["seq"])
    for each in line.of("decision"):
        published[each["run"]] = each["seq"] + 1
    gaps = {
        each["run"]: each["first"]
        for each in history.everything(line.config.state_dir, history.Query("gap"))
        if each["of"] == "decision"
    }
    holes = sum(seqs != list(range(len(seqs))) for seqs in stored.values())
    unrecorded = sum(
        len(stored[run]) < count and gaps.get(run) != len(stored[run])
        for run, count in published.items()
    )
    return (
        "The journal opened intact after each of 20 kills of its writer and 20 of the daemon. It "
        f"holds {sum(map(len, stored.values())):,} "
        f"decisions and records {len(gaps)} cut-off ends. Runs with a hole: {holes}. Runs with a "
        f"missing end that it does not record: {unrecorded}."
    )


def large_journal(scratch):
    folder, start_ms, count = scratch / "large", 1_700_000_000_000, 10_000_000
    folder.mkdir()
    grades = {
        "label": {
            "status": "ok",
            "class": "0.40",
            "probabilities": {"0.30": 0.02, "0.40": 0.93, "0.50": 0.05},
        }
    }
    first = {
        "topic": "decision",
        "run": "r",
        "seq": 0,
        "time": iso_time(start_ms * 10**6),
        "status": "ok",
        "part": "0",
        "grades": grades,
    }
    with closing(journal.Journal(folder, 1e6, False)) as writer:
        writer.begin("r", first["time"])
        writer.store([first], first["time"])
    with closing(sqlite3.connect(folder / journal.FILE)) as database, database:
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000"
        )
        database.execute(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) INSERT "
            "INTO entries "
            "SELECT NULL, 'decision', ? + 40 * i, iif(i % 100000 = 7, 'unfamiliar', 'ok'), i, 'm', "
            "0, (SELECT body FROM entries WHERE id = 1) FROM n",
            (count - 1, start_ms),
        )
        database.executemany(
            "REPLACE INTO tallies VALUES (?, 'label', 'ok', '0.40', 1500)",
            [(start_ms + 60_000 * m,) for m in range(count // 1500)],
        )
    middle = start_ms + 20 * count
    searches = {
        "The newest hundred": {},
        "An hour in the middle": {"since_ms": middle, "until_ms": middle + 3_600_000},
        "One part": {"part": "4321987"},
        "A rare status": {"status": "unfamiliar"},
        "A status that never occurred": {"status": "missed"},
    }
    calls = {
        name: lambda query=query: history.search(folder, history.Query(**query), 100)
        for name, query in searches.items()
    }
    rows = []
    for name, call in (
        calls
        | {"A shift's report": lambda: shift_report("line", folder, middle, middle + 8 * 3_600_000)}
    ).items():
        begun = time.perf_counter()
        call()
        rows.append([name, f"{1000 * (time.perf_counter() - begun):.1f}"])
    (folder / journal.FILE).unlink()
    return table(["Search in ten million decisions", "ms"], rows)
