"""Feed the gap controller with what the line can trust, and raise its alarms."""

from inspector.contracts.messages import Summary
from inspector.grading.grader import Grader, Judgement
from inspector.line import config
from inspector.line.alarms import Alarms
from inspector.line.gap import GapController, Move, Plant
from inspector.line.target import Target
from inspector.products.granular.sizes import Sizing

# Alarms that hold the gap at once, without waiting for the window to end.
_HOLDS = {
    "dirty_window": "dirty_window",
    "frozen": "bad_image",
    **dict.fromkeys(("dark", "bright", "blurred", "clipped", "noisy", "wrong_size"), "bad_image"),
    **dict.fromkeys(("unfamiliar", "other_product", "beyond_scale"), "unfamiliar"),
}
_TEXTS = {
    "not_following": "The rolls did not follow the setpoint; check the actuator, then resume",
    "at_limit": (
        "The gap is at its limit and the product is still off target; check the rolls and the wheat"
    ),
    "outside_limits": "The rolls stand outside the limits in the line file; set them by hand",
}


class Rolls:
    def __init__(
        self, settings: config.Gap, grader: Grader, sizing: Sizing, alarms: Alarms
    ) -> None:
        self._settings, self._alarms = settings, alarms
        self._target = Target(settings, grader, sizing)
        self.controller = GapController(settings)
        self.held = False
        """By the operator."""

    def switch(self, grader: Grader, sizing: Sizing, now: float) -> None:
        self._target = Target(self._settings, grader, sizing)
        self.controller.distrust("model_change", now)

    def observe(self, window: Judgement, summary: Summary, started_s: float, now: float) -> None:
        trusted = summary.status in ("ok", "unsure")
        if trusted and (found := self._target.deviation(window, summary.size)):
            self.controller.observe(*found, started_s)
        elif summary.reason and summary.reason.code == "dirty_window":
            self.controller.distrust("dirty_window", now)
        else:
            reasons = {"missed": "stale", "ok": "no_product", "unsure": "no_product"}
            self.controller.distrust(reasons.get(summary.status, summary.status), now)

    def update(self, now: float, plant: Plant | None, stale: bool) -> Move | None:
        obstacle = next(
            (_HOLDS[alarm.code] for alarm in self._alarms.active if alarm.code in _HOLDS), None
        )
        if stale and not obstacle:
            obstacle = (
                "no_product" if "empty" in self._alarms or "sparse" in self._alarms else "stale"
            )
        if obstacle := "operator" if self.held else obstacle:
            self.controller.distrust(obstacle, now)
        move = self.controller.update(now, plant)
        for code, text in _TEXTS.items():
            self._alarms.set(code, text if self.controller.gap.reason == code else None)
        return move
