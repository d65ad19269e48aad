"""What tests and benchmarks share."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from inspector.drills.running_line import RunningLine
from inspector.runtime.resources import free_address

ROOT = Path(__file__).parent.parent
REAL_DATA = Path(os.environ.get("INSPECTOR_DATA", ROOT.parent / "shared" / "data"))


def need_program(*names):
    """Return the first of these programs. Without any, skip; in CI, fail."""
    found = next(filter(None, map(shutil.which, names)), None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
    return found


def command(*arguments):
    return [sys.executable, "-m", "inspector", *map(str, arguments)]


def inspector(*arguments, status=0, **options):
    done = subprocess.run(
        command(*arguments), capture_output=True, text=True, timeout=900, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def records(*arguments, **options):
    return [
        json.loads(line) for line in inspector(*arguments, "--json", **options).stdout.splitlines()
    ]


def line_file(folder, model, rest):
    path = folder / "line.toml"
    path.write_text(f'model = "{model}"\nstream.bind = "{free_address("127.0.0.1:0")}"\n{rest}\n')
    return path


@contextmanager
def running(folder, model, rest):
    with closing(RunningLine(line_file(folder, model, rest))) as line:
        line.start()
        yield line
