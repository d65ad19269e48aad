"""The surroundings of a simulated line: its camera, its PLC, the page and a drill all act here."""

import time
from pathlib import Path

import numpy as np

from inspector_drivers.clock import SystemClock
from inspector_drivers.names import unknown
from inspector_simulators.settings import SimulatorSettings

_NAMES = (
    "unplugged",
    "strobe_dead",
    "defocused",
    "empty",
    "frozen",
    "plc_off",
    "hard_wheat",
    "dust",
    "bran",
    "stuck_rolls",
    "cracks",
    "holes",
    "stains",
    "breaks",
    "lamp_aged",
    "lamp_failing",
    "setpoint_um",  # From the PLC to the actuator.
    "position_um",  # From the actuator to the PLC; 0 where there are no rolls.
    "started_s",  # When trigger 0 came, on the monotonic clock; 0 before.
    "rate_hz",
    "clock_step_s",  # Of the time of day.
)


class World:
    """Numbers by name. With a path they lie in a file, which every process may open."""

    def __init__(self, path: Path | None = None) -> None:
        self._values = np.zeros(len(_NAMES))
        if path:
            if not path.exists() or path.stat().st_size != self._values.nbytes:
                path.write_bytes(self._values.tobytes())
            self._values = np.asarray(np.memmap(path, np.float64, "r+"))

    def reset(self, settings: SimulatorSettings) -> None:
        self._values[:] = 0
        self["hard_wheat"] = settings.hardness > 0

    def __getitem__(self, name: str) -> float:
        return float(self._values[_place(name)])

    def __setitem__(self, name: str, value: float) -> None:
        self._values[_place(name)] = value


def _place(name: str) -> int:
    if name not in _NAMES:
        raise ValueError(unknown("disturbance", name, _NAMES))
    return _NAMES.index(name)


class SteppingClock(SystemClock):
    """The machine's clock, with a time of day that the world can step."""

    def __init__(self, world: World) -> None:
        self._world = world

    def utc_ns(self) -> int:
        return time.time_ns() + round(1e9 * self._world["clock_step_s"])
