"""When and how far to move, from what the product shows, and from what the last moves did."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.products.granular.mill.settings import GapSettings
from inspector.products.granular.mill.target import Deviation

_POOLED = (1, 2, 4, 8, 16)  # Windows: a large deviation shows in one, a small one in several.
_SIGMAS_TO_START = 4.0  # From rest, where an hour brings two thousand chances to be fooled.
_SIGMAS_TO_GO_ON = 2.5
_SIGMAS_OF_A_CHANGE = 3.0  # Asked after every move.
_SIGMAS_AT_LAST = 2.0  # Asked once, after a long look.
_SIGMAS_OF_A_TURN = 4.0  # Asked at every window, against the highest yet.
_SIGMAS_OF_A_TREND = 1.0  # A false one costs only a window's wait.
_WINDOWS_AT_REST = 8
_IDLE_TRAVEL_UM = 100
_SHORTEST_DELAY_S = 2.0
_SWING_S = 20.0  # A move back within this long of the wait's end answers an overshoot.
_CALM_S = 1800.0  # Without a swing for this long, the pace rises a step.
_STANDSTILL_S = 120.0  # A swinging wheat turns back within this long.
_WINDOWS_OF_A_LEVEL = 2
_OVERSHOOTS_OF_HUNTING = 2  # In a row: a swinging wheat may come to rest on the far side, once.


class Pace(NamedTuple):
    gain: float
    delays: float
    """How many times `delay_s` it waits after a move."""


_PACES = (Pace(0.8, 1), Pace(0.4, 3), Pace(0.25, 4), Pace(0.25, 8), Pace(0.15, 16))


def _pooled(windows: Sequence[Deviation]) -> Deviation:
    mean = sum(each.um for each in windows) / len(windows)
    return Deviation(mean, math.hypot(*(each.error_um for each in windows)) / len(windows))


@dataclass
class _Approach:
    """Moves in one direction, since the product last came nearer to the target."""

    side: float
    """1 where the product is too coarse, and -1 where it is too fine."""
    seen: list[Deviation] = field(default_factory=list)
    travel_um: float = 0.0
    is_last_try: bool = False

    def change(self, now: Deviation) -> float:
        """Return how much worse the product has become, in standard errors."""
        before = _pooled(self.seen)
        error = math.hypot(now.error_um, before.error_um)
        return self.side * (now.um - before.um) / max(error, 0.5)


@dataclass
class _Standstill:
    """The rolls rest after an overshoot. One of their own making stays; the wheat's turns back."""

    side: float
    until_s: float
    peak: Deviation

    def has_turned_back(self, level: Deviation) -> bool:
        fall_um = self.side * (self.peak.um - level.um)
        noise_um = _SIGMAS_OF_A_TURN * math.hypot(self.peak.error_um, level.error_um)
        return fall_um > max(abs(self.peak.um) / 2, noise_um)

    def note(self, level: Deviation) -> None:
        if self.side * level.um > self.side * self.peak.um:
            self.peak = level


