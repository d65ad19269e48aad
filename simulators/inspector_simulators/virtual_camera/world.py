"""The virtual camera's registers and surroundings, in a file that outlasts any one process."""

import time
from pathlib import Path

import numpy as np

from inspector_simulators.virtual_camera.features import BANKS, FEATURES, INDEX

_FAULTS = ("unplugged", "hangs", "crashes", "busy", "silent", "plain", "no_chunks", "no_counters")
_SWITCHES = (*_FAULTS, "pulses", "triggers", "flashes", "seed")
_PULSE_TIMES = 4096


class Switch:
    def __set_name__(self, _owner: type, name: str) -> None:
        self._index = _SWITCHES.index(name)

    def __get__(self, world: "World", _owner: type) -> int:
        return int(world.memory[self._index])

    def __set__(self, world: "World", value: int) -> None:
        world.memory[self._index] = value


class World:
    """Any process may open this, to send triggers, cause faults and see what the camera did."""

    unplugged = Switch()
    hangs = Switch()
    crashes = Switch()
    busy = Switch()
    """Whether another program holds it."""
    silent = Switch()
    """Whether its stream brings nothing until it is started again."""
    no_chunks = Switch()
    no_counters = Switch()
    """Whether only a chunk has the count of triggers."""
    plain = Switch()
    """Whether the camera lacks counters, chunks and a strobe timer, as cheap ones do."""
    pulses = Switch()
    """How many have come on Line0."""
    triggers = Switch()
    """How many the camera has made itself, by software or its timer."""
    flashes = Switch()
    seed = Switch()

    def __init__(self, producer: Path) -> None:
        path = producer.with_suffix(".state")
        size = len(_SWITCHES) + BANKS * len(FEATURES) + _PULSE_TIMES
        fresh = not path.exists() or path.stat().st_size != 8 * size
        self.memory = np.asarray(np.memmap(path, np.float64, "w+" if fresh else "r+", shape=size))
        self._registers = self.memory[len(_SWITCHES) : -_PULSE_TIMES].reshape(-1, BANKS)
        self._pulse_times = self.memory[-_PULSE_TIMES:]
        if fresh:
            self.power_cycle()

    def power_cycle(self) -> None:
        self._registers[:] = [[feature.default] for feature in FEATURES.values()]
        self.triggers = -self.pulses

    def pulse(self, when_s: float | None = None) -> None:
        if when_s is None:
            when_s = time.monotonic()
        self._pulse_times[self.pulses % _PULSE_TIMES] = when_s
        self.pulses += 1

    def pulse_time(self, index: int) -> float:
        return float(self._pulse_times[index % _PULSE_TIMES])

    def get(self, name: str, bank: int | None = None) -> float:
        return float(self._registers[INDEX[name], self._bank(name) if bank is None else bank])

    def set(self, name: str, value: float) -> None:
        self._registers[INDEX[name], self._bank(name)] = value

    def choice(self, name: str, bank: int | None = None) -> str:
        value = self.get(name, bank)
        return next(key for key, number in FEATURES[name].choices.items() if number == value)

    def _bank(self, name: str) -> int:
        selector = FEATURES[name].selector
        return int(self.get(selector)) if selector else 0
