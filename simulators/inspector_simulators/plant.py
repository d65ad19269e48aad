"""The rolls: an actuator with lag and backlash, wear, drifting wheat, and the way to the camera."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

_STEP_S = 0.04
_LAG_S, _BACKLASH_UM = 0.5, 4.0
_WEAR_UM_PER_S = 10 / 3600
_DRIFT_UM, _DRIFT_S = 4.0, 600.0


@dataclass
class RollStand:
    setpoint_um: float
    rng: np.random.Generator
    delay_s: float = 3.0
    hardness: float = 0.0
    """Wheat harder by 1 breaks as if the gap were 100 µm wider."""
    stuck: bool = False
    _now: float | None = None
    _falling: deque[float] = field(default_factory=deque)

    def __post_init__(self) -> None:
        self.position_um = self._gap_um = self.setpoint_um
        """The actuator's, which is what the PLC reads back."""
        self._wear_um = self._drift_um = 0.0

    @property
    def ground_um(self) -> float:
        """The gap that would give the product now leaving the rolls, from usual wheat."""
        return self._gap_um + self._wear_um + self._drift_um + 100 * self.hardness

    def advance(self, now: float) -> float:
        """Return `ground_um` of the product that is in front of the camera."""
        if self._now is None:
            self._now = now
            self._falling.extend([self.ground_um] * (1 + round(self.delay_s / _STEP_S)))
        while self._now + _STEP_S <= now:
            self._now += _STEP_S
            if not self.stuck:
                self.position_um += (self.setpoint_um - self.position_um) * (
                    1 - math.exp(-_STEP_S / _LAG_S)
                )
            play = _BACKLASH_UM / 2
            self._gap_um = min(max(self._gap_um, self.position_um - play), self.position_um + play)
            self._wear_um += _WEAR_UM_PER_S * _STEP_S
            pull = _STEP_S / _DRIFT_S
            self._drift_um += self.rng.normal(
                -pull * self._drift_um, _DRIFT_UM * math.sqrt(2 * pull)
            )
            self._falling.append(self.ground_um)
            self._falling.popleft()
        return self._falling[0]
