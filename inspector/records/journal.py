"""The journal's one writer."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from inspector.errors import UsageError

FILE = "journal.sqlite"
FORMAT_VERSION = 1
TOPICS = ("decision", "summary", "event")
TALLY_MS = 60_000
_RESERVE_BYTES = 16 << 20
_PRUNED_AT_ONCE = 2000
_NOISE = {
    "alarm",
    "alarm_cleared",
    "gap_move",
    "recording",
}  # Events that go with the mill's frames.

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

Json = dict[str, Any]


def milliseconds(iso: str) -> int:
    return round(1000 * datetime.fromisoformat(iso).timestamp())


def check_version(database: sqlite3.Connection, path: Path) -> int:
    try:
        version: int = database.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.OperationalError:
        raise  # A full disk or a lock, which may pass.
    except sqlite3.DatabaseError as error:
        raise UsageError(f"the journal {path} is damaged ({error}); move it away") from error
    if version > FORMAT_VERSION:
        raise UsageError(f"the journal {path} is of a later format; upgrade inline-inspector")
    return version


def check(state_dir: Path) -> None:
    """Refuse a journal that is damaged or of a later format, before a line starts on it."""
    if (state_dir / FILE).exists():
        with (
            suppress(sqlite3.OperationalError),
            closing(sqlite3.connect(state_dir / FILE)) as database,
        ):
            check_version(database, state_dir / FILE)


class Journal:
    """Stores a run's messages, each once. `next_seq` says what it wants next in each topic."""

    def __init__(self, state_dir: Path, max_mb: float, keep_frames: bool) -> None:
        self._reserve, self._max_bytes, self._keep_frames = (
            state_dir / "journal.reserve",
            max_mb * 1e6,
            keep_frames,
        )
        self._database = database = sqlite3.connect(state_dir / FILE)
        fresh = not check_version(database, state_dir / FILE)
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA "
            "journal_size_limit = 8000000"
        )
        if fresh:
            database.executescript(_SCHEMA)
        cursors = database.execute("SELECT topic, run, next_seq FROM cursors").fetchall()
        self._run = cursors[0][1] if cursors else ""
        self.next_seq: dict[str, int] = {topic: seq for topic, _, seq in cursors}

    def close(self) -> None:
        self._database.close()

    def begin(self, run: str, time: str) -> None:
        """Turn to a run. If the last never said that it stopped, note a gap at its end."""
        if run != self._run:
            ended = self._fact("stopped") == self._run
            gaps = [
                {
                    "topic": "gap",
                    "of": topic,
                    "run": self._run,
                    "first": first,
                    "last": None,
                    "cause": "restart",
                }
                for topic, first in self.next_seq.items()
                if not ended
            ]
            self._commit(gaps, time, run, dict.fromkeys(TOPICS, 0))

    def store(self, messages: Sequence[Json], time: str) -> None:
        """Store all of these or, raising sqlite3.Error, none. Gaps get this `time`."""
        following = dict(self.next_seq)
        for message in messages:
            is_gap = message["topic"] == "gap"
            following[message["of" if is_gap else "topic"]] = (
                message["last" if is_gap else "seq"] + 1
            )
        self._commit(messages, time, self._run, following)

    def prune(self, *, disk_full: bool = False) -> None:
        """Delete some of the oldest mill frames, if the journal is over its size."""
        if disk_full:  # Even deleting needs room.
            self._reserve.unlink(missing_ok=True)
        pages = [
            self._database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        ]
        if (pages[0] - pages[1]) * pages[2] > self._max_bytes or (disk_full and pages[1] < 100):
            first = self._fact("pruned_to") or 0
            with self._database as database:
                newest = database.execute("SELECT max(id) FROM entries").fetchone()[0] or 0
                last = max(min(first + _PRUNED_AT_ONCE, newest - 500), first)
                database.execute(
                    "DELETE FROM entries WHERE id > ? AND id <= ? AND NOT kept", (first, last)
                )
                database.execute("REPLACE INTO facts VALUES ('pruned_to', ?)", (last,))

    def keep_reserve(self) -> None:
        """Set room aside for pruning on a full disk, if there is room to spare."""
        disk = os.statvfs(self._reserve.parent)
        if not self._reserve.exists() and disk.f_bavail * disk.f_frsize > 4 * _RESERVE_BYTES:
            with suppress(OSError), self._reserve.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, _RESERVE_BYTES)

    def _fact(self, name: str) -> Any:
        row = self._database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row and row[0]

    def _commit(
        self, messages: Sequence[Json], time: str, run: str, following: dict[str, int]
    ) -> None:
        rows, tallies = [], Counter[tuple[int, str, str, str]]()
        for message in messages:
            body: Json = {"time": time} | message
            topic, when = body.pop("topic"), milliseconds(body.get("captured") or body["time"])
            status = body.get("status") or body.get("kind")
            kept = (
                self._keep_frames or topic == "gap" or (topic == "event" and status not in _NOISE)
            )
            text = json.dumps(body, separators=(",", ":"))
            rows.append((topic, when, status, body.get("part"), body.get("model"), kept, text))
            for name, grade in body["grades"].items() if topic == "decision" else ():
                tallies[when - when % TALLY_MS, name, grade["status"], grade["class"] or ""] += 1
        with self._database as database:
            database.executemany("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)
            database.executemany(
                "INSERT INTO tallies VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = "
                "count + excluded.count",
                [(*key, count) for key, count in tallies.items()],
            )
            database.executemany(
                "REPLACE INTO cursors VALUES (?, ?, ?)",
                [(t, run, seq) for t, seq in following.items()],
            )
            if any(each.get("kind") == "run" and each["code"] == "stopped" for each in messages):
                database.execute("REPLACE INTO facts VALUES ('stopped', ?)", (run,))
        self._run, self.next_seq = run, following
