"""`inspector run`."""

import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn


def _leave(*_: object) -> NoReturn:
    """End at once: a kernel may be compiling in a thread, which nothing else would stop."""
    sys.stderr.flush()
    os._exit(0)


def run(line_file: Path, seconds: float | None) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _leave)  # Nothing is open yet.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    from inspector.line.config import read_line_file
    from inspector.line.logs import log_to_stderr

    config = read_line_file(line_file)
    log_to_stderr(config.name)
    from inspector.line.daemon import Daemon, Signals

    signals = Signals(seconds=seconds)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(signals, "stop", True))
    signal.signal(signal.SIGHUP, lambda *_: setattr(signals, "reload", True))
    with ExitStack() as stack:
        Daemon(config, line_file.absolute(), signals, stack).run()
    import zmq

    zmq.Context.instance().destroy()  # Sends the last messages.
    _leave()
