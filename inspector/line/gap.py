"""Advice for the roll gap: absolute setpoints, a step at a time, and a hold whenever in doubt."""

import math
from collections import deque
from typing import NamedTuple

from inspector.contracts.messages import Gap
from inspector.line import config

_GAIN = 0.8
_SIGMAS = 2.5
_POOLED = (1, 2, 4, 8)  # Windows: a large deviation shows in one, a small one in several.
_AT_REST_UM = 3  # A readback that wanders this much has not moved.


class Plant(NamedTuple):
    """What the PLC says."""

    alive: bool
    permit: bool
    readback_um: int | None
    may_act: bool
    """False for simulated results, unless the PLC rehearses."""


class Move(NamedTuple):
    from_um: int
    to_um: int
    deviation_um: float


class GapController:
    """Has no clock and does no input or output: `update` is told the time and the plant."""

    def __init__(self, settings: config.Gap) -> None:
        self._settings = settings
        self._windows: deque[tuple[float, float]] = deque(maxlen=max(_POOLED))
        self._doubt: str | None = "starting"
        self._settled_at = self._trusted_from = -math.inf
        self._rest: int | None = None
        self._base: int | None = None
        self._setpoint: int | None = None
        self._pending: tuple[Move, float] | None = None
        self._deviation: float | None = None
        self.stuck = False
        """The rolls did not follow a move. A new permit clears it, as does `resume`."""
        self.gap = Gap(
            setpoint_um=None,
            readback_um=None,
            mode="holding",
            valid=False,
            reason="starting",
            deviation_um=None,
        )

    def observe(self, deviation_um: float, error_um: float, started_s: float) -> None:
        """Take in a window that can be trusted, whose first frame was exposed at `started_s`."""
        self._deviation = deviation_um
        if started_s >= self._trusted_from:
            self._doubt = None
            if started_s >= self._settled_at and not self._pending:
                self._windows.append((deviation_um, error_um))

    def distrust(self, reason: str, now: float) -> None:
        """Hold until a whole window from after now can be trusted."""
        self._doubt, self._trusted_from, self._deviation = reason, now, None
        self._windows.clear()

    def resume(self) -> None:
        self.stuck = False

    def update(self, now: float, plant: Plant | None) -> Move | None:
        """Bring `gap` up to date, and return any move begun. `plant` is None without a PLC."""
        readback = plant.readback_um if plant and plant.alive else None
        if plant and not plant.permit:
            self.stuck, self._base = False, None
        if readback is not None:
            self._watch_rolls(now, readback)
        if reason := self._hold_reason(plant, readback):
            self._pending = self._setpoint = None
            self._windows.clear()
            within = (
                readback is not None and self._settings.min_um <= readback <= self._settings.max_um
            )
            self._publish("holding", reason, readback if within else None, readback, valid=False)
            return None
        if plant is None or readback is None:
            self._publish("advisory", "no_plc", None, None, valid=False)
            return None
        deviation = self._significant_deviation()
        if not (plant.permit and plant.may_act):
            self._pending = self._setpoint = None
            reason = "no_permit" if plant.may_act else "simulated"
            self._publish(
                "advisory", reason, self._step(readback, deviation), readback, plant.may_act
            )
            return None
        return self._control(now, readback, deviation)

    def _control(self, now: float, readback: int, deviation: float) -> Move | None:
        self._base = readback if self._base is None else self._base
        if self._setpoint is None:
            self._setpoint = readback  # The takeover is bumpless.
        move, wanted = None, self._step(readback, deviation)
        if wanted != readback and not self._pending:
            move = Move(readback, wanted, deviation)
            self._setpoint, self._pending = wanted, (move, now + self._settings.follow_s)
            self._settled_at = now + self._settings.delay_s
            self._windows.clear()
        limited = abs(deviation) * _GAIN >= 1 and wanted == readback
        self._publish(
            "automatic", "at_limit" if limited else None, self._setpoint, readback, valid=True
        )
        return move

    def _watch_rolls(self, now: float, readback: int) -> None:
        if self._rest is None or abs(readback - self._rest) > _AT_REST_UM:
            if self._rest is not None:  # What falls now was ground at the old gap.
                self._settled_at = now + self._settings.delay_s
                self._windows.clear()
            self._rest = readback
        if self._pending:
            move, deadline = self._pending
            size, short = abs(move.to_um - move.from_um), abs(move.to_um - readback)
            if short <= min(size / 2, max(_AT_REST_UM, size / 4)):
                self._pending, self._settled_at = None, now + self._settings.delay_s
            elif now > deadline or short > self._settings.step_um + _AT_REST_UM:
                self.stuck = True
        elif self._setpoint is not None and abs(readback - self._setpoint) > max(
            _AT_REST_UM, self._settings.step_um / 4
        ):
            self._setpoint = None  # Someone moved the rolls; go on from there.
        if self._setpoint is not None:
            self._setpoint = min(
                max(self._setpoint, readback - self._settings.step_um),
                readback + self._settings.step_um,
            )

    def _hold_reason(self, plant: Plant | None, readback: int | None) -> str | None:
        if plant and not plant.alive:
            return "plc_lost"
        if plant and readback is None:
            return "no_readback"
        if readback is not None and not self._settings.min_um <= readback <= self._settings.max_um:
            return "outside_limits"
        return "not_following" if self.stuck else self._doubt

    def _significant_deviation(self) -> float:
        """Return the mean of the fewest recent windows that is surely past the deadband; else 0."""
        windows = list(self._windows)
        for count in (count for count in _POOLED if count <= len(windows)):
            deviations, errors = zip(*windows[-count:], strict=True)
            mean, error = sum(deviations) / count, math.hypot(*errors) / count
            if abs(mean) > self._settings.deadband_um + _SIGMAS * error:
                # A mean that has just crossed the line has usually been helped by its noise.
                return mean - math.copysign(error, mean)
        return 0.0

    def _step(self, readback: int, deviation: float) -> int:
        settings = self._settings
        low, high = (
            max(settings.min_um, readback - settings.step_um),
            min(settings.max_um, readback + settings.step_um),
        )
        if self._base is not None:  # Rolls that stand past the trim may only come back.
            low = max(low, min(self._base - settings.trim_um, readback))
            high = min(high, max(self._base + settings.trim_um, readback))
        return min(max(round(readback - _GAIN * deviation), low), high)

    def _publish(
        self, mode: str, reason: str | None, setpoint: int | None, readback: int | None, valid: bool
    ) -> None:
        deviation = None if self._deviation is None else round(self._deviation, 1)
        values = {
            "setpoint_um": setpoint,
            "readback_um": readback,
            "mode": mode,
            "valid": valid,
            "reason": reason,
            "deviation_um": deviation,
        }
        if values != vars(self.gap):
            self.gap = Gap.model_validate(values)
