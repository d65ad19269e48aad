"""Run drills, each on the kind of line that it needs."""

import json
import logging
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple

from inspector.contracts.registers import Status
from inspector.drills.running_line import IMPERFECT_PLANT, NotSeenError, RunningLine
from inspector.runtime.resources import free_address
from inspector_simulators.rig import MillRig
from inspector_simulators.virtual_camera import build

WINDOW_S = 1.0
IN_CONTROL = Status.VALID | Status.AUTOMATIC
_REHEARSED = f'camera.kind = "simulator"\ncamera.plc = true\nmodbus.bind = 0\n{IMPERFECT_PLANT}'
_ON_THE_WORLDS_CLOCK = ("inspector.drills.simulated_clock",)
_LINES = {
    "mill": f"""{_REHEARSED}
        window = 25
        gap.target_class = "0.40"
        web.bind = 0
        recording = {{ continuous = true, quota_mb = 200, ring_mb = 32 }}
    """,
    "slab": f"{_REHEARSED}camera.rate_hz = 6\nweb.bind = 0",
    "genicam": """
        [camera]
        kind = "genicam"
        producer = "virtual.cti"
        trigger = "timer"
        rate_hz = 25
        exposure_us = 100
        strobe.length_us = 20
        nodes = { SimulatedClockDrift = -20, SimulatedTransferTime = 8000 }
    """,
}


@dataclass
class Trial:
    """One drill under way."""

    line: RunningLine
    sabotaged: bool
    seen: list[str] = field(default_factory=list)

    def fault(self, cause: Callable[[], object]) -> None:
        if not self.sabotaged:
            cause()

    def disturb(self, name: str, value: float = 1) -> None:
        if not self.sabotaged:
            self.line.world[name] = value

    def expect(self, what: str, within_s: float, condition: Callable[[], object]) -> None:
        self.seen.append(f"{what} after {self.line.wait(condition, within_s, what):.1f} s")

    def check(self, what: str, holds: object) -> None:
        if not holds:
            raise NotSeenError(f"not so: {what}")
        self.seen.append(what)


class Drill(NamedTuple):
    name: str
    kind: str
    """Of line."""
    expected: str
    steps: Callable[[Trial], None]
    short: bool = False


@dataclass(frozen=True)
class DrillReport:
    name: str
    result: Literal["passed", "failed", "not run"]
    expected: str
    seen: list[str]
    seconds: float


def _calm(line: RunningLine) -> None:
    """Undo every disturbance, and wait for a line without alarms."""
    if line.daemon.poll() is not None:
        line.start()
    if line.config.camera.kind == "simulator":
        for name in MillRig.DISTURBANCES:
            line.world[name] = False

    def is_calm() -> bool:
        in_control = not line.health["gap"] or line.has(IN_CONTROL)
        return in_control and line.alarms <= {"behind"}

    line.wait(is_calm, 20, "a calm line to begin with")


def _run(drill: Drill, trial: Trial) -> DrillReport:
    start = time.monotonic()
    result: Literal["passed", "failed"] = "passed"
    try:
        _calm(trial.line)
        drill.steps(trial)
    except (NotSeenError, OSError, ValueError) as error:
        result = "failed"
        trial.seen.append(str(error))
    seconds = round(time.monotonic() - start, 1)
    return DrillReport(drill.name, result, drill.expected, trial.seen, seconds)


def run_drills(
    drills: Sequence[Drill],
    sabotaged: Collection[str],
    model_for: Callable[[str], Path],
    scratch: Path,
) -> Iterator[DrillReport]:
    logging.getLogger("pymodbus.logging").disabled = logging.getLogger("pymodbus").disabled = True
    for kind, group in groupby(drills, lambda drill: drill.kind):
        folder = scratch / kind
        folder.mkdir()
        if kind == "genicam" and not build.compiler():
            seen = ["the virtual camera needs a C compiler"]
            yield from (DrillReport(each.name, "not run", each.expected, seen, 0) for each in group)
            continue
        if kind == "genicam":
            build.build(folder)
        model = json.dumps(str(model_for("slab" if kind == "slab" else "granular")))
        head = f'name = "drill"\nmodel = {model}\nstream.bind = "{free_address("127.0.0.1:0")}"\n'
        (folder / "line.toml").write_text(head + _LINES[kind])
        with closing(RunningLine(folder / "line.toml", _ON_THE_WORLDS_CLOCK)) as line:
            line.start()
            yield from (_run(drill, Trial(line, drill.name in sabotaged)) for drill in group)
