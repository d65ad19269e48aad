"""What a mill learns from frame to frame: the dirt on its window, and the window of frames."""

from collections import Counter, deque
from dataclasses import asdict

from inspector.contracts.messages import Reason, Size, Status, Summary
from inspector.grading import window
from inspector.grading.grader import Grader, Judgement
from inspector.line.alarms import Alarms
from inspector.line.observation import Observation
from inspector.products.granular.kernels.dirt import DirtTracker
from inspector.products.granular.sizes import Sizing, size_of
from inspector_models.arrays import Array

_FROZEN_FRAMES = 8
_DIRTY_SHARE, _DIRTY_SPECKS = 0.04, 3  # Of the usual count of particles, and at least.
_LIGHT_DRIFT = 1.2

_FROZEN = Reason(code="frozen", text="The camera repeats one picture; restart the camera")
_UNFAMILIAR = "unfamiliar_window"


class MillWindow:
    def __init__(self, frames: int, sizing: Sizing, alarms: Alarms) -> None:
        self.frames, self.sizing, self._alarms = frames, sizing, alarms
        self._tracker = DirtTracker()
        self._held: list[Observation] = []
        self._fingerprints, self._repeats = deque([-1], maxlen=16), 0
        self._doubt: tuple[Status, Reason] | None = None
        self.started_s: float | None = None
        """When the last whole window's first frame was exposed."""
        self.pooled: Judgement | None = None
        """The verdict on the last whole window."""

    @property
    def dirt(self) -> Array:
        return self._tracker.specks

    @property
    def filled(self) -> int:
        return len(self._held)

    def restart(self) -> None:
        self._held, self._doubt = [], None

    def add(self, grader: Grader, observation: Observation) -> Summary | None:
        """Take in a frame; return the summary if it completes the window."""
        noted = observation.frame.recorded or {}
        dirt = self.dirt
        if traces := observation.traces:
            repeated = traces.fingerprint == self._fingerprints[-1] and bool(traces.grains)
            self._repeats = (self._repeats + 1) * repeated
            # In a short loop of pictures, the particles themselves stay put.
            if not traces.grains or traces.fingerprint not in self._fingerprints:
                self._tracker.observe(traces.boxes, traces.height, traces.width)
            self._fingerprints.append(traces.fingerprint)
            self._watch_window(grader, len(noted.get("dirt", dirt)))
        self._held.append(observation.without_pixels())
        return self._summarise(grader) if len(self._held) >= self.frames else None

    def _watch_window(self, grader: Grader, specks: int) -> None:
        frozen = self._repeats >= _FROZEN_FRAMES
        most = max(_DIRTY_SPECKS, _DIRTY_SHARE * grader.model.usual["amount"][0])
        dirty = specks >= (most / 2 if "dirty_window" in self._alarms else most)
        text = f"{specks} specks stay put; clean the window"
        self._alarms.set("frozen", _FROZEN.text if frozen else None, fault=True)
        self._alarms.set("dirty_window", text if dirty else None)
        if frozen or dirty:
            self._doubt = "bad_image", _FROZEN if frozen else Reason(code="dirty_window", text=text)

    def _summarise(self, grader: Grader) -> Summary:
        held, self.started_s = self._held, self._held[0].frame.exposed_s
        pooled = self.pooled = window.pool(grader, [each.judgement for each in held], self._doubt)
        self.restart()
        traces = [each.traces for each in held if each.traces and each.traces.grains]
        size = size_of([each.grains for each in traces if each.grains], self.sizing)
        self._watch_light(sum(each.gain for each in traces) / len(traces) if traces else 1.0)
        unseen = (
            pooled.reason
            and pooled.status == "unfamiliar"
            and pooled.reason.code not in self._alarms
        )
        self._alarms.set(_UNFAMILIAR, pooled.reason.text if pooled.reason and unseen else None)
        return Summary(
            model=grader.model.id,
            status=pooled.status,
            reason=pooled.reason,
            grades=pooled.grades,
            frames=len(held),
            first_frame=held[0].frame.number,
            last_frame=held[-1].frame.number,
            statuses=Counter(each.judgement.status for each in held),
            size=Size(**asdict(size)) if size else None,
        )

    def _watch_light(self, gain: float) -> None:
        limit = _LIGHT_DRIFT ** (0.7 if "light_drift" in self._alarms else 1)
        text = f"The light is at {1 / gain:.0%} of its trained level; check the lamp"
        self._alarms.set("light_drift", None if 1 / limit < gain < limit else text)
