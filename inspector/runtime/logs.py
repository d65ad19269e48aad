"""Structured logs that cannot flood."""

import json
import logging
import sys
import time
from collections import Counter
from collections.abc import Callable

from inspector.contracts.messages import iso_time

_BURST = 20
_PERIOD_S = 60.0
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class RateLimit(logging.Filter):
    """Lets each line of code log a burst a minute; the next entry counts those held back."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._now = now
        self._since = now()
        self._passed: Counter[tuple[str, int]] = Counter()
        self._held: Counter[tuple[str, int]] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        if self._now() > self._since + _PERIOD_S:
            self._since = self._now()
            self._passed = Counter()
        place = (record.pathname, record.lineno)
        if self._passed[place] >= _BURST:
            self._held[place] += 1
            return False
        self._passed[place] += 1
        if held := self._held.pop(place, 0):
            record.suppressed = held
        return True


class JsonLines(logging.Formatter):
    def __init__(self, line: str) -> None:
        super().__init__()
        self._line = line

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": iso_time(int(record.created * 1e9)),
            "level": record.levelname.lower(),
            "line": self._line,
            "message": record.getMessage(),
        }
        entry |= {key: value for key, value in vars(record).items() if key not in _STANDARD}
        if record.exc_info:
            entry["error"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def log_to_stderr(line: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonLines(line))
    handler.addFilter(RateLimit())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("inspector").setLevel(logging.INFO)
