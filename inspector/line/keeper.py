"""Put each frame in the ring, and ask the recorder for clips."""

from dataclasses import replace

from inspector.errors import UsageError
from inspector.line import ring
from inspector.line.core import Handled


class Keeper:
    def __init__(self, memory: int, enabled: bool) -> None:
        self._ring, self._enabled = ring.Ring(memory, writer=True), enabled
        self.fits = True

    def keep(self, handled: Handled, decision: bytes, summary: bytes) -> None:
        if self._enabled:
            frame = replace(
                handled.observation.frame, part=handled.decision.part, recorded=handled.noted
            )
            self.fits = self._ring.write(frame, decision, summary)

    def request_clip(self, *, for_alarm: bool = False) -> None:
        if not (self._enabled or for_alarm):
            raise UsageError("this line keeps no recent frames: recording.ring_mb is 0")
        self._ring.header[ring.ALARM_CLIPS if for_alarm else ring.SAVED_CLIPS] += 1
