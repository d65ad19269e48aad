"""The inspection worker's process: it takes each frame from the camera and inspects it, in order.

Nothing here can hold up the control loop, whatever a frame or a user's feature does.
"""

import gc
import os
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace

from inspector.contracts import codes
from inspector.contracts.commands import AlarmReport, Loss
from inspector.errors import ImageError
from inspector.grading.grader import Grader
from inspector.imaging.pixels import check as check_pixels
from inspector.line.events import CameraChanged, ModelInstalled, ModelRefused
from inspector.line.requests import UseContext
from inspector.records.reviews import Reviews, frame_name
from inspector.runtime import cameras
from inspector.runtime import worker_messages as messages
from inspector.runtime.channel import Channel
from inspector.runtime.child import ALIVE_PERIOD_S, Alive, Ready, Stop, join_parent
from inspector.runtime.inspection import inspect_frame
from inspector.runtime.logs import log_to_stderr
from inspector.runtime.picture_writer import PictureWriter
from inspector.runtime.recent_frames import PixelWriter, RecentFrames
from inspector_drivers.clock import SystemClock
from inspector_drivers.frames import Camera, CameraError, Frame

_GRAB_S = 0.05
_LAST_FRAMES_S = 0.5
_LAST_PICTURES_S = 10.0
_UNFINISHED_PICTURE_S = 1.0


