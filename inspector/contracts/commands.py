"""What an output may send to the line, and what the line answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import BaseModel, JsonValue

from inspector.contracts.messages import Health


class Notice:
    """Something that the line is told, and does not answer."""


@dataclass(frozen=True)
class PlcWrite(Notice):
    """Some of the PLC's inputs, by name. Times are on the monotonic clock."""

    values: Mapping[str, object]
    arrived_s: float
    earliest_s: float | None = None
    """Where the server may have been slow to read it: how early it can have come."""


@dataclass(frozen=True)
class Command:
    """Something that a person asks for. The line journals it, or refuses it with the cause."""

    action: ClassVar[str]
    by: str


@dataclass(frozen=True)
class Hold(Command):
    action = "hold"


@dataclass(frozen=True)
class Resume(Command):
    action = "resume"


@dataclass(frozen=True)
class Acknowledge(Command):
    action = "acknowledge"
    value: str | None = None
    """An alarm's code; None for all."""


@dataclass(frozen=True)
class SaveClip(Command):
    action = "save"


@dataclass(frozen=True)
class SwitchModel(Command):
    action = "switch"
    value: int
    """The model's number in the line file."""


@dataclass(frozen=True)
class RollBack(Command):
    action = "roll_back"


@dataclass(frozen=True)
class ActionDone(Notice):
    """Something that a person did at an output, for the journal."""

    action: str
    by: str
    value: JsonValue


@dataclass(frozen=True)
class AlarmReport(Notice):
    code: str
    active: bool
    text: str | None = None
    """In place of the table's."""


@dataclass(frozen=True)
class Loss(Notice):
    """So many more things were lost, for a cause that health counts by name."""

    cause: str
    count: int


@dataclass(frozen=True)
class ClipSaved(Notice):
    file: str


@dataclass(frozen=True)
class RecordClip:
    """From the line to its recorder."""

    kind: Literal["saved", "alarm"]


@dataclass(frozen=True)
class PlcHeard:
    """From a server: it has passed on every write that reached it until then."""

    until_s: float


@dataclass(frozen=True)
class ClipsFinished:
    """From the recorder: so many more requests need not be repeated to its successor."""

    count: int


@dataclass(frozen=True)
class Stored:
    """For each topic, the `seq` up to which the journal holds the messages."""

    next_seq: Mapping[str, int]


@dataclass(frozen=True)
class AskStatus:
    """Answered with a LineStatus."""


@dataclass(frozen=True)
class AskSetup:
    """Answered with a MeasuringSetup."""


class PlcStatus(BaseModel):
    alive: bool
    queued: int
    lost: int


class LineStatus(BaseModel):
    health: Health
    simulated: bool
    held: bool
    classes: dict[str, list[str]]
    votes: dict[str, dict[str, dict[str, float]]]
    """Of the last window or part: by grade, then table, then class."""
    votes_part: str | None
    model_name: str
    model_number: int
    models: dict[int, str]
    previous_model: str | None
    plc: PlcStatus | None


class MeasuringSetup(BaseModel):
    """How the line measures now. A recording keeps it, so that a replay measures the same."""

    settings: dict[str, JsonValue]
    sizing: dict[str, JsonValue]
