"""The values that a PLC reads and writes: the one definition behind Modbus, OPC UA and the docs."""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntFlag, auto
from typing import Any, Literal, NamedTuple

MAP_VERSION = 1
WORD_ORDER = 0x12345678
GRADES, SIEVES = 4, 8
STALLED_S = 1.5
"""How long the frame loop may be silent before its outputs count as a fault."""

STATES = ("starting", "running", "degraded", "fault", "stopping")
RESULTS = ("none", "ok", "unsure", "unfamiliar", "no_product", "bad_image", "missed")
MODES = ("none", "advisory", "automatic", "holding")
REASONS = (
    "none",
    "starting",
    "operator",
    "stale",
    "no_product",
    "bad_image",
    "dirty_window",
    "unfamiliar",
    "plc_lost",
    "no_readback",
    "outside_limits",
    "not_following",
    "model_change",
    "no_permit",
    "simulated",
    "no_plc",
    "at_limit",
    "stalled",
)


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


def _grade(number: int) -> Iterator[Value]:
    yield Value(
        f"class_{number}",
        "uint16",
        f"Grade {number}: the class, from 1 in the model's order; 0 is none",
    )
    yield Value(
        f"confidence_{number}", "uint16", f"Grade {number}: the highest probability, in 0.01%"
    )


OUTPUTS = (
    Value("word_order", "uint32", "0x12345678"),
    Value("heartbeat", "uint16", "Counts up every 250 ms, driven by the frame loop"),
    Value("status", "uint16", "Bits: " + _numbered([str(bit.name).lower() for bit in Status])),
    Value("boot_id", "uint32", "New at each start"),
    Value("map_version", "uint16", f"{MAP_VERSION}"),
    Value("state", "uint16", _numbered(STATES)),
    Value("model_number", "uint16", "The model in use; it confirms a switch"),
    Value("model_id", "uint32", "The first eight hexadecimal digits of its id"),
    Value("result_number", "uint16", "Counts up with each slab or window, and skips 0"),
    Value("result_status", "uint16", _numbered(RESULTS)),
    Value("result_age_ms", "uint16", "Since the exposure; stops at 65535"),
    Value("result_part_id", "uint32", "The part id that stood at the trigger"),
    *(value for number in range(1, GRADES + 1) for value in _grade(number)),
    Value("results_queued", "uint16", "Slabs not yet acknowledged, this one among them"),
    Value("results_lost", "uint16", "Slabs that found the queue full; wraps"),
    Value("gap_mode", "uint16", _numbered(MODES)),
    Value("gap_reason", "uint16", _numbered(REASONS)),
    Value("gap_setpoint_um", "uint16", "Absolute; 0 is none"),
    Value("gap_deviation_um", "int16", "How much too wide the gap is, by the product"),
    *(
        Value(f"d{share}_um", "uint16", f"D{share} by volume; 0 without a scale")
        for share in (10, 50, 90)
    ),
    Value("span", "uint16", "(D90 - D10) / D50, in thousandths"),
    *(
        Value(f"passing_{n}", "uint16", f"The volume through sieve {n}, in 0.01%")
        for n in range(1, SIEVES + 1)
    ),
    Value("triggers", "uint32", "Since the start; wraps"),
    Value("missed", "uint32", "Triggers whose frame the camera lost; wraps"),
    Value("skipped", "uint32", "Triggers that came while the line was behind; wraps"),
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
        parts = list(words[address : address + value.words])[:: -1 if swap_words else 1]
        number = parts[0] << 16 | parts[1] if value.words == 2 else parts[0]
        values[value.name] = number - 0x10000 * (number > value.range[1])
    return values


def table() -> list[tuple[str, int, str, str, str]]:
    """Return rows of block, address, name, type and meaning."""
    blocks = (("input", OUTPUTS), ("holding", INPUTS))
    return [
        (kind, address, *value) for kind, block in blocks for address, value in addresses(block)
    ]


def as_of(snapshot: Mapping[str, Any] | None, now: float) -> dict[str, int]:
    """Return a snapshot's outputs as they hold now. Those of a stalled frame loop are not valid."""
    if snapshot is None:
        return clamped(
            OUTPUTS, {"word_order": WORD_ORDER, "map_version": MAP_VERSION, "result_age_ms": 0xFFFF}
        )
    outputs, exposed_s = dict(snapshot["outputs"]), snapshot["exposed_s"]
    outputs["result_age_ms"] = 0xFFFF if exposed_s is None else round(1000 * (now - exposed_s))
    if now - snapshot["taken_s"] > STALLED_S:
        outputs["status"] = int(
            outputs["status"] & ~int(Status.VALID | Status.AUTOMATIC) | Status.FAULT
        )
        outputs["state"] = STATES.index("fault")
        if outputs.get("gap_mode"):
            outputs["gap_mode"], outputs["gap_reason"] = (
                MODES.index("holding"),
                REASONS.index("stalled"),
            )
            outputs["gap_setpoint_um"] = snapshot["inputs"]["gap_readback_um"]
    return clamped(OUTPUTS, outputs)
