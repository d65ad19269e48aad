"""Messages that are missing from a stream or a journal. Users know such a hole as a `gap`."""

from typing import Any

HOLE = "gap"
"""The topic that tells of one."""


def hole(topic: str, run: str, first: int, last: int | None, cause: str) -> dict[str, Any]:
    """`last` is None where the rest of a run is missing, however much that was."""
    return {"topic": HOLE, "of": topic, "run": run, "first": first, "last": last, "cause": cause}
