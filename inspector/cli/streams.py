"""Keep the standard output for a command's results."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """For a command that runs a package's code, whose `print` would spoil the JSON."""
    from inspector.cli import console

    console.out.file = sys.stdout
    with redirect_stdout(sys.stderr):
        yield
