"""Advice for the roll gap: absolute setpoints, a step at a time, and a hold whenever in doubt.

The setpoint changes by a move, at a takeover, or for a hand on the rolls, and each is reported.
The readback is a measurement, with an offset of its own: it is never copied to the setpoint.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from inspector.contracts.messages import Gap
from inspector.products.granular.mill.pacing import Pacing
from inspector.products.granular.mill.readback import Readback
from inspector.products.granular.mill.settings import GapSettings
from inspector.products.granular.mill.target import Deviation

_ASTRAY_UM = 15  # More than a coarse sensor's steps and the rolls' stiction come to.
_ARRIVED_UM = 4
_NOISE_UM = 7  # Of the averaged readback, and of the offset that was learnt from it.
_MOST_OFFSET_UM = 50
_OFFSET_DRIFT_S = 300.0
_HAND_AT_REST_S = 1.0
_COASTING_S = 2.0  # The actuator may finish its travel after automatic control has ended.
_TRAVEL_SHOWS_S = 1.5  # From a new setpoint until the averaged readback shows the rolls' speed.


class Plant(NamedTuple):
    """What the PLC says."""

    alive: bool
    permit: bool
    readback_um: int | None
    may_act: bool
    """False for simulated results, unless the PLC rehearses."""


class Change(NamedTuple):
    """Of the setpoint."""

    cause: Literal["move", "takeover", "hand"]
    from_um: int | None
    to_um: int
    deviation_um: float | None


class _Coast(NamedTuple):
    """What the actuator may yet add to the offset, should automatic control end now."""

    until_s: float
    from_offset_um: float
    reach_um: float | None
    """Signed, as the rolls travel. None while their travel cannot have shown."""

    def explains(self, offset_um: float) -> bool:
        if self.reach_um is None:
            return True
        low_um, high_um = sorted((0, self.reach_um))
        return low_um - _ARRIVED_UM <= offset_um - self.from_offset_um <= high_um + _ARRIVED_UM


class GapController:
    """Has no clock and does no input or output: `update` is told the time and the plant."""

    def __init__(self, settings: GapSettings, offset_um: float = 0.0) -> None:
        self._settings = settings
        self._astray_um = max(_ASTRAY_UM, settings.step_um / 2)
        self.pacing = Pacing(settings)
        self._readback = Readback()
        self.offset_um = offset_um
        """What the readback shows above the setpoint while the rolls stand at that."""
        self._settled_offset_um = offset_um
        self._offset_limit_um = float(_MOST_OFFSET_UM)
        self._setpoint: int | None = None
        """Where the rolls are to stand; outside automatic control, where they were found."""
        self._applied_um = 0
        """The last setpoint of automatic control."""
        self._disputed_um: float | None = None
        """The position at which the rolls were found not to follow."""
        self._trim_centre: int | None = None
        self._doubt: str | None = "starting"
        self._deviation_um: float | None = None
        self._trusted_from = self._settled_at = self._updated_s = -math.inf
        self._arrive_by: float | None = None
        self._learning_left_s = 0.0
        """For so much more time under automatic control, the offset is being learnt."""
        self._coast: _Coast | None = None
        self._astray_since: float | None = None
        self._passing: tuple[float, float] = (-math.inf, 0.0)
        """When and where rolls that a hand turns were last seen to move."""
        self._stuck = False
        self._turned_far = False
        self._is_being_turned = False
        self.gap = _gap("holding", "starting", valid=False)
        self._begin_to_learn_offset()  # One from before a restart may be out of date.

    @property
    def position_um(self) -> float | None:
        """Where the rolls stand, on the setpoint's scale."""
        return None if self._readback.um is None else self._readback.um - self.offset_um

    def observe(self, deviation: Deviation, started_s: float) -> None:
        """Take in a window that can be trusted, whose first frame was exposed at `started_s`."""
        self._deviation_um = deviation.um
        if started_s >= self._trusted_from:
            self._doubt = None
            if started_s >= self._settled_at and self._arrive_by is None:
                self.pacing.observe(deviation)

    def distrust(self, reason: str, now: float) -> None:
        """Hold until a whole window from after now can be trusted."""
        self._doubt = reason
        self._trusted_from = now
        self._deviation_um = None
        self.pacing.forget_windows()

    def resume(self) -> None:
        """Go on after rolls that did not follow, were turned far, hunted or did no good."""
        self._stuck = False
        self._turned_far = False
        self.pacing.start_afresh()

    def update(self, now: float, plant: Plant | None) -> list[Change]:
        """Bring `gap` up to date. `plant` is None without a PLC."""
        raw_um = plant.readback_um if plant and plant.alive else None
        self._readback.update(now, raw_um)
        if plant and not plant.permit:
            self._trim_centre = None
            self._disputed_um = None
            self.resume()
        changes = list(self._watch_rolls(now))
        self._updated_s = now
        if plant and raw_um and plant.permit and plant.may_act and not self._hold_reason(plant):
            changes += self._control(now)
        gap = self._report(plant)
        if gap != self.gap:
            self.gap = gap
        return changes

    def _watch_rolls(self, now: float) -> Iterator[Change]:
        position = self.position_um
        self._is_being_turned = False
        if position is None:
            return
        if self._setpoint is None:
            self._setpoint = round(position)
        off_um = position - self._setpoint
        if self.gap.mode == "automatic":
            self._applied_um = self._setpoint
            self._watch_following(now, position, off_um)
            return
        self._astray_since = None
        if self._arrive_by is not None:  # The actuator has its time again once control resumes.
            self._arrive_by = now + self._settings.follow_s
        if self._coast and now < self._coast.until_s:
            shown_offset_um = self.offset_um + off_um
            if not self._coast.explains(shown_offset_um):
                # The start of a hand's turn has passed for coasting, and is given back to it.
                given_back_um = self.offset_um - self._coast.from_offset_um
                self.offset_um -= given_back_um
                position += given_back_um
                off_um += given_back_um
                self._coast = None
            elif abs(shown_offset_um) <= self._offset_limit_um:
                self._learn_offset(now, off_um)
                return
        yield from self._watch_for_a_hand(now, position, off_um)

    def _watch_following(self, now: float, position: float, off_um: float) -> None:
        if self._learning_left_s > 0:
            self._learn_offset(now, off_um)
            self._learning_left_s -= now - self._updated_s
            self._coast = self._foresee_coast(now)
            if self._learning_left_s <= 0:
                self._stuck = abs(self.offset_um) > self._offset_limit_um
            return
        if self._arrive_by is not None and (abs(off_um) <= _ARRIVED_UM or now >= self._arrive_by):
            self._arrive_by = None
            self._settled_at = now + self.pacing.wait_s
        if abs(off_um) <= self._astray_um:
            self._astray_since = None
            self._disputed_um = None
            if self._arrive_by is None:
                self._follow_drift(off_um * min((now - self._updated_s) / _OFFSET_DRIFT_S, 1))
            return
        # A hand and a fault of the sensor look alike, and following the second would run away.
        self._astray_since = self._astray_since or now
        if now >= self._astray_since + self._settings.follow_s:
            self._stuck = True
            self._disputed_um = position

    def _foresee_coast(self, now: float) -> _Coast:
        """Coasting rolls keep their direction and gain no speed, so rolls at rest stay there."""
        until_s = now + min(_COASTING_S, self._learning_left_s)
        if self._settings.follow_s - self._learning_left_s < _TRAVEL_SHOWS_S:
            return _Coast(until_s, self.offset_um, reach_um=None)
        return _Coast(until_s, self.offset_um, self._readback.speed_um_per_s * _COASTING_S)

    def _begin_to_learn_offset(self) -> None:
        self._learning_left_s = self._settings.follow_s
        self._offset_limit_um = max(_MOST_OFFSET_UM, abs(self.offset_um) + self._astray_um)

    def _learn_offset(self, now: float, off_um: float) -> None:
        """After a takeover the rolls go to the setpoint, so whatever else is read is offset.

        One too large to believe holds the gap, but is kept: the next takeover would add it again.
        """
        self.offset_um += off_um
        if abs(self.offset_um - self._settled_offset_um) > _ARRIVED_UM:  # So the rolls have moved.
            self._settled_offset_um = self.offset_um
            self._wait_for_new_product(now)

    def _follow_drift(self, by_um: float) -> None:
        if abs(self.offset_um + by_um) <= max(_MOST_OFFSET_UM, abs(self.offset_um)):
            self.offset_um += by_um

    def _watch_for_a_hand(self, now: float, position: float, off_um: float) -> Iterator[Change]:
        if abs(position - self._passing[1]) > self._astray_um / 2:
            self._passing = (now, position)
        if abs(off_um) <= self._astray_um:
            return
        if self._disputed_um is not None and abs(position - self._disputed_um) <= self._astray_um:
            return
        self._wait_for_new_product(now)
        self._is_being_turned = now < self._passing[0] + _HAND_AT_REST_S
        if not self._is_being_turned:
            self._arrive_by = None
            self._disputed_um = None
            self._begin_to_learn_offset()
            # Should it be the sensor that jumped, going on would move the rolls as far.
            is_far = abs(position - self._applied_um) > _MOST_OFFSET_UM
            self._turned_far = is_far and self._trim_centre is not None
            yield self._set("hand", round(position))

    def _control(self, now: float) -> Iterator[Change]:
        position = self.position_um
        assert position is not None
        assert self._setpoint is not None
        if self._trim_centre is None:
            yield self._take_over(position, self._setpoint)
            return
        if self._learning_left_s > 0 or self._arrive_by or self._astray_since:
            return
        if self._stepped() != self._setpoint and self.pacing.may_move(now):
            wanted = self._stepped()  # The pace may have changed.
            self.pacing.moved(wanted - self._setpoint, now)
            self._arrive_by = now + self._settings.follow_s
            self._passing = (now + _COASTING_S, position)  # Rolls under way are no hand.
            yield self._set("move", wanted)

    def _take_over(self, position: float, setpoint: int) -> Change:
        """Start from where the rolls are. The readback's offset shows once they have settled."""
        settings = self._settings
        if abs(position - setpoint) <= _NOISE_UM:
            position = setpoint
        self._trim_centre = min(max(round(position), settings.min_um), settings.max_um)
        if self._trim_centre != setpoint:  # The same setpoint shows nothing new of the offset.
            self._begin_to_learn_offset()
        self._arrive_by = None
        return self._set("takeover", self._trim_centre)

    def _set(self, cause: Literal["move", "takeover", "hand"], to_um: int) -> Change:
        change = Change(cause, self._setpoint, to_um, self._deviation_um)
        self._setpoint = to_um
        return change

    def _wait_for_new_product(self, now: float) -> None:
        """What falls now was ground at the old gap."""
        self._settled_at = now + self._settings.delay_s
        self.pacing.forget_windows()

    def _stepped(self) -> int:
        """Return the setpoint after the move that the product asks for, within every limit."""
        settings, setpoint = self._settings, self._setpoint
        assert setpoint is not None
        low = max(settings.min_um, setpoint - settings.step_um)
        high = min(settings.max_um, setpoint + settings.step_um)
        if self._trim_centre is not None:
            low = max(low, self._trim_centre - settings.trim_um)
            high = min(high, self._trim_centre + settings.trim_um)
        return min(max(round(setpoint + self.pacing.correction_um()), low), high)

    def _hold_reason(self, plant: Plant | None) -> str | None:
        if plant and not plant.alive:
            return "plc_lost"
        if plant and self._readback.um is None:
            return "starting" if plant.readback_um else "no_readback"
        if plant and not self._within_limits:
            return "outside_limits"
        if self._doubt == "operator":
            return self._doubt
        if self._turned_far or self._is_past_trim:
            return "turned"
        if self._stuck:
            return "not_following"
        if reason := self.pacing.failure or self._doubt:
            return reason
        # The old setpoint would undo the hand.
        return "starting" if self._is_being_turned and plant and plant.permit else None

    @property
    def _within_limits(self) -> bool:
        settings = self._settings
        return self._setpoint is not None and settings.min_um <= self._setpoint <= settings.max_um

    @property
    def _is_past_trim(self) -> bool:
        if self._trim_centre is None or self._setpoint is None:
            return False
        return abs(self._setpoint - self._trim_centre) > self._settings.trim_um

    def _report(self, plant: Plant | None) -> Gap:
        readback = self._readback.um if plant and plant.alive else None
        is_usable = self._within_limits and not self._is_past_trim
        values = {
            "setpoint_um": self._setpoint if is_usable else None,
            "readback_um": None if readback is None else round(readback),
            "deviation_um": None if self._deviation_um is None else round(self._deviation_um, 1),
        }
        if reason := self._hold_reason(plant):
            return _gap("holding", reason, valid=False, **values)
        if plant is None:
            return _gap("advisory", "no_plc", valid=False, **values)
        if self._trim_centre is None or not plant.may_act:
            reason = "no_permit" if plant.may_act else "simulated"
            values["setpoint_um"] = self._stepped()
            return _gap("advisory", reason, valid=plant.may_act, **values)
        at_limit = abs(self.pacing.correction_um()) >= 1 and self._stepped() == self._setpoint
        return _gap("automatic", "at_limit" if at_limit else None, valid=True, **values)


def _gap(mode: str, reason: str | None, valid: bool, **values: float | None) -> Gap:
    empty = dict.fromkeys(("setpoint_um", "readback_um", "deviation_um"))
    return Gap.model_validate(empty | values | {"mode": mode, "reason": reason, "valid": valid})
