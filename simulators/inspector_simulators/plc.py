"""A PLC's program for the mill and for the slab sorter, as in deploy/plc."""

from collections import Counter
from collections.abc import Mapping

from inspector_drivers.registers import Status

_HEARTBEAT_S, _SILENCE_S = 0.25, 2.0


class Program:
    """One scan reads the line's outputs and returns the inputs to write."""

    def __init__(self) -> None:
        self._heartbeat, self._heard_s, self._boot_id = -1, 0.0, 0
        self._acknowledged, self._seen_off = 0, False
        self.setpoint_um: int | None = None
        """Where the program wants the rolls; None leaves them where they are."""
        self.bins: Counter[int] = Counter()
        """Slabs sorted by their first class; 0 is review."""

    def scan(
        self, outputs: Mapping[str, int], now: float, position_um: float | None
    ) -> dict[str, int]:
        if outputs["heartbeat"] != self._heartbeat:
            self._heartbeat, self._heard_s = outputs["heartbeat"], now
        status = Status(outputs["status"] if now - self._heard_s < _SILENCE_S else 0)
        if outputs["boot_id"] != self._boot_id:
            self._boot_id, self._seen_off = outputs["boot_id"], False
        # The permit is taken away until the line has seen that, and then given anew.
        permit, self._seen_off = self._seen_off, self._seen_off or Status.PLC_ALIVE in status
        self.setpoint_um = (
            outputs["gap_setpoint_um"] if Status.VALID | Status.AUTOMATIC in status else None
        )
        if Status.RESULT_WAITING in status and outputs["result_number"] != self._acknowledged:
            self.bins[outputs["class_1"] if Status.VALID in status else 0] += 1
            self._acknowledged = outputs["result_number"]
        return {
            "plc_heartbeat": int(now / _HEARTBEAT_S) % 0x10000,
            "permit": int(permit),
            "rehearsal": 1,
            "gap_readback_um": round(position_um or 0),
            "part_id": 0 if position_um else 100_000 + outputs["triggers"],
            "acknowledge": self._acknowledged,
        }
