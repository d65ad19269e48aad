"""A PLC's program for the mill and for the slab sorter, as in deploy/plc."""

import math
from collections.abc import Mapping

import numpy as np

from inspector_simulators.plant import PositionSensor
from inspector_simulators.settings import SimulatorSettings
from inspector_simulators.world import World

FIRST_PART_ID = 100_000
_HEARTBEAT_S = 0.25
_SILENCE_S = 2.0
# Written from the released register map, as a real PLC's program is, and not from its source.
_VALID_AND_AUTOMATIC = 0x0003
_RESULT_WAITING = 0x0004
_PLC_ALIVE = 0x0080


class Program:
    """One scan reads the line's outputs, works the plant, and returns the inputs to write."""

    def __init__(self, settings: SimulatorSettings, world: World) -> None:
        self._plant = settings.plant
        self._world = world
        self._rng = np.random.default_rng([settings.seed, 4])
        self._sensor = PositionSensor(settings.plant, self._rng)
        self._heartbeat = -1
        self._heard_s = 0.0
        self._boot_id = 0
        self._acknowledged = 0
        self._seen_off = False

    def pause_s(self) -> float:
        """Return the time until the next scan."""
        return self._plant.scan_s + self._rng.uniform(0, self._plant.scan_jitter_s)

    def scan(self, outputs: Mapping[str, int], now: float) -> dict[str, int]:
        if outputs["heartbeat"] != self._heartbeat:
            self._heartbeat = outputs["heartbeat"]
            self._heard_s = now
        status = outputs["status"] if now - self._heard_s < _SILENCE_S else 0
        if outputs["boot_id"] != self._boot_id:
            self._boot_id = outputs["boot_id"]
            self._seen_off = False
        # The permit is taken away until the line has seen that, and then given anew.
        permit = self._seen_off
        self._seen_off = self._seen_off or bool(status & _PLC_ALIVE)
        if status & _VALID_AND_AUTOMATIC == _VALID_AND_AUTOMATIC:
            self._world["setpoint_um"] = outputs["gap_setpoint_um"]
        if status & _RESULT_WAITING:
            self._acknowledged = outputs["result_number"]
        position_um = self._world["position_um"]
        return {
            "plc_heartbeat": int(now / _HEARTBEAT_S) % 0x10000,
            "permit": int(permit),
            "rehearsal": 1,
            "gap_readback_um": self._sensor.read(position_um, now) if position_um else 0,
            "part_id": 0 if position_um else self._next_part_id(now),
            "acknowledge": self._acknowledged,
        }

    def _next_part_id(self, now: float) -> int:
        """The PLC counts the slabs as they pass the trigger's sensor."""
        if not self._world["started_s"]:
            return FIRST_PART_ID if self._world["rate_hz"] else 0
        passed = math.floor((now - self._world["started_s"]) * self._world["rate_hz"]) + 1
        return FIRST_PART_ID + passed
