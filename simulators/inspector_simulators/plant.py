"""The rolls: an actuator with lag, stiction and backlash, its sensor, and the way to the camera."""

import math
from collections import deque

import numpy as np

from inspector_simulators.settings import PlantSettings

_STEP_S = 0.04
_LAG_S = 0.5
_WEAR_UM_PER_S = 10 / 3600
_DRIFT_UM = 4.0
_DRIFT_S = 600.0
_AT_REST_UM = 0.05
_DROPOUT_S = 0.2


class RollStand:
    def __init__(
        self,
        gap_um: float,
        rng: np.random.Generator,
        plant: PlantSettings | None = None,
        hardness: float = 0.0,
    ) -> None:
        self._rng = rng
        self._plant = plant or PlantSettings()
        self._first_gap_um = gap_um
        self.hardness = hardness
        """Wheat harder by 1 breaks as if the gap were 100 µm wider."""
        self.stuck = False
        self.wanders = True
        """Whether the rolls wear and the wheat drifts."""
        self._wander_um = self._drift_um = 0.0
        self._moving = False
        self._now: float | None = None
        self._falling: deque[float] = deque()
        self.place(gap_um)

    def place(self, gap_um: float) -> None:
        """Set the rolls by hand."""
        self.setpoint_um = self._gap_um = gap_um
        self.position_um = gap_um
        """The actuator's, which is what the PLC's sensor measures."""

    @property
    def ground_um(self) -> float:
        """The gap that would give the product now leaving the rolls, from usual wheat."""
        moved_um = self._plant.gain * (self._gap_um - self._first_gap_um)
        wheat_um = self._drift_um + 100 * self.hardness
        return self._first_gap_um + moved_um + self._wander_um + wheat_um

    def advance(self, now: float) -> float:
        """Return `ground_um` of the product that is in front of the camera."""
        if self._now is None:
            self._now = now
            self._falling.extend([self.ground_um] * (1 + round(self._plant.delay_s / _STEP_S)))
        while self._now + _STEP_S <= now:
            self._now += _STEP_S
            self._move()
            if self.wanders:
                self._wander()
            self._falling.append(self.ground_um)
            self._falling.popleft()
        return self._falling[0]

    def _move(self) -> None:
        short_um = self.setpoint_um - self.position_um
        breaks_free = abs(short_um) > self._plant.stiction_um
        self._moving = breaks_free or (self._moving and abs(short_um) > _AT_REST_UM)
        if self._moving and not self.stuck:
            self.position_um += short_um * (1 - math.exp(-_STEP_S / _LAG_S))
            play = self._plant.backlash_um / 2
            self._gap_um = min(max(self._gap_um, self.position_um - play), self.position_um + play)

    def _wander(self) -> None:
        self._wander_um += _WEAR_UM_PER_S * _STEP_S
        pull = _STEP_S / _DRIFT_S
        self._drift_um += self._rng.normal(-pull * self._drift_um, _DRIFT_UM * math.sqrt(2 * pull))


class PositionSensor:
    """What the PLC reads back of the actuator's position."""

    def __init__(self, plant: PlantSettings, rng: np.random.Generator) -> None:
        self._plant = plant
        self._rng = rng
        self._started_s: float | None = None
        self._dropout_s = math.inf

    def read(self, position_um: float, now: float) -> int:
        """Return 0 during a dropout."""
        plant = self._plant
        if self._started_s is None:
            self._started_s = now
            self._plan_dropout(now)
        if now > self._dropout_s + _DROPOUT_S:
            self._plan_dropout(now)
        if now >= self._dropout_s:
            return 0
        drift_um = plant.readback_drift_um_per_h * (now - self._started_s) / 3600
        error_um = self._rng.normal(plant.readback_offset_um + drift_um, plant.readback_noise_um)
        steps = round((position_um + error_um) / plant.readback_step_um)
        return min(max(round(steps * plant.readback_step_um), 0), 0xFFFF)

    def _plan_dropout(self, now: float) -> None:
        if rate := self._plant.readback_dropouts_per_h:
            self._dropout_s = now + self._rng.exponential(3600 / rate)
