"""The journal's one writer."""

import json
import math
import os
import shutil
import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from inspector.errors import UsageError
from inspector.stream.holes import HOLE, hole

FILE = "journal.sqlite"
FORMAT_VERSION = 1
TOPICS = ("decision", "summary", "event")
TALLY_MS = 60_000
_RESERVE_BYTES = 16 << 20
_PRUNED_AT_ONCE = 2000
_NEWEST_SPARED = 500
_TREND_MS = 300_000
_TROUBLE_MS = 60_000
_ROUTINE_EVENTS = ("alarm", "alarm_cleared", "gap_move", "control", "recording")
_FRAMES = "NOT kept AND topic != 'event'"
_TREND_AND_ROUTINE = "(NOT kept OR topic = 'summary')"

_SCHEMA = f"""
BEGIN;
CREATE TABLE entries (
  id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, time_ms INTEGER NOT NULL,
  status TEXT, part TEXT, model TEXT, kept INTEGER NOT NULL, body TEXT NOT NULL
);
CREATE INDEX by_time ON entries (topic, time_ms);
CREATE INDEX by_status ON entries (topic, status, time_ms);
CREATE INDEX by_part ON entries (part, time_ms) WHERE part IS NOT NULL;
CREATE TABLE tallies (
  minute_ms INTEGER, grade TEXT, status TEXT, class TEXT, count INTEGER NOT NULL,
  PRIMARY KEY (minute_ms, grade, status, class)
) WITHOUT ROWID;
CREATE TABLE cursors (topic TEXT PRIMARY KEY, run TEXT NOT NULL, next_seq INTEGER NOT NULL);
CREATE TABLE facts (name TEXT PRIMARY KEY, value);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_ADD_TALLY = """
INSERT INTO tallies VALUES (?, ?, ?, ?, ?)
ON CONFLICT (minute_ms, grade, status, class) DO UPDATE SET count = count + excluded.count
"""

Json = dict[str, Any]


class DamagedJournalError(UsageError):
    pass


def milliseconds(iso: str) -> int:
    return round(1000 * datetime.fromisoformat(iso).timestamp())


def check_version(database: sqlite3.Connection, path: Path) -> int:
    try:
        version: int = database.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.OperationalError:
        raise  # A full disk or a lock, which may pass.
    except sqlite3.DatabaseError as error:
        raise DamagedJournalError(f"the journal {path} is damaged ({error})") from error
    if version > FORMAT_VERSION:
        raise UsageError(f"the journal {path} is of a later format; upgrade inline-inspector")
    return version


def check(state_dir: Path) -> None:
    """Refuse a journal of a later format, before a line starts. Damage is the writer's business."""
    if (state_dir / FILE).exists():
        with (
            suppress(sqlite3.OperationalError, DamagedJournalError),
            closing(sqlite3.connect(state_dir / FILE)) as database,
        ):
            check_version(database, state_dir / FILE)


def set_aside(state_dir: Path) -> str:
    """Rename a damaged journal with its log, so that a new one can begin; return the name."""
    name = f"journal-damaged-{datetime.now(UTC):%Y%m%dT%H%M%S%f}.sqlite"
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            (state_dir / f"{FILE}{suffix}").rename(state_dir / f"{name}{suffix}")
    return name


class _Trend:
    """Picks the summaries that outlast the frames: one every few minutes, and each change."""

    def __init__(self) -> None:
        self._kept_ms = -math.inf
        self._status = ""

    def keeps(self, summary: Json, time_ms: int) -> bool:
        status = "ok" if summary["status"] == "unsure" else summary["status"]
        period_ms = _TREND_MS if status == self._status else _TROUBLE_MS
        if abs(time_ms - self._kept_ms) < period_ms:
            return False
        self._kept_ms = time_ms
        self._status = status
        return True


