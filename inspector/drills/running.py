"""Run drills, each on the kind of line that it needs."""

import json
import logging
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

from inspector.drills.bench import Bench, NotSeenError
from inspector.line.resources import free_address
from inspector_drivers.registers import Status
from inspector_simulators.virtual_camera import build

WINDOW_S = 1.0
_REHEARSED = 'camera.kind = "simulator"\ncamera.plc = true\nmodbus.bind = 0\n'
_LINES = {
    "mill": f"""{_REHEARSED}
        window = 25
        gap.target_class = "0.40"
        web.bind = 0
        recording = {{ continuous = true, quota_mb = 200, ring_mb = 32 }}
    """,
    "slab": f"{_REHEARSED}camera.rate_hz = 8",
    "genicam": """
        [camera]
        kind = "genicam"
        producer = "virtual.cti"
        trigger = "timer"
        rate_hz = 25
        exposure_us = 100
        strobe.length_us = 20
    """,
}


@dataclass
class Trial:
    """One drill under way."""

    bench: Bench
    sabotaged: bool
    seen: list[str] = field(default_factory=list)

    def fault(self, cause: Callable[[], object]) -> None:
        if not self.sabotaged:
            cause()

    def disturb(self, **values: Any) -> None:
        self.fault(lambda: self.bench.ask("rig", **values))

    def expect(self, what: str, within_s: float, condition: Callable[[], object]) -> None:
        self.seen.append(f"{what} after {self.bench.wait(condition, within_s, what):.1f} s")

    def check(self, what: str, holds: object) -> None:
        if not holds:
            raise NotSeenError(f"not so: {what}")
        self.seen.append(what)


class Drill(NamedTuple):
    name: str
    line: str
    expected: str
    steps: Callable[[Trial], None]
    short: bool = False


@dataclass(frozen=True)
class Outcome:
    name: str
    result: Literal["passed", "failed", "not run"]
    expected: str
    seen: list[str]
    seconds: float


def _calm(bench: Bench) -> None:
    """Undo every disturbance, and wait for a line without alarms."""
    if bench.daemon.poll() is not None:
        bench.start()
    if switches := bench.ask("status")["disturbances"]:
        bench.ask("rig", **dict.fromkeys(switches, False))
    ready = Status.VALID | Status.AUTOMATIC
    bench.wait(
        lambda: bench.alarms <= {"behind"} and (not bench.config.gap or bench.has(ready)),
        20,
        "a calm line to begin with",
    )


def _run(drill: Drill, trial: Trial) -> Outcome:
    start, passed = time.monotonic(), True
    try:
        _calm(trial.bench)
        drill.steps(trial)
    except (NotSeenError, OSError, ValueError) as error:
        passed = False
        trial.seen.append(str(error))
    return Outcome(
        drill.name,
        "passed" if passed else "failed",
        drill.expected,
        trial.seen,
        round(time.monotonic() - start, 1),
    )


def run_drills(
    drills: Sequence[Drill],
    sabotaged: Collection[str],
    model_for: Callable[[str], Path],
    scratch: Path,
) -> Iterator[Outcome]:
    logging.getLogger("pymodbus.logging").disabled = logging.getLogger("pymodbus").disabled = True
    for line, group in groupby(drills, lambda drill: drill.line):
        folder = scratch / line
        folder.mkdir()
        if line == "genicam" and not build.compiler():
            yield from (
                Outcome(d.name, "not run", d.expected, ["the virtual camera needs a C compiler"], 0)
                for d in group
            )
            continue
        if line == "genicam":
            build.build(folder)
        model = json.dumps(str(model_for("slab" if line == "slab" else "granular")))
        head = f'name = "drill"\nmodel = {model}\nstream.bind = "{free_address("127.0.0.1:0")}"\n'
        (folder / "line.toml").write_text(head + _LINES[line])
        with closing(Bench(folder / "line.toml")) as bench:
            bench.start()
            yield from (_run(drill, Trial(bench, drill.name in sabotaged)) for drill in group)
