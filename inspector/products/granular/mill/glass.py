"""The glass in front of the camera: which specks stay put on it, and whether they are too many."""

from collections import deque

from inspector.contracts.messages import Reason
from inspector.line.alarms import Alarms
from inspector.products.granular.findings import GranularFindings
from inspector.products.granular.kernels.dirt import DirtTracker
from inspector.products.granular.settings import GranularContext

_DIRTY_SHARE = 0.04  # Of the usual count of particles.
_DIRTY_SPECKS = 3
_SHORT_LOOP = 16


class Glass:
    def __init__(self, alarms: Alarms) -> None:
        self._alarms = alarms
        self._tracker = DirtTracker()
        self._fingerprints: deque[int | None] = deque(maxlen=_SHORT_LOOP)
        self.context = GranularContext()

    def learn(self, findings: GranularFindings, fingerprint: int | None) -> None:
        # In a short loop of replayed pictures, the particles themselves stay put.
        if not findings.grains or fingerprint not in self._fingerprints:
            self._tracker.observe(findings.boxes, *findings.shape)
        self._fingerprints.append(fingerprint)
        specks = tuple(map(tuple, self._tracker.specks.tolist()))
        if specks != self.context.dirt:
            self.context = GranularContext(dirt=specks)

    def doubt(self, specks: int, usual_particles: float) -> Reason | None:
        """Keep the alarm up to date, and return the reason against a frame with so many specks."""
        most = max(_DIRTY_SPECKS, _DIRTY_SHARE * usual_particles)
        if "dirty_window" in self._alarms:
            most /= 2
        if specks < most:
            self._alarms.set("dirty_window", False)
            return None
        text = f"{specks} specks stay put; clean the window"
        self._alarms.set("dirty_window", True, text)
        return Reason(code="dirty_window", text=text)
