"""The values that a PLC reads and writes: the one definition behind Modbus, OPC UA and the docs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntFlag, auto
from typing import Literal, NamedTuple

from inspector.contracts import codes
from inspector.errors import UsageError
from inspector_drivers.names import unknown

MAP_VERSION = 1
WORD_ORDER = 0x12345678
GRADES = 4
SIEVES = 8
HEARTBEAT_S = 0.25
STALLED_S = 1.5
"""How long the control loop may be silent before its outputs count as a fault."""

STATES = ("starting", "running", "degraded", "fault", "stopping")
RESULTS = ("none", "ok", "unsure", "unfamiliar", "no_product", "bad_image", "missed", "defective")
MODES = ("none", "advisory", "automatic", "holding")


class Status(IntFlag):
    VALID = auto()
    AUTOMATIC = auto()
    RESULT_WAITING = auto()
    OVERRUN = auto()
    SIMULATED = auto()
    ALARM = auto()
    FAULT = auto()
    PLC_ALIVE = auto()
    MODEL_LOADING = auto()
    MODEL_REFUSED = auto()
    PART_UNKNOWN = auto()
    PART_REPEATED = auto()


class Value(NamedTuple):
    name: str
    kind: Literal["uint16", "int16", "uint32"]
    meaning: str

    @property
    def words(self) -> int:
        return 2 if self.kind == "uint32" else 1

    @property
    def range(self) -> tuple[int, int]:
        return (-0x8000, 0x7FFF) if self.kind == "int16" else (0, (1 << 16 * self.words) - 1)


def _numbered(names: Sequence[str]) -> str:
    return ", ".join(f"{number} {name}" for number, name in enumerate(names))


def _control_codes() -> str:
    listed = (code for code in codes.table() if codes.Trait.CONTROL in code.traits)
    return ", ".join(["0 none", *(f"{code.number} {code.name}" for code in listed)])


def _grade(number: int) -> Iterator[Value]:
    yield Value(
        f"class_{number}",
        "uint16",
        f"Grade {number}: the class's number; 0 is none",
    )
    yield Value(
        f"confidence_{number}", "uint16", f"Grade {number}: the highest probability, in 0.01%"
    )


OUTPUTS = (
    Value("word_order", "uint32", "0x12345678"),
    Value("heartbeat", "uint16", "Counts up every 250 ms, driven by the control loop"),
    Value("status", "uint16", "Bits: " + _numbered([str(bit.name).lower() for bit in Status])),
    Value("boot_id", "uint32", "New at each start"),
    Value("map_version", "uint16", f"{MAP_VERSION}"),
    Value("state", "uint16", _numbered(STATES)),
    Value("model_number", "uint16", "The model in use; it confirms a switch"),
    Value("model_id", "uint32", "The first eight hexadecimal digits of its id"),
    Value("result_number", "uint16", "Counts up with each slab or window, and skips 0"),
    Value("result_status", "uint16", _numbered(RESULTS)),
    Value("result_age_ms", "uint16", "Since the exposure; stops at 65535"),
    Value(
        "result_part_id", "uint32", "The part id that stood at the trigger; 0 is none or unknown"
    ),
    *(value for number in range(1, GRADES + 1) for value in _grade(number)),
    Value("results_queued", "uint16", "Slabs not yet acknowledged, this one among them"),
    Value(
        "results_lost",
        "uint16",
        "Slabs that found the queue full, or were lost in a restart; wraps",
    ),
    Value("gap_mode", "uint16", _numbered(MODES)),
    Value("gap_reason", "uint16", _control_codes()),
    Value("gap_setpoint_um", "uint16", "Absolute; 0 is none"),
    Value("gap_deviation_um", "int16", "How much too wide the gap is, by the product"),
    *(
        Value(f"d{share}_um", "uint16", f"D{share} by volume; 0 without a scale")
        for share in (10, 50, 90)
    ),
    Value("span", "uint16", "(D90 - D10) / D50, in thousandths"),
    *(
        Value(
            f"passing_{n}",
            "uint16",
            f"The volume through sieve {n}, in 0.01%; 65535 if it is out of range",
        )
        for n in range(1, SIEVES + 1)
    ),
    Value("triggers", "uint32", "Since the start; wraps"),
    Value("missed", "uint32", "Triggers whose frame the camera lost; wraps"),
    Value("skipped", "uint32", "Triggers that came while the line was behind; wraps"),
    Value("result_reason", "uint16", "Why the result is not ok, by the table of codes; 0 is none"),
    Value("alarm_code", "uint16", "The newest alarm that stands, by the table of codes; 0 is none"),
    Value("defect_count", "uint16", "Cracks, holes, spots and stains on the slab; 50 at most"),
    Value("defect_score", "uint16", "In hundredths, so 100 is the limit; 0 if not examined"),
    Value("slab_length", "uint16", "In 0.1 mm; 0 without a scale or a whole outline"),
    Value("slab_width", "uint16", "Likewise"),
    Value("slab_area_mm2", "uint32", "Without what is missing"),
    Value("whole_length", "uint16", "Of the largest whole rectangle, in 0.1 mm"),
    Value("whole_width", "uint16", "Likewise"),
    Value("out_of_square", "uint16", "In 0.01°"),
    Value("missing_count", "uint16", "Corners and parts of edges that are missing"),
)
INPUTS = (
    Value("plc_heartbeat", "uint16", "Count it up every 250 ms; 2 s without a change is a fault"),
    Value("permit", "uint16", "Write 0 and then 1, after each start, to allow automatic control"),
    Value("rehearsal", "uint16", "1 lets simulated and replayed results be valid"),
    Value("gap_readback_um", "uint16", "Where the rolls are; 0 is unknown"),
    Value("part_id", "uint32", "The next slab's id, set before its trigger; 0 is none"),
    Value("acknowledge", "uint16", "Copy `result_number` here to release that slab's result"),
    Value("model_request", "uint16", "A change to a number other than 0 selects that model"),
)
_HIGHEST_INPUT = {value.name: value.range[1] for value in INPUTS}


def addresses(block: Sequence[Value]) -> Iterator[tuple[int, Value]]:
    address = 0
    for value in block:
        yield address, value
        address += value.words


def length(block: Sequence[Value]) -> int:
    return sum(value.words for value in block)


def clamped(block: Sequence[Value], values: Mapping[str, int]) -> dict[str, int]:
    """Return every value of a block, 0 where none is given, within its type's range."""
    return {v.name: min(max(values.get(v.name, 0), v.range[0]), v.range[1]) for v in block}


