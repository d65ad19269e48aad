"""A simulated line as a camera, with the disturbances that can be done to it."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from inspector_drivers.clock import Clock
from inspector_drivers.frames import Bookmark, Frame
from inspector_drivers.paced import PacedCamera
from inspector_models.arrays import Array
from inspector_simulators import mill, stone, stone_faults
from inspector_simulators.plant import RollStand
from inspector_simulators.settings import SimulatorSettings
from inspector_simulators.world import World

_MILL_CHANGES: dict[str, dict[str, Any]] = {
    "strobe_dead": {"light": 0.0},
    "defocused": {"defocus_px": 2.5},
    "empty": {"particles": 0},
    "dust": {"dust_specks": 14},
    "bran": {"bran_share": 0.6},
}
_SLAB_FAULTS = {
    "cracks": ("crack",),
    "holes": ("hole",),
    "stains": ("stain",),
    "breaks": stone_faults.BREAKS,
}
_LAMPS = {"lamp_failing": (0.76, 0.7, 0.62), "lamp_aged": (0.95, 0.91, 0.86)}


class Rig(PacedCamera, ABC):
    RATE_HZ: ClassVar[float]
    DISTURBANCES: ClassVar[tuple[str, ...]] = (
        "unplugged",
        "strobe_dead",
        "defocused",
        "empty",
        "frozen",
        "plc_off",
    )

    def __init__(
        self, settings: SimulatorSettings, world: World, clock: Clock, bookmark: Bookmark
    ) -> None:
        world["rate_hz"] = settings.rate_hz or self.RATE_HZ
        super().__init__(
            self._frame, world["rate_hz"], clock, bookmark, transfer_s=settings.plant.transfer_s
        )
        self.world = world
        self._seed = settings.seed
        self._last = self._render(0)  # Compiles its kernels.

    @property
    def problem(self) -> str | None:
        return "The camera is lost; check its cable" if self.world["unplugged"] else None

    def grab(self, timeout_s: float) -> Frame | None:
        frame = super().grab(timeout_s)
        self.world["started_s"] = self.bookmark.started_s or 0
        return frame

    def _frame(self, number: int) -> Frame:
        if self.problem:
            away = "The trigger came while the camera was away"
            return Frame(number, 0, "simulator", None, problem=away)
        if not self.world["frozen"]:
            self._last = self._render(number)
        return Frame(number, 0, "simulator", self._last)

    @abstractmethod
    def _render(self, number: int) -> Array: ...


class MillRig(Rig):
    RATE_HZ = 25
    DISTURBANCES = (*Rig.DISTURBANCES, "hard_wheat", "dust", "bran", "stuck_rolls")

    def __init__(
        self, settings: SimulatorSettings, world: World, clock: Clock, bookmark: Bookmark
    ) -> None:
        rng = np.random.default_rng([settings.seed, 3])
        self.stand = RollStand(1000 * settings.gap_mm, rng, settings.plant, settings.hardness)
        self._hard_wheat = settings.hardness > 0
        if world["position_um"]:  # The rolls stay where an earlier process left them.
            self.stand.place(world["position_um"])
        else:
            world["hard_wheat"] = self._hard_wheat
        self._ground_um = self.stand.ground_um
        super().__init__(settings, world, clock, bookmark)
        self._work_the_rolls()

    def grab(self, timeout_s: float) -> Frame | None:
        self._work_the_rolls()
        return super().grab(timeout_s)

    def _work_the_rolls(self) -> None:
        stand, world = self.stand, self.world
        self._ground_um = stand.advance(self._clock.monotonic())
        world["position_um"] = stand.position_um
        stand.setpoint_um = world["setpoint_um"] or stand.setpoint_um
        stand.stuck = bool(world["stuck_rolls"])
        if world["hard_wheat"] != self._hard_wheat:
            self._hard_wheat = bool(world["hard_wheat"])
            stand.hardness = float(self._hard_wheat)

    def _render(self, number: int) -> Array:
        stock = mill.Mill(self._ground_um / 1000)
        for name, changes in _MILL_CHANGES.items():
            if self.world[name]:
                stock = replace(stock, **changes)
        return mill.render(stock, np.random.default_rng([self._seed, number, 1]))[0]


class SlabRig(Rig):
    """Slabs of every colour and density of veins, at random."""

    RATE_HZ = 2
    DISTURBANCES = (*Rig.DISTURBANCES, *_SLAB_FAULTS, *_LAMPS)

    def __init__(
        self, settings: SimulatorSettings, world: World, clock: Clock, bookmark: Bookmark
    ) -> None:
        self._faulty_share = settings.faulty_share
        super().__init__(settings, world, clock, bookmark)

    def _fault(self, number: int) -> str | None:
        rng = np.random.default_rng([self._seed, number, 2])
        asked = [each for name in _SLAB_FAULTS if self.world[name] for each in _SLAB_FAULTS[name]]
        if not asked and rng.random() >= self._faulty_share:
            return None
        return str(rng.choice(asked or stone_faults.SURFACE + stone_faults.BREAKS))

    def _render(self, number: int) -> Array:
        rng = np.random.default_rng([self._seed, number, 1, 1])
        line = stone.StoneLine(
            light=0.0 if self.world["strobe_dead"] else 1.0,
            defocus_px=4 if self.world["defocused"] else 0.5,
            empty=bool(self.world["empty"]),
            tint=next((_LAMPS[name] for name in _LAMPS if self.world[name]), (1.0, 1.0, 1.0)),
            reference=True,
        )
        colour = rng.choice(list(stone.COLOURS))
        veins = rng.choice(list(stone.VEINS))
        return stone.render(line, colour, veins, rng, self._fault(number))[0]
