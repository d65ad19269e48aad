"""What passes between a camera's process and its parent."""

from typing import Literal, NamedTuple

from inspector_drivers.frames import Bookmark, Span
from inspector_drivers.genicam.settings import GenicamSettings, NodeValue

_SLOT_BYTES = 1 << 26


def slots_for(frame_bytes: int) -> int:
    return min(max(_SLOT_BYTES // frame_bytes, 3 if frame_bytes > _SLOT_BYTES else 4), 64)


class Order(NamedTuple):
    settings: GenicamSettings
    bookmark: Bookmark
    is_uncut: bool = False
    """Whether a line scan gives its strips as they come."""


class Opened(NamedTuple):
    name: str
    serial: str
    slots_shape: tuple[int, ...]
    dtype: str
    white_level: int
    counts_triggers: bool
    read_back: dict[str, NodeValue]


class Trigger(NamedTuple):
    """With a slot, a frame; with a problem, a lost one; with neither, one that found no slot."""

    number: int
    exposed_s: float | None
    triggered: Span | None
    slot: int | None
    problem: str | None
    rows: int | None = None
    """How many of the slot's hold the picture, if not all."""


class Alive(NamedTuple):
    counted: tuple[int, int] | None
    """As in a bookmark."""


class Failed(NamedTuple):
    text: str
    cause: Literal["settings", "producer", "busy", "silent", "lost"]


class Describe(NamedTuple):
    settings: GenicamSettings


class Line(NamedTuple):
    name: str
    mode: str | None
    source: str | None


class Described(NamedTuple):
    xml: bytes
    lines: list[Line]
