"""The `inspector` command."""

import io
import os
import signal
import sys

from inspector.errors import UsageError

_CRASHED = "a worker process crashed or was killed; check any feature of your own, and the memory"


def main() -> None:
    # Each is read when its library is imported.
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(128_000_000))
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal that lacks µ.
    from inspector.cli.app import app

    try:
        app(prog_name="inspector")
    except Exception as error:
        from concurrent.futures import BrokenExecutor

        from inspector_drivers.frames import CameraError
        from inspector_models.store import ModelError

        if isinstance(error, BrokenExecutor):
            sys.stderr.write(f"error: {_CRASHED}\n")
            sys.exit(2)
        if not isinstance(error, UsageError | ModelError | CameraError | OSError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
