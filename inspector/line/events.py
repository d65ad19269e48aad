"""What happens to a line. What outputs and people send is in `contracts.commands`."""

import math
from dataclasses import dataclass
from pathlib import Path

from inspector.contracts import commands
from inspector.contracts.messages import Decision, State
from inspector.grading.grader import Grader, Judgement
from inspector.grading.product import Context
from inspector.line.config import ModelChoices
from inspector_drivers.frames import Frame


@dataclass(frozen=True)
class Inspected:
    """What came of one trigger."""

    frame: Frame
    """Without its pixels."""
    judgement: Judgement
    context: Context
    """What the inspection was told."""
    latency_s: float | None = None
    """None where it runs from the exposure until the line handles this."""
    fingerprint: int | None = None
    """Of the pixels. Noise makes that of every true exposure unique."""
    ring_place: int | None = None
    """Where the pixels are kept among the recent frames."""
    awaits_review: bool = False
    plc_heard_s: float = math.inf
    """The line has had all that the PLC wrote until then."""

    def decision(self, model_id: str, now: float) -> Decision:
        latency_s = self.latency_s
        if latency_s is None:
            latency_s = 0 if self.frame.exposed_s is None else now - self.frame.exposed_s
        return self.judgement.decision(self.frame, model_id, latency_s)


@dataclass(frozen=True)
class Tick:
    """Time has passed."""


@dataclass(frozen=True)
class HealthWanted:
    """A subscriber has joined."""


@dataclass(frozen=True)
class PhaseChanged:
    phase: State
    """`starting`, `running` or `stopping`."""
    announced: bool = True
    """Whether an event tells of it. A replay has none."""


@dataclass(frozen=True)
class CameraChanged:
    simulated: bool
    problem: str | None


@dataclass(frozen=True)
class ReloadAsked:
    """The line file is to be read again."""


@dataclass(frozen=True, eq=False)
class LoadedModel:
    """A model has been read from its folder. It is not in use before `ModelInstalled`."""

    grader: Grader
    path: Path
    choices: ModelChoices
    """What the line file says of its models."""
    scale_is_given: bool
    """Whether the line's own settings give the scale, and not only the model."""

    @property
    def number(self) -> int:
        return self.choices.number_of(self.path)

    def as_listed_in(self, choices: ModelChoices) -> "LoadedModel":
        """Return it for use under a later line file, whose scale it was not checked against."""
        return LoadedModel(self.grader, self.path, choices, scale_is_given=False)


@dataclass(frozen=True)
class ModelInstalled:
    """Every later frame is inspected with the model that was last sent."""


@dataclass(frozen=True)
class ModelRefused:
    cause: str


LineEvent = (
    Inspected
    | Tick
    | HealthWanted
    | PhaseChanged
    | CameraChanged
    | ReloadAsked
    | LoadedModel
    | ModelInstalled
    | ModelRefused
    | commands.Command
    | commands.Notice
)
