"""The daemon's end of the inspection worker: what it says, as events for the line."""

import logging
import time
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
from inspector.runtime.channel import Unreadable
from inspector.runtime.child import Child, Ended, Ready
from inspector.runtime.recent_frames import RingMemory
from inspector_drivers.frames import Bookmark

log = logging.getLogger(__name__)

_COMPILING_S = 280.0
_HURRIED_S = 10.0  # A sound model is warm by then, so quick requests still take effect in order.


class WorkerLink:
    """Remembers enough to start another worker where one that hung or crashed left off."""

    def __init__(self, config: LineFile, run: str, grader: Grader, rings: RingMemory) -> None:
        self._config = config
        self._run = run
        self._rings = rings
        self._grader = grader
        self._next_grader: Grader | None = None
        self._trying_next = False
        """Whether the worker is warming up the next grader, which is then blamed for its end."""
        self._next_sent_s: float | None = None
        self._next_limit_s = _COMPILING_S
        self._is_warm = False
        self._context = grader.product.Context()
        self._bookmark = Bookmark()
        self._next_number = 0
        self._in_hand: messages.Began | None = None
        self._unfinished: messages.Began | None = None
        self._pictures_waiting = 0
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
        self._next_limit_s = _COMPILING_S
        if self._is_warm:
            self._next_sent_s = time.monotonic()
            self.child.send(messages.UseModel(grader.model, grader.sizing))
        else:  # The old model may be what keeps the worker from starting.
            self.child.restart()

    def hurry(self) -> None:
        """Another request waits for the model that is being installed."""
        self._next_limit_s = _HURRIED_S

    def tick(self, now: float) -> None:
        """Give up a model whose warm-up does not end."""
        if self._next_sent_s is None or now < self._next_sent_s + self._next_limit_s:
            return
        cause = f"its warm-up had not ended after {now - self._next_sent_s:.0f} s"
        self._next_sent_s = None
        if self._is_warm:
            self.child.send(messages.GiveUp(cause))
        else:
            self._failure = cause
            self.child.close()

    def events_from(self, received: list[object]) -> Iterator[events.LineEvent]:
        """Raises UsageError if the very first worker cannot work."""
        for message in received:
            match message:
                case events.Inspected():
                    self._next_number = message.frame.number + 1
                    self._in_hand = None
                    yield message
                case messages.Began():
                    self._in_hand = message
                case messages.PicturesWaiting(count):
                    self._pictures_waiting = count
                case Bookmark():
                    self._bookmark = message
                case events.CameraChanged():
                    yield message
                    yield from self._on_camera()
                case events.ModelInstalled() | events.ModelRefused():
                    yield self._end_switch(message)
                case messages.Preparing(active):
                    self._trying_next = active
                case messages.WarmedUp():
                    yield from self._on_warm()
                case AlarmReport() | Loss():
                    yield message
                case Ready() if self._may_begin:
                    self.child.send(messages.TakeFrames())
                case messages.CameraEnded():
                    self.has_ended = True
                    self.child.stop()
                case messages.CannotWork(cause):
                    self._failure = cause
                case Unreadable(cause):  # It may have been a part's decision.
                    raise UsageError(f"the inspection sent what the line cannot read: {cause}")
                case Ended(cause):
                    yield from self._on_end(self._failure or f"it {cause}")

    def _orders(self) -> messages.WorkerOrders:
        """Called for each worker as it starts."""
        self._is_warm = False
        self._failure = None
        if self._next_grader:
            self._trying_next = True
            self._next_sent_s = time.monotonic()
        grader = self._next_grader or self._grader
        model = messages.UseModel(grader.model, grader.sizing)
        bookmark = self._bookmark._replace(next_number=self._next_number)
        return messages.WorkerOrders(
            self._config, self._run, model, self._context, bookmark, self._rings, self._unfinished
        )

    def _on_warm(self) -> Iterator[events.LineEvent]:
        self._is_warm = True
        self._unfinished = None
        if self._trying_next:
            yield self._end_switch(events.ModelInstalled())

    def _end_switch(self, outcome: events.ModelInstalled | events.ModelRefused) -> events.LineEvent:
        if self._next_grader and isinstance(outcome, events.ModelInstalled):
            self._grader = self._next_grader
        self._next_grader = None
        self._next_sent_s = None
        self._trying_next = False
        return outcome

    def _on_camera(self) -> Iterator[events.LineEvent]:
        yield AlarmReport("inspection_down", False)
        if not self.has_begun:
            self.has_begun = True
            yield events.PhaseChanged("running")

    def _on_end(self, cause: str) -> Iterator[events.LineEvent]:
        self._is_warm = False
        self._next_sent_s = None
        yield from self._account_for_parts()
        if self.child.stopping:
            return
        if not (self.has_begun or self._next_grader):
            raise UsageError(self._failure or f"the inspection could not start: {cause}")
        # The alarm is logged only as it rises, and a later worker may end for another cause.
        log.warning("The inspection ended: %s", cause)
        if self._next_grader:
            self.child.restart()
        if self._trying_next:
            refusal = self._failure or f"the inspection ended while it was being loaded: {cause}"
            yield self._end_switch(events.ModelRefused(refusal))
        if self.has_begun:
            text = f"The inspection is being restarted: {cause}"
            yield AlarmReport("inspection_down", True, text)

    def _account_for_parts(self) -> Iterator[events.LineEvent]:
        """Decide on the part that the worker had in hand, and count the pictures that it held."""
        # Before it is warm, a worker holds only the unfinished part's, which the next one gets too.
        lost = 0 if self._unfinished else self._pictures_waiting
        self._pictures_waiting = 0
        if part := self._in_hand:
            self._in_hand = None
            self._next_number = part.frame.number + 1
            if part.ring_place is not None:
                self._unfinished = part
            elif not (part.frame.skipped or part.frame.problem):
                lost += 1
            judgement = self._grader.refusal(codes.of("not_inspected").reason())
            yield events.Inspected(part.frame, judgement, self._context, ring_place=part.ring_place)
        if self._unfinished and self.child.stopping:
            self._unfinished = None
            lost += 1
        if lost:
            log.warning("The inspection ended with %d pictures unwritten, which are lost", lost)
            yield Loss("pictures", lost)
