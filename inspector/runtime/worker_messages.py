"""What passes between the daemon and its inspection worker, besides the line's own events."""

from dataclasses import dataclass

from inspector.calibration import Sizing
from inspector.grading.product import Context
from inspector.line.config import LineFile
from inspector.runtime.recent_frames import RingMemory
from inspector_drivers.frames import Bookmark, Frame
from inspector_models.store import Model


@dataclass(frozen=True)
class UseModel:
    model: Model
    sizing: Sizing


@dataclass(frozen=True)
class GiveUp:
    """Refuse the model that was last sent, unless its warm-up has ended meanwhile."""

    cause: str


@dataclass(frozen=True)
class Began:
    """A part is being inspected. Should that never end, it still gets its decision."""

    frame: Frame
    ring_place: int | None


@dataclass(frozen=True)
class WorkerOrders:
    config: LineFile
    run: str
    model: UseModel
    context: Context
    bookmark: Bookmark
    rings: RingMemory
    unfinished: Began | None
    """The part that an earlier worker ended on, whose picture is still to be kept."""


@dataclass(frozen=True)
class TakeFrames:
    """The outputs are up, so the camera may begin."""


@dataclass(frozen=True)
class WarmedUp:
    """The model of the orders works."""


@dataclass(frozen=True)
class Preparing:
    """Whether a further model is being warmed up, and so may be what ends the worker."""

    active: bool


@dataclass(frozen=True)
class PicturesWaiting:
    """So many are not on the disk yet, and would end with the worker."""

    count: int


@dataclass(frozen=True)
class CameraEnded:
    """A replay has given its last frame."""


@dataclass(frozen=True)
class CannotWork:
    cause: str
