"""What a line asks of whatever runs it, beside the messages of its stream."""

from dataclasses import dataclass
from pathlib import Path

from inspector.contracts.commands import RecordClip
from inspector.contracts.messages import Message
from inspector.contracts.registers import Snapshot
from inspector.grading.grader import Grader
from inspector.grading.product import Context
from inspector.line.config import ModelChoices
from inspector.line.memory import Memory
from inspector_drivers.frames import Frame


@dataclass(frozen=True)
class LoadModel:
    """Read a model, and answer with `LoadedModel` or `ModelRefused`."""

    choices: ModelChoices
    path: Path
    reread: bool = False
    """Whether to read the line file again, and take its model if that has changed."""


@dataclass(frozen=True)
class HurryModel:
    """A newer request waits, so the model that is being installed may not take long."""


@dataclass(frozen=True)
class InstallModel:
    """Inspect with this, and answer with `ModelInstalled` or `ModelRefused`."""

    grader: Grader


@dataclass(frozen=True)
class UseContext:
    context: Context


@dataclass(frozen=True)
class KeepFrame:
    """Keep a frame among the recent ones, with the decision that was just published."""

    frame: Frame
    ring_place: int | None
    ends_window: bool
    """Whether the last summary belongs to it too."""
    awaits_review: bool


@dataclass(frozen=True)
class Remember:
    memory: Memory


Outgoing = (
    Message
    | Snapshot
    | LoadModel
    | InstallModel
    | HurryModel
    | UseContext
    | KeepFrame
    | RecordClip
    | Remember
)