class Pacing:
    """Slows down when the rolls overshoot, and gives up when they hunt or do no good."""

    def __init__(self, settings: GapSettings) -> None:
        self._settings = settings
        self._windows: deque[Deviation] = deque(maxlen=max(_POOLED))
        self._approach: _Approach | None = None
        self._last_side = 0.0
        self._swing_until = self._swung_s = -math.inf
        self._standstill: _Standstill | None = None
        self._lasting_overshoots = 0
        self.slowed = 0
        """By how many steps."""
        self.failure: str | None = None
        """The code of why moving on would do harm."""

    @property
    def wait_s(self) -> float:
        """From the end of a move until the product in view is surely ground at the new gap."""
        delays = _PACES[self.slowed].delays
        if self._in_doubt:
            delays = max(delays, _PACES[-2].delays)
        if delays == 1:
            return self._settings.delay_s
        return delays * max(self._settings.delay_s, _SHORTEST_DELAY_S)

    @property
    def _in_doubt(self) -> bool:
        approach = self._approach
        return bool(approach and (approach.is_last_try or approach.travel_um >= _IDLE_TRAVEL_UM))

    def observe(self, deviation: Deviation) -> None:
        self._windows.append(deviation)
        if len(self._windows) >= _WINDOWS_AT_REST and not self._evidence():
            self._approach = None
            self._forget_overshoots()
        if self._standstill and len(self._windows) >= _WINDOWS_OF_A_LEVEL:
            self._watch_standstill(self._standstill)

    def forget_windows(self) -> None:
        self._windows.clear()

    def start_afresh(self) -> None:
        """Forget the approach, and any failure. What is known of the mill's pace stays."""
        self._approach = None
        self._last_side = 0
        self._forget_overshoots()
        self.failure = None

    def correction_um(self) -> float:
        """Return by how much the gap should change; 0 unless the product is surely off target."""
        if not (windows := self._evidence()):
            return 0.0
        deviation = _pooled(windows)
        # A mean that has just crossed the line has usually been helped by its noise.
        sure = deviation.um - math.copysign(deviation.error_um, deviation.um)
        return -_PACES[self.slowed].gain * sure

    def may_move(self, now: float) -> bool:
        """Weigh what the earlier moves did, before the one that `correction_um` asks for."""
        windows = self._evidence()
        side = math.copysign(1, _pooled(windows).um)
        if side == -self._last_side and now < self._swing_until:
            self._slow_down(now, _pooled(windows))
        elif self.slowed and now > self._swung_s + _CALM_S:
            self.slowed -= 1
            self._swung_s = now
            self._forget_overshoots()
        if self._standstill:
            if now < self._standstill.until_s:
                return False
            self._count_lasting_overshoot()
        if not self._approach or self._approach.side != side:
            self._approach = _Approach(side, windows)
        elif self._in_doubt:
            return self._may_go_on(self._approach)
        else:
            self._follow(self._approach, windows)
        return not self.failure

    def moved(self, by_um: int, now: float) -> None:
        assert self._approach
        self._approach.travel_um += abs(by_um)
        self._last_side = self._approach.side
        self._swing_until = now + self.wait_s + _SWING_S
        self._windows.clear()

    def _evidence(self) -> list[Deviation]:
        """Return the fewest recent windows whose mean is surely past the deadband, if any."""
        recent = list(self._windows)
        sigmas = _SIGMAS_TO_GO_ON if self._approach else _SIGMAS_TO_START
        for count in _POOLED:
            if count > len(recent):
                break
            deviation = _pooled(recent[-count:])
            if abs(deviation.um) > self._settings.deadband_um + sigmas * deviation.error_um:
                return recent[-count:]
        return []

    def _slow_down(self, now: float, overshoot: Deviation) -> None:
        self._last_side = 0
        self._swung_s = now
        if self.slowed == len(_PACES) - 1:
            side = math.copysign(1, overshoot.um)
            self._standstill = _Standstill(side, now + _STANDSTILL_S, overshoot)
        else:
            self.slowed += 1

    def _watch_standstill(self, standstill: _Standstill) -> None:
        level = _pooled(list(self._windows)[-_WINDOWS_OF_A_LEVEL:])
        standstill.note(level)
        if standstill.has_turned_back(level):
            self._forget_overshoots()

    def _forget_overshoots(self) -> None:
        self._standstill = None
        self._lasting_overshoots = 0

    def _count_lasting_overshoot(self) -> None:
        self._standstill = None
        self._lasting_overshoots += 1
        if self._lasting_overshoots >= _OVERSHOOTS_OF_HUNTING:
            self.failure = "hunting"

    def _follow(self, approach: _Approach, windows: list[Deviation]) -> None:
        change = approach.change(_pooled(windows))
        if change < -_SIGMAS_OF_A_CHANGE:
            self._approach = _Approach(approach.side, windows)
        elif change > _SIGMAS_OF_A_CHANGE:
            approach.seen = windows  # The disturbance was still arriving.
        else:
            approach.seen += windows

    def _may_go_on(self, approach: _Approach) -> bool:
        """After much travel with nothing to show for it, take a long look before going on.

        The moves may only have kept pace with a changing wheat. So wait until the product is
        steady, and let one more step decide.
        """
        if len(self._windows) < _WINDOWS_AT_REST:
            return False
        windows = list(self._windows)
        if approach.change(_pooled(windows)) < -_SIGMAS_AT_LAST:
            self._approach = _Approach(approach.side, windows)
            return True
        if len(windows) < max(_POOLED) or _is_worsening(approach.side, windows):
            return False
        if approach.is_last_try:
            self.failure = "no_effect"
            return False
        self._approach = _Approach(approach.side, windows, is_last_try=True)
        return True


def _is_worsening(side: float, windows: list[Deviation]) -> bool:
    middle = len(windows) // 2
    return _Approach(side, windows[:middle]).change(_pooled(windows[middle:])) > _SIGMAS_OF_A_TREND
