"""A simulated line as a camera, with the disturbances that can be done to it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from inspector_drivers.clock import Clock, SystemClock
from inspector_drivers.frames import Frame
from inspector_drivers.names import unknown
from inspector_drivers.paced import PacedCamera
from inspector_models.arrays import Array
from inspector_simulators import mill, stone
from inspector_simulators.plant import RollStand


class Rig(PacedCamera):
    SWITCHES: ClassVar[tuple[str, ...]] = (
        "unplugged",
        "strobe_dead",
        "defocused",
        "empty",
        "plc_off",
    )

    def __init__(self, clock: Clock, seed: int, rate_hz: float) -> None:
        super().__init__(self._frame, rate_hz, clock)
        self._seed = seed
        self.disturbances = dict.fromkeys(self.SWITCHES, False)
        self._render(0)  # Compiles its kernels.

    def apply(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Set switches, stall the caller (`stall_s`) or step the time of day (`clock_step_s`)."""
        for name, value in values.items():
            if name == "stall_s":
                self._clock.sleep(min(float(value), 10))
            elif name == "clock_step_s" and isinstance(self._clock, SystemClock):
                self._clock.offset_ns += round(1e9 * min(max(float(value), -1e6), 1e6))
            elif name in self.disturbances:
                self.disturbances[name] = bool(value)
            else:
                raise ValueError(unknown("disturbance", name, self.disturbances))
        self.problem = (
            "The camera is lost; check its cable" if self.disturbances["unplugged"] else None
        )
        return {"plc_off": self.disturbances["plc_off"]}

    def _frame(self, number: int) -> Frame:
        if self.problem:
            return Frame(
                number, 0, "simulator", None, problem="The trigger came while the camera was away"
            )
        return Frame(number, 0, "simulator", self._render(number))

    def _render(self, number: int) -> Array:
        raise NotImplementedError


class MillRig(Rig):
    SWITCHES = (*Rig.SWITCHES, "hard_wheat", "dust", "bran", "frozen", "stuck_rolls")

    def __init__(
        self,
        clock: Clock,
        seed: int,
        rate_hz: float | None,
        gap_mm: float = 0.4,
        hardness: float = 0,
    ) -> None:
        self.stand = RollStand(1000 * gap_mm, np.random.default_rng([seed, 3]), hardness=hardness)
        self._last: Array | None = None
        super().__init__(clock, seed, rate_hz or 25)
        self.disturbances["hard_wheat"] = hardness > 0

    def apply(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Also take `setpoint_um`, and answer with `position_um`."""
        self.stand.advance(self._clock.monotonic())
        others = dict(values)
        self.stand.setpoint_um = float(others.pop("setpoint_um", self.stand.setpoint_um))
        answer = super().apply(others)
        self.stand.stuck = self.disturbances["stuck_rolls"]
        if "hard_wheat" in values:
            self.stand.hardness = float(self.disturbances["hard_wheat"])
        return answer | {"position_um": self.stand.position_um}

    def _render(self, number: int) -> Array:
        on, stock = self.disturbances, mill.Mill(self.stand.advance(self._clock.monotonic()) / 1000)
        changes: dict[str, dict[str, Any]] = {
            "strobe_dead": {"light": 0.0},
            "defocused": {"defocus_px": 2.5},
            "empty": {"particles": 0},
            "dust": {"dust_specks": 14},
            "bran": {"bran_share": 0.6},
        }
        for name in filter(on.get, changes):
            stock = replace(stock, **changes[name])
        if self._last is None or not on["frozen"]:
            self._last = mill.render(stock, np.random.default_rng([self._seed, number, 1]))[0]
        return self._last


class SlabRig(Rig):
    """Slabs of every colour and density of veins, at random."""

    def __init__(self, clock: Clock, seed: int, rate_hz: float | None) -> None:
        super().__init__(clock, seed, rate_hz or 2)

    def _render(self, number: int) -> Array:
        on, rng = self.disturbances, np.random.default_rng([self._seed, number, 1, 1])
        line = stone.StoneLine(
            light=0.0 if on["strobe_dead"] else 1.0,
            defocus_px=4 if on["defocused"] else 0.5,
            empty=on["empty"],
        )
        colour, veins = rng.choice(list(stone.COLOURS)), rng.choice(list(stone.VEINS))
        return stone.render(line, colour, veins, rng)[0]
