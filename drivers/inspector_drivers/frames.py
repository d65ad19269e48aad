"""A frame, and what gives frames."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

MAX_PIXELS = 128_000_000
MAX_SIDE = 32_000


class Span(NamedTuple):
    """A moment on the monotonic clock, as closely as it is known."""

    earliest_s: float
    latest_s: float


@dataclass(frozen=True)
class Frame:
    """What came of one trigger."""

    number: int
    """The trigger count, from 0. It skips the frames that were dropped because we were behind."""
    captured_ns: int
    """The time of exposure, since 1970."""
    source: str
    pixels: NDArray[Any] | None
    """Grey, RGB or RGBA; None where the camera lost the frame."""
    white_level: int | None = None
    """The pixel format's largest value, where the source knows it."""
    part: str | None = None
    exposed_s: float | None = None
    """The time of exposure on the monotonic clock, where it is known."""
    problem: str | None = None
    """Why there are no pixels."""
    unreadable: bool = False
    """Whether that is a fault of a stored file, and not something that happened at the line."""
    skipped: bool = False
    """Whether the camera had the frame, and we had no room for it."""
    recorded: dict[str, Any] | None = None
    """What the line noted beside a recorded frame."""
    triggered: Span | None = None
    """When its trigger came, where that is known."""


class Bookmark(NamedTuple):
    """Where a camera's count of triggers stands, so that another process can go on from there."""

    next_number: int = 0
    started_s: float | None = None
    """When a steady camera's trigger 0 came."""
    serial: str | None = None
    counted: tuple[int, int] | None = None
    """A reading of the camera's own counter, and how many triggers that stood for."""


class CameraError(Exception):
    """The camera cannot be used as configured."""


class Camera(Protocol):
    """A source of frames, used by one thread."""

    @property
    def simulated(self) -> bool: ...

    @property
    def problem(self) -> str | None:
        """Why no frames can come at present."""

    @property
    def settled(self) -> bool:
        """Whether the first attempt to open it has ended, one way or the other."""

    @property
    def bookmark(self) -> Bookmark: ...

    def grab(self, timeout_s: float) -> Frame | None:
        """Return the next frame, or None if there is none in time.

        The pixels stay valid until the next call. Raises EOFError once a finite source has ended.
        """

    def close(self) -> None: ...