class Worker:
    def __init__(self, channel: Channel, orders: messages.WorkerOrders) -> None:
        self._channel = channel
        self._orders = orders
        config = orders.config
        self._grader = Grader(orders.model.model, orders.model.sizing)
        self._next_grader: Grader | None = None
        self._awaited: messages.UseModel | None = None
        self._answering = threading.Lock()
        self._context = orders.context
        self._every = self._grader.product.PROCESS.delivery == "every"
        self._pixels = PixelWriter(orders.rings) if config.recording.ring_mb else None
        self._pictures = PictureWriter(
            Reviews(config.state_dir),
            self._grader.product.PROCESS.delivery,
            lambda count: channel.send(messages.PicturesWaiting(count)),
        )
        self._period_s = cameras.steady_period_s(config.camera)
        self._may_begin = threading.Event()
        self._stopping = False
        self._camera_state: CameraChanged | None = None
        self._alarms: dict[str, AlarmReport] = {}
        self._pictures_lost = 0
        self._waiting_since = self._report_due = 0.0

    def run(self, early_messages: Iterable[object]) -> None:
        orders = self._orders
        if orders.unfinished:  # First, since what ended the last worker may end the warm-up too.
            self._keep_unfinished(orders.unfinished)
        cameras.check_scale(orders.config.camera, self._grader.sizing.um_per_px)
        self._grader.warm_up()
        self._send(messages.WarmedUp())
        camera = cameras.open_camera(
            orders.config.camera,
            self._grader.product.name,
            SystemClock(),
            orders.bookmark,
            cameras.world_of(orders.config),
        )
        gc.freeze()  # A full collection over numba's objects would take dozens of frames.
        threading.Thread(target=self._listen, args=(early_messages,), daemon=True).start()
        self._send(Ready())
        while not self._may_begin.wait(ALIVE_PERIOD_S):
            self._send(Alive())
        with closing(camera):
            try:
                self._inspect_until_stopped(camera)
            except EOFError:
                self._send(messages.CameraEnded())
        self._pictures.finish(_LAST_PICTURES_S)

    def _listen(self, early_messages: Iterable[object]) -> None:
        received = early_messages
        while not self._channel.ended:
            for message in received:
                match message:
                    case UseContext(context):
                        self._context = context
                    case messages.UseModel():
                        self._awaited = message
                        self._channel.send(messages.Preparing(True))
                        threading.Thread(target=self._prepare, args=(message,), daemon=True).start()
                    case messages.GiveUp(cause) if order := self._awaited:
                        self._answer(order, ModelRefused(cause))
                    case messages.TakeFrames():
                        self._may_begin.set()
                    case Stop():
                        self._stopping = True
                        self._may_begin.set()
            received = self._channel.wait(1)

    def _prepare(self, order: messages.UseModel) -> None:
        try:
            cameras.check_scale(self._orders.config.camera, order.sizing.um_per_px)
            grader = Grader(order.model, order.sizing)
            grader.warm_up()
        except BaseException as error:  # Whatever a model's packages raise, the line goes on.
            self._answer(order, ModelRefused(str(error) or type(error).__name__))
        else:
            self._answer(order, grader)

    def _answer(self, order: messages.UseModel, outcome: Grader | ModelRefused) -> None:
        """Answer each order once: a warm-up that was given up may still end."""
        with self._answering:
            if order is not self._awaited:
                return
            self._awaited = None
        self._channel.send(messages.Preparing(False))
        if isinstance(outcome, Grader):
            self._next_grader = outcome
        else:
            self._channel.send(outcome)

    def _inspect_until_stopped(self, camera: Camera) -> None:
        self._waiting_since = time.monotonic()
        while not self._stopping:
            if grader := self._next_grader:
                self._grader = grader
                self._next_grader = None
                self._send(ModelInstalled())
            frame = camera.grab(_GRAB_S)
            if frame or not camera.settled:
                self._waiting_since = time.monotonic()
            self._report(camera)
            if frame:
                self._inspect(frame)
                self._waiting_since = time.monotonic()
        if self._every and self._camera_state:
            self._pass_over_the_rest(camera)

    def _pass_over_the_rest(self, camera: Camera) -> None:
        """Give the parts that the camera still holds their `missed`, so that none vanishes."""
        end = time.monotonic() + _LAST_FRAMES_S
        with suppress(EOFError):
            while time.monotonic() < end and (frame := camera.grab(0)):
                skipped = frame.skipped or frame.pixels is not None
                self._inspect(replace(frame, pixels=None, skipped=skipped))

    def _inspect(self, frame: Frame) -> None:
        # Before the inspection: a frame that ends it is the one that is needed to find out why.
        place = None
        if self._pixels and frame.pixels is not None:
            place = self._pixels.write(frame.pixels)
        if self._every:
            self._send(messages.Began(replace(frame, pixels=None), place))
        inspected = inspect_frame(self._grader, frame, self._context)
        if frame.pixels is None:
            self._send(inspected)
            return
        for_review = self._pictures.wants_review(inspected.judgement.status)
        self._send(replace(inspected, ring_place=place, awaits_review=for_review))
        self._alarm("ring_small", bool(self._pixels) and place is None)
        if not inspected.judgement.reason or inspected.judgement.reason.code != "pixel_format":
            self._keep_picture(frame, for_review)

    def _keep_picture(self, frame: Frame, for_review: bool) -> None:
        assert frame.pixels is not None
        white_level = frame.white_level or self._grader.product.settings.white_level
        name = frame_name(self._orders.run, frame.number)
        self._pictures.keep(name, frame.pixels, white_level, for_review)
        self._report_lost_pictures()

    def _keep_unfinished(self, part: messages.Began) -> None:
        assert part.ring_place is not None
        pixels = RecentFrames(self._orders.rings).pixels_at(part.ring_place)
        if pixels is not None:
            with suppress(ImageError):  # Its pixel format has no picture.
                check_pixels(pixels)
                self._keep_picture(replace(part.frame, pixels=pixels), for_review=False)
            self._pictures.finish(_UNFINISHED_PICTURE_S)

    def _report(self, camera: Camera) -> None:
        now = time.monotonic()
        problem = camera.problem
        if not problem and self._period_s and now - self._waiting_since > 1 + 3 * self._period_s:
            problem = codes.of("camera").text
        state = CameraChanged(camera.simulated, problem)
        changed = camera.settled and state != self._camera_state
        if changed:
            self._camera_state = state
            self._send(state)
        if changed or now >= self._report_due:
            self._report_due = now + ALIVE_PERIOD_S
            self._send(camera.bookmark)
            self._report_pictures(now)

    def _report_pictures(self, now: float) -> None:
        self._pictures.tick(now)
        problem = self._pictures.problem
        self._alarm("pictures_lost", bool(problem), problem)
        self._report_lost_pictures()

    def _report_lost_pictures(self) -> None:
        if newly_lost := self._pictures.lost - self._pictures_lost:
            self._pictures_lost += newly_lost
            self._send(Loss("pictures", newly_lost))

    def _alarm(self, code: str, active: bool, text: str | None = None) -> None:
        report = AlarmReport(code, active, text)
        if self._alarms.get(code) != report:
            self._alarms[code] = report
            self._send(report)

    def _send(self, message: object) -> None:
        """Wait for a line that is behind: the camera then skips frames, and they are counted."""
        self._channel.send(message)
        while not self._channel.wait_until_sent(1):
            pass


def main() -> None:
    channel, (orders, *early_messages) = join_parent()
    assert isinstance(orders, messages.WorkerOrders)
    log_to_stderr(orders.config.name)
    sys.stdout = sys.stderr  # A feature's `print` belongs in the log.
    try:
        Worker(channel, orders).run(early_messages)
    except (ValueError, CameraError) as error:
        channel.send(messages.CannotWork(str(error)))
        channel.wait_until_sent(1)
        os._exit(2)
    os._exit(0)  # A kernel may be compiling in a thread, which nothing else would stop.


if __name__ == "__main__":
    main()
