"""The report of one shift."""

import time
from collections import Counter
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from inspector.records import history
from inspector.reports import html
from inspector.stream.holes import HOLE

_SHIFT_MS = 8 * 3_600_000
_MOST_EVENTS = 2000
_MOST_HOLES = 100
_SAMPLES = 500


def _local(ms: int) -> str:
    return f"{datetime.fromtimestamp(ms / 1000).astimezone():%Y-%m-%d %H:%M:%S %Z}"


def _sampled_windows(state_dir: Path, since: int, until: int) -> list[history.Json]:
    """Return every window, or one from each of many equal stretches where there are too many."""
    whole = history.Query("summary", since, until)
    earliest = history.search(state_dir, whole, _SAMPLES, newest_first=False)
    if len(earliest) < _SAMPLES:
        return earliest
    latest = history.search(state_dir, whole, 1)
    since = earliest[0]["place"][0]
    until = latest[0]["place"][0] + 1
    edges = [since + (until - since) * step // _SAMPLES for step in range(_SAMPLES + 1)]
    queries = (history.Query("summary", start, end) for start, end in pairwise(edges) if end)
    return [found for query in queries for found in history.search(state_dir, query, 1)]


def _with_shares(
    tallies: list[tuple[str, str, str, int]],
) -> list[tuple[str, str, str, int, float]]:
    """Add to each tally its share of its grade's decisions."""
    totals = Counter[str]()
    for grade, _, _, count in tallies:
        totals[grade] += count
    return [
        (grade, status, class_, count, count / totals[grade])
        for grade, status, class_, count in tallies
    ]


def _spreads(sizes: list[history.Json]) -> dict[str, tuple[float, float, float]]:
    """Return the least, the median and the greatest of each diameter."""
    if not sizes:
        return {}
    spreads = {}
    for name in ("d10", "d50", "d90"):
        values = sorted(size[name] for size in sizes)
        spreads[name] = (values[0], values[len(values) // 2], values[-1])
    return spreads


def shift_report(line: str, state_dir: Path, since_ms: int | None, until_ms: int | None) -> str:
    until = until_ms or time.time_ns() // 1_000_000
    since = since_ms or max(until - _SHIFT_MS, 0)
    tallies = history.tallies(state_dir, since, until)
    events = history.search(state_dir, history.Query("event", since, until), _MOST_EVENTS)[::-1]
    windows = _sampled_windows(state_dir, since, until)
    sizes = [window["size"] for window in windows if window["size"]]
    return html.render(
        "shift.html",
        title=f"Shift report: {line}",
        span=f"{_local(since)} to {_local(until)}",
        simulated=any(each["simulated"] for each in (*events, *windows)),
        tallies=_with_shares(tallies),
        sizes=_spreads(sizes),
        unit="px" if sizes and sizes[-1]["unit"] == "px" else "µm",
        sampled=len(sizes),
        modes=Counter(window["gap"]["mode"] for window in windows if window["gap"]),
        kinds=Counter(event["kind"] for event in events),
        events=[(_local(event["place"][0]), event) for event in events],
        cut=len(events) == _MOST_EVENTS,
        holes=history.search(state_dir, history.Query(HOLE, since, until), _MOST_HOLES),
    )
