"""One snapshot of everything that a PLC reads."""

from typing import Any

from inspector.line.core import Line
from inspector_drivers import registers
from inspector_drivers.registers import Status

HEARTBEAT_S = 0.25


def snapshot(line: Line, model_number: int, model_flags: Status) -> dict[str, Any]:
    """Return the outputs, the inputs as they stand, and the two times that age them."""
    plc, now, gap = line.plc, line.clock.monotonic(), line.gap
    assert plc is not None
    result = plc.results[0] if plc.results else None
    plant = plc.plant(now, line.stamper.simulated)
    if gap:
        valid = gap.valid
    else:
        good = result and result.values["result_status"] == registers.RESULTS.index("ok")
        # A slab's result stays true however long it waits; a window's does not.
        valid = bool(good and plant.may_act and not (line.mill and line.stale))
    flags = {
        Status.VALID: valid and line.state != "stopping",
        Status.AUTOMATIC: gap and gap.mode == "automatic" and line.state != "stopping",
        Status.RESULT_WAITING: result and not line.mill,
        Status.OVERRUN: plc.overrun,
        Status.SIMULATED: line.stamper.simulated,
        Status.ALARM: line.alarms.active,
        Status.FAULT: line.state == "fault",
        Status.PLC_ALIVE: plant.alive,
    }
    outputs = {
        "word_order": registers.WORD_ORDER,
        "heartbeat": int(now / HEARTBEAT_S) % 0x10000,
        "status": int(model_flags) | sum(flag for flag, on in flags.items() if on),
        "boot_id": int(line.stamper.run[:8], 16),
        "map_version": registers.MAP_VERSION,
        "state": registers.STATES.index(line.state),
        "model_number": model_number,
        "model_id": int(line.grader.model.id[:8], 16),
        "results_queued": 0 if line.mill else len(plc.results),
        "results_lost": plc.lost % 0x10000,
    }
    outputs |= {
        name: getattr(line.counters, name) % 2**32 for name in ("triggers", "missed", "skipped")
    }
    if gap:
        outputs |= {
            "gap_mode": registers.MODES.index(gap.mode),
            "gap_reason": registers.REASONS.index(gap.reason or "none"),
            "gap_setpoint_um": gap.setpoint_um or 0,
            "gap_deviation_um": round(gap.deviation_um or 0),
        }
    return {
        "outputs": outputs | (result.values if result else {}),
        "inputs": plc.inputs,
        "taken_s": now,
        "exposed_s": result.exposed_s if result else None,
    }