class Journal:
    """Stores a run's messages, each once. `next_seq` says what it wants next in each topic."""

    def __init__(self, state_dir: Path, max_mb: float, keep_frames: bool) -> None:
        self._path = state_dir / FILE
        self._reserve = state_dir / "journal.reserve"
        self._max_bytes = max_mb * 1e6
        self._keep_frames = keep_frames
        self._trend = _Trend()
        state_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
        self._database = database = sqlite3.connect(self._path)
        fresh = not check_version(database, self._path)
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")
        database.execute("PRAGMA journal_size_limit = 8000000")
        if fresh:
            database.executescript(_SCHEMA)
        self._files = {path: path.stat() for path in (self._path, state_dir / f"{FILE}-wal")}
        cursors = database.execute("SELECT topic, run, next_seq FROM cursors").fetchall()
        self._run = cursors[0][1] if cursors else ""
        self.next_seq: dict[str, int] = {topic: seq for topic, _, seq in cursors}

    @property
    def is_gone(self) -> bool:
        """Whether a file was deleted, moved or emptied. SQLite would write on to it, unseen."""
        try:
            same = all(os.path.samestat(was, path.stat()) for path, was in self._files.items())
            return not (same and self._path.stat().st_size)
        except FileNotFoundError:
            return True

    def close(self) -> None:
        if self.is_gone:  # Else what the log holds would be parted from the file.
            with suppress(sqlite3.Error):
                self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self._database.close()

    def begin(self, run: str, time: str) -> None:
        """Turn to a run. If the last never said that it stopped, note a hole at its end."""
        if run == self._run:
            return
        holes = []
        if self._fact("stopped") != self._run:
            ends = self.next_seq.items()
            holes = [hole(topic, self._run, first, None, "restart") for topic, first in ends]
        self._commit(holes, time, run, dict.fromkeys(TOPICS, 0))

    def store(self, messages: Sequence[Json], time: str) -> None:
        """Store all of these or, raising sqlite3.Error, none. Holes get this `time`."""
        following = dict(self.next_seq)
        for message in messages:
            if message["topic"] == HOLE:
                following[message["of"]] = message["last"] + 1
            else:
                following[message["topic"]] = message["seq"] + 1
        self._commit(messages, time, self._run, following)

    def prune(self, *, disk_full: bool = False) -> None:
        """Delete some of the oldest frames, if the journal is over its size.

        Only once the trend and routine events fill it alone do their oldest go too.
        """
        if disk_full:  # Even deleting needs room.
            self._reserve.unlink(missing_ok=True)
        if not (self._is_too_large() or (disk_full and self._pragma("freelist_count") < 100)):
            return
        frames_remain = self._delete_oldest(_FRAMES, "pruned_to")
        if not frames_remain and not self._keep_frames and self._is_too_large():
            self._delete_oldest(_TREND_AND_ROUTINE, "thinned_to")

    def keep_reserve(self) -> None:
        """Set room aside for pruning on a full disk, if there is room to spare."""
        if self._reserve.exists():
            return
        if shutil.disk_usage(self._reserve.parent).free > 4 * _RESERVE_BYTES:
            with suppress(OSError), self._reserve.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, _RESERVE_BYTES)

    def _is_too_large(self) -> bool:
        used_pages = self._pragma("page_count") - self._pragma("freelist_count")
        return used_pages * self._pragma("page_size") > self._max_bytes

    def _delete_oldest(self, condition: str, cursor: str) -> bool:
        """Delete the next rows of a kind; return whether more are left."""
        first = self._fact(cursor) or 0
        with self._database as database:
            newest = database.execute("SELECT max(id) FROM entries").fetchone()[0] or 0
            end = newest - _NEWEST_SPARED
            beyond = "SELECT id FROM entries WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?"
            row = database.execute(beyond, (first, _PRUNED_AT_ONCE)).fetchone()
            last = max(min(row[0], end) if row else end, first)
            database.execute(
                f"DELETE FROM entries WHERE id > ? AND id <= ? AND {condition}", (first, last)
            )
            database.execute("REPLACE INTO facts VALUES (?, ?)", (cursor, last))
        return bool(last < end)

    def _pragma(self, name: str) -> int:
        return int(self._database.execute(f"PRAGMA {name}").fetchone()[0])

    def _fact(self, name: str) -> Any:
        row = self._database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row and row[0]

    def _is_kept(self, topic: str, body: Json, time_ms: int) -> bool:
        if self._keep_frames or topic == HOLE:
            return True
        if topic == "event":
            return body["kind"] not in _ROUTINE_EVENTS
        return topic == "summary" and self._trend.keeps(body, time_ms)

    def _commit(
        self, messages: Sequence[Json], time: str, run: str, following: dict[str, int]
    ) -> None:
        rows = []
        tallies: Counter[tuple[int, str, str, str]] = Counter()
        for message in messages:
            body: Json = {"time": time} | message
            topic = body.pop("topic")
            when = milliseconds(body.get("captured") or body["time"])
            status = body.get("status") or body.get("kind")
            kept = self._is_kept(topic, body, when)
            text = json.dumps(body, separators=(",", ":"))
            rows.append((topic, when, status, body.get("part"), body.get("model"), kept, text))
            if topic == "decision":
                minute = when - when % TALLY_MS
                for name, grade in body["grades"].items():
                    tallies[minute, name, grade["status"], grade["class"] or ""] += 1
        with self._database as database:
            database.executemany("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)
            database.executemany(_ADD_TALLY, [(*key, count) for key, count in tallies.items()])
            cursors = [(topic, run, seq) for topic, seq in following.items()]
            database.executemany("REPLACE INTO cursors VALUES (?, ?, ?)", cursors)
            if any(each.get("kind") == "run" and each["code"] == "stopped" for each in messages):
                database.execute("REPLACE INTO facts VALUES ('stopped', ?)", (run,))
        self._run = run
        self.next_seq = following
