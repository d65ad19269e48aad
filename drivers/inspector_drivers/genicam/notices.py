"""What passes between a camera's process and its parent."""

from typing import NamedTuple

from inspector_drivers.frames import Bookmark, Span
from inspector_drivers.genicam.settings import GenicamSettings, NodeValue

_SLOT_BYTES = 1 << 26


def slots_for(frame_bytes: int) -> int:
    return min(max(_SLOT_BYTES // frame_bytes, 4), 64)


class Order(NamedTuple):
    settings: GenicamSettings
    bookmark: Bookmark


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


class Alive(NamedTuple):
    counted: tuple[int, int] | None
    """As in a bookmark."""


class Failed(NamedTuple):
    text: str
    by_settings: bool
