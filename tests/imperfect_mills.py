"""The gap controller on seeded mills, each imperfect in its way. Windows are drawn, not seen."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from inspector.contracts import codes
from inspector.products.granular.mill.controller import GapController, Plant
from inspector.products.granular.mill.settings import GapSettings
from inspector.products.granular.mill.target import Deviation
from inspector_simulators.plant import PositionSensor, RollStand
from inspector_simulators.settings import PlantSettings

SETTINGS = GapSettings(target_class="0.40")
WINDOW_S = 2.0
WINDOW_ERROR_UM = 5.0  # About that of the simulated mill's model, over 50 frames.


def random_plant(rng):
    return PlantSettings(
        gain=math.exp(rng.uniform(math.log(0.3), math.log(3))),
        delay_s=rng.uniform(0.5, 3) * SETTINGS.delay_s,
        backlash_um=rng.uniform(0, 80),
        stiction_um=rng.uniform(0, 4),
        readback_offset_um=rng.uniform(-30, 30),
        readback_noise_um=rng.uniform(0, 5),
        readback_step_um=rng.choice([1, 2, 5, 10]),
        readback_drift_um_per_h=rng.uniform(-5, 5),
        readback_dropouts_per_h=rng.uniform(0, 20),
        scan_s=rng.uniform(0.1, 0.2),
        scan_jitter_s=rng.uniform(0, 0.1),
    )


class ImperfectMill:
    def __init__(self, plant, rng, settings=SETTINGS):
        self.plant = plant
        self.rng = rng
        self.controller = GapController(settings)
        self.stand = RollStand(400, rng, plant)
        self.stand.wanders = False
        self._sensor = PositionSensor(plant, rng)
        self._seen = deque()
        self._window_began = self.now = 0.0
        self.permit = True
        self.readback_fault_um = 0
        self.on_target_um = 400.0
        """The product is on target whatever the rolls do while this is None."""
        self.error_um = 0.0
        self.changes = []
        self.unreported = 0
        self.positions = []

    @property
    def alarm(self):
        reason = self.controller.gap.reason
        return reason if reason and codes.Trait.ALARM in codes.of(reason).traits else None

    def run(self, seconds):
        """Return the product's true error at each scan."""
        end = self.now + seconds
        errors = []
        self.positions = []
        while self.now < end:
            self.now += self.plant.scan_s + self.plant.scan_jitter_s * self.rng.random()
            self._look()
            self._scan()
            errors.append(self.error_um)
            self.positions.append(self.stand.position_um)
        return np.array(errors)

    def _look(self):
        ground_um = self.stand.advance(self.now)
        self.error_um = 0.0 if self.on_target_um is None else ground_um - self.on_target_um
        self._seen.append(self.error_um)
        if self.now >= self._window_began + WINDOW_S:
            seen_um = self.rng.normal(sum(self._seen) / len(self._seen), WINDOW_ERROR_UM)
            self.controller.observe(Deviation(seen_um, WINDOW_ERROR_UM), self._window_began)
            self._seen.clear()
            self._window_began = self.now

    def _scan(self):
        readback = self._sensor.read(self.stand.position_um + self.readback_fault_um, self.now)
        before = self.controller.gap
        changes = self.controller.update(self.now, Plant(True, self.permit, readback or None, True))
        self.changes += changes
        gap = self.controller.gap
        advised = "advisory" in (before.mode, gap.mode)
        if before.setpoint_um not in (None, gap.setpoint_um) and not advised:
            self.unreported += not changes or changes[-1].to_um != gap.setpoint_um
        if gap.mode == "automatic":
            self.stand.setpoint_um = gap.setpoint_um


@dataclass
class Trial:
    unreported_changes: int
    past_trim_um: float
    wander_um: float
    back: bool
    alarm: str | None


def trial(seed, quiet_s=3600):
    """Take over, run on target, then disturb the mill by as much as needs half the trim."""
    rng = np.random.default_rng([12, seed])
    mill = ImperfectMill(random_plant(rng), rng)
    mill.on_target_um = None
    mill.run(25)
    mill.on_target_um = mill.stand.advance(mill.now)
    left_at = mill.stand.position_um
    mill.run(quiet_s)
    wander = max(abs(position - left_at) for position in mill.positions)
    mill.stand.hardness = rng.choice([-1, 1]) * mill.plant.gain * SETTINGS.trim_um / 200
    errors = mill.run(600)
    centre = next(change.to_um for change in mill.changes if change.cause == "takeover")
    farthest = max(abs(change.to_um - centre) for change in mill.changes)
    back = abs(errors[-1]) <= 20
    return Trial(mill.unreported, max(farthest - SETTINGS.trim_um, 0), wander, back, mill.alarm)
