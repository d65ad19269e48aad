"""The daemon's end of the inspection worker: what it says, as events for the line."""

from collections.abc import Iterator

from inspector.contracts import codes
from inspector.contracts.commands import AlarmReport, Loss
from inspector.errors import UsageError
from inspector.grading.grader import Grader
from inspector.grading.product import Context
from inspector.line import events
from inspector.line.config import LineFile
from inspector.line.requests import UseContext
from inspector.runtime import worker_messages as messages
from inspector.runtime.child import Child, Ended, Ready
from inspector.runtime.recent_frames import RingMemory
from inspector_drivers.frames import Bookmark, Frame

_COMPILING_S = 280.0


class WorkerLink:
    """Remembers enough to start another worker where one that hung or crashed left off."""

    def __init__(self, config: LineFile, run: str, grader: Grader, rings: RingMemory) -> None:
        self._config = config
        self._run = run
        self._rings = rings
        self._grader = grader
        self._next_grader: Grader | None = None
        self._context = grader.product.Context()
        self._bookmark = Bookmark()
        self._next_number = 0
        self._in_hand: Frame | None = None
        self._may_begin = False
        self._failure: str | None = None
        self.has_begun = False
        """Whether the first attempt to open the camera has ended, one way or the other."""
        self.has_ended = False
        """Whether a replay has given its last frame."""
        self.child = Child(
            "inspector.runtime.worker",
            "inspection",
            self._orders,
            rings,
            start_limit_s=_COMPILING_S,
            silence_limit_s=config.inspection_limit_s,
        )

    def begin(self) -> None:
        if self.child.ready and not self._may_begin:
            self._may_begin = True
            self.child.send(messages.TakeFrames())

    def use_context(self, context: Context) -> None:
        self._context = context
        self.child.send(UseContext(context))

    def install(self, grader: Grader) -> None:
        self._next_grader = grader
        if self.child.ready:
            self.child.send(messages.UseModel(grader.model, grader.sizing))

    def events_from(self, received: list[object]) -> Iterator[events.LineEvent]:
        """Raises UsageError if the very first worker cannot work."""
        for message in received:
            match message:
                case events.Inspected():
                    self._next_number = message.frame.number + 1
                    self._in_hand = None
                    yield message
                case messages.Began(frame):
                    self._in_hand = frame
                case Bookmark():
                    self._bookmark = message
                case events.CameraChanged():
                    yield message
                    yield from self._on_camera()
                case events.ModelInstalled() | events.ModelRefused():
                    if self._next_grader and isinstance(message, events.ModelInstalled):
                        self._grader = self._next_grader
                    self._next_grader = None
                    yield message
                case AlarmReport() | Loss():
                    yield message
                case Ready():
                    self._on_ready()
                case messages.CameraEnded():
                    self.has_ended = True
                    self.child.stop()
                case messages.CannotWork(cause):
                    self._failure = cause
                case Ended(cause):
                    yield from self._on_end(self._failure or f"it {cause}")

    def _orders(self) -> messages.WorkerOrders:
        model = messages.UseModel(self._grader.model, self._grader.sizing)
        bookmark = self._bookmark._replace(next_number=self._next_number)
        return messages.WorkerOrders(
            self._config, self._run, model, self._context, bookmark, self._rings
        )

    def _on_ready(self) -> None:
        if self._may_begin:
            self.child.send(messages.TakeFrames())
        if self._next_grader:
            self.install(self._next_grader)

    def _on_camera(self) -> Iterator[events.LineEvent]:
        yield AlarmReport("inspection_down", False)
        if not self.has_begun:
            self.has_begun = True
            yield events.PhaseChanged("running")

    def _on_end(self, cause: str) -> Iterator[events.LineEvent]:
        if frame := self._in_hand:
            self._in_hand = None
            self._next_number = frame.number + 1
            judgement = self._grader.refusal(codes.of("not_inspected").reason())
            yield events.Inspected(frame, judgement, self._context)
        if self.child.stopping:
            return
        if not self.has_begun:
            raise UsageError(self._failure or f"the inspection could not start: {cause}")
        self._failure = None
        if self._next_grader:  # It may be what brought the worker down.
            self._next_grader = None
            yield events.ModelRefused("the inspection ended while it was being loaded")
        yield AlarmReport("inspection_down", True, f"The inspection is being restarted: {cause}")
