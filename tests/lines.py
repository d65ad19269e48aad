"""A line's logic in simulated time, with no process around it."""

from pathlib import Path

from inspector.contracts import registers
from inspector.contracts.commands import PlcWrite
from inspector.contracts.messages import Message
from inspector.line import events, requests
from inspector.line.config import LineSettings, ModelChoices
from inspector.line.line import Line
from inspector.line.memory import Memory
from inspector.runtime.inspection import inspect_frame
from inspector_drivers.clock import VirtualClock


class LineUnderTest:
    """Loads and installs models at once. They are numbered from 1, and the first is in use."""

    def __init__(
        self, *graders, clock=None, memory=None, simulated=False, class_numbers=None, **settings
    ):
        self.clock = clock or VirtualClock()
        self.memory = memory or Memory()
        self.messages = []
        self._graders = {Path(str(number)): grader for number, grader in enumerate(graders, 1)}
        self._choices = ModelChoices(
            model=Path("1"),
            models=dict(enumerate(self._graders, 1)),
            class_numbers=class_numbers or {},
        )
        first = self._loaded(self.memory.model or Path("1"))
        self.grader = first.grader
        self.line = Line(
            LineSettings(**{"has_plc": True} | settings),
            first,
            self.clock,
            simulated=simulated,
            memory=self.memory,
            phase="running",
        )

    def handle(self, event):
        outgoing = self.line.handle(event)
        for each in outgoing:
            if isinstance(each, Message):
                self.messages.append(each)
            elif isinstance(each, requests.Remember):
                self.memory = Memory.model_validate_json(each.memory.model_dump_json())
        for each in outgoing:
            if isinstance(each, requests.LoadModel):
                self.handle(self._loaded(each.path))
            elif isinstance(each, requests.InstallModel):
                self.grader = each.grader
                self.handle(events.ModelInstalled())
        return outgoing

    def inspect(self, frame):
        return self.handle(inspect_frame(self.grader, frame, self.line.process.context))

    def write(self, **values):
        return self.handle(PlcWrite(values, self.clock.seconds))

    def outputs(self):
        return registers.as_of(self.line.snapshot(), self.clock.seconds)

    def of(self, topic):
        return [message for message in self.messages if message.topic == topic]

    def events(self, kind):
        return [event for event in self.of("event") if event.kind == kind]

    @property
    def alarms(self):
        return {alarm.code: alarm.text for alarm in self.line.status().health.alarms}

    def _loaded(self, path):
        return events.LoadedModel(self._graders[path], path, self._choices, scale_is_given=False)
