"""What a product does with its decisions: a mill steers its rolls, a sorter queues results."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from pydantic import JsonValue

from inspector.contracts.commands import Command, PlcWrite
from inspector.contracts.messages import Gap, Message
from inspector.contracts.registers import Status
from inspector.grading.grader import Grader, Judgement
from inspector.grading.product import Context
from inspector.line.alarms import Alarms
from inspector.line.config import Delivery, LineSettings
from inspector.line.events import Inspected, ModelInstalled, Tick
from inspector.line.memory import Memory
from inspector.line.plc import PlcLink, PlcResult
from inspector_drivers.clock import Clock

ProcessEvent = Inspected | PlcWrite | Command | Tick | ModelInstalled


@dataclass
class Surroundings:
    """What a process may read of its line. The line keeps it up to date."""

    settings: LineSettings
    alarms: Alarms
    clock: Clock
    plc: PlcLink | None
    grader: Grader
    held: bool
    """By the operator."""
    simulated: bool
    running: bool = False

    @property
    def may_act(self) -> bool:
        """Whether results may be valid: simulated ones only while the PLC rehearses."""
        return not self.simulated or bool(self.plc and self.plc.rehearses)


@dataclass(frozen=True)
class PlcView:
    """A process's part of what the PLC reads."""

    result: PlcResult | None = None
    flags: Status = field(default=Status(0))
    values: Mapping[str, int] = field(default_factory=dict)
    """Further output registers, by name."""


class Process:
    """Does no input or output. As it stands, it publishes one decision for each frame."""

    delivery: ClassVar[Delivery] = "every"

    def __init__(self, line: Surroundings, memory: Memory) -> None:
        """Raises UsageError if the line's settings and model cannot work together."""
        self.line = line
        self.context: Context = line.grader.product.Context()
        """For the inspection of the frames to come."""
        self.latest: Judgement | None = None
        """Of the last window or part, for the page."""
        self.latest_part: str | None = None
        self.memory: dict[str, JsonValue] = {}
        """What it is to find in `memory.process` after a restart. Replace it; never change it."""

    def handle(self, event: ProcessEvent) -> Iterable[Message]:
        if isinstance(event, Inspected):
            decision = event.decision(self.line.grader.model.id, self.line.clock.monotonic())
            self.latest = event.judgement
            self.latest_part = decision.part = decision.part or str(decision.frame)
            yield decision

    def check_model(self, grader: Grader) -> None:
        """Raise UsageError if it could not work with this model."""

    def warm_up(self) -> None:
        """Compile or load its kernels. This runs in a thread, and changes nothing."""

    def notes(self) -> dict[str, JsonValue]:
        """Return what a recording must keep with the next frame, for a replay to do the same."""
        return {}

    def plc_view(self) -> PlcView:
        return PlcView()

    @property
    def can_hold(self) -> bool:
        """Whether it has a control that an operator can hold and resume."""
        return False

    @property
    def gap(self) -> Gap | None:
        """The state of the roll gap, where it controls one."""
        return None