def pack(block: Sequence[Value], values: Mapping[str, int], swap_words: bool = False) -> list[int]:
    words: list[int] = []
    for value, number in zip(block, clamped(block, values).values(), strict=True):
        parts = [number >> 16 & 0xFFFF, number & 0xFFFF][-value.words :]
        words += parts[::-1] if swap_words else parts
    return words


def unpack(
    block: Sequence[Value], words: Sequence[int], swap_words: bool = False
) -> dict[str, int]:
    values = {}
    for address, value in addresses(block):
        parts = list(words[address : address + value.words])
        if swap_words:
            parts.reverse()
        number = parts[0] << 16 | parts[1] if value.words == 2 else parts[0]
        values[value.name] = number - 0x10000 * (number > value.range[1])
    return values


def table() -> list[tuple[str, int, str, str, str]]:
    """Return rows of block, address, name, type and meaning."""
    blocks = (("input", OUTPUTS), ("holding", INPUTS))
    return [
        (kind, address, *value) for kind, block in blocks for address, value in addresses(block)
    ]


def checked_inputs(values: Mapping[str, object]) -> dict[str, int]:
    """Return inputs as numbers, or raise UsageError if any has a wrong name or value."""
    numbers = {}
    for name, value in values.items():
        if name not in _HIGHEST_INPUT:
            raise UsageError(unknown("input", name, _HIGHEST_INPUT))
        if not isinstance(value, int) or not 0 <= value <= _HIGHEST_INPUT[name]:
            raise UsageError(f"{name} takes a whole number from 0 to {_HIGHEST_INPUT[name]}")
        numbers[name] = int(value)
    return numbers


@dataclass(frozen=True)
class Snapshot:
    """Everything that a PLC reads, at one moment."""

    outputs: Mapping[str, int]
    inputs: Mapping[str, int]
    exposed_s: float | None
    """When the result's frame was exposed."""
    taken_s: float = field(compare=False)


def as_of(snapshot: Snapshot | None, now: float) -> dict[str, int]:
    """Return a snapshot's outputs as they hold now. Those of a stalled line are not valid."""
    outputs = {"word_order": WORD_ORDER, "map_version": MAP_VERSION, "result_age_ms": 0xFFFF}
    if snapshot is None:
        return clamped(OUTPUTS, outputs)
    outputs |= snapshot.outputs
    if snapshot.exposed_s is not None:
        outputs["result_age_ms"] = round(1000 * (now - snapshot.exposed_s))
    if now - snapshot.taken_s > STALLED_S:
        outputs["status"] &= ~int(Status.VALID | Status.AUTOMATIC)
        outputs["status"] |= int(Status.FAULT)
        outputs["state"] = STATES.index("fault")
        if outputs.get("gap_mode"):
            outputs["gap_mode"] = MODES.index("holding")
            outputs["gap_reason"] = codes.of("stalled").number
    return clamped(OUTPUTS, outputs)
