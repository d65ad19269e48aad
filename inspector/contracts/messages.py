"""The single definition of every message."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import models_json_schema

Status = Literal["ok", "unsure", "unfamiliar", "defective", "no_product", "bad_image", "missed"]
STATUSES: tuple[Status, ...] = get_args(Status)
"""From best to worst."""
State = Literal["starting", "running", "degraded", "fault", "stopping"]


def iso_time(utc_ns: int) -> str:
    moment = datetime.fromtimestamp(utc_ns // 1000 / 1e6, UTC)
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


class Strict(BaseModel):
    model_config = ConfigDict(
        allow_inf_nan=False,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


class Reason(Strict):
    code: str
    text: str
    features: list[str] = []
    """The features that say so."""


class GradeResult(Strict):
    status: Status
    class_: str | None = Field(None, serialization_alias="class")
    """Null unless the status is `ok`."""
    probabilities: dict[str, float] | None = None
    """Present whenever the networks ran."""


class Message(Strict):
    topic: ClassVar[str]

    schema_: Literal[1] = Field(1, serialization_alias="schema")
    line: str = ""
    run: str = ""
    """New at each start."""
    seq: int = 0
    """Counts up by one within the topic, from 0."""
    time: str = ""
    """Of publication; ISO 8601, UTC."""
    simulated: bool = True
    """True for replays too."""


class Graded(Message):
    # A product's findings add fields of their own.
    model_config = ConfigDict(extra="allow")

    model: str
    status: Status
    """The worst of the grades'."""
    reason: Reason | None
    grades: dict[str, GradeResult]


class Colour(Strict):
    lab: tuple[float, float, float]
    """The slab's ground colour; CIELAB, D65."""
    delta_e: dict[str, dict[str, float]]
    """CIEDE2000 from each class's reference, by grade."""


SlabUnit = Literal["mm", "px"]
Box = tuple[int, int, int, int]


class Defect(Strict):
    kind: Literal["crack", "hole", "spot", "stain"]
    score: float
    box: Box
    """Left, top, width and height, in pixels of the frame."""
    size: float
    """Its longest extent."""
    area: float


class Defects(Strict):
    score: float
    """How far the worst mark stands out; 1 is the limit."""
    unit: SlabUnit
    found: list[Defect]
    """The worst first, and 50 at most."""


class Missing(Strict):
    kind: Literal["corner", "edge"]
    box: Box
    """Left, top, width and height, in pixels of the frame."""
    area: float


class Rectangle(Strict):
    length: float
    width: float


class Shape(Strict):
    unit: SlabUnit
    length: float
    width: float
    area: float
    """Without what is missing."""
    out_of_square_deg: float
    """By how much the worst corner misses a right angle."""
    whole_rectangle: Rectangle
    """The largest that can be cut along its sides, of what is left of the outline."""
    missing: list[Missing]
    pieces: int
    """The other figures are of the largest."""


class Light(Strict):
    """How far the lamp is from that of training, as shares. It has been made up for."""

    source: Literal["reference", "belt"]
    level: float
    tint: float


class Decision(Graded):
    """One for each frame."""

    topic = "decision"

    frame: int
    captured: str
    """The time of exposure."""
    source: str
    """The file's path, or the camera."""
    part: str | None
    """The PLC's id, null where that cannot be known; the trigger count if no PLC gives ids."""
    latency_ms: float
    colour: Colour | None = None
    """For slabs."""
    shape: Shape | None = None
    """For a slab whose whole outline is in view."""
    defects: Defects | None = None
    """For a slab whose surface was examined."""
    light: Light | None = None
    """For slabs, where the lamp is followed."""


class Passing(Strict):
    """The share of the volume that passes a sieve, with its 95% interval."""

    sieve_um: float
    share: float | None
    """Null, as are its bounds, for a sieve outside the measuring range."""
    low: float | None
    high: float | None


class Size(Strict):
    """The diameters below which 10, 50 and 90% of the volume lies."""

    unit: Literal["um", "px"]
    diameter: Literal["area", "feret"]
    """Area-equivalent, or minimum Feret."""
    d10: float
    d50: float
    d90: float
    span: float
    """(d90 - d10) / d50."""
    intervals: dict[str, tuple[float, float]]
    """At 95%, for `d10`, `d50` and `d90`."""
    passing: list[Passing]
    curve: list[float]
    """The diameters at 5, 10, … 95% of the volume."""
    grains: int
    oversize: int
    """Lumps far beyond the product's range, or over half the frame, which are left out."""
    cover: float | None = None
    """The share of the view that the product covers."""
    in_clumps: float | None = None
    """The share of the product's area that could not be parted, and is left out."""
    out_of_focus: float | None = None
    """Likewise, for grains far out of focus."""
    range: tuple[float, float] | None = None
    """The smallest and the largest diameter that the camera can measure."""


class Gap(Strict):
    """The roll gap."""

    setpoint_um: int | None
    """Absolute. Null where no gap is read back."""
    readback_um: int | None
    mode: Literal["advisory", "automatic", "holding"]
    valid: bool
    reason: str | None
    """Why the mode is not automatic, or why the setpoint can go no further."""
    deviation_um: float | None
    """How much too wide the gap is, by the product."""


class Summary(Graded):
    """One for each window of granular frames."""

    topic = "summary"

    frames: int
    first_frame: int
    last_frame: int
    statuses: dict[Status, int]
    """How many of the frames had each status."""
    size: Size | None
    size_reason: Reason | None = None
    """Why there is no size."""
    gap: Gap | None = None
    """Null unless the line file has a target."""


class Alarm(Strict):
    code: str
    text: str
    since: str
    acknowledged: bool = False


class Event(Message):
    """Something that happened once."""

    topic = "event"

    kind: Literal[
        "run", "alarm", "alarm_cleared", "gap_move", "control", "model", "action", "recording"
    ]
    code: str
    text: str
    model: str = ""
    values: dict[str, Any] = {}


class Counters(Strict):
    """Since the start. triggers = inspected + missed + skipped."""

    triggers: int = 0
    inspected: int = 0
    missed: int = 0
    """The camera lost the frame."""
    skipped: int = 0
    """The line was behind."""


class Health(Message):
    """At least once a second."""

    topic = "health"

    state: State
    product: str
    model: str
    alarms: list[Alarm]
    counters: Counters
    statuses: dict[Status, int]
    """How many decisions had each status."""
    losses: dict[str, int] = {}
    """What could not be kept since the start: `pictures`, and frames of a `recording`."""
    catch_up: str | None = None
    """Where to ask for missed messages."""
    endpoints: dict[str, str] = {}
    """Where the line's other services listen."""
    gap: Gap | None = None
    unchecked: list[str] = []
    """What the model in use does not check: `defects`, `shape` or `light`."""
    published: dict[str, int] = {}
    """For each topic, the `seq` of its next message."""


MESSAGES: tuple[type[Message], ...] = (Decision, Summary, Health, Event)


def as_dict(message: Message) -> dict[str, Any]:
    return {"topic": message.topic} | message.model_dump()


def json_schema() -> dict[str, Any]:
    models: Any = [(kind, "serialization") for kind in MESSAGES]
    return models_json_schema(models, title="inline-inspector messages")[1]
