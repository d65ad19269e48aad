"""Feed the gap controller with what the line can trust, and report what it does."""

from collections.abc import Iterator

from inspector.contracts import codes
from inspector.contracts.codes import Trait
from inspector.contracts.messages import Event
from inspector.line.process import Surroundings
from inspector.products.granular.mill.controller import Change, GapController, Plant
from inspector.products.granular.mill.settings import GapSettings
from inspector.products.granular.mill.target import target_for
from inspector.products.granular.mill.windows import Window

# They stand while the controller gives them as its reason. The line itself watches the PLC.
_OWN_ALARMS = [
    code.name
    for code in codes.table()
    if code.is_controllers_own and Trait.ALARM in code.traits and code.name != "plc_lost"
]
_DROPOUT_ALARM_S = 5.0  # A shorter loss of the readback holds the gap without one.


class Rolls:
    def __init__(self, settings: GapSettings, line: Surroundings, offset_um: float) -> None:
        self.settings = settings
        self._line = line
        self._target = target_for(settings, line.grader)
        self.controller = GapController(settings, offset_um)
        self._read_back_s = line.clock.monotonic()

    def change_model(self, now: float) -> None:
        self._target = target_for(self.settings, self._line.grader)
        self.controller.distrust("model_change", now)

    def observe(self, window: Window, now: float) -> None:
        reason = window.summary.reason
        if hold := reason and codes.of(reason.code).holds:
            self.controller.distrust(hold, now)
        elif deviation := self._target.deviation(window):
            self.controller.observe(
                deviation, now if window.started_s is None else window.started_s
            )
        else:
            self.controller.distrust("unsized", now)

    def steer(self, now: float, stale: bool) -> Iterator[Event]:
        controller = self.controller
        if obstacle := self._obstacle(stale):
            controller.distrust(obstacle, now)
        slowed = controller.pacing.slowed
        yield from map(_event_of, controller.update(now, self._plant(now)))
        if controller.pacing.slowed > slowed:
            wait_s = controller.pacing.wait_s
            text = f"The gap overshot; moves are now smaller, and {wait_s:.0f} s apart"
            yield Event(kind="control", code="slowed", text=text, values={"wait_s": wait_s})
        self._raise_alarms(now)

    def _raise_alarms(self, now: float) -> None:
        reason = self.controller.gap.reason
        if reason != "no_readback":
            self._read_back_s = now
        elif now < self._read_back_s + _DROPOUT_ALARM_S:
            reason = None
        for code in _OWN_ALARMS:
            self._line.alarms.set(code, reason == code)

    def _obstacle(self, stale: bool) -> str | None:
        """Return what holds the gap at once, without waiting for the window to end."""
        if self._line.held:
            return "operator"
        position_um = self.controller.position_um
        if position_um and not self._target.fits_rolls_at(position_um):
            return "labels_not_gaps"
        return self._line.alarms.hold or ("stale" if stale else None)

    def _plant(self, now: float) -> Plant | None:
        if not (plc := self._line.plc):
            return None
        readback_um = plc.inputs["gap_readback_um"] or None
        return Plant(plc.alive(now), plc.permit, readback_um, self._line.may_act)


def _event_of(change: Change) -> Event:
    values = {"from_um": change.from_um, "to_um": change.to_um, "deviation_um": change.deviation_um}
    if change.cause == "move":
        text = f"Gap from {change.from_um} to {change.to_um} µm"
        return Event(kind="gap_move", code="automatic", text=text, values=values)
    text = f"Automatic control takes over at {change.to_um} µm"
    if change.cause == "hand":
        text = f"The rolls were found at {change.to_um} µm, and not at {change.from_um}"
    return Event(kind="control", code=change.cause, text=text, values=values)
