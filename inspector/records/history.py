"""Read the journal, in brief transactions: a long one would make its write-ahead log grow."""

import csv
import io
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from inspector.errors import UsageError
from inspector.records import journal
from inspector.stream.holes import HOLE
from inspector.text import as_cell

Json = dict[str, Any]
TOPICS = (*journal.TOPICS, HOLE)
_PAGE = 2000
_NEVER_MS = 1 << 62

COLUMNS = (
    "topic",
    "time",
    "run",
    "seq",
    "model",
    "simulated",
    "frame",
    "part",
    "status",
    "class",
    "confidence",
    "reason",
    "text",
    "d10",
    "d50",
    "d90",
    "unit",
    "gap_mode",
    "gap_setpoint_um",
    "gap_readback_um",
    "length",
    "width",
    "area",
    "defect_count",
    "defect_score",
)


class Query(NamedTuple):
    topic: str = "decision"
    since_ms: int | None = None
    until_ms: int | None = None
    status: str | None = None
    """For events, their kind."""
    part: str | None = None


def _rows(state_dir: Path, sql: str, parameters: Iterable[object]) -> list[Any]:
    path = state_dir / journal.FILE
    if not path.is_file():
        raise UsageError(f"there is no journal in {state_dir} yet")
    # A reader would have to make the log's files anew, which a closed journal does not need.
    is_closed = not path.with_name(f"{path.name}-wal").exists()
    mode = "immutable=1" if is_closed and not os.access(state_dir, os.W_OK) else "mode=ro"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as database:
        try:
            if not journal.check_version(database, path):
                return []
            return database.execute(sql, tuple(parameters)).fetchall()
        except sqlite3.DatabaseError as error:
            raise UsageError(f"the journal {path} cannot be read: {error}") from error


def _index_for(query: Query) -> str:
    if query.part:
        return "by_part"
    return "by_status" if query.status else "by_time"


def _where(
    query: Query, after: tuple[int, int] | None, newest_first: bool
) -> tuple[str, list[object]]:
    """Return the SQL condition and its parameters."""
    since = query.since_ms or 0
    until = query.until_ms or _NEVER_MS
    # A narrower span lets the index skip the earlier pages.
    if after and newest_first:
        until = min(until, after[0] + 1)
    elif after:
        since = max(since, after[0])
    conditions = ["topic = ?", "time_ms >= ?", "time_ms < ?"]
    parameters: list[object] = [query.topic, since, until]
    if query.status:
        conditions.append("status = ?")
        parameters.append(query.status)
    if query.part:
        conditions.append("part = ?")
        parameters.append(query.part)
    if after:
        beyond = "<" if newest_first else ">"
        conditions.append(f"(time_ms, id) {beyond} (?, ?)")
        parameters.extend(after)
    return " AND ".join(conditions), parameters


def search(
    state_dir: Path,
    query: Query,
    limit: int,
    after: tuple[int, int] | None = None,
    *,
    newest_first: bool = True,
) -> list[Json]:
    """Return messages with their `topic`, and their `place`: `after` for the next page."""
    condition, parameters = _where(query, after, newest_first)
    order = "DESC" if newest_first else "ASC"
    sql = (
        f"SELECT time_ms, id, body FROM entries INDEXED BY {_index_for(query)} "
        f"WHERE {condition} ORDER BY time_ms {order}, id {order} LIMIT ?"
    )
    rows = _rows(state_dir, sql, [*parameters, limit])
    return [
        {"topic": query.topic, "place": (when, number)} | json.loads(body)
        for when, number, body in rows
    ]


def everything(state_dir: Path, query: Query) -> Iterator[Json]:
    """Yield every match, the oldest first."""
    after = None
    while page := search(state_dir, query, _PAGE, after, newest_first=False):
        after = page[-1]["place"]
        yield from page


def tallies(state_dir: Path, since_ms: int, until_ms: int) -> list[tuple[str, str, str, int]]:
    """Return grade, status, class and count, over the whole minutes that touch this span."""
    sql = (
        "SELECT grade, status, class, sum(count) FROM tallies "
        "WHERE minute_ms > ? AND minute_ms < ? "
        "GROUP BY 1, 2, 3 ORDER BY 1, 3 = '', 3, 2"
    )
    return _rows(state_dir, sql, (since_ms - journal.TALLY_MS, until_ms))


def _as_row(message: Json) -> Json:
    size = message.get("size") or message.get("shape") or {}
    gap = message.get("gap") or {}
    row = message | size | {f"gap_{name}": value for name, value in gap.items()}
    if defects := message.get("defects"):
        row |= {"defect_count": len(defects["found"]), "defect_score": defects["score"]}
    if message["topic"] == HOLE:
        return row | {
            "seq": row["first"],
            "reason": row["cause"],
            "text": f"{row['of']} {row['first']} to {row['last'] or 'its end'} is missing",
        }
    grades = message.get("grades", {}).values()
    reason = message.get("reason") or {}
    confidences = [max(each["probabilities"].values()) for each in grades if each["probabilities"]]
    return row | {
        "time": message.get("captured") or message["time"],
        "status": message.get("status") or message["kind"],
        "class": " / ".join(grade["class"] or "" for grade in grades).strip(" /"),
        "confidence": round(min(confidences), 4) if confidences else None,
        "reason": reason.get("code") or message.get("code"),
        "text": reason.get("text") or message.get("text"),
    }


def as_csv(messages: Iterable[Json]) -> Iterator[str]:
    """Yield the header and the rows as text, some at a time."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    for row in map(_as_row, messages):
        writer.writerow([as_cell(row.get(name)) for name in COLUMNS])
        if text.tell() > 1 << 16:
            yield text.getvalue()
            text.seek(0)
            text.truncate()
    yield text.getvalue()
