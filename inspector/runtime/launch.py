"""Start the daemon in this process, and end the process with it."""

import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn

from inspector_drivers.clock import Clock, SystemClock


def _leave(*_: object) -> NoReturn:
    """End at once: a kernel may be compiling in a thread, which nothing else would stop."""
    sys.stderr.flush()
    os._exit(0)


def run(line_file: Path, seconds: float | None, clock: Clock | None = None) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _leave)  # Nothing is open yet.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    from inspector.runtime.line_file import read_line_file
    from inspector.runtime.logs import log_to_stderr

    config = read_line_file(line_file)
    log_to_stderr(config.name)
    from inspector.runtime.daemon import Daemon, Signals

    signals = Signals(seconds=seconds)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(signals, "stop", True))
    signal.signal(signal.SIGHUP, lambda *_: setattr(signals, "reload", True))
    with ExitStack() as stack:
        Daemon(config, line_file.absolute(), signals, clock or SystemClock(), stack).run()
    import zmq

    zmq.Context.instance().destroy()  # Sends the last messages.
    _leave()
