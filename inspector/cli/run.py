"""`inspector run`."""

import os
import signal
import threading
from pathlib import Path
from types import FrameType

from inspector.line.logs import log_to_stderr


def _leave_at_once(_number: int, _frame: FrameType | None) -> None:
    os._exit(0)  # Nothing is open yet, and a compiling kernel would swallow an exception.


def run(line_file: Path, seconds: float | None) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _leave_at_once)
    from inspector.line.config import read_line_file

    config = read_line_file(line_file)
    log_to_stderr(config.name)
    from inspector.line.daemon import run_line

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    run_line(config, stop)
