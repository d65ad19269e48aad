"""`inspector export`."""

import heapq
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from inspector.cli import console
from inspector.errors import UsageError
from inspector.records import history
from inspector.runtime.line_file import read_common_keys
from inspector_drivers.names import unknown


def export(
    line_file: Path, topics: Sequence[str], query: history.Query, out: Path | None, as_json: bool
) -> None:
    state_dir = read_common_keys(line_file).state_dir
    for topic in topics:
        if topic not in history.TOPICS:
            raise UsageError(unknown("topic", topic, history.TOPICS))
    history.search(state_dir, query, 1)  # Any refusal comes before a file is touched.
    streams = (
        history.everything(state_dir, query._replace(topic=topic))
        for topic in dict.fromkeys(topics or history.TOPICS)
    )
    messages = heapq.merge(*streams, key=lambda message: message["place"])
    with out.open("wb") if out else nullcontext(sys.stdout.buffer) as file:
        if as_json:
            for message in messages:
                fields = {name: value for name, value in message.items() if name != "place"}
                file.write(console.to_json(fields) + b"\n")
        else:
            file.writelines(text.encode() for text in history.as_csv(messages))
